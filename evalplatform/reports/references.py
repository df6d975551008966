"""The papers that several kinds cite, and the list of those that a text cites."""

import re
from collections.abc import Mapping

SHARED_REFERENCES = {
    "Holm, 1979": (
        "Holm S (1979). A simple sequentially rejective multiple test procedure. Scandinavian "
        "Journal of Statistics 6:65–70."
    ),
}


def cited_in(text: str, references: Mapping[str, str]) -> list[str]:
    """The key `Holm, 1979` is cited as `(Holm, 1979)` or as `Holm (1979)`."""
    text = re.sub(r" \((\d{4})", r", \1", text)
    return sorted(full for key, full in references.items() if key in text)
