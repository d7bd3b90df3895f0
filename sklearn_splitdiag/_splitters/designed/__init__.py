"""Splitters that design one split, to use or to compare."""
