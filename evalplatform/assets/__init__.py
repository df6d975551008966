"""Assets, jobs, the sensor and the schedule. Thin, over `engine`."""
