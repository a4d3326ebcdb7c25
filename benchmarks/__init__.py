"""Seeded inputs, and whole-command timings of the pipeline beside its alternatives."""
