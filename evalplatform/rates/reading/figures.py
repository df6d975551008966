"""The figures of lm-eval runs that were logged without samples."""

from collections.abc import Mapping, Sequence

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote, suggest
from evalplatform.harnesses.companions import LM_EVAL_NAME, lm_eval_results
from evalplatform.harnesses.lm_eval_results import (
    Figure,
    read_figures,
    results_in,
)
from evalplatform.inputs.headers import fold
from evalplatform.inputs.sources import SourceFile
from evalplatform.rates.analysis.totals import figure_names

Figures = Mapping[str, Figure]
"""By name."""


def figures_by_label(files: Sequence[SourceFile], label: str) -> dict[str, Figures] | None:
    """None unless some results of lm-eval lack their samples. Then all go by their results."""
    sampled = {lm_eval_results(file.path) for file in files}
    if not any(results_in(file) for file in files if file.path not in sampled):
        return None
    figures: dict[str, dict[str, Figure]] = {}
    for file in files:
        if results := results_in(file):
            own = figures.setdefault(_run_of(file, label), {})
            for figure in read_figures(file, results):
                if own.setdefault(figure.name, figure) is not figure:
                    cause = f"another results file of its run has {quote(figure.name)} too"
                    raise InputError(file.name, cause, "Give only the files of one run.")
        elif not _has_its_results(file, files):
            cause = "it can't be compared along with lm-eval results that have no samples"
            fix = "Give each run's results file alone, or run lm-eval with --log_samples."
            raise InputError(file.name, cause, fix)
    return dict(figures)


def _run_of(file: SourceFile, label: str) -> str:
    for name, value in file.labels.items():
        if fold(name) == fold(label):
            return value
    fix = f'Give its source a label, or a path_pattern such as "*step{{{label}}}.json".'
    raise InputError(file.name, f"nothing says which {quote(label)} it is of", fix)


def _has_its_results(file: SourceFile, files: Sequence[SourceFile]) -> bool:
    is_samples = LM_EVAL_NAME.fullmatch(file.path.name) is not None
    return is_samples and lm_eval_results(file.path) in {other.path for other in files}


def _names_of(figure: Figure) -> set[str]:
    return figure_names(figure.name, figure.task, figure.metric)


def chosen_figures(old: Figures, wanted: Sequence[str], place: str | Setting) -> list[Figure]:
    for name in wanted:
        if not any(fold(name) in _names_of(figure) for figure in old.values()):
            known = dict.fromkeys(
                n for figure in old.values() for n in (figure.metric, figure.task)
            )
            cause = f"there is no task or metric {quote(name)}"
            raise InputError(place, cause, suggest(name, known))
    named = {fold(name) for name in wanted}
    chosen = {name for name, figure in old.items() if not named or named & _names_of(figure)}
    return [
        each for each in old.values() if not chosen.isdisjoint([each.name, *each.group_figures])
    ]
