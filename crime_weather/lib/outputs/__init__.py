"""Outputs that are files: their formats, their folders, and how they are published."""
