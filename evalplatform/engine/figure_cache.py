"""Drawing only the figures whose data has changed since the published report."""

import hashlib
import pickle
from importlib import metadata

from evalplatform.engine.staging import Stager
from evalplatform.pipeline.release import BUILT_IN_KINDS, code_version
from evalplatform.reports.blocks import Plot
from evalplatform.reports.figures import render_svg
from evalplatform.warehouse.records import REPORT_STEP


class FigureCache:
    """A figure's key covers all that its drawing is given. One that has none is always drawn."""

    def __init__(self, stager: Stager) -> None:
        self._earlier, self._keys_by_svg = {}, dict[str, str]()
        # A plug-in's code can change under the same version.
        self._is_on = stager.study.plan.kind.name in BUILT_IN_KINDS
        self._drawn_by = code_version() + metadata.version("matplotlib")
        if published := stager.published:
            folder = stager.store.files / published["report_folder"]
            known = published["steps"][REPORT_STEP]["facts"].get("figures", {})
            self._earlier = {key: (folder / name, sha256) for key, (name, sha256) in known.items()}

    def _key(self, plot: Plot) -> str | None:
        try:
            return _sha256(pickle.dumps((self._drawn_by, plot))) if self._is_on else None
        except (pickle.PicklingError, AttributeError, TypeError):
            return None

    def _kept(self, key: str | None) -> str | None:
        if key not in self._earlier or not self._earlier[key][0].exists():
            return None
        path, sha256 = self._earlier[key]
        return raw.decode() if _sha256(raw := path.read_bytes()) == sha256 else None

    def svg(self, plot: Plot) -> str:
        key = self._key(plot)
        svg = self._kept(key) or render_svg(plot)
        if key:
            self._keys_by_svg[svg] = key
        return svg

    def record(self, files: dict[str, str]) -> dict[str, list[str]]:
        """For the next run: by key, the file that holds the figure, and its hash."""
        return {
            self._keys_by_svg[text]: [name, _sha256(text.encode())]
            for name, text in files.items()
            if text in self._keys_by_svg
        }


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
