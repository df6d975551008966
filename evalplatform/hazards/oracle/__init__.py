"""Independent calculations for `evalplatform verify`."""
