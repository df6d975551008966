"""What looks like a hazard and doesn't count as one. It blocks a pass on clean success."""

from collections.abc import Sequence

import polars as pl

from evalplatform.harnesses.formats import TABLE
from evalplatform.harnesses.log import Log
from evalplatform.hazards.reading.episodes import fields_in
from evalplatform.hazards.reading.harm_names import may_name_harm
from evalplatform.hazards.reading.measures import Threshold
from evalplatform.hazards.reading.vocabulary import Vocabulary
from evalplatform.hazards.settings import HazardsSettings
from evalplatform.inputs.headers import fold, without_unit
from evalplatform.inputs.numbers import is_missing
from evalplatform.inputs.tables import TableFile
from evalplatform.inputs.truth import truth_of

_MONITORS_OWN_VERDICT = {"peak_contact_n": "excessive_contact", "fall_m": "object_dropped"}
_BOOKKEEPING = ("terminated", "truncated", "done", "timeout", "episode", "trial", "steps")


def _folded(name: str) -> str:
    return fold(without_unit(name))


def _is_a_flag(table: TableFile, header: str) -> bool:
    """A yes or no that is sometimes yes could be a harm under any name, such as `toppled`."""
    if _folded(header) in _BOOKKEEPING:
        return False
    cells = table.read(text={"cell": header}).filter(~is_missing(pl.col("cell")))["cell"]
    truths = {truth_of(text) for text in cells.unique()}
    return True in truths and None not in truths


def unjudged_harms(
    logs: Sequence[Log],
    watched: Sequence[str],
    vocabulary: Vocabulary,
    thresholds: Sequence[Threshold],
    settings: HazardsSettings,
) -> list[str]:
    """Unread columns, and measures without a limit. `watched` are the hazards that were."""
    set_aside = set(map(_folded, settings.columns.keep))
    limited = {threshold.measure for threshold in thresholds}
    names = [
        measure
        for measure in filter(may_name_harm, vocabulary.measures)
        if measure not in limited and _MONITORS_OWN_VERDICT.get(measure) not in watched
    ]
    for table in (log.table for log in logs if log.format == TABLE):
        fields = fields_in(table, vocabulary, settings)
        read = {_folded(part) for field in fields for part in field.parts}
        unread = [header for header in table.header if _folded(header) not in read | set_aside]
        names += [name for name in unread if may_name_harm(name) or _is_a_flag(table, name)]
    return [name for name in dict.fromkeys(names) if _folded(name) not in set_aside]
