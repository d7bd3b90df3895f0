"""Columns that give y away: they restate it, or are set in one of its classes only."""

from collections.abc import Hashable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special, stats

from .._display.words import percent
from .._findings.figures import Figure
from .._table.coding import standardise
from .._table.dataset import Dataset
from .._table.model import Column, sparse_column
from . import by_class, lags
from .by_class import against_y, has_classes, is_informative, share_by_class
from .columns import cell_text, is_named_as_id, is_whole, sample_rows, unmerged
from .rows import Rows

# The chance that a confidence bound is wrong.
_DOUBT = 0.001
# The share of y's variance that a copy with small noise leaves unexplained: in ranks,
# and on a line, which a few large values flatter. Carat leaves 7% of price's ranks.
_MOST_UNEXPLAINED = np.array([0.01, 0.003])
# Up to this many times as much, a column may as well be an honest measurement.
_DOUBTFUL = 3
# The mean error over the classes of a copy with slips. Honest columns do reach 4%.
# For a finding, the confidence bound must be within twice this.
_MOST_ERROR = 0.035
# A part of the rows, or of a range, that is too small to give y away.
_LITTLE = 0.1
# Fewer values are levels and not amounts, and fewer rows are too few to weigh in full.
_FEW = 14
# Of its class. An honest sign may never err, but it is then rare.
_LEAST_COVERAGE = 0.25
# For speed: the rows that are judged, and the rows and columns of a first look.
_SAMPLE_ROWS, _SCREENED_ROWS, _SCREENED_COLUMNS = 6000, 500, 30
# If most rows lie on one line, two neighbours among so many are all but sure to.
_PROBES = 64
# What single precision may leave of that line, as a share of the spread.
_ROUNDING = 1e-5


class Restatement(NamedTuple):
    """How a column gives y away. The `fact` follows the column's name.

    Unless it `is_certain`, honest columns look the same, and only the user can tell.
    """

    fact: str
    figure: Figure
    is_certain: bool
    is_after_outcome: bool = False
    is_noisy: bool = False


def restating_columns(
    rows: Rows, dataset: Dataset, rng: np.random.Generator
) -> dict[Hashable, Restatement]:
    """Name the columns that give y away, each with its evidence."""
    if rows.is_resampled and rows.is_test.any():
        # Rows that were made up spread a few rows' values through a class.
        rows = rows.where(rows.is_test)
    restating: dict[Hashable, Restatement] = {}
    for y in rows.targets[:_SCREENED_COLUMNS]:
        suspects = _suspects(rows, y, dataset, rng)
        for column, is_lag in lags.judge([*suspects], y, rows, dataset):
            found = suspects[column]
            if found.is_noisy and is_lag is None and lags.forecasts(rows, dataset):
                found = found._replace(is_certain=False)
            if not is_lag:
                restating[column.name] = _surest(restating.get(column.name), found)
    return restating


def _surest(first: Restatement | None, second: Restatement) -> Restatement:
    return first if first and first.is_certain >= second.is_certain else second


def _suspects(
    rows: Rows, y: Column, dataset: Dataset, rng: np.random.Generator
) -> dict[Column, Restatement]:
    sample = _sample(y, _SAMPLE_ROWS, rng)
    if not len(sample) or not (sampled := y.take(sample)).values_differ:
        return {}
    columns = _screened(rows, y, _sample(y, _SCREENED_ROWS, rng))
    own = {column: column.take(sample) for column in columns}
    # A y that rises with the date follows time, which is a kind of its own.
    times = {name for clock in lags.likely_clocks(dataset) for name in clock.parts}
    suspects = _set_in_one_class(own, sampled, len(rows.names))
    for column, values in own.items():
        found = [_gives_class(values, sampled, len(rows.names))]
        if not y.has_levels and not column.has_levels and column.kind != "date":
            found.append(_follows(values, sampled))
        if not y.has_levels and column.name not in times:
            found.append(_cuts(values, sampled))
        for each in filter(None, found):
            suspects[column] = _surest(suspects.get(column), each)
    return suspects


def _sample(y: Column, most: int, rng: np.random.Generator) -> np.ndarray:
    """Draw rows that have a y. A rare class keeps all of its own."""
    rows = np.flatnonzero(~np.isnan(y.values))
    if len(rows) <= most or not y.has_few_whole_values:
        return sample_rows(rows, most, rng)
    classes = pd.factorize(y.values[rows])[0]
    sizes = np.bincount(classes)
    return rows[rng.random(len(rows)) * sizes[classes] * len(sizes) < most]


