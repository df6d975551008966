"""The report of a kinetics study."""
