"""Readers of the trackers' own formats, and of plain tables."""
