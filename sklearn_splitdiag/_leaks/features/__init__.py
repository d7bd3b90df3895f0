"""Leaks that were made with the features, before the split."""

from ..kind import Kind
from . import encoding, overlap, selection
from .preparation import prepared_with_y

__all__ = ["KINDS", "prepared_with_y"]

KINDS = [
    Kind("overlap", overlap.look, needs_y=False),
    Kind("encoding", encoding.look),
    Kind("selection", selection.look),
]
