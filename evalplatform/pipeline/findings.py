"""How a check that didn't pass is shown. Standard library only: an idle `run` asks too."""

from collections.abc import Mapping
from typing import Any

_FINDINGS = ("policy_verdict",)
"""Gates that ordinary studies don't pass: an exclusion policy is meant to exclude some data."""


def shown_as(check: Mapping[str, Any]) -> str:
    """Its severity, or `finding`: a gate that decides the exit code, but is no failure."""
    is_finding = check["severity"] == "gate" and check["asset_check"] in _FINDINGS
    return "finding" if is_finding else str(check["severity"])
