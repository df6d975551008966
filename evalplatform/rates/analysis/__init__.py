"""The statistics of a rates study, as pure functions."""
