"""One file for each kind of leak, with its evidence in words and its cure."""

from ..kind import Kind
from . import copies, near_copies, target

KINDS = [
    Kind("copies", copies.look, needs_y=False, every_fold=True),
    Kind("target", target.look),
    Kind(
        "near_copies", near_copies.look, needs_y=False, every_fold=near_copies.has_any
    ),
]
