"""The report of a gaze study."""
