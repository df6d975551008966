"""The statistics of a gaze study, as pure functions."""
