"""Wait times, each with its flight."""
