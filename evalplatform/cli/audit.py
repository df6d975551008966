"""`evalplatform audit`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalplatform.advice import IN_STUDY, Setting
from evalplatform.cli import common
from evalplatform.errors import quote, quote_list
from evalplatform.inputs.studies import SETTINGS_FILE
from evalplatform.reports.wording import count

if TYPE_CHECKING:
    from evalplatform.rates.audit_sheets import Sheet


def _what_to_do(sheet: "Sheet", path: Path, study: str) -> list[str]:
    lines = [
        f"Wrote {common.short_path(path)}: {count(sheet.episodes, 'episode')} of "
        f"{sheet.population:,}, drawn at random, without their arm or the judge's verdict."
    ]
    if sheet.shown:
        lines.append(f"It shows {quote_list(sheet.shown)}. Check that those give neither away.")
    else:
        lines.append(
            "It shows only each episode's task. Someone other than the raters can look up the "
            f"episodes with: evalplatform audit {study} --key"
        )
    if sheet.withheld:
        lines.append(f"It leaves out {quote_list(sheet.withheld)}. To choose, use --show.")
    return [*lines, *sheet.how_to_label, f"Then: evalplatform run {study}"]


def _add_to_measure(path: Path, setting: Setting) -> None:
    """The file's comments and layout stay."""
    import tomlkit

    from evalplatform.inputs.text import read_text
    from evalplatform.pipeline.atomic import write_whole

    document = tomlkit.parse(read_text(path, SETTINGS_FILE))
    measure, _, key = setting.key.removeprefix("measures.").rpartition(".")
    measures = document.setdefault("measures", tomlkit.table(is_super_table=True))
    measures.setdefault(measure, {})[key] = setting.value
    write_whole(path.resolve(), tomlkit.dumps(document))


def audit(
    study: Annotated[str, typer.Argument(metavar="STUDY", help="A rates study with a judge.")],
    size: Annotated[
        int | None,
        typer.Option(min=2, help="The episodes to label, with those of earlier sheets."),
    ] = None,
    show: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A column that the raters see. May be repeated."),
    ] = None,
    key: Annotated[
        bool, typer.Option("--key", help="Print which episode each item of the sheets is.")
    ] = False,
    workspace: common.WorkspaceOption = common.HERE,
) -> None:
    """Write a blind, random sample of a study's episodes for people to label."""
    if key == (size is not None):
        common.wrong_usage("give either --size, as in --size 200, or --key.")
    space = common.open_workspace(workspace)
    (name,) = common.choose_studies(space, [study])

    from evalplatform.engine.study import StudyPlan
    from evalplatform.rates import audit_sheets
    from evalplatform.rates.settings import RatesSettings

    folder = space.data / name
    settings = StudyPlan.load(folder).settings
    if not isinstance(settings, RatesSettings):
        common.wrong_usage(f"{quote(name)} is no rates study, so it has no judge to audit.")
    if size is None:
        common.show(audit_sheets.sheet_key(folder, settings).rstrip("\n"))
        return
    settings, lacking = audit_sheets.with_an_audit(folder, settings)
    sheet = audit_sheets.draw_sheet(folder, settings, size, show or [])
    if not sheet.episodes:
        common.show(f"The study's sheets hold those {size:,} already. For more, raise --size.")
        return
    path = folder / sheet.file_name
    # Excel needs the byte order mark to read UTF-8.
    with path.open("x", encoding="utf-8" if sheet.text.isascii() else "utf-8-sig") as stream:
        stream.write(sheet.text)
    if lacking:
        _add_to_measure(folder / SETTINGS_FILE, lacking)
        common.show(f"Added {IN_STUDY.mention(lacking)} to {SETTINGS_FILE}.")
    common.show("\n  ".join(_what_to_do(sheet, path, name)))
