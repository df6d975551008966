"""The exact versions of all that evalplatform needs, as a requirements file."""

from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from evalplatform.pipeline.release import plug_in_entries


def _needed(package: str, extras: frozenset[str]) -> list[Requirement]:
    declared = map(Requirement, metadata.requires(package) or ())
    return [
        requirement
        for requirement in declared
        if not requirement.marker
        or any(requirement.marker.evaluate({"extra": extra}) for extra in ("", *extras))
    ]


def pinned_versions(kind: str) -> dict[str, str]:
    """Only what evalplatform and the kind's plug-in need. Other packages stay private."""
    plug_in = plug_in_entries().get(kind)
    # Of the extras, only the reader of EDF files has a part in a result.
    pending = _needed("evalplatform", frozenset({"edf"}))
    pending += [Requirement(plug_in.dist.name)] if plug_in and plug_in.dist else []
    versions: dict[str, str] = {}
    seen = {("evalplatform", frozenset[str]())}
    while pending:
        requirement = pending.pop()
        name, extras = canonicalize_name(requirement.name), frozenset(requirement.extras)
        if (name, extras) not in seen and any(metadata.distributions(name=name)):
            seen.add((name, extras))
            versions[name] = metadata.version(name)
            pending += _needed(name, extras)
    return dict(sorted(versions.items()))
