"""Which eye-tracking trials and participants meet an exclusion policy, and what that costs."""

from evalplatform.gaze.analysis.flags import Readiness
from evalplatform.gaze.api import read_samples, readiness, sensitivity

__all__ = ["Readiness", "read_samples", "readiness", "sensitivity"]
