"""Publish tables in one transaction. A database differs only in its bulk loader and its lock."""
