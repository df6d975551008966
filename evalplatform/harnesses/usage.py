"""What an episode used, under the same column names whichever harness logged it."""

from contextlib import suppress
from datetime import datetime

USAGE_UNITS = {
    "input_tokens": "tokens",
    "output_tokens": "tokens",
    "total_tokens": "tokens",
    "cost": "USD",
    "seconds": "s",
}


def usage(
    input_tokens: float | None = None,
    output_tokens: float | None = None,
    total_tokens: float | None = None,
    cost: float | None = None,
    seconds: float | None = None,
) -> dict[str, float]:
    """Those that are known."""
    if total_tokens is None and input_tokens is not None and output_tokens is not None:
        total_tokens = input_tokens + output_tokens
    values = (input_tokens, output_tokens, total_tokens, cost, seconds)
    return {name: v for name, v in zip(USAGE_UNITS, values, strict=True) if v is not None}


def seconds_between(start: str | None, end: str | None) -> float | None:
    with suppress(TypeError, ValueError):
        return (
            datetime.fromisoformat(end or "") - datetime.fromisoformat(start or "")
        ).total_seconds()
    return None
