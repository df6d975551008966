"""The grouped-rates contract, format probity-task-grouped-rates-v1."""
