"""The kinds of leak, each with its evidence in words and its cure."""

from .. import features
from ..kind import Kind
from ..related import entities, held_out, siblings, space, time
from . import copies, target

# An earlier kind is the likelier cause of a trace that a later one sees too.
KINDS = [
    Kind("copies", copies.look, needs_y=False, every_fold=True),
    Kind("target", target.look),
    *features.KINDS,
    Kind("column", held_out.look, needs_y=False, every_fold=True),
    Kind("column", entities.look),
    Kind("near_copies", copies.look_for_near, needs_y=False, every_fold=True),
    Kind("time", time.look),
    Kind("space", space.look),
    Kind("neighbours", siblings.look),
]
