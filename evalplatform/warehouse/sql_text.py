"""Text inside SQL, for the statements that take no parameters, and how DuckDB is opened."""

import os
from collections.abc import Iterable
from typing import Any

from evalplatform.workspace import THREADS_VARIABLE


def offline_config() -> dict[str, Any]:
    threads = os.environ.get(THREADS_VARIABLE)
    return {"autoinstall_known_extensions": False} | ({"threads": threads} if threads else {})


def export_config() -> dict[str, Any]:
    """For an export, which every client since DuckDB 1.0 can open."""
    return offline_config() | {"storage_compatibility_version": "v1.0.0"}


def catalog_config() -> dict[str, Any]:
    """In DuckDB 1.0's format, each table takes 256 kB and each column 3 kB, however empty."""
    return offline_config() | {
        "storage_compatibility_version": "v1.2.0",
        "default_block_size": 2**14,
    }


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literals(texts: Iterable[str]) -> str:
    return ", ".join(map(literal, texts))
