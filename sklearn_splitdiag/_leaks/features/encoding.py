"""Columns that were computed from y, test rows included."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._table.coding import standardise
from ..._table.containers import column_names
from ..._table.dataset import Dataset
from ..._table.model import Column
from ..columns import Dummies, is_whole, take_columns
from ..kind import Cure, Outcome
from ..rows import standard_blocks, table_rows
from .leave_one_out import find_leave_one_out
from .level_means import find_level_means
from .marks import MANY_ROWS, SCREENED_ROWS, Mark, Sources, find_class_fills

# For speed: the columns that are tried, as encodings and as what they encode, and the
# targets and classes that they may be the mean of.
_MOST_COLUMNS, _MOST_READINGS = 60, 10


def look(split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    return (_finding(mark, split.dataset) for mark in split.derived(leaking_marks))


def leaking_marks(split: Split) -> list[Mark]:
    """Rows on neither side are sources too: the column was made with them."""
    everywhere = np.ones(split.dataset.n_rows, dtype=bool)
    return list(find_marks(split.dataset, everywhere, split.is_test))


def find_marks(
    dataset: Dataset, is_source: np.ndarray, is_witness: np.ndarray
) -> Iterator[Mark]:
    """Yield a mark for each column that was computed from the y of the source rows."""
    table = dataset.derived(table_rows)
    left = [
        c for c in table.features if c.kind == "number" and table.wide_sparse is None
    ]
    for target in table.targets[:_MOST_READINGS] if left else ():
        rows = np.flatnonzero(is_source & np.isfinite(target.values))
        if not is_witness[rows].any():
            continue
        base = Sources(rows, is_witness[rows], target.values[rows], f"`{target.name}`")
        for mark in _marks(
            _screened(left, base), target, base, [*table.features, *table.text]
        ):
            if mark.column in left:
                left.remove(mark.column)
                yield mark


def _marks(
    columns: list[Column], target: Column, base: Sources, every: list[Column]
) -> Iterator[Mark]:
    sample = base.rows[:: 1 + len(base.rows) // SCREENED_ROWS]
    repeats = {c: len(pd.unique(c.values[sample])) < len(sample) - 2 for c in columns}
    is_class = target.holds_classes or target.has_few_whole_values
    codes = target.codes()[base.rows] if is_class else None
    if codes is not None and codes.max() < _MOST_COLUMNS:
        fills = (
            find_class_fills(c, replace(base, y=codes)) for c in columns if repeats[c]
        )
        yield from filter(None, fills)

    # A mean of y is whole only if it was rounded, and it then lies within y's range.
    low, high = (base.y.min(), base.y.max()) if base.y.std() > 2 else (np.inf, -np.inf)
    means = [
        c
        for c in columns
        if not is_whole(c)
        or not ((c.values[sample] < low) | (c.values[sample] > high)).any()
    ]
    if not means or not (readings := list(_readings(target, base, codes))):
        return
    if len(base.rows) > MANY_ROWS:
        # To save time: a column that shows no fit to y in a sample moves no score.
        ys = np.array(
            [standardise(r.y[:: 1 + len(r.y) // SCREENED_ROWS]) for r in readings]
        )
        fits = np.vstack(
            [x @ ys.T for _, x in standard_blocks(take_columns(means, sample))]
        )
        means = [*compress(means, np.abs(fits).max(axis=1) > 2 * np.sqrt(len(sample)))]
    categories = _categories(every, sample)
    found = (find_level_means(c, readings, categories) for c in means if repeats[c])
    yield from filter(None, found)
    # Either of two classes may be the one that was counted.
    for sources in readings if codes is not None and codes.max() == 1 else readings[:1]:
        yield from find_leave_one_out(means, sources, categories)


def _screened(columns: list[Column], sources: Sources) -> list[Column]:
    """Of a wide table, keep the columns that follow y most."""
    if len(columns) <= _MOST_COLUMNS:
        return list(columns)
    step = 1 + len(sources.rows) // SCREENED_ROWS
    blocks = standard_blocks(take_columns(columns, sources.rows[::step]))
    fits = np.concatenate([block @ sources.y[::step] for _, block in blocks])
    return [columns[i] for i in np.sort(np.argsort(-np.abs(fits))[:_MOST_COLUMNS])]


def _categories(columns: Sequence[Column], sample: np.ndarray) -> list[Column]:
    """Give the columns that may have been encoded, those with most levels first."""
    labels = [c for c in columns if c.has_levels or is_whole(c)]
    sizes = {c: len(pd.unique(c.values[sample])) for c in labels}
    repeated = [c for c, size in sizes.items() if size < len(sample) - 2]
    return sorted(repeated, key=lambda c: (not c.has_levels, -sizes[c]))[:_MOST_COLUMNS]


def _readings(
    target: Column, base: Sources, codes: np.ndarray | None
) -> Iterator[Sources]:
    """Yield the numbers that people average: y, its log, or 1 for a class."""
    y, n_classes = base.y, 0 if codes is None else codes.max() + 1
    if n_classes != 2 and (not target.has_levels or n_classes <= _MOST_READINGS):
        yield replace(base, y=y + target.offset if target.kind == "number" else y)
    if codes is not None and n_classes <= _MOST_READINGS:
        for code in range(n_classes)[::-1]:
            if (is_class := codes == code).any():
                value = y[is_class.argmax()]
                label = target.levels[int(value)] if target.has_levels else f"{value:g}"
                yield replace(
                    base, y=is_class * 1.0, words=f"(`{target.name}` is {label})"
                )
    elif codes is None and len(y) <= MANY_ROWS:
        logs = [np.log1p] if y.min() == 0 else [np.log, np.log1p] if y.min() > 0 else []
        # y may itself be the log of an amount.
        for function in [*logs, *([np.exp] if 0 < y.max() < 30 else [])]:
            yield replace(
                base, y=function(y), words=f"{function.__name__}(`{target.name}`)"
            )


def _finding(mark: Mark, dataset: Dataset) -> Finding:
    name, recompute = mark.column.name, mark.recompute
    cure = Cure(
        impossible=f"X no longer holds the category that `{name}` was made from. "
        "Encode it in a Pipeline, and run this again."
    )
    if recompute is not None:
        # A level without training rows divides by zero, and is then filled in.
        quietly = np.errstate(all="ignore")(recompute)
        cure = Cure(recompute=lambda train: {name: quietly(train)})
    remedy, code = _remedy(mark, dataset)
    return Finding(
        kind="encoding",
        title="A column computed from the target",
        columns=(name,),
        size=mark.share,
        harm=f"The score is too high, because `{name}` was computed from the target, "
        "test rows included.",
        fact=mark.fact,
        remedy=remedy,
        code=code,
        figures=(mark.figure,),
        cure=lambda: cure,
    )


def _remedy(mark: Mark, dataset: Dataset) -> tuple[str, str]:
    """Give the words, and the code that puts one more step before the user's model."""
    names = column_names(dataset.X) or []

    def selector(column: Column) -> list[Hashable]:
        # scikit-learn takes any name that is not text for a position.
        name = dataset.name_in_X(column.name)
        return [
            names.index(name) if name in names and not isinstance(name, str) else name
        ]

    has_classes = dataset.derived(table_rows).targets[0].holds_classes
    step = (
        "TargetEncoder()" if has_classes else 'TargetEncoder(target_type="continuous")'
    )
    module, steps = "preprocessing", f"({step}, {selector(mark.column)})"
    if mark.is_fill:
        words = "Go back to the column with its gaps, and fill them"
        module, step = "impute", 'SimpleImputer(strategy="median")'
        steps = f"({step}, {selector(mark.column)})"
    elif mark.category is None or isinstance(mark.category.name, Dummies):
        words = "Put the category that it was made from in its place, and encode that"
    else:
        words = f"Drop it, and encode `{mark.category.name}`"
        steps = (
            f'({step}, {selector(mark.category)}), ("drop", {selector(mark.column)})'
        )
    keeps_names = '.set_output(transform="pandas")' if names else ""
    return (
        f"{words} in a Pipeline, which learns from the training rows alone.",
        "from sklearn.compose import make_column_transformer\n"
        f"from sklearn.{module} import {step.partition('(')[0]}\n"
        "from sklearn.pipeline import make_pipeline\n"
        f"prepare = make_column_transformer(\n    {steps},\n"
        '    remainder="passthrough", verbose_feature_names_out=False,\n'
        f"){keeps_names}\n"
        "model = make_pipeline(prepare, model)",
    )
