"""Read `groups`: which rows belong together."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._exceptions import SplitError, quote
from .containers import Cells
from .kinds import read_column, read_labels
from .matching import match_columns

# Each row's group number, and the groups' labels.
Groups = tuple[np.ndarray, np.ndarray]

# As many as a reader will look up.
_LINKS_NAMED = 5
_DATES = {"datetime", "datetime64", "date", "period"}
_DURATIONS = {"timedelta", "timedelta64"}
_FRACTIONS = {"floating", "decimal", "mixed-integer-float"}


@dataclass(frozen=True, repr=False)
class Value:
    """A value of one of several group columns, as a message quotes it."""

    column: Hashable
    label: object

    def __repr__(self) -> str:
        if isinstance(self.column, int):
            return f"{self.label!r} in column {self.column}"
        return f"{self.column}={self.label!r}"


class LinkedGroups(tuple[np.ndarray, np.ndarray]):
    """`Groups` of rows that share a value in any of several columns.

    Each is labelled by one of its values in the first column.
    """

    columns: dict[Hashable, Groups]


def read_groups(sides: Sequence[Any]) -> Groups:
    """Number the groups of the pooled rows, linking those of several columns."""
    matched = match_columns(sides, "groups")
    if len(matched) == 1:
        return _read_one("groups", matched[0][1])
    return _link(
        {name: _read_one(f"groups[{name!r}]", cells) for name, cells in matched}
    )


def group_notes(groups: Groups) -> tuple[str, ...]:
    if not isinstance(groups, LinkedGroups):
        return ()
    sizes = np.bincount(groups[0])
    return (
        f"Rows that share a value in any group column ({quote(groups.columns)}) stay "
        f"together. That makes {len(sizes):,} linked groups, the largest of "
        f"{sizes.max():,} rows.",
    )


def shared_values(
    groups: Groups, in_train: np.ndarray, in_test: np.ndarray
) -> tuple[list[object], np.ndarray]:
    """List the values that are on both sides, and mark the rows that hold one."""
    is_linked = isinstance(groups, LinkedGroups)
    columns = groups.columns if isinstance(groups, LinkedGroups) else {"": groups}
    values: list[object] = []
    holds_one = np.zeros(len(in_test), dtype=bool)
    for name, (codes, labels) in columns.items():
        trained, tested = (
            np.bincount(codes[side], minlength=len(labels)) > 0
            for side in (in_train, in_test)
        )
        shared = trained & tested
        values += [Value(name, v) if is_linked else v for v in labels[shared].tolist()]
        holds_one |= shared[codes]
    return values, holds_one


def _read_one(name: str, sides: Sequence[Cells]) -> Groups:
    codes, labels = read_labels(name, sides)
    if (missing := np.flatnonzero(codes < 0)).size:
        raise ValueError(
            f"{name} is missing for {missing.size:,} of the rows, first at position "
            f"{missing[0]}. Give each a label: a new one if the row stands alone."
        )
    return (
        (codes, labels) if len(sides) == 1 else _match_types(name, sides, codes, labels)
    )


def _match_types(
    name: str, sides: Sequence[Cells], codes: np.ndarray, labels: np.ndarray
) -> Groups:
    """Merge the labels that the two sides spell in different types."""
    distinct = [pd.Series(side).drop_duplicates() for side in sides]
    own = [np.asarray(side, dtype=object) for side in distinct]
    kinds = {pd.api.types.infer_dtype(side) for side in own}
    widths = {np.asarray(side).dtype for side in distinct}
    keys: Any
    if kinds & _DATES:
        _require_one_clock(name, own)
    if kinds <= _FRACTIONS and len(widths) > 1:
        floats = [width for width in widths if width.kind == "f"]
        keys = labels.astype(float).astype(min(floats, default=float))
    elif len(kinds) == 1 and type(own[0][0]) is type(own[1][0]):
        return codes, labels
    elif kinds & (_DATES | _DURATIONS):
        keys = np.empty(len(labels))
        keys[codes] = read_column(name, sides).values
    elif kinds & {"string", "bytes"}:
        keys = np.array(
            [v.decode("latin-1") if isinstance(v, bytes) else str(v) for v in labels],
            dtype=object,
        )
    else:
        return codes, labels
    merged = pd.factorize(keys)[0]
    return merged[codes], labels[np.unique(merged, return_index=True)[1]]


def _require_one_clock(name: str, sides: Sequence[np.ndarray]) -> None:
    examples = [side[0] for side in sides if not isinstance(side[0], str)]
    if len({getattr(date, "tzinfo", None) is None for date in examples}) > 1:
        raise ValueError(
            f"{name} holds dates with a time zone on one side, and without one on the "
            "other. Convert both sides to one type, with tz_localize."
        )


def _link(columns: dict[Hashable, Groups]) -> LinkedGroups:
    """Connect the first column's values, wherever their rows share another value."""
    (first, first_labels), *others = columns.values()
    pairs = []
    for codes, labels in others:
        # One of the first values that go with a value stands for them all.
        example = np.empty(len(labels), dtype=first.dtype)
        example[codes] = first
        partner = example[codes]
        differs = np.flatnonzero(partner != first)
        pairs.append((first[differs], partner[differs]))
    ends: np.ndarray = np.concatenate(pairs, axis=1)
    edges = np.ones(ends.shape[1], dtype=bool), tuple(ends)
    graph = sparse.csr_array(edges, shape=(len(first_labels),) * 2)
    component = connected_components(graph, directed=False)[1]
    examples = np.unique(component, return_index=True)[1]
    linked = LinkedGroups((component.astype(np.intp)[first], first_labels[examples]))
    linked.columns = columns
    _refuse_one_large_group(linked)
    return linked


def _refuse_one_large_group(linked: LinkedGroups) -> None:
    sizes = np.bincount(linked[0])
    if 2 * sizes.max() <= len(linked[0]):
        return
    inside = linked[0] == sizes.argmax()
    columns = {name: codes[inside] for name, (codes, _) in linked.columns.items()}
    # A value links as many others as it has distinct combinations with.
    combinations = pd.DataFrame(dict(enumerate(columns.values()))).drop_duplicates()
    if len(combinations) == 1:
        return
    links = []
    for position, (name, codes) in enumerate(columns.items()):
        counts = np.bincount(combinations[position])
        for code in np.argsort(-counts, kind="stable")[:_LINKS_NAMED]:
            value = Value(name, linked.columns[name][1][code])
            links.append((counts[code], f"{value} ({np.sum(codes == code):,} rows)"))
    links.sort(key=lambda link: -link[0])
    named = ", ".join(text for count, text in links[:_LINKS_NAMED] if count > 1)
    raise SplitError(
        f"The group columns ({quote(columns)}) link {sizes.max():,} of the "
        f"{len(inside):,} rows into one group, which leaves too little to split. The "
        f"values that link the most: {named}. If one is a placeholder, give each of "
        "its rows a label of its own. Otherwise, group by fewer columns."
    )
