"""`evalplatform init`"""

import shlex
import shutil
from pathlib import Path
from typing import Annotated

import typer

import evalplatform
from evalplatform.cli import common
from evalplatform.inputs.studies import SETTINGS_FILE
from evalplatform.workspace import Workspace

_IGNORED = "/warehouse/\n/reports/\n/.dagster/\n"


def _examples() -> Path:
    """A wheel carries the examples in the package; a checkout has them in its `data/`."""
    package = Path(evalplatform.__file__).parent
    return package / "examples" if (package / "examples").is_dir() else package.parent / "data"


def init(
    folder: Annotated[
        Path | None, typer.Argument(metavar="DIR", help="Default: --workspace.")
    ] = None,
    empty: Annotated[bool, typer.Option("--empty", help="Leave the examples out.")] = False,
    workspace: common.WorkspaceOption = common.HERE,
) -> None:
    """Make a workspace, with an example of every kind. Nothing that exists is overwritten."""
    space = Workspace.at(folder or workspace)
    space.data.mkdir(parents=True, exist_ok=True)
    if not (space.root / ".gitignore").exists():
        (space.root / ".gitignore").write_text(_IGNORED)
    for settings in [] if empty else sorted(_examples().glob(f"*/{SETTINGS_FILE}")):
        target = space.data / settings.parent.name
        if target.exists():
            common.say(f"data/{target.name} exists, and was left as it is.")
        else:
            shutil.copytree(settings.parent, target, copy_function=shutil.copyfile)
    first = "evalplatform add FILE --name NAME" if empty else "evalplatform run"
    place = shlex.quote(common.short_path(space.root))
    common.show(f"The workspace is ready. Next:\n  cd {place}\n  {first}")
