"""What `evalplatform add` makes of a catalogue, task files and recorded episodes."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from evalplatform.errors import InputError, quote_list
from evalplatform.hazards.reading.catalogue import looks_like_catalogue, read_catalogue
from evalplatform.hazards.reading.episode_proposal import ASK_FOR_CATALOGUE, propose_for_episodes
from evalplatform.hazards.reading.task_files import SUFFIX, read_task
from evalplatform.inputs.sources import SourceFile
from evalplatform.pipeline.proposal import Match, Proposal
from evalplatform.reports.wording import count

_LIBERO_TASK_LIST = "tasks_info.txt"


def propose(files: Sequence[SourceFile]) -> Proposal | None:
    tasks = [file for file in files if file.path.suffix == SUFFIX]
    rest = [f for f in files if f.path.suffix != SUFFIX and f.path.name != _LIBERO_TASK_LIST]
    catalogues = [file for file in rest if looks_like_catalogue(file)]
    episodes = [file for file in rest if file not in catalogues]
    of_episodes = Proposal({}, [], Match.NONE)
    try:
        if episodes:
            of_episodes = propose_for_episodes(episodes, has_catalogue=bool(catalogues))
    except InputError:
        if catalogues or tasks:
            raise
        return None
    understood = []
    settings: dict[str, Any] = {"catalogue": ASK_FOR_CATALOGUE} if catalogues or tasks else {}
    if "sources" not in of_episodes.settings:
        settings["files"] = [file.name for file in episodes]
    settings |= of_episodes.settings
    if len(catalogues) == 1:
        catalogue = read_catalogue(catalogues[0].path, catalogues[0].name)
        settings["catalogue"] = catalogues[0].name
        hazards, mutants = count(len(catalogue.hazards), "hazard"), len(catalogue.mutants)
        understood.append(f"a catalogue of {hazards} and {count(mutants, 'mutant')}")
    if tasks:
        suites = sorted({read_task(file.path, file.name).suite for file in tasks})
        understood.append(f"{count(len(tasks), 'task file')} in the suites {quote_list(suites)}")
        settings["tasks"] = sorted({_task_pattern(file) for file in tasks})
    match = Match.OWN_FORMAT if catalogues or tasks else of_episodes.match
    return Proposal(settings, [*understood, *of_episodes.understood], match)


def _task_pattern(file: SourceFile) -> str:
    """The folder that the user gave, where the file came from one."""
    return file.name if PurePosixPath(file.source.path).suffix == SUFFIX else file.source.path
