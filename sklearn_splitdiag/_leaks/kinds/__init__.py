"""One file for each kind of leak, with its rule, its evidence and its cure."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ..finding import Finding, Search
from . import column, copies, near_copies, neighbours, target, time

Look = Callable[[Search], Iterable[Finding]]


@dataclass(frozen=True)
class Kind:
    look: Look
    needs_y: bool = True
    # The part of the search that is possible all the same.
    look_without_y: Look = lambda search: ()
    # Whether it counts even where the user has chosen what to hold out.
    always_counts: bool = False


# In the order of the search: each kind leaves to the later ones what it cannot explain.
KINDS = {
    "copies": Kind(copies.look, needs_y=False, always_counts=True),
    "target": Kind(target.look, always_counts=True),
    "near_copies": Kind(near_copies.look, needs_y=False, always_counts=True),
    "column": Kind(column.look, look_without_y=column.look_at_groups),
    "time": Kind(time.look),
    "neighbours": Kind(neighbours.look),
}
