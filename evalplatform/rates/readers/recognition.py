"""Telling a file's format from its content, and opening it with that format's reader."""

from collections.abc import Collection, Sequence

from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import open_table
from evalplatform.inputs.text import head_text
from evalplatform.rates.readers.contract_input import read_contract_input
from evalplatform.rates.readers.log import Log
from evalplatform.rates.settings import RatesSettings


def open_logs(
    files: Sequence[SourceFile], expected: Collection[str], settings: RatesSettings
) -> tuple[list[Log], list[str]]:
    return [
        read_contract_input(file)
        if '"taskId"' in head_text(file.path, file.name)
        else Log("table", open_table(file, expected))
        for file in files
    ], []
