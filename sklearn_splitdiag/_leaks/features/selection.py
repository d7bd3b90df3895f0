"""Columns that were chosen for their fit to y, test rows included.

Keeping the best columns cuts their correlations with y off at a sharp edge. Sampling
noise blurs any edge, so one is seen only over the very rows that made the choice.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._findings.figures import chart, series
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._table.model import sparse_column
from ..kind import Cure, Outcome
from ..rows import standard_blocks, table_rows

# Fewer columns show no edge, and more show it no better.
_LEAST_COLUMNS, _MOST_COLUMNS = 10, 200
# With more rows than this for each column, no choice of columns can move a score.
_MOST_ROWS_PER_COLUMN, _MOST_ROWS = 1000, 50_000
# The test is cautious: it takes all columns for equals. Narrow tables are common, and
# seldom the result of a choice, so only the strict level makes theirs a finding.
_DRAWS, _LEVEL, _STRICT_LEVEL = 2000, 0.03, 0.002
# The share of the columns, from the weakest up, that shows the edge.
_EDGE = 0.3
# This share of the columns may have been kept whatever their fit, as age and sex are.
_MOST_FORCED = 0.25
# In standard errors, a gap that chance leaves once in a thousand times.
_CLEAR = 3


class Fits(NamedTuple):
    """Standardised columns x rows, and for each column the y that it fits best."""

    x: np.ndarray
    y: np.ndarray
    # About the least correlation that a useless column has, with many classes.
    by_chance: float = 0.0

    @classmethod
    def of(cls, matrix: np.ndarray, y: np.ndarray, is_class: bool) -> "Fits":
        """With classes, a column fits its own class means, as in the F test."""
        x = _standardised(matrix)
        if not is_class:
            y = _standardised(y[None])
            return cls(x, y * np.sign(x @ y.T))
        members = y == np.unique(y)[:, None]
        means = (x @ members.T / members.sum(axis=1)) @ members
        return cls(x, _standardised(means), np.sqrt(max(len(members) - 2, 0) / len(y)))

    @property
    def correlations(self) -> np.ndarray:
        return (self.x * self.y).mean(axis=1).clip(0, np.nextafter(1, 0))

    @property
    def unforced(self) -> np.ndarray:
        ordered = np.sort(self.correlations)
        return self.correlations >= ordered[_count_forced(ordered)]

    @property
    def influence(self) -> np.ndarray:
        """Each row's part in the error of each correlation, on Fisher's scale."""
        x, y, r = self.x, self.y, self.correlations[:, None]
        return (x * y - r * (x**2 + y**2) / 2) / (1 - r**2) / x.shape[1]


class Sample(NamedTuple):
    """Some of `n_columns` columns, fitted over all rows and over the training rows."""

    everywhere: Fits
    training: Fits
    # How much better they fit there than in the test rows, in standard errors.
    training_gain: float
    n_columns: int
    is_class: bool


def look(split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    if (sample := split.derived(_sample)) is None:
        return
    own, training = sample.everywhere.correlations, sample.training.correlations
    # The edge is the table's. The split can only show that the training rows made it.
    if sample.training_gain > _CLEAR or (pvalue := _edge(sample.everywhere)) >= _LEVEL:
        return
    kept = sample.everywhere.unforced
    is_certain = pvalue < _STRICT_LEVEL or kept.sum() >= 2 * _LEAST_COLUMNS
    ranks, n_columns = np.arange(1, len(own) + 1), sample.n_columns
    score = "f_classif" if sample.is_class else "f_regression"
    figure = chart(
        "The weakest columns stop at an edge only if the test rows are counted",
        [
            series("training rows", ranks, np.sort(training), role="train"),
            series("all rows", ranks, np.sort(own), role="mark"),
        ],
        x_label="columns, from the weakest",
        y_label="correlation with the target",
    )
    yield Finding(
        kind="selection",
        title="Columns chosen by the target",
        certainty="evident" if is_certain else "possible",
        condition="" if is_certain else "the columns were chosen without the test rows",
        size=1.0,
        harm=f"The score is too high{', because' if is_certain else ' if'} the columns "
        "were chosen for their fit to the target, test rows included.",
        fact=f"Over all rows, the correlations of the {n_columns:,} columns with the "
        f"target stop abruptly at {own[kept].min():.2f}. Over the training rows alone "
        f"they trail off to {training[kept].min():.2f}.",
        remedy="Go back to all the columns, and choose among them in a Pipeline.",
        code=f"from sklearn.feature_selection import SelectKBest, {score}\n"
        "from sklearn.pipeline import make_pipeline\n"
        f"model = make_pipeline(SelectKBest({score}, k={n_columns}), model)",
        figures=(figure,),
        cure=lambda: Cure(
            impossible="The columns that were not chosen are gone. Put the selector "
            "in a Pipeline, and run this again on all the columns."
        ),
    )


def chosen_on_training_rows(split: Split) -> bool:
    """Columns that were chosen there fit better there, whatever made the choice."""
    if (sample := split.derived(_sample)) is None or sample.training_gain < _CLEAR / 2:
        return False
    return sample.training_gain > _CLEAR or _edge(sample.training) < _LEVEL


def _sample(split: Split) -> Sample | None:
    """Take columns at random: an edge shows in any of them."""
    table, targets = split.dataset.table, split.dataset.derived(table_rows).targets
    numbers, wide = [c for c in table.features if c.kind == "number"], table.wide_sparse
    n_columns = len(numbers) if wide is None else wide.shape[1]
    most_rows = min(_MOST_ROWS_PER_COLUMN * n_columns, _MOST_ROWS)
    if len(targets) != 1 or n_columns < _LEAST_COLUMNS or table.n_rows > most_rows:
        return None
    rng, rows = np.random.default_rng(0), np.flatnonzero(np.isfinite(targets[0].values))
    chosen = rng.permutation(n_columns)[:_MOST_COLUMNS]
    taken = (numbers[i] if wide is None else sparse_column(wide, i, i) for i in chosen)
    x = np.vstack([x for _, x in standard_blocks([c.take(rows) for c in taken])])
    # A repeated column adds nothing to the edge, but would pass for a sharp one.
    is_repeat = np.triu(np.isclose(np.abs(x @ x.T), len(rows)), 1).any(axis=0)
    x = x[~is_repeat & x.any(axis=1)]
    train, test = split.is_train[rows], split.is_test[rows]
    if len(x) < _LEAST_COLUMNS or not (train.any() and test.any()):
        return None
    y, is_class = targets[0].values[rows], targets[0].holds_classes
    everywhere = Fits.of(x, y, is_class)
    fit = everywhere.influence.sum(axis=0)
    error = fit.std() * np.sqrt(1 / train.sum() + 1 / test.sum())
    gain = np.nan_to_num((fit[train].mean() - fit[test].mean()) / error)
    training = Fits.of(x[:, train], y[train], is_class)
    return Sample(everywhere, training, gain, n_columns, is_class)


def _standardised(matrix: np.ndarray) -> np.ndarray:
    centred = matrix - matrix.mean(axis=1, keepdims=True)
    spread = centred.std(axis=1, keepdims=True)
    return centred / np.where(spread > 0, spread, 1)


def _count_forced(ordered: np.ndarray) -> np.ndarray:
    """Count the few weakest columns that lie far below the others, in each line."""
    counts = np.zeros(ordered.shape[:-1], dtype=int)
    for count in range(1, int(_MOST_FORCED * ordered.shape[-1]) + 1):
        gap = ordered[..., count] - ordered[..., count - 1]
        counts[gap > _CLEAR * _width(ordered[..., count:])] = count
    return counts


def _width(strengths: np.ndarray) -> np.ndarray:
    """Give the mean distance of the weaker columns from the weakest."""
    count = max(round(_EDGE * strengths.shape[-1]), _LEAST_COLUMNS // 2)
    ordered = np.sort(strengths)[..., :count]
    return ordered.mean(axis=-1) - ordered[..., 0]


def _edge(fits: Fits) -> float:
    """Give the chance that noise leaves so sharp an edge, even among equal columns."""
    own, kept = fits.correlations, fits.unforced
    strengths = np.arctanh(own[kept])
    # Useless columns also crowd, at the least correlation that there is. Chosen ones
    # have an F of over 1, and the stretch below them is too long to be empty by chance.
    empty = strengths.min() - fits.by_chance
    above = np.median(strengths) - strengths.min()
    chance = (above / (above + abs(empty))) ** (kept.sum() / 2)
    least = np.hypot(fits.by_chance, fits.x.shape[1] ** -0.5)
    if strengths.min() < least or chance > _STRICT_LEVEL:
        return 1.0
    # In this order and with this root, the draws are the same however X is laid out.
    influence = fits.influence[np.argsort(-own)[: kept.sum()]]
    variances, axes = np.linalg.eigh(influence @ influence.T)
    noise = np.random.default_rng(0).standard_normal((_DRAWS, kept.sum()))
    null = np.sort(noise @ (axes * np.sqrt(variances.clip(0)) @ axes.T))
    widths = _width(null)
    # Stragglers of noise may pass for forced columns, but not those at half the edge.
    if own[~kept].max(initial=0) > own[kept].min() / 2:
        counts = _count_forced(null)
        for count in np.unique(counts):
            widths[counts == count] = _width(null[counts == count, count:])
    return float(np.mean(widths <= _width(strengths)))
