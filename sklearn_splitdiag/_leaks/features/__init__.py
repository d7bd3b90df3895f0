"""Leaks that were made with the features, before the split."""

from ..kind import Kind

KINDS: list[Kind] = []
