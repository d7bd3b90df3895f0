"""What the user means to hold out: groups, places, and what the split shows."""

from collections.abc import Callable, Hashable, Iterator

import numpy as np
import pandas as pd

from ..._display.words import percent
from ..._findings.finding import Change, Finding
from ..._schemes.split import Split
from ..._table.dataset import Dataset
from ..._table.groups import shared_values
from ..._table.times import Clock
from ..columns import is_whole, members, sample_rows
from ..kind import EXAMPLE_PAIRS, Cure, Evidence, Note, Outcome
from ..rows import LEAST_TEST_ROWS, Rows, pairs_across, split_rows, table_rows
from .moran import PILOT_ROWS

_SCREENED_COLUMNS = 500
_BY_GROUPS = Change(
    keywords={"cv": "GroupKFold(5, shuffle=True, random_state=0)"},
    setup=["from sklearn.model_selection import GroupKFold"],
)


def look(split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    """Groups that the user passed are entities, whatever they say of y."""
    if (groups := split.dataset.groups) is None:
        return
    is_shared = shared_values(groups, split.is_train, split.is_test)[1]
    if not (is_shared := is_shared & split.is_test).any():
        return
    if split.forward_time is not None:
        yield Note(
            "The same groups are on both sides, as is usual when the test rows are the "
            "latest. The score holds for later rows of these groups, not for new ones."
        )
        return
    pairs = pairs_across(codes := groups[0], split.is_train, is_shared)
    share = len(pairs) / split.is_test.sum()
    names = split.dataset.derived(_group_columns)
    group = f"value of `{names[0]}`" if names else "group"
    new = f"new values of `{names[0]}`" if names else "new groups"
    yield Finding(
        kind="column",
        certainty="demonstrated",
        title="Groups on both sides",
        columns=names,
        size=share,
        harm="A model can memorise each group, so the score is too high for a new "
        f"{group}.",
        fact=f"For {percent(share)} of test rows, the same {group} is in training.",
        remedy="Split by the groups, with GroupKFold or GroupShuffleSplit. Other "
        "splitters, and a number as cv=, ignore them.",
        change=_BY_GROUPS if len(split.dataset.inputs.sizes) == 1 else None,
        rows=pairs[:, 0],
        pairs=sample_rows(pairs, EXAMPLE_PAIRS, rng),
        evidence=Evidence(joins=share_code(codes)),
        cure=lambda: Cure(groups=codes, holds_for=new),
    )


def _group_columns(dataset: Dataset) -> tuple[Hashable, ...]:
    """Name the column that the groups came from, if X has or had it."""
    if named := dataset.roles.get("groups"):
        return tuple(named) if len(named) == 1 else ()
    assert dataset.groups is not None
    groups, rows = dataset.groups[0], dataset.derived(table_rows)
    for column in (*rows.text, *rows.features[:_SCREENED_COLUMNS]):
        value = np.empty(groups.max() + 1)
        value[groups] = column.values
        if np.array_equal(value[groups], column.values) and pd.Index(value).is_unique:
            return (column.name,)
    return ()


def name_of(clock: Clock) -> str:
    if clock.column.name is None:
        return "the index"
    return " and ".join(f"`{name}`" for name in clock.parts or [clock.column.name])


def unless_excused(finding: Finding, split: Split) -> Outcome:
    """Make a note of a leak along another axis than the one that is held out.

    Visits that are held out do not excuse the patients whom they belong to.
    """
    reason, groups = split.derived(held_out)
    if not reason:
        return finding
    if groups is None or finding.evidence.joins(*mates(groups).T).mean() <= 0.5:
        fact = f"{finding.fact} That is not counted as a leak, since {reason}."
        return Note(f"{fact} {finding.harm}")
    return finding


def held_out(split: Split) -> tuple[str, np.ndarray | None]:
    """Say why the split was no accident, and code the groups that it keeps whole."""
    dataset = split.dataset
    for clock in dataset.clocks:
        if clock.is_plausible and split.is_forward_in(clock.column.values):
            return f"the test rows are the latest in {name_of(clock)}", None
    if dataset.groups is not None and split.holds_out_groups:
        codes = dataset.groups[0]
        # Where most rows are groups of their own, the split goes by rows.
        if np.mean(np.bincount(codes)[codes] > 1) > 0.5:
            return "the split holds out the groups passed", codes
    rows = split.derived(split_rows)
    test, train = np.flatnonzero(rows.is_test), np.flatnonzero(~rows.is_test)
    for column in (*rows.text, *rows.dense[:_SCREENED_COLUMNS]):
        if not (column.has_levels or is_whole(column)) or any(
            np.isin(column.values[test[:count]], column.values[train[:count]]).any()
            for count in (PILOT_ROWS, None)
        ):
            continue
        codes = np.where(np.isnan(column.values), -1, column.codes())
        repeats = (codes >= 0) & (np.bincount(codes + 1)[codes + 1] > 1)
        least = max(LEAST_TEST_ROWS, len(test) / 4)
        # Two values may only mark the sides. A random split would cut such repeats.
        if codes.max() > 1 and min(repeats[test].sum(), repeats[train].sum()) >= least:
            reason = f"the split holds out whole values of `{members(column.name)[0]}`"
            return reason, rows.spread(codes, dataset.n_rows)
    return "", None


def share_code(codes: np.ndarray) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """Give the relation of rows that have the same code. -1 is related to nothing."""
    return lambda a, b: (codes[a] == codes[b]) & (codes[a] >= 0)


def mates(codes: np.ndarray) -> np.ndarray:
    """Give lines of two rows, drawn at random, that have one code."""
    order = np.random.default_rng(0).permutation(np.flatnonzero(codes >= 0))
    order = order[np.argsort(codes[order], kind="stable")]
    pairs = np.column_stack([order[:-1], order[1:]])
    pairs = pairs[np.diff(codes[order]) == 0]
    return pairs[:: 1 + len(pairs) // PILOT_ROWS]


def are_neighbours(dataset: Dataset, rows: Rows, pairs: np.ndarray) -> bool:
    """Whether pairs of rows mostly lie together on the map, if the dataset has one.

    New places will lie in the same districts, so the kind "space" alone judges them.
    """
    if dataset.points is None or not len(pairs):
        return False
    ours, theirs = dataset.points[rows.positions[pairs.T]]
    strangers = np.random.default_rng(0).permutation(theirs)
    linked, random = np.median(np.linalg.norm(ours - [theirs, strangers], axis=2), 1)
    return bool(linked <= random / 2)