def _screened(rows: Rows, y: Column, few: np.ndarray) -> list[Column]:
    """Give the columns that are worth a close look."""
    if rows.wide_sparse is not None:
        matrix = rows.wide_sparse[few].tocsc()
        matrix.data = np.nan_to_num(matrix.data, posinf=0, neginf=0)
        spread = matrix.power(2).sum(axis=0) - matrix.sum(axis=0) ** 2 / len(few)
        fit = (matrix.T @ standardise(y.values[few])) ** 2 / spread
        best = np.argsort(-fit)[:_SCREENED_COLUMNS].tolist()
        chosen = rows.wide_sparse[:, best].tocsc()
        return [sparse_column(chosen, i, rows.names[own]) for i, own in enumerate(best)]
    time = None if rows.time is None else rows.time.name
    columns = [own for c in rows.features if c.name != time for own in unmerged(c)]
    columns += [column for column in rows.text if column.has_missing]
    if len(columns) <= _SCREENED_COLUMNS:
        return columns
    few = few[np.argsort(y.values[few])]
    values, targets = np.array([c.values[few] for c in columns]), y.values[few]
    ranks = stats.rankdata(np.nan_to_num(values), axis=1)
    # A correlation says nothing of gaps, or of codes: those change only where y does.
    changes = np.diff(values, axis=1) != 0
    scores = [
        np.abs(each @ standardise(stats.rankdata(targets))) / each.std(axis=1)
        for each in (ranks, np.isnan(values))
    ]
    scores.append(changes @ (np.diff(targets) != 0) / changes.sum(axis=1))
    best = np.argsort(-np.nan_to_num(scores, posinf=0))[:, :_SCREENED_COLUMNS]
    return [c for i, c in enumerate(columns) if c.has_levels or i in best]


def _are_enough(rows: np.ndarray) -> bool:
    return bool(rows.sum() > max(_FEW, _LITTLE * len(rows)))


def _where_unfilled(rows: np.ndarray) -> str:
    where = f", in the {percent(rows.mean())} of rows where it is not missing or filled"
    return f"{where} in" if rows.mean() < 1 - _LITTLE else ""


def _follows(column: Column, y: Column) -> Restatement | None:
    """Say how closely a number follows y, where it is not missing or filled in."""
    # Rows that share one y, such as zero, would agree whatever the others do.
    varied = is_informative(y.values)
    rows = varied & is_informative(column.values)
    values, targets = column.values[rows], y.values[rows]
    # Any two values lie on a line, and a third may by chance.
    if not _are_enough(rows[varied]) or (n_values := len(pd.unique(targets))) <= 3:
        return None
    left = by_class.unexplained(values, targets)
    # One far row that both share puts any others on a line.
    excess = (left / _MOST_UNEXPLAINED)[: 2 if left[0] < 0.5 else 1].min()
    # Fisher's bound, for a correlation near 1.
    bound = excess * np.exp(-2 * special.ndtri(_DOUBT) / np.sqrt(len(values)))
    # Few values are often equal by nature, as the schooling of spouses is.
    if bound > 1 and min(n_values, len(pd.unique(values))) > 2 * _LITTLE * len(values):
        n_equal, units = _count_equal(values + column.offset, targets + y.offset)
        if n_equal > len(values) / 2:
            share = percent(n_equal / varied.sum())
            fact = f"equals `{y.name}`{units} in {share} of rows"
            return Restatement(fact, against_y(column, y), n_equal > _FEW)
    if not bound <= _DOUBTFUL and not excess <= 1:
        return None
    scale = "ranks" if left[0] < left[1] else "variance"
    fact = f"alone explains {percent(1 - left.min())} of the {scale} of `{y.name}`"
    fact += _where_unfilled(rows[varied])
    is_noisy = left.min() > by_class.EXACT
    return Restatement(fact, against_y(column, y), bool(bound <= 1), is_noisy=is_noisy)


def _count_equal(values: np.ndarray, targets: np.ndarray) -> tuple[int, str]:
    """Count the rows in which a column is y: as it is, or else on one straight line."""
    if (n_equal := int((values == targets).sum())) > len(values) / 2:
        return n_equal, ""
    step = 1 + len(values) // _PROBES
    x, y = values[::step], targets[::step]
    # A heavy tail's standard deviation would be wider than most of y.
    tolerance = _ROUNDING * np.median(np.abs(targets - np.median(targets)))
    slopes = np.diff(y) / np.diff(x)
    intercepts = y[1:] - slopes * x[1:]
    is_on_line = np.abs(intercepts + slopes * x[:, None] - y[:, None]) <= tolerance
    best = (is_on_line.sum(axis=0) * (slopes != 0)).argmax()
    errors = np.abs(intercepts[best] + slopes[best] * values - targets)
    # Any two rows lie on a line.
    return int((errors <= tolerance).sum()) - 2, ", in other units,"


