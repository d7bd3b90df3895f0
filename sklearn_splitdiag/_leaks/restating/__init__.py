"""Columns that all but restate y, or that are known only once it is."""

from collections.abc import Hashable, Iterator

import numpy as np
from scipy.stats import rankdata

from ..._table.coding import standardise
from ..._table.dataset import Dataset
from ..._table.model import Column, sparse_column
from ..columns import members, sample_rows, take_columns, unmerged
from ..rows import Rows
from .after_outcome import filled_after_outcome
from .classes import recodes, sorts_classes
from .lags import holds_other_rows_targets, is_lag
from .numeric import bands, cuts, follows
from .restatement import Restatement

_SAMPLE_ROWS, _SCREENED_ROWS = 3000, 300
_SCREENED_COLUMNS = 30
_MOST_TARGETS = 20


def restating_columns(
    rows: Rows, dataset: Dataset, rng: np.random.Generator
) -> dict[Hashable, Restatement]:
    """Name the columns that give y away, each with its evidence."""
    restating: dict[Hashable, Restatement] = {}
    for y in rows.targets[:_MOST_TARGETS]:
        suspects = list(_suspects(rows, y, rng))
        names = {column.name for column, _ in suspects}
        lags = [c for c, _ in suspects if holds_other_rows_targets(c, y)]
        for column, found in suspects:
            if column not in lags and not is_lag(column, y, rows, dataset, names, lags):
                for name in members(column.name):
                    restating.setdefault(name, found)
    return restating


def _suspects(
    rows: Rows, y: Column, rng: np.random.Generator
) -> Iterator[tuple[Column, Restatement]]:
    sample = sample_rows(np.flatnonzero(~np.isnan(y.values)), _SAMPLE_ROWS, rng)
    if not len(sample) or not (sampled := take_columns([y], sample)[0]).values_differ:
        return
    if rows.wide_sparse is None:
        # A y that rises with the date follows time, which is a kind of its own.
        time = None if rows.time is None else rows.time.name
        whole = [c for c in rows.features if c.name != time]
        whole += [column for column in rows.text if column.has_missing]
        undated = (c for c in whole if c.kind != "date" or c.has_missing)
        columns = [own for column in undated for own in unmerged(column)]
        n_tried, columns = len(columns), _screened(columns, y, sample)
    else:
        whole = columns = _best_sparse(rows, y, sample)
        n_tried = len(rows.names)

    real, real_y, is_real = whole, y, np.ones(len(sample), dtype=bool)
    if rows.balance.of_training and rows.is_test.any():
        # Rows that were made up from a few spread those rows' rare values in a class.
        *real, real_y = take_columns([*whole, y], rows.is_test)
        is_real = rows.is_test[sample]
    by_name = {column.name: column for column in whole}
    after = {c.name: found for c, found in filled_after_outcome(real, real_y)}
    for column, own in zip(columns, take_columns(columns, sample), strict=True):
        found = (
            sorts_classes(own, sampled, n_tried, is_real)
            or follows(own, sampled)
            or cuts(own, sampled)
            or bands(own, sampled)
            or recodes(own, sampled)
        )
        if found:
            # Gaps that follow the class say more of the cause than its values do.
            late = after.pop(column.name, None)
            yield column, late if late and column.has_missing else found
    yield from ((by_name[name], found) for name, found in after.items())


def _screened(columns: list[Column], y: Column, sample: np.ndarray) -> list[Column]:
    """Give the columns that are worth a close look."""
    if len(columns) <= _SCREENED_COLUMNS:
        return columns
    few = sample[:_SCREENED_ROWS]
    values = np.array([column.values[few] for column in (*columns, y)])
    ranks = rankdata(np.nan_to_num(values), axis=1) - (len(few) + 1) / 2
    fit = (ranks[:-1] @ ranks[-1]) ** 2 / np.maximum((ranks[:-1] ** 2).sum(axis=1), 1)
    # A correlation says nothing of gaps, or of codes: those change only where y does.
    by_y = values[:, np.argsort(values[-1])]
    changes = np.diff(by_y[:-1], axis=1) != 0
    is_tied = np.diff(by_y[-1]) == 0
    disorder = changes[:, is_tied].sum(axis=1) / (changes[:, ~is_tied].sum(axis=1) + 1)
    is_odd = np.isnan(values[:-1]).any(axis=1) | [c.has_levels for c in columns]
    best = {
        *np.argsort(-fit)[:_SCREENED_COLUMNS],
        *np.argsort(np.where(changes.any(axis=1), disorder, np.inf))[:5],
        *np.flatnonzero(is_odd)[: 4 * _SCREENED_COLUMNS],
    }
    return [columns[place] for place in sorted(best)]


def _best_sparse(rows: Rows, y: Column, sample: np.ndarray) -> list[Column]:
    assert rows.wide_sparse is not None
    matrix = rows.wide_sparse[sample].tocsc()
    matrix.data = np.nan_to_num(matrix.data, posinf=0, neginf=0)
    spread = matrix.power(2).sum(axis=0) - matrix.sum(axis=0) ** 2 / len(sample)
    fit = (matrix.T @ standardise(y.values[sample])) ** 2 / np.maximum(spread, 1e-300)
    best = np.argsort(-fit)[:5].tolist()
    chosen = rows.wide_sparse[:, best].tocsc()
    return [sparse_column(chosen, i, rows.names[own]) for i, own in enumerate(best)]
