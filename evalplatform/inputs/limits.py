"""Limits on input: far above real use, so that a runaway file is refused at once."""

from evalplatform.errors import InputError

MIB = 2**20
MAX_FILE_BYTES = 64 * 1024 * MIB
MAX_IN_MEMORY_BYTES = 4 * 1024 * MIB
MAX_SETTINGS_BYTES = 8 * MIB
MAX_EXPANSION_RATIO = 500
EXPANSION_ALLOWANCE_BYTES = 256 * MIB
MAX_ARCHIVE_MEMBERS = 1_000_000
MAX_JSON_DEPTH = 100
MAX_COLUMNS = 50_000
MAX_BUNDLE_BYTES = 64 * 1024 * MIB
MAX_BUNDLE_FILES = 200_000
MAX_BUNDLE_TABLE_ROWS = 20_000_000
"""For a table that is held in memory; those that grow with the input are compared in slices."""
MAX_RECORD_BYTES = 128 * MIB


def check_size(place: str, size_bytes: int, limit_bytes: int) -> None:
    if size_bytes > limit_bytes:
        raise InputError(
            place,
            f"it holds {size_bytes // MIB:,} MiB, over the limit of {limit_bytes // MIB:,} MiB",
            "Split it into several files.",
        )


def _expansion_limit(packed_bytes: int, most_bytes: int) -> int:
    return min(most_bytes, max(EXPANSION_ALLOWANCE_BYTES, MAX_EXPANSION_RATIO * packed_bytes))


def check_expansion(place: str, packed_bytes: int, expanded_bytes: int) -> None:
    """Refuse a compressed file that expands beyond what real data does."""
    limit_bytes = _expansion_limit(packed_bytes, MAX_IN_MEMORY_BYTES)
    if expanded_bytes > limit_bytes:
        raise InputError(
            place,
            f"it expands to more than {limit_bytes // MIB:,} MiB, the limit for its size",
            "If it is real data, unpack it and name the unpacked files.",
        )


def check_bundle(place: str, files: int, packed_bytes: int, unpacked_bytes: int) -> None:
    limit_bytes = _expansion_limit(packed_bytes, MAX_BUNDLE_BYTES)
    fix = "Bundle the study with --leave-out, and send its large inputs apart."
    if files > MAX_BUNDLE_FILES:
        raise InputError(place, f"it holds over {MAX_BUNDLE_FILES:,} files, the limit", fix)
    if unpacked_bytes > limit_bytes:
        cause = f"it unpacks to more than {limit_bytes // MIB:,} MiB, the limit for its size"
        raise InputError(place, cause, fix)


def check_member_count(place: str, members: int) -> None:
    if members > MAX_ARCHIVE_MEMBERS:
        raise InputError(
            place,
            f"it holds more than {MAX_ARCHIVE_MEMBERS:,} files, the limit for an archive",
            "Unpack it and name the unpacked files.",
        )