def _bands(labels: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
    """Give each label's values, if they are one range that was cut at some points."""
    order = np.argsort(values)
    starts = np.flatnonzero(np.diff(labels[order])) + 1
    if not 1 < len(starts) + 1 == len(pd.unique(labels)):
        return []
    parts = np.split(values[order], starts)
    if not (jumps := np.diff(values[order])[starts - 1]).all():
        return []
    # A large honest effect parts the values too, but leaves them thin in between.
    ends = np.array([np.quantile(part, [_LITTLE, 0.5, 1 - _LITTLE]) for part in parts])
    gaps = (ends[1:, 0] - ends[:-1, 2]) / np.diff(ends[:, 1])
    # On a coarse scale, a cut leaves a gap of one step.
    step = np.median(np.diff(np.unique(values)))
    is_close = jumps.max() < (1 + _LITTLE) * step
    return parts if is_close or np.median(gaps) < 0.5 else []


def _cuts(column: Column, y: Column) -> Restatement | None:
    """Say if a column's values are bands of y, or the two sides of a threshold."""
    present = ~np.isnan(column.values)
    values, targets = column.values[present], y.values[present]
    if not _are_enough(present) or len(pd.unique(values)) > _LITTLE * len(values):
        return None
    parts = _bands(values, targets)
    if not parts or (n_others := len(values) - max(map(len, parts))) < _FEW:
        return None
    fact = f"cuts `{y.name}` into {len(parts)} bands, without fail"
    # One value, such as zero, may be a state of its own, and a rare flag a cause.
    are_wide = all(map(np.ptp, parts))
    if y.holds_classes and not are_wide:
        return None
    is_certain = (are_wide or len(parts) > 2) and n_others > _LITTLE * len(values)
    return Restatement(fact, against_y(column, y), is_certain)


def _gives_class(column: Column, y: Column, n_tried: int) -> Restatement | None:
    """Say how well a column gives the class: by its gaps, its values or those known."""
    # An id also pairs off with a measure of its entity. That is another kind of leak.
    is_code = np.ptp(y.values) < len(y.values) or not is_named_as_id(column)
    if not (has_classes(y) or (is_whole(y) and is_code)):
        return None
    cells, classes = column.codes(), y.codes()
    counts = sparse.csr_array((np.ones(len(cells)), (cells, classes)))
    # The value that most mixes the classes may be a fill.
    mixed = counts.sum(axis=1) - counts.max(axis=1).toarray().ravel()
    known = cells != mixed.argmax()
    everywhere = np.ones(len(cells), dtype=bool)
    gaps = Column(None, "number", np.isnan(column.values) * 1.0)
    readings = [(gaps, everywhere)] * column.has_missing + [(column, everywhere)]
    if _are_enough(known) and (~known).sum() > 2:
        readings.append((column, known))
    for reading, rows in readings:
        own = y.take(rows)
        if judged := _judged(reading.take(rows), own, n_tried, rows is everywhere):
            right, is_certain = judged
            fact = f"alone gives the class in `{y.name}` of {percent(right.mean())} of"
            fact += f" rows{_where_unfilled(rows)}"
            figure = share_by_class("Rows whose class the column gives", own, right)
            return Restatement(fact, figure, is_certain)
    return None


def _judged(
    column: Column, y: Column, n_tried: int, is_whole_column: bool
) -> tuple[np.ndarray, bool] | None:
    """Mark the rows whose class a column gives, and say if that is beyond doubt."""
    cells, classes = column.codes(), y.codes()
    sizes, n_values = np.bincount(classes), cells.max() + 1
    # With more levels it may be the id of entities that each have one class.
    most = max(_FEW, 2 * len(sizes)) if column.has_levels and y.holds_classes else 0
    is_label, is_copy = n_values <= max(most, len(sizes) + 1), n_values <= len(sizes)
    is_tight = np.array([is_copy])
    if not is_label:
        if column.has_levels or not y.has_few_whole_values:
            return None
        cells, is_tight = _intervals(column.values, classes)
        is_copy = is_tight.all()
    # Each class weighs the same, or any column would restate a rare one.
    weights = 1 / np.maximum(sizes, _FEW)[classes]
    votes = sparse.csr_array((weights, (cells, classes)))
    error = 1 - votes.max(axis=1).sum() / weights.sum()
    if error > _MOST_ERROR or not (is_whole_column or is_copy):
        return None
    right = np.ravel(votes.argmax(axis=1))[cells] == classes
    # The log of the ways to deal out the classes, against the ways to get them right.
    n_wrong = (~right).sum()
    luck = votes.shape[0] * np.log(len(sizes)) + _log_ways([n_wrong, right.sum()])
    if _log_ways(sizes) < luck + np.log(n_tried / _DOUBT):
        return None
    bound = _error_bound(error, weights)
    # An amount that one class keeps at a single value is no overlap of two tails.
    if is_copy or (is_tight.any() and n_values > _FEW and bound <= _MOST_ERROR):
        return right, not n_wrong or bound <= 2 * _MOST_ERROR
    if not n_wrong:
        # A measurement may part classes at a gap, as petals part one kind of iris.
        is_cut = bound <= 2 * _MOST_ERROR and _bands(classes, column.values)
        return right, bool(is_label or is_cut)
    # A strong honest measurement errs both ways, where the classes' tails overlap.
    is_odd = is_label or len(np.unique(classes[~right])) == 1
    return (right, False) if is_odd and bound <= _MOST_ERROR else None


def _error_bound(error: float, weights: np.ndarray) -> float:
    """Give Clopper and Pearson's bound, on as many rows as the weights are worth."""
    worth = weights.sum() ** 2 / (weights**2).sum()
    return float(stats.beta.isf(_DOUBT, error * worth + 1, (1 - error) * worth))


def _log_ways(sizes: Any) -> float:
    return special.gammaln(np.sum(sizes) + 1) - special.gammaln(np.add(sizes, 1)).sum()


def _intervals(values: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cut a column into one interval for each class, with missing values apart.

    Also mark the classes that all but keep to one value, as a noisy copy's do.
    """
    present = ~np.isnan(values)
    own = [np.sort(values[present & (codes == c)]) for c in np.unique(codes[present])]
    own.sort(key=lambda sample: sample[len(sample) // 2])
    cuts = []
    for low, high in pairwise(own):
        options = np.concatenate([low, high])
        below = [np.searchsorted(s, options, "right") / len(s) for s in (low, high)]
        cuts.append(options[np.argmax(below[0] - below[1])])
    cells = np.where(present, np.searchsorted(np.sort(cuts), values), len(own))
    ends = np.array([np.quantile(s, [_LITTLE, 1 - _LITTLE]) for s in own])
    step = np.ptp(ends[:, 0]) / (len(own) - 1)
    return cells, np.ptp(ends, axis=1) <= 2 * _LITTLE * step


def _set_in_one_class(
    sampled: dict[Column, Column], y: Column, n_tried: int
) -> dict[Column, Restatement]:
    """Give the columns that leave their default in much of one class, and no other."""
    if not has_classes(y):
        return {}
    classes, found = y.codes(), {}
    signs: dict[int, dict[Column, tuple[np.ndarray, Restatement]]] = {}
    for column, own in sampled.items():
        if sign := _sign(own, y, classes, n_tried):
            signs.setdefault(sign[0], {})[column] = sign[1:]
    weights = 1 / np.bincount(classes)[classes]
    for label, own_signs in signs.items():
        # Causes mark a part of a class. Between them, the kinds of an outcome mark all.
        marked = np.any([is_set for is_set, _ in own_signs.values()], axis=0)
        error = np.average(marked != (classes == label), weights=weights)
        for column, (is_set, each) in own_signs.items():
            if classes.max() == 1 and _error_bound(error, weights) <= _MOST_ERROR:
                found[column] = each._replace(is_certain=True)
            elif is_set[classes == label].mean() >= _LEAST_COVERAGE:
                found[column] = each
    return found


def _sign(
    column: Column, y: Column, classes: np.ndarray, n_tried: int
) -> tuple[int, np.ndarray, Restatement] | None:
    """Give the one class in which a column is set, if any, and the rows where it is."""
    cells, is_present = column.codes(), ~np.isnan(column.values)
    # Of the two largest classes, one at least must be at the default.
    for other in np.argsort(-np.bincount(classes))[:2]:
        is_default = cells == np.bincount(cells[classes == other]).argmax()
        is_set, has_gaps = is_present & ~is_default, not is_present[is_default].any()
        # Beside a default such as zero, a gap says nothing either way.
        sizes, counts = (np.bincount(classes, r) for r in (is_set | is_default, is_set))
        label, total = int(counts.argmax()), counts.sum()
        count, expected = counts[label], total * (1 - sizes[label] / sizes.sum())
        if (
            count <= _FEW
            or total - count > _MOST_ERROR / 2 * expected
            or stats.hypergeom.sf(count - 1, sizes.sum(), sizes[label], total)
            > _DOUBT**2 / n_tried
        ):
            continue
        default = cell_text(column, int(is_default.argmax()))
        state = "filled in" if has_gaps else f"other than {default}"
        fact = (
            f"is {state} for {percent(count / sizes[label])} of the rows where "
            f"`{y.name}` is {cell_text(y, int(np.argmax(classes == label)))}, and for "
            f"{'almost no' if total > count else 'no'} other row"
        )
        figure = share_by_class(f"Rows where the column is {state}", y, is_set)
        # A flag or a few levels may be a cause. An amount that a class lacks is none.
        is_amount = has_gaps or len(pd.unique(cells[is_set])) > _FEW
        return label, is_set, Restatement(fact, figure, is_amount, True)
    return None
