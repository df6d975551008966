"""The vectorised solver for any rate law and weights: a grid, damped descent, and profiles."""
