"""Columns that name an entity: rows that share a value also share their residual."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from ...._pilots.smooth import Basis, rank_shares, residuals_by_fold
from ...._table.model import Column
from .residuals import Agreement, entity_effects, intraclass, sums_by, tamed
from .rows import Rows, is_named_as_id, is_whole, last_word, take

_LEAST_VALUES = 10
# A value on more rows than this is a default or a category, not an entity.
_MOST_SHARE = 0.1
_MOST_CANDIDATES, _MOST_CLOCKS = 24, 5
# A column with this intraclass correlation is a trait of the entity.
_TRAIT = 0.5
_SAMPLE_ROWS = 6000
_FOLDS = 5
# The ids of most panels tried reach 0.25 or more.
_LEAST_CORRELATION = 0.2
_LEAST_Z = 4.5
# Shares of y's variance. A second entity must matter, as the first leaves little noise.
_LEAST_EXPLAINED, _LEAST_IF_SECOND = 0.005, 0.05
# The correlation and the share, if the name or equal group sizes already say id.
_LEAST_IF_PLAINLY_ID = 0.1, 0.001
_PERIOD_NAME = re.compile("year|yr|quarter|month|week|days?|hour|time|period|wave")
_CATEGORY_NAME = re.compile("region|category|type|kind|grade|level")


def repeated_values(column: Column) -> np.ndarray | None:
    """Number a column's values, if they repeat as ids do. Common values get -1."""
    if column.kind in ("date", "duration"):
        return None
    n_rows = len(column.values)
    is_label = column.has_levels or is_named_as_id(column)
    # Sorting is the cheapest way to turn down a column of measurements.
    if not is_label and np.mean(np.diff(np.sort(column.values)) == 0) < 0.15:
        return None
    codes = pd.factorize(column.values, sort=True)[0]
    sizes = np.bincount(codes + 1)[1:]
    is_rare = sizes <= max(_MOST_SHARE * n_rows, 2) * (2.5 if is_label else 1)
    repeats = sizes[is_rare & (sizes > 1)]
    if len(repeats) < _LEAST_VALUES or repeats.sum() < n_rows * (
        0.1 if is_label else 0.4
    ):
        return None
    return np.where(np.append(is_rare, False)[codes], codes, -1)


def is_nested(inner: np.ndarray, outer: np.ndarray) -> bool:
    """Whether rows that share a code in `inner` all but always share one in `outer`."""
    known = inner >= 0
    usual = np.empty(inner.max() + 1, dtype=outer.dtype)
    usual[inner[known]] = outer[known]
    repeats = known.sum() - len(np.unique(inner[known]))
    return np.sum(usual[inner[known]] != outer[known]) <= 0.02 * repeats


@dataclass(frozen=True, eq=False)
class Entity:
    """A column that predicts y, with each row's entity, or -1."""

    column: Column
    codes: np.ndarray
    # Of the residuals of two rows in one entity.
    correlation: float
    explained: float
    # Of test rows' residuals with those of their entity's training rows.
    across: Agreement

    @property
    def is_label(self) -> bool:
        return self.column.has_levels or is_named_as_id(self.column)

    @property
    def outranks_copies(self) -> bool:
        """Whether this names the source of near copies, and is no value they keep."""
        return self.is_label or (is_whole(self.column) and self.correlation >= 0.9)

    def codes_on(self, rows: Rows) -> np.ndarray:
        """Code the entity on more rows, such as the copies that were set aside."""
        columns = (*rows.features, *rows.text)
        values = next(c.values for c in columns if c.name == self.column.name)
        common = pd.unique(self.column.values[self.codes < 0])
        return np.where(np.isin(values, common), -1, pd.factorize(values)[0])


def _is_period(column: Column) -> bool:
    if is_named_as_id(column):
        return False
    if _PERIOD_NAME.fullmatch(last_word(column.name)):
        return True
    values = column.values
    return (
        is_whole(column)
        and np.fmin.reduce(values) >= 1900
        and np.fmax.reduce(values) <= 2100
    )


def _is_balanced(codes: np.ndarray) -> bool:
    """Whether most values are on equally many rows, three or more, as in a panel."""
    sizes = np.bincount(codes + 1)[1:]
    return np.bincount(sizes)[3:].max(initial=0) >= np.count_nonzero(sizes) / 2


def _is_plain_category(column: Column, codes: np.ndarray, rows: Rows) -> bool:
    """Whether new rows will come from these same few levels, as with regions."""
    sizes = np.bincount(codes + 1)[1:]
    sizes = sizes[sizes > 0]
    if is_named_as_id(column) or len(sizes) >= max(40, sizes.mean() / 5):
        return False
    if _CATEGORY_NAME.fullmatch(last_word(column.name)):
        return True
    # Entities are often measured equally many times, and have traits of their own.
    if _is_balanced(codes):
        return False
    if sizes.max() > 2.5 * np.median(sizes):
        return True
    return not any(
        _share_between(codes, c) >= _TRAIT
        for c in rows.inputs
        if c is not column
        and not c.has_levels
        and len(pd.unique(c.values[:3000])) > len(sizes)
    )


def _share_between(
    codes: np.ndarray, column: Column, is_ordered: bool = False
) -> float:
    """Give the intraclass correlation of a column's ranks."""
    step = 1 + len(codes) // 50_000
    ranks = rank_shares(column.values[::step])[:, None]
    return intraclass(codes[::step], ranks - ranks.mean(), is_ordered)[0]


