"""`evalplatform rates`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from evalplatform.cli import common
from evalplatform.errors import InputError
from evalplatform.inputs.documents import parse_json
from evalplatform.inputs.text import decode, reading


def _read_at_most(path: Path, most_bytes: int) -> bytes:
    """One byte more than allowed shows that a file is too large, without reading it all."""
    with reading(str(path)), path.open("rb") as stream:
        return stream.read(most_bytes + 1)


def _require_equal(report: dict[str, object], path: Path) -> None:
    from evalplatform.pipeline.comparison import compare_documents
    from evalplatform.rates.contract import document
    from evalplatform.rates.contract.report import comparable

    place, raw = str(path), _read_at_most(path, document.MAX_REPORT_BYTES)
    if len(raw) > document.MAX_REPORT_BYTES:
        raise document.over_cap(place, "more bytes", document.MAX_REPORT_BYTES)
    expected = parse_json(decode(raw, place).text, place, most_levels=document.MAX_NESTING)
    (check,) = compare_documents(place, comparable(expected), comparable(report))
    if not check.passed:
        raise InputError(
            f"{place}, at {check.location or 'its root'}",
            f"it differs from the rebuilt report. {check.message:.400}",
            "Check that it was made from this very input.",
        )


def rates(
    input_file: Annotated[Path, typer.Option("--input", metavar="FILE", help="The input JSON.")],
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: standard output.")
    ] = None,
    expect: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Fail unless the report equals this one.")
    ] = None,
    workspace: Annotated[
        Path, typer.Option(metavar="DIR", help="Accepted as by every command, but not used.")
    ] = common.HERE,
) -> None:
    """Write the grouped-rates contract's report for one input file."""
    from evalplatform.rates.contract.document import MAX_INPUT_BYTES
    from evalplatform.rates.contract.report import build_report, serialise

    if output and output.exists() and input_file.exists() and output.samefile(input_file):
        common.wrong_usage("--output is the input file. Name another.")
    report = build_report(_read_at_most(input_file, MAX_INPUT_BYTES), str(input_file))
    if expect:
        _require_equal(report, expect)
    if output:
        output.write_bytes(serialise(report))
    else:
        sys.stdout.buffer.write(serialise(report))
