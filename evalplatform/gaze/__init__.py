"""Which eye-tracking trials and participants meet an exclusion policy, and what that costs."""

from evalplatform.gaze.analysis.flags import Readiness
from evalplatform.gaze.api import kept_samples, quality, read_samples, readiness, sensitivity

__all__ = ["Readiness", "kept_samples", "quality", "read_samples", "readiness", "sensitivity"]
