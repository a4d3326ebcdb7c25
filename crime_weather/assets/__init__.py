"""The assets. Each calls a step and reports what came of it."""
