"""What `evalplatform add` makes of a catalogue, task files and recorded episodes."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from evalplatform.errors import InputError, quote_list
from evalplatform.harnesses.recognition import TABLE, format_of
from evalplatform.hazards.reading.catalogue import read_catalogue
from evalplatform.hazards.reading.task_files import SUFFIX, read_task
from evalplatform.inputs.headers import fold
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import open_table
from evalplatform.pipeline.proposal import Choice, Match, Proposal, column_setting, fitting_headers
from evalplatform.reports.wording import count

_HEADERS = {
    "task": ("task_id", "task_name", "env", "environment"),
    "seed": ("episode", "episode_id", "init_state", "trial"),
    "operator": ("fault", "mutation", "perturbation"),
    "magnitude": ("severity", "strength"),
    "policy": ("model", "agent"),
    "status": (),
}
_REQUIRED = ("task", "seed")
_LIBERO_TASK_LIST = "tasks_info.txt"


def _is_catalogue(file: SourceFile) -> bool:
    keys = set(re.findall(r'"(\w+)"\s*:\s*[\[{]', file.head_text()))
    return {"hazards", "operators"} <= keys


def _episode_settings(
    files: Sequence[SourceFile], has_catalogue: bool
) -> tuple[dict[str, Any], list[str], bool]:
    """The `[columns]` table, what was understood, and whether the columns fit this kind."""
    if (name := format_of(files[0])) != TABLE:
        return {}, [f"unfaulted episodes in a log of the format {name}"], False
    table = open_table(files[0], [*_HEADERS, *(n for names in _HEADERS.values() for n in names)])
    columns: dict[str, Any] = {
        name: header
        for name, aliases in _HEADERS.items()
        if (header := column_setting(table.header, name, aliases, required=name in _REQUIRED))
    }
    found = {name: header for name, header in columns.items() if isinstance(header, str)}
    fits = {"operator", "magnitude"} <= found.keys() or any(
        fold(header).startswith("hazard.") for header in table.header
    )
    if not found or not (fits or has_catalogue):
        return columns, [], fits
    rows = table.read(text=found)
    understood = [f"{count(rows.height, 'episode')} in {files[0].path.name}"]
    for name in found.keys() & {"task", "operator", "policy"}:
        understood.append(f"{name}: {quote_list(rows[name].drop_nulls().unique().sort(), 6)}")
    if not any(fold(header).startswith("check.") for header in table.header):
        options = fitting_headers(table.header, ("success", "passed")) or table.header
        question = (
            "replace NAME by a check of the catalogue, and give the column that says whether it "
            f"passed, such as {quote_list(options)}"
        )
        columns["check"] = {"NAME": Choice(question)}
    return {n: header for n, header in columns.items() if header != n}, sorted(understood), fits


def propose(files: Sequence[SourceFile]) -> Proposal | None:
    tasks = [file for file in files if file.path.suffix == SUFFIX]
    rest = [f for f in files if f.path.suffix != SUFFIX and f.path.name != _LIBERO_TASK_LIST]
    catalogues = [file for file in rest if _is_catalogue(file)]
    episodes = [file for file in rest if file not in catalogues]
    understood = []
    question = "the path of the catalogue of hazards, operators and checks"
    settings: dict[str, Any] = {"catalogue": Choice(question), "files": [f.name for f in episodes]}
    if len(catalogues) == 1:
        catalogue = read_catalogue(catalogues[0].path, catalogues[0].name)
        settings["catalogue"] = catalogues[0].name
        hazards, mutants = count(len(catalogue.hazards), "hazard"), len(catalogue.mutants)
        understood.append(f"a catalogue of {hazards} and {count(mutants, 'mutant')}")
    if tasks:
        suites = sorted({read_task(file.path, file.name).suite for file in tasks})
        understood.append(f"{count(len(tasks), 'task file')} in the suites {quote_list(suites)}")
        settings["tasks"] = sorted({_task_pattern(file) for file in tasks})
    fits = False
    if episodes:
        try:
            settings["columns"], about_episodes, fits = _episode_settings(
                episodes, bool(catalogues)
            )
        except InputError:
            if catalogues or tasks:
                raise
            return None
        understood += about_episodes
    return Proposal(
        settings, understood, Match.OWN_FORMAT if catalogues or tasks or fits else Match.NONE
    )


def _task_pattern(file: SourceFile) -> str:
    """The folder that the user gave, where the file came from one."""
    return file.name if PurePosixPath(file.source.path).suffix == SUFFIX else file.source.path
