"""Pure functions: frames in, frames out. No Dagster, no I/O, no clock, no change to inputs."""
