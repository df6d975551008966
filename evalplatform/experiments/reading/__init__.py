"""From the user's files to the rows of an experiment."""
