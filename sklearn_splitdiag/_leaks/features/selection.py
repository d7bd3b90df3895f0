"""Columns that were chosen for their fit to y, test rows included.

Keeping the best columns cuts their correlations with y off at a sharp edge. Sampling
noise blurs any edge, so one is seen only over the very rows that made the choice.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ..._findings.figures import chart, series
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._table.model import Column, sparse_column
from ..columns import take_columns
from ..kind import Cure, Outcome
from ..rows import standard_blocks, table_rows

_LEAST_COLUMNS, _MOST_COLUMNS = 10, 200
# With more rows than this for each column, no choice of columns can move a score.
_MOST_ROWS_PER_COLUMN, _MOST_ROWS = 1000, 50_000
# The test is cautious: it takes all columns for equals. Narrow tables are common, and
# seldom the result of a choice, so they get the strict level.
_DRAWS, _LEVEL, _STRICT_LEVEL, _NARROW = 2000, 0.03, 0.002, 17
# The share of the columns, from the weakest up, that shows the edge.
_EDGE, _LEAST_AT_EDGE = 0.3, 5
# The edge must be at least this much narrower with the test rows than without.
_SHARPER = 0.9
# This share of the columns may have been kept whatever their fit, as age and sex are.
_MOST_FORCED = 0.15

# Some columns x the rows with a y, that y, whether it holds classes, and those rows.
Sample = tuple[np.ndarray, np.ndarray, bool, np.ndarray]


@dataclass(frozen=True, eq=False)
class Fits:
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
        return (self.x * self.y).mean(axis=1).clip(0, 1 - 1e-9)

    @property
    def influence(self) -> np.ndarray:
        """Each row's part in the error of each correlation, on Fisher's scale."""
        r = self.correlations[:, None]
        return (
            (self.x * self.y - r * (self.x**2 + self.y**2) / 2)
            / (1 - r**2)
            / self.x.shape[1]
        )


def look(split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    if (sample := split.derived(_sample)) is None:
        return
    matrix, y, is_class, rows = sample
    is_train = split.is_train[rows]
    everywhere = Fits.of(matrix, y, is_class)
    if not _has_edge(everywhere, rng):
        return
    own = everywhere.correlations
    training = Fits.of(matrix[:, is_train], y[is_train], is_class).correlations
    kept = _unforced(own)
    widths = _width(np.arctanh([own[kept], training[kept]]))
    if not widths[0] < _SHARPER * widths[1] or _fits_training_rows_better(
        split, sample
    ):
        return
    ranks, n_columns = np.arange(1, len(own) + 1), _count_columns(split)
    score = "f_classif" if is_class else "f_regression"
    yield Finding(
        kind="selection",
        title="Columns chosen by the target",
        size=1.0,
        harm="The score is too high, because the columns were chosen for their fit to "
        "the target, test rows included.",
        fact=f"Over all rows, the correlations of the {n_columns:,} columns with the "
        f"target stop abruptly at {own[kept].min():.2f}. Over the training rows alone "
        f"they trail off to {training[kept].min():.2f}.",
        remedy="Go back to all the columns, and choose among them in a Pipeline.",
        code=f"from sklearn.feature_selection import SelectKBest, {score}\n"
        "from sklearn.pipeline import make_pipeline\n"
        f"model = make_pipeline(SelectKBest({score}, k={n_columns}), model)",
        figures=(
            chart(
                "The weakest columns stop at an edge only if the test rows are counted",
                [
                    series("training rows", ranks, np.sort(training), role="train"),
                    series("all rows", ranks, np.sort(own), role="mark"),
                ],
                x_label="columns, from the weakest",
                y_label="correlation with the target",
            ),
        ),
        cure=lambda: Cure(
            impossible="The columns that were not chosen are gone. Put the selector "
            "in a Pipeline, and run this again on all the columns."
        ),
    )


def chosen_on_training_rows(split: Split) -> bool:
    if (sample := split.derived(_sample)) is None:
        return False
    matrix, y, is_class, rows = sample
    is_train = split.is_train[rows]
    training = Fits.of(matrix[:, is_train], y[is_train], is_class)
    return _fits_training_rows_better(split, sample) or _has_edge(
        training, np.random.default_rng(0)
    )


def _fits_training_rows_better(split: Split, sample: Sample) -> bool:
    """Whether the columns fit y better in training, as those chosen there do."""
    matrix, y, is_class, rows = sample
    fit = Fits.of(matrix, y, is_class).influence.sum(axis=0)
    train, test = fit[split.is_train[rows]], fit[split.is_test[rows]]
    error = fit.std() * np.sqrt(1 / len(train) + 1 / len(test))
    return bool(train.mean() - test.mean() > -ndtri(_STRICT_LEVEL) * error)


def _numbers(split: Split) -> list[Column]:
    return [c for c in split.dataset.table.features if c.kind == "number"]


def _count_columns(split: Split) -> int:
    wide = split.dataset.table.wide_sparse
    return len(_numbers(split)) if wide is None else wide.shape[1]


def _sample(split: Split) -> Sample | None:
    """Take columns at random: an edge shows in any of them."""
    table, targets = split.dataset.table, split.dataset.derived(table_rows).targets
    numbers, wide = _numbers(split), table.wide_sparse
    n_columns = _count_columns(split)
    most_rows = min(_MOST_ROWS_PER_COLUMN * n_columns, _MOST_ROWS)
    if len(targets) != 1 or n_columns < _LEAST_COLUMNS or table.n_rows > most_rows:
        return None
    chosen = np.random.default_rng(0).permutation(n_columns)[:_MOST_COLUMNS]
    columns = [
        numbers[i] if wide is None else sparse_column(wide, i, i) for i in chosen
    ]
    rows = np.flatnonzero(np.isfinite(targets[0].values))
    matrix = np.vstack(
        [block for _, block in standard_blocks(take_columns(columns, rows))]
    )
    # A repeated column adds nothing to the edge, but would pass for a sharp one.
    prints = np.abs(matrix @ np.random.default_rng(0).normal(size=len(rows))).round(6)
    matrix = matrix[np.unique(prints, return_index=True)[1]]
    if len(matrix) < _LEAST_COLUMNS:
        return None
    return matrix, targets[0].values[rows], targets[0].holds_classes, rows


def _standardised(matrix: np.ndarray) -> np.ndarray:
    centred = matrix - matrix.mean(axis=1, keepdims=True)
    return centred / np.maximum(centred.std(axis=1, keepdims=True), 1e-150)


def _unforced(correlations: np.ndarray) -> np.ndarray:
    """Mark all columns but a few that lie far below the others."""
    is_weak = correlations < np.median(correlations) / 2
    is_apart = correlations[is_weak].max(initial=0) < 0.6 * correlations[~is_weak].min()
    return ~(is_weak & (is_apart and is_weak.mean() <= _MOST_FORCED))


def _width(strengths: np.ndarray) -> np.ndarray:
    """Give the mean distance of the weaker columns from the weakest."""
    ordered = np.sort(strengths)[
        ..., : max(round(_EDGE * strengths.shape[-1]), _LEAST_AT_EDGE)
    ]
    return ordered.mean(axis=-1) - ordered[..., 0]


def _has_edge(fits: Fits, rng: np.random.Generator) -> bool:
    """Whether the edge is sharper than noise leaves it, even among equal columns."""
    kept = _unforced(fits.correlations)
    strengths = np.arctanh(fits.correlations[kept])
    width, n_columns = _width(strengths), len(strengths)
    # Useless columns also crowd, at the least correlation that there is.
    # So the stretch below the edge must be too long to be empty by chance.
    empty = max(strengths.min() - fits.by_chance, 0)
    above = np.median(strengths) - strengths.min()
    if not (above / (above + empty)) ** (n_columns / 2) < _STRICT_LEVEL / 2:
        return False
    influence = fits.influence[kept]
    variances, axes = np.linalg.eigh(influence @ influence.T)
    noise = (
        rng.standard_normal((_DRAWS, n_columns)) * np.sqrt(variances.clip(0)) @ axes.T
    )
    return bool(
        np.mean(_width(noise) <= width + 1e-7)
        < (_STRICT_LEVEL if n_columns < _NARROW else _LEVEL)
    )