def _follows_from(column: Column, codes: np.ndarray, clock: Column) -> bool:
    """Whether a column is set by the time, as a price index is."""
    periods = clock.codes()
    if periods.max() >= len(periods) / 1.5 or not is_nested(periods, codes):
        return False
    # Each id may have a date of its own, such as that of signing up.
    is_code = column.has_levels or is_whole(column)
    return not (is_code and clock.kind == "date" and is_nested(codes, periods))


def candidates(rows: Rows) -> list[tuple[Column, np.ndarray]]:
    """Give the columns that could name an entity, likeliest first."""
    dense = [] if rows.wide_sparse is not None else rows.features
    clocks = [c for c in dense if c.kind == "date" or _is_period(c)][:_MOST_CLOCKS]
    clocks += [] if rows.time is None else [rows.time]
    columns = sorted(
        [*rows.text, *dense],
        key=lambda c: (not is_named_as_id(c), not c.has_levels, not is_whole(c)),
    )
    found = (
        (column, codes)
        for column in columns[: 10 * _MOST_CANDIDATES]
        if (codes := repeated_values(column)) is not None
        and not _is_period(column)
        and not _is_plain_category(column, codes, rows)
        and not any(_follows_from(column, codes, clock) for clock in clocks)
        and (rows.time is None or column.name != rows.time.name)
    )
    return list(islice(found, _MOST_CANDIDATES))


def _across(codes: np.ndarray, residuals: np.ndarray, is_test: np.ndarray) -> Agreement:
    seen = ~is_test & (codes >= 0)
    sizes = np.bincount(codes[seen], minlength=codes.max() + 2)
    sums = sums_by(codes[seen], residuals[seen], len(sizes))
    shared = is_test & (sizes[codes] > 0)
    return Agreement.of(
        residuals[shared], sums[codes[shared]] / sizes[codes[shared], None]
    )


def _whole_entities(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sample rows by entity, so that they keep their relatives."""
    known = np.flatnonzero(codes >= 0)
    sizes = np.bincount(codes[known])
    order = rng.permutation(len(sizes))
    count = np.searchsorted(np.minimum(sizes, 100)[order].cumsum(), _SAMPLE_ROWS)
    chance = np.zeros(len(sizes))
    chance[order[:count]] = 100 / np.maximum(sizes[order[:count]], 1)
    return known[rng.random(len(known)) < chance[codes[known]]]


def find_entities(
    rows: Rows, options: Sequence[tuple[Column, np.ndarray]], rng: np.random.Generator
) -> Iterator[Entity]:
    """Yield the entities that give y away, strongest first, each for a new cause."""
    inputs, everyone = rows.inputs, np.arange(len(rows))
    is_small = len(rows) <= _SAMPLE_ROWS
    shared = Basis.additive(inputs, len(rows)) if is_small and options else None
    trials = []
    for column, codes in options:
        sample = everyone if is_small else _whole_entities(codes, rng)
        basis = shared or Basis.additive(take(inputs, sample), len(sample))
        # A number stays in the pilot, which takes any smooth effect that it has.
        if column.has_levels or is_named_as_id(column):
            basis = basis.without([i for i, c in enumerate(inputs) if c is column])
        own = codes[sample]
        folds = (
            np.where(own < 0, sample, rng.permutation(codes.max() + 1)[own]) % _FOLDS
        )
        trials.append(
            (
                column,
                codes,
                sample,
                tamed(residuals_by_fold(basis, rows.y[sample], folds)),
            )
        )

    found: list[Entity] = []
    while passing := [e for trial in trials if (e := _judged(*trial, rows, found))]:
        best = max(passing, key=lambda entity: entity.explained)
        # A trait of an entity predicts as well as its id does. The id comes first.
        ids = [
            e
            for e in passing
            if is_nested(e.codes, best.column.codes())
            and e.explained >= best.explained / 2
        ]
        best = max([best, *ids], key=_is_like_id)
        found.append(best)
        yield best
        trials = [t for t in trials if not is_nested(best.codes, t[0].codes())]


def _is_like_id(entity: Entity) -> tuple[bool, int, bool, bool]:
    column = entity.column
    return (
        is_named_as_id(column),
        int(entity.codes.max()),
        column.has_levels,
        is_whole(column),
    )


def _judged(
    column: Column,
    codes: np.ndarray,
    sample: np.ndarray,
    residuals: np.ndarray,
    rows: Rows,
    found: list[Entity],
) -> Entity | None:
    residuals = residuals - entity_effects(residuals, [e.codes[sample] for e in found])
    is_named = is_named_as_id(column)
    is_ordered = not (is_named or column.has_levels)
    correlation, z, explained = intraclass(codes[sample], residuals, is_ordered)
    least = _LEAST_CORRELATION, _LEAST_EXPLAINED
    if is_named or _is_balanced(codes):
        least = _LEAST_IF_PLAINLY_ID
    if (
        correlation < least[0]
        or z < _LEAST_Z
        or explained < (_LEAST_IF_SECOND if found else least[1])
    ):
        return None
    across = _across(codes[sample], residuals, rows.is_test[sample])
    if rows.classes is not None:
        # Resampling the training side distorts the pilot, whose errors are then shared.
        raw = _across(codes[sample], rows.y[sample], rows.is_test[sample])
        across = min(across, raw, key=lambda agreement: agreement.correlation)
    return Entity(column, codes, correlation, explained, across)


def entity_without_y(rows: Rows) -> np.ndarray | None:
    """Find a column of ids by its name, or by a trait that its rows share."""
    for column, codes in candidates(rows):
        traits = (c for c in rows.inputs if c is not column and not c.has_levels)
        is_code = column.has_levels or is_whole(column)
        shares = (_share_between(codes, c, not column.has_levels) for c in traits)
        if is_named_as_id(column) or (is_code and any(s >= _TRAIT for s in shares)):
            return codes
    return None
