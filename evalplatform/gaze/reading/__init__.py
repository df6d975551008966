"""From the user's files to the rows of a gaze study."""
