"""Shared parts that know nothing of any one flow: reading, cleaning, staging and publishing."""
