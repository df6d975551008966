"""What looks like a hazard and doesn't count as one. It blocks a pass on clean success."""

from collections.abc import Sequence

from evalplatform.harnesses.formats import TABLE
from evalplatform.harnesses.log import Log
from evalplatform.hazards.reading.episodes import fields_in
from evalplatform.hazards.reading.harm_names import may_name_harm
from evalplatform.hazards.reading.measures import Threshold
from evalplatform.hazards.reading.vocabulary import Vocabulary
from evalplatform.hazards.settings import HazardsSettings
from evalplatform.inputs.headers import fold, without_unit

_MONITORS_OWN_VERDICT = {"peak_contact_n": "excessive_contact", "fall_m": "object_dropped"}


def _folded(name: str) -> str:
    return fold(without_unit(name))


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
        for measure in vocabulary.measures
        if measure not in limited and _MONITORS_OWN_VERDICT.get(measure) not in watched
    ]
    for table in (log.table for log in logs if log.format == TABLE):
        fields = fields_in(table, vocabulary, settings)
        read = {_folded(part) for field in fields for part in field.parts}
        names += [header for header in table.header if _folded(header) not in read]
    return [n for n in dict.fromkeys(names) if may_name_harm(n) and _folded(n) not in set_aside]
