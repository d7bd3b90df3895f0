"""One file for each kind of leak, with its evidence in words and its cure."""

from ..kind import Kind
from . import copies, target

KINDS = [
    Kind("copies", copies.look, needs_y=False, every_fold=True),
    Kind("target", target.look),
    Kind("near_copies", copies.look_for_near, needs_y=False, every_fold=True),
]
