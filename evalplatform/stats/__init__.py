"""Statistics that two or more kinds share. Pure functions on arrays."""
