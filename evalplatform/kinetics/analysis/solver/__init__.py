"""The vectorised least-squares solver: the one path for series, plates and simulations."""
