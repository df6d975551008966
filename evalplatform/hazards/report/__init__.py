"""The report of a hazards study."""
