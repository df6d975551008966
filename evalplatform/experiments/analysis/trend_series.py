"""Each benchmark's times over many runs of a suite, and the gates on the newest."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from evalplatform.advice import Setting, Spelling
from evalplatform.claims import gates
from evalplatform.errors import InputError, quote, suggest
from evalplatform.experiments.analysis.gaps import gap_findings, incomplete_first
from evalplatform.experiments.analysis.gates import USER_GATES
from evalplatform.experiments.plan_sections import Gate, Outcome
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.inputs.rows import refuse_rows
from evalplatform.pipeline.steps import Check
from evalplatform.stats.means import t_quantile
from evalplatform.stats.staircases import Runs
from evalplatform.stats.units import ArmGaps, Gaps
from evalplatform.trends.newest import Newest, judge_newest
from evalplatform.trends.series import Series


def _of_benchmark(
    rows: pl.DataFrame, outcome: Outcome, every_run: Sequence[str], level: float
) -> Series:
    positions, run, sizes = np.unique(rows["position"], return_inverse=True, return_counts=True)
    logs = np.log(rows["value"].to_numpy())
    means = np.bincount(run, logs) / sizes
    freedoms = np.where(sizes > 1, sizes - 1, np.nan)
    variances = np.bincount(run, (logs - means[run]) ** 2) / freedoms
    reach = t_quantile(level, freedoms) * np.sqrt(variances / sizes)
    is_repeated = bool((sizes > 1).any())
    # A few repetitions give a poor variance, so each is drawn halfway to the usual one.
    usual = np.nanmedian(variances) if is_repeated else 0.0
    steadied = (np.where(sizes > 1, variances, usual) + usual) / 2
    return Series(
        measure=outcome.name,
        part=rows["unit"][0],
        quantity="value",
        names=[every_run[position] for position in positions],
        own=np.exp(np.transpose([means, means - reach, means + reach])),
        sizes=sizes.tolist(),
        runs=Runs(
            means, steadied / sizes, float(np.nanmedian(freedoms)) if is_repeated else np.inf
        ),
        is_logarithmic=True,
        higher_is_better=outcome.better == "higher",
    )


def benchmark_series(
    runs: pl.DataFrame, every_run: Sequence[str], settings: ExperimentSettings
) -> Iterator[Series]:
    """From `experiment_runs`. As in a ratio, the values are taken by their logarithms."""
    position = pl.col("condition").replace_strict(every_run, range(len(every_run)))
    timed = runs.filter(~pl.col("missing")).with_columns(position=position)
    cause = "a trend follows ratios, and its {outcome} is zero or less"
    refuse_rows(timed, pl.col("value") <= 0, cause, "Correct it, or leave its benchmark out.")
    for outcome in settings.outcomes:
        own = timed.filter(outcome=outcome.name).sort("unit", "position", "value")
        for rows in own.partition_by("unit"):
            yield _of_benchmark(rows, outcome, every_run, settings.level)


def _gaps(newest: Sequence[Newest], of_newest_run: pl.DataFrame, name: str) -> Gaps:
    """A benchmark that the newest run lacks is short of as many runs as it last had."""
    lacking = {
        each.series.part: each.series.sizes[-1] or 1 for each in newest if each.value is None
    }
    others = of_newest_run.filter(~pl.col("unit").is_in(list(lacking)))
    lost = sum(lacking.values())
    arm = ArmGaps(name, others.height + lost, int(others["missing"].sum()) + lost)
    return Gaps(arms=(arm,) if arm.planned else ())


def _outcome_of(gate: Gate, settings: ExperimentSettings, place: Setting) -> Outcome:
    names = [outcome.name for outcome in settings.outcomes]
    if gate.outcome is None and len(names) == 1:
        return settings.outcomes[0]
    if gate.outcome not in names:
        cause = (
            f"no outcome is named {quote(gate.outcome)}" if gate.outcome else "it names no outcome"
        )
        raise InputError(place, cause, suggest(gate.outcome or "", names))
    return settings.outcome(str(gate.outcome))


def gates_on_newest(
    newest: Sequence[Newest],
    runs: pl.DataFrame,
    newest_run: str,
    settings: ExperimentSettings,
    spelling: Spelling,
) -> Iterator[Check]:
    for position, gate in enumerate(settings.gates, start=1):
        place = Setting(f"gates[{position}]")
        outcome = _outcome_of(gate, settings, place)
        own = [each for each in newest if each.series.measure == outcome.name]
        gaps = _gaps(own, runs.filter(outcome=outcome.name, condition=newest_run), newest_run)
        if gate.max_unresolved is not None:
            own = [each for each in own if each.value is not None]
        limits = gates.Gate(max_high=gate.max_high, min_low=gate.min_low)
        findings = [
            *judge_newest(limits, own, settings.level, "benchmark", place),
            *gap_findings(gate, outcome, gaps, spelling, are_harmless=False),
        ]
        yield gates.Ruling.of(incomplete_first(findings)).as_check(USER_GATES, gate.name)
