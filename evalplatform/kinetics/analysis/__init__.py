"""The statistics of a kinetics study, as pure functions."""
