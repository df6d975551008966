"""The statistics of a hazards study, as pure functions."""
