"""The report page, its tables and its figure style."""
