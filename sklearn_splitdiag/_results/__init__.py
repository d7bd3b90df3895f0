"""Frozen values that keep summaries, never the table."""
