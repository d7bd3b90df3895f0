"""Test rows with relatives in training: of one entity, source, time or place.

All four kinds apply the test in `moran`, each to its own graph of links.
"""

from ..kind import Kind
from . import entities, siblings, space, time
from .grouping import find_groups

KINDS = [
    Kind("column", entities.look),
    Kind("time", time.look),
    Kind("space", space.look),
    Kind("neighbours", siblings.look),
]

__all__ = ["find_groups"]
