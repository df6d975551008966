"""The report of a rates study."""
