"""Test rows with relatives in training: of one entity, source, time or place.

All four kinds apply the test in `moran`, each to its own links.
"""

from ..kind import Kind
from . import entities, held_out, siblings, space, time
from .grouping import find_groups

KINDS = [
    Kind("column", held_out.look, needs_y=False, every_fold=True),
    Kind("column", entities.look),
    Kind("time", time.look),
    Kind("space", space.look),
    Kind("neighbours", siblings.look),
]

__all__ = ["find_groups"]
