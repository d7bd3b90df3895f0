"""Read `groups`: which rows belong together."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._exceptions import SplitError, quote, warn
from .containers import Cells
from .kinds import family_of, read_column, read_labels
from .matching import match_columns, require_present

# Each row's group number, and the groups' labels.
Groups = tuple[np.ndarray, np.ndarray]

# As many as a reader will look up.
_LINKS_NAMED = 5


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
        return read_group_column("groups", matched[0][1])
    columns = {n: read_group_column(f"groups[{n!r}]", cells) for n, cells in matched}
    first, first_labels = columns[matched[0][0]]
    joined = components_of_codes(len(first), (codes for codes, _ in columns.values()))
    examples = np.unique(joined, return_index=True)[1]
    linked = LinkedGroups((joined, first_labels[first[examples]]))
    linked.columns = columns
    # Sides that share no value have been split already, however large a group is.
    n_first = len(matched[0][1][0])
    if len(sides) == 1 or np.isin(joined[n_first:], joined[:n_first]).any():
        _refuse_one_large_group(linked)
    return linked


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
    values: list[object] = []
    holds_one = np.zeros(len(in_test), dtype=bool)
    for name, (codes, labels) in getattr(groups, "columns", {"": groups}).items():
        shared = np.bincount(codes[in_train], minlength=len(labels)) > 0
        shared &= np.bincount(codes[in_test], minlength=len(labels)) > 0
        values += [Value(name, v) if is_linked else v for v in labels[shared].tolist()]
        holds_one |= shared[codes]
    return values, holds_one


def read_group_column(name: str, sides: Sequence[Cells]) -> Groups:
    codes, labels = read_labels(name, sides)
    remedy = "Give each a label: a new one if the row stands alone."
    require_present(codes < 0, [*map(len, sides)], name, remedy)
    if len(sides) > 1:
        codes, labels = _match_types(name, sides, codes, labels)
    check_spellings(name, labels)
    return codes, labels


def combinations(columns: Sequence[Groups]) -> Groups:
    """Make a group of each combination of several columns' labels."""
    if len(columns) == 1:
        return columns[0]
    spelled = pd.MultiIndex.from_arrays([labels[codes] for codes, labels in columns])
    codes, labels = spelled.factorize()
    return codes, labels.to_numpy()


def number_distinct(labels: Iterable[Any]) -> tuple[np.ndarray, list[Any]]:
    """Number labels as they first appear. Some pandas releases end text at a NUL."""
    numbers: dict[Any, int] = {}
    codes = [numbers.setdefault(label, len(numbers)) for label in labels]
    return np.array(codes, dtype=np.intp), list(numbers)


def check_spellings(subject: str, labels: Any) -> None:
    """Refuse labels that differ only by outer spaces, and warn of other near misses."""
    kind = pd.api.types.infer_dtype(labels)
    may_be_text = kind in ("string", "bytes", "mixed", "mixed-integer")
    if not may_be_text or not (alike := _pair_alike(labels, _folded)):
        return
    if padded := _pair_alike(labels, _trimmed):
        raise ValueError(
            f"{subject} holds both {padded}, which differ only by spaces, and could "
            "land on different sides. Trim the values with .str.strip() or, if they "
            "do differ, rename one."
        )
    warn(
        f"{subject} holds both {alike}, which differ only by case, spacing or type. "
        "They count as two, and can land on different sides. If they are one, spell "
        "them alike, as with .astype(str).str.lower()."
    )


def _pair_alike(labels: Any, spell: Callable[[Any], Any]) -> str:
    spelled = list(map(spell, labels))
    if len(set(spelled)) == len(spelled):
        return ""
    codes = number_distinct(spelled)[0]
    first, second = np.flatnonzero(codes == np.bincount(codes).argmax())[:2]
    return f"{labels[first]!r} and {labels[second]!r}"


def _folded(label: Any) -> Any:
    if isinstance(label, tuple):
        return tuple(map(_folded, label))
    if isinstance(label := _trimmed(label), bytes) or not str(label).isprintable():
        return label
    return "".join(str(label).casefold().split())


def _trimmed(label: Any) -> Any:
    if isinstance(label, tuple):
        return tuple(map(_trimmed, label))
    if not isinstance(label, str | bytes) or (core := label.strip()) == label:
        return label
    # In a binary key, the byte of a space is as good as any other.
    text = core.decode(errors="surrogateescape") if isinstance(core, bytes) else core
    return core if text and text.isprintable() else label


def _match_types(
    name: str, sides: Sequence[Cells], codes: np.ndarray, labels: np.ndarray
) -> Groups:
    """Merge the labels that the two sides spell in different types."""
    distinct = [pd.Series(side).drop_duplicates() for side in sides]
    own = [np.asarray(side, dtype=object) for side in distinct]
    families, widths = {*map(family_of, own)}, {np.asarray(s).dtype for s in distinct}
    zones = (getattr(s[0], "tzinfo", None) for s in own if not isinstance(s[0], str))
    if "dates" in families and len({zone is None for zone in zones}) > 1:
        raise ValueError(
            f"{name} holds dates with a time zone on one side, and without one on the "
            "other. Convert both sides to one type, with tz_localize."
        )
    keys: Any
    if families == {"numbers"} and len(widths) > 1:
        floats = [width for width in widths if width.kind == "f"]
        keys = labels.astype(float).astype(min(floats, default=float))
    elif len(families) == 1 and type(own[0][0]) is type(own[1][0]):
        return codes, labels
    elif families & {"dates", "durations"}:
        keys = np.empty(len(labels))
        keys[codes] = read_column(name, sides).values
    elif "text" in families:
        keys = [v.decode("latin-1") if isinstance(v, bytes) else str(v) for v in labels]
    else:
        return codes, labels
    merged = number_distinct(keys)[0]
    return merged[codes], labels[np.unique(merged, return_index=True)[1]]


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
        "its rows a label of its own. If the rows are pairs, such as user and item, "
        f"test on new pairs with CrossedSplit(by={list(columns)!r}). Otherwise, group "
        "by fewer columns."
    )


def components(n_rows: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number the components that the links `first[i]`-`second[i]` make.

    Components are numbered from 0, in the order of their first rows.
    """
    differ = first != second
    links = np.ones(np.count_nonzero(differ), bool), (first[differ], second[differ])
    graph = sparse.csr_array(links, shape=(n_rows, n_rows))
    return connected_components(graph, directed=False)[1].astype(np.intp)


def components_of_codes(n_rows: int, groupings: Iterable[np.ndarray]) -> np.ndarray:
    """Number the components of rows that share a code in any grouping.

    A code of -1 links its row to no other.
    """
    links = [np.empty((2, 0), dtype=np.intp)]
    for codes in groupings:
        rows = np.flatnonzero(codes >= 0)
        # One row of each code stands for them all.
        example = np.empty(codes.max(initial=-1) + 1, dtype=np.intp)
        example[codes[rows]] = rows
        links.append(np.stack([rows, example[codes[rows]]]))
    return components(n_rows, *np.concatenate(links, axis=1))
