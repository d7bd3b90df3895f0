"""Leaks that were made with the features, before the split."""

from ..kind import Kind
from . import encoding, overlap, selection

KINDS = [
    Kind("overlap", overlap.look, needs_y=False),
    Kind("encoding", encoding.look),
    Kind("selection", selection.look),
]
