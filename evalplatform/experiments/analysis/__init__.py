"""The statistics of an experiment, as pure functions."""
