"""One file for each kind of leak, with its rule, its evidence and its cure."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ..finding import Finding, Search
from . import column, copies, near_copies, neighbours, target, time


@dataclass(frozen=True)
class Kind:
    look: Callable[[Search], Iterable[Finding]]
    needs_y: bool = True
    # Whether it counts even where the user has chosen what to hold out.
    always_counts: bool = False


# In the order of the search: each kind leaves to the later ones what it cannot explain.
KINDS = {
    "copies": Kind(copies.look, needs_y=False, always_counts=True),
    "target": Kind(target.look, always_counts=True),
    "near_copies": Kind(near_copies.look, needs_y=False, always_counts=True),
    "column": Kind(column.look),
    "time": Kind(time.look),
    "neighbours": Kind(neighbours.look),
}
