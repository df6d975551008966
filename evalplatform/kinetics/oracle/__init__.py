"""Independent checks of the kinetics numbers, in SciPy and in R."""
