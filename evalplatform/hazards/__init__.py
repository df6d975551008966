"""Which hazards a robot benchmark's checks can't see: mutation testing for benchmarks."""

from evalplatform.hazards.notebook import assess
from evalplatform.hazards.verdicts import Assessment

__all__ = ["Assessment", "assess"]
