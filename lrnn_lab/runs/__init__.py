"""Running a job once, and keeping its result."""
