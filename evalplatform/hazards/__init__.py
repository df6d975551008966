"""Which hazards a robot benchmark's checks can't see: mutation testing for benchmarks."""

from evalplatform.hazards.analysis.verdicts import Assessment
from evalplatform.hazards.api import assess

__all__ = ["Assessment", "assess"]
