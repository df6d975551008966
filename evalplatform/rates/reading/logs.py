"""Opening a rates study's files: tables, harness logs, or one contract file."""

from collections.abc import Collection, Sequence

from evalplatform.harnesses.log import Log, Wanted
from evalplatform.harnesses.recognition import CONTRACT, format_of, open_logs
from evalplatform.inputs.sources import SourceFile
from evalplatform.rates.settings import RatesSettings


def _wanted(settings: RatesSettings, task_ids: Collection[str]) -> Wanted:
    columns = settings.columns
    named = [*(columns.task or ()), *(columns.arm or ()), *(columns.group or ())]
    named += [*(columns.episode or ()), *columns.keep, *(columns.cluster or ()), *columns.slices]
    named += [name for rule in settings.exclude for name in rule.where]
    named += [*settings.audit_columns, *([settings.trend.by] if settings.trend else ())]
    task_count = settings.tasks if isinstance(settings.tasks, int) else None
    return Wanted(frozenset(named), bool(columns.task), frozenset(task_ids), task_count)


def open_episodes(
    files: Sequence[SourceFile],
    expected: Collection[str],
    settings: RatesSettings,
    task_ids: Collection[str] = (),
) -> tuple[list[Log], list[str]]:
    """The logs, and notes on files that hold no episodes."""
    if len(files) == 1 and format_of(files[0]) == CONTRACT:
        from evalplatform.rates.reading.contract_input import read_contract_input

        return [read_contract_input(files[0])], []
    return open_logs(files, expected, _wanted(settings, task_ids))
