"""Splitters whose random splits are tested or optimised."""
