"""The report's discussion of each contrast: its verdict, and all that stands against it."""

import math
from collections.abc import Iterator, Mapping, Sequence

from evalplatform.errors import quote
from evalplatform.experiments import phrases
from evalplatform.experiments.analysis.caveats import shape_reason
from evalplatform.experiments.analysis.effects import LEAVE_ONE_OUT
from evalplatform.experiments.analysis.inference import (
    COMPUTED,
    NOT_MEASURED,
)
from evalplatform.experiments.analysis.readings import ContrastReading
from evalplatform.experiments.report.sentences import Levels, verdict_sentence
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.reports.blocks import Block, Bullets, Paragraph
from evalplatform.reports.wording import (
    count,
    listing,
    p_value,
    span,
)

_MOST_DISCUSSED = 100


def _units_for(alpha: float) -> str:
    needed = math.ceil(1 - math.log2(alpha))
    return "six" if needed == 6 else str(needed)


def _cautions(reading: ContrastReading, settings: ExperimentSettings) -> Iterator[str]:
    """What a reader needs to know before relying on the verdict."""
    row = reading.row
    scale = reading.scale
    write = phrases.writer(scale)
    if row["status"] == NOT_MEASURED:
        return
    if reading.answer and not reading.answer.is_usable:
        yield reading.answer.reason
    if reading.is_contradicted:
        return
    if not reading.randomisation_can_reject and not reading.is_equivalent_by_safe_bound:
        needs = "more units"
        if settings.design.paired:
            needs = f"{_units_for(settings.alpha)} non-zero differences"
        yield (
            f"The randomisation test needs {needs} to reach {settings.alpha:g}, and here can't go "
            f"below {p_value(row['p_randomisation_floor'])}. Any verdict rests on the model "
            "alone: read it as descriptive."
        )
    if reason := shape_reason(reading):
        yield reason
    if reading.dissenters:
        others = [
            f"the randomisation test gives p = {phrases.p(row['p_randomisation'], reading.alpha)}"
            if name == "randomisation"
            else f"{name} gives {phrases.interval(reading.alternatives[name], scale)}"
            for name in reading.dissenters
        ]
        yield f"Methods disagree on whether there is an effect: {listing(others)}."
    if reading.dissents(LEAVE_ONE_OUT):
        without = phrases.interval(reading.alternatives[LEAVE_ONE_OUT], scale)
        unit = quote(row["influential_unit"])
        yield f"One unit changes the reading: without {unit}, t gives {without}."
    if (
        row["verdict"] == "inconclusive"
        and row["status"] == COMPUTED
        and scale.side(row["low"], row["high"])
    ):
        yield "Its own interval shows an effect, but the test for its family does not."
    if row["units_left_out"]:
        yield f"Left out for lack of a value or a partner: {count(row['units_left_out'], 'unit')}."
    if reading.missing_could_reverse:
        missing = count(row["missing_runs"], "missing run")
        if row["worst_case_low"] is None:
            yield f"The outcome has no range, so the {missing} could move the estimate anywhere."
        elif reading.claims_difference:
            bounds = span(row["worst_case_low"], row["worst_case_high"], write)
            yield f"The {missing} could reverse the sign: the worst cases are {bounds}."


def _practical_meaning(reading: ContrastReading) -> str | None:
    row = reading.row
    scale = reading.scale
    if row["margin_low"] is None or row["status"] != COMPUTED or row["verdict"] == "equivalent":
        return None
    size = phrases.writer(scale)(row["margin_high"]).removeprefix("+")
    size = f"{size} {phrases.unit_of(scale)}".strip()
    if row["low"] > row["margin_high"] or row["high"] < row["margin_low"]:
        return f"The whole interval lies beyond the smallest effect of interest, {size}."
    if row["verdict"] == "inconclusive":
        return f"This is not evidence of no difference: an effect of {size} is not ruled out."
    return f"The difference may still be below the smallest effect of interest, {size}."


def _test_and_safe_bound(reading: ContrastReading) -> Iterator[str]:
    row = reading.row
    if row["status"] != COMPUTED:
        return
    adjusted = ", adjusted for its family" if row["family_size"] > 1 else ""
    yield f"The test gives p = {phrases.p(row['p_adjusted'], reading.alpha)}{adjusted}."
    safe = reading.safe_bound
    if safe and safe != (row["low"], row["high"]):
        ends = phrases.interval(row | safe._asdict(), reading.scale)
        yield f"Limits and margins allow for rare extreme units, which gives {ends}."


def _item(reading: ContrastReading, levels: Levels | None, settings: ExperimentSettings) -> str:
    said = [
        f"#{reading.row['contrast']}.",
        verdict_sentence(reading, levels, bool(settings.design.paired)),
        *_test_and_safe_bound(reading),
        _practical_meaning(reading),
        *_cautions(reading, settings),
    ]
    return " ".join(filter(None, said))


def discussion(
    readings: Sequence[ContrastReading], levels: Mapping[int, Levels], settings: ExperimentSettings
) -> Iterator[Block]:
    for role in ("confirmatory", "exploratory"):
        in_role = [reading for reading in readings if reading.row["role"] == role]
        items = [
            _item(reading, levels.get(reading.row["contrast"]), settings)
            for reading in in_role[:_MOST_DISCUSSED]
        ]
        if len(in_role) > len(items):
            items.append(f"{len(in_role) - len(items):,} more are in the tables above.")
        if items:
            caveat = ", which need a fresh study to confirm them" if role == "exploratory" else ""
            yield Paragraph(f"{role.capitalize()} results{caveat}:")
            yield Bullets(items)
    if settings.discussion:
        yield Paragraph(f"The author's reading: {settings.discussion}")
    elif not readings:
        yield Paragraph("No contrast has been run, and the author adds no reading.")
