"""`evalplatform reproduce`"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalplatform.cli import common
from evalplatform.errors import quote_list
from evalplatform.pipeline.threads import limit_threads
from evalplatform.reports.wording import count, listing

if TYPE_CHECKING:
    from evalplatform.bundles.reproducing import Reproduction

_MOST_DIFFERENCES = 10


def _answer(found: "Reproduction") -> Iterator[str]:
    yield f"{found.origin}, computed anew:"
    yield from found.headline.splitlines()
    yield from common.aligned(found.table)
    yield from (f"warning: {sentence}" for sentence in found.warnings)
    failed = [gate for gate in found.gates if not gate.passed]
    yield from (f"gate failed: {gate.name}: {gate.message}" for gate in failed)
    if passed := len(found.gates) - len(failed):
        yield f"{count(passed, 'gate')} passed."


def _what_moved(found: "Reproduction") -> Iterator[str]:
    from evalplatform.engine.drift import difference_text

    # The answers first, and then one of each field, so that a long table can't crowd out the rest.
    rows = sorted(found.comparison.differences, key=lambda row: row["table_name"] != "answers")
    first_of_each: dict[object, str] = {}
    for row in rows:
        first_of_each.setdefault((row["table_name"], row["field"]), difference_text(row))
    yield f"Not reproduced: {found.comparison.summary()}. For example:"
    yield from (f"  {line}" for line in list(first_of_each.values())[:_MOST_DIFFERENCES])


def _why(found: "Reproduction") -> Iterator[str]:
    yield from found.edits
    yield from (f"This release corrects earlier results. {text}" for text in found.corrections)
    if found.circumstances:
        yield (
            f"Other versions or hardware: {listing(found.circumstances)}. The bundle's "
            "requirements.txt has the author's libraries."
        )
    if not (found.edits or found.corrections or found.circumstances):
        yield "Drift: the inputs, settings, versions and CPU class are the same as on record."


def _outcome(found: "Reproduction") -> Iterator[str]:
    if found.comparison.beyond_tolerance:
        yield from _what_moved(found)
        yield "Why:"
        yield from (f"  {line}" for line in _why(found))
    else:
        agreement = f"every value in {count(found.tables, 'table')} agrees with the bundle's"
        yield (
            f"Reproduced: {agreement}." if found.agrees else f"Not reproduced, though {agreement}."
        )
        yield from (f"note: {edit} No number moved with it." for edit in found.edits)
        if found.circumstances:
            yield f"note: Other versions or hardware: {listing(found.circumstances)}."
    if found.altered_report:
        yield f"The report was edited or removed: {quote_list(found.altered_report)}."
    if left_out := found.record.left_out_tables:
        yield f"note: Not compared, since the author left them out: {listing(left_out)}."
    if found.not_compared:
        yield f"note: Not compared, since one release lacks them: {listing(found.not_compared)}."


def reproduce(
    file: Annotated[Path, typer.Argument(metavar="FILE.zip")],
    inputs: Annotated[
        Path | None,
        typer.Option(metavar="DIR", exists=True, help="Holds the inputs that were left out."),
    ] = None,
    threads: common.ThreadsOption = None,
) -> None:
    """Compute a bundle's numbers again, and say whether they agree. It needs no workspace."""
    limit_threads(threads)
    from evalplatform.bundles import reproducing
    from evalplatform.engine.compute import Compute, available_cores, print_progress

    compute = Compute(threads or available_cores(), None, partial(print_progress, file.name))
    found = reproducing.reproduce(file, inputs, compute)
    common.show("\n  ".join(_answer(found)))
    common.show("\n".join(_outcome(found)))
    if not found.agrees:
        raise typer.Exit(common.FAILED)
