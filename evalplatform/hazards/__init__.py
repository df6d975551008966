"""Which policy succeeds cleanly, and which hazards a robot benchmark's checks can't see."""

from evalplatform.hazards.analysis.assessment import Assessment
from evalplatform.hazards.api import assess

__all__ = ["Assessment", "assess"]
