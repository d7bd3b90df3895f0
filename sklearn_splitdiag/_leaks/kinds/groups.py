"""The groups that the user passed, if the split ignores them."""

from collections.abc import Hashable, Iterator

import numpy as np

from ..._display.words import percent
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._table.dataset import Dataset
from ..._table.groups import shared_values
from ..columns import sample_rows
from ..folds import forward_time
from ..kind import EXAMPLE_PAIRS, Cure, Evidence, Note, Outcome
from ..rows import table_rows

_SCREENED_COLUMNS = 200


def look(split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    """Groups that the user passed are entities, whatever they say of y."""
    if (groups := split.dataset.groups) is None:
        return
    is_shared = shared_values(groups, split.is_train, split.is_test)[1]
    if not len(rows := np.flatnonzero(is_shared & split.is_test)):
        return
    if split.derived(forward_time) is not None:
        yield Note(
            "The same groups are on both sides, as is usual when the test rows are the "
            "latest. The score holds for later rows of these groups, not for new ones."
        )
        return
    codes, share = groups[0], len(rows) / split.is_test.sum()
    names = split.dataset.derived(_group_columns)
    group = f"value of `{names[0]}`" if names else "group"
    in_training = np.empty(codes.max() + 1, dtype=int)
    in_training[codes[split.train]] = split.train
    shown = np.sort(sample_rows(rows, EXAMPLE_PAIRS, rng))
    yield Finding(
        kind="column",
        title="Groups on both sides",
        columns=names,
        size=share,
        harm="A model can memorise each group, so the score is too high for a new "
        f"{group}.",
        fact=f"For {percent(share)} of test rows, the same {group} is in training.",
        remedy="Split by the groups, with GroupKFold or GroupShuffleSplit. Other "
        "splitters, and a number as cv=, ignore them.",
        rows=rows,
        pairs=np.column_stack([shown, in_training[codes[shown]]]),
        evidence=Evidence(joins=lambda a, b: codes[a] == codes[b]),
        cure=lambda: Cure(
            groups=codes,
            holds_for=f"new values of `{names[0]}`" if names else "new groups",
        ),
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
        if np.array_equal(value[groups], column.values) and (
            len(np.unique(value)) == len(value)
        ):
            return (column.name,)
    return ()
