"""Signs that the two sides are not untouched, random parts of one table."""

from collections.abc import Sequence

import numpy as np

from .._leaks.features import prepared_with_y
from .._permutation.settings import Settings
from .._permutation.test import PermutationTest
from .._schemes.batch import Batch, batches
from .._schemes.given import part_labels, random_scheme
from .._schemes.split import Split
from .._statistics.neighbours import hash_rows
from .._statistics.ranks import sort_column
from .._statistics.zscores import Distances, Means, in_bytes
from .._table.coding import Coded, standardise
from .._table.model import Column

# The correction is withheld from one honest split in 500. A false alarm costs only
# width, but a user who meets one loses trust in the next.
ALPHA, N_SIMULATIONS = 0.002, 999
# Beyond this many columns, only their leading components are compared.
_MOST_COLUMNS = 1000
# Puts `Distances` on the scale of a z-score, by the tail 2 exp(-2x²) of KS.
_AS_Z = 0.52


class _LargestDifference:
    """The largest z-score between the sides, of any column's mean or distribution."""

    notes: tuple[str, ...] = ()

    def __init__(self, coded: Coded, columns: Sequence[Column], own: int) -> None:
        """The last `own` of the columns are not in `coded`, and have no user's name."""
        first = len(columns) - own
        labels = [f"column `{column.name}`" for column in columns[:first]]
        labels += [str(column.name) for column in columns[first:]]
        sources = [f"column `{name}`" for name in coded.sources]
        sources = sources or ["the columns taken together"] * coded.matrix.shape[1]
        self.labels = [*sources, *labels[first:], *labels]
        scores = [*coded.matrix.T, *(column.values for column in columns[first:])]
        self.means = Means([*map(in_bytes, scores)])
        self.distances = Distances([*map(sort_column, columns)]) if columns else None

    def zscores(self, batch: Batch) -> np.ndarray:
        means = np.abs(self.means.evaluate(batch))
        if self.distances is None:
            return means
        return np.vstack([means, _AS_Z * self.distances.evaluate(batch)])

    def evaluate(self, batch: Batch) -> np.ndarray:
        return self.zscores(batch).max(axis=0)


def target_columns(y: np.ndarray, residuals: np.ndarray) -> list[Column]:
    """Give y, and how far it lies from the pilots, which shows a changed relation."""
    named = [("y", values) for values in y.T]
    for values in (*residuals.T[:8], np.linalg.norm(residuals, axis=1)):
        if values.std() > 1e-6:
            # Rounded, or KS would see the slight lean of out-of-sample predictions.
            named.append(("how y depends on X", standardise(values).round(1)))
    return [Column(name, "number", v) for name, v in named if np.ptp(v)]


def find_difference(
    features: Sequence[Column],
    coded: Coded,
    derived: Sequence[Column],
    split: Split,
    settings: Settings,
) -> str:
    """Name what differs most between the sides, if that is far beyond chance."""
    numbers = [c for c in features if not c.has_levels and c.values_differ]
    columns = [*(numbers if len(numbers) <= _MOST_COLUMNS else []), *derived]
    statistic = _LargestDifference(coded, columns, len(derived))
    scheme, labels = random_scheme(split), part_labels(split)
    test = PermutationTest(lambda: statistic, scheme, settings, len(statistic.labels))
    if test.judge(labels).passed:
        return ""
    (batch,) = batches(scheme.layout, labels[:, None])
    return statistic.labels[statistic.zscores(batch).argmax()]


def find_preparation(split: Split, y: np.ndarray, codes: np.ndarray) -> str:
    """Name what was plainly done to the training rows alone, if anything."""
    table, share = split.dataset.table, len(split.test) / len(codes)
    low, high = y[split.train].min(axis=0), y[split.train].max(axis=0)
    is_beyond = ((y[split.test] < low) | (y[split.test] > high)).any(axis=1)
    count = len(np.unique(codes[split.test][is_beyond]))
    # The chance that so many of the units at the two ends of y are all test units.
    if y.shape[1] == 1 and (1 + count * (1 - share)) * share**count < ALPHA:
        return "those with an extreme y seem to have been dropped"
    hashes = hash_rows([*table.columns, *table.text], table.wide_sparse)
    _, families, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
    count = len(np.unique(codes[np.unique(families, return_index=True)[1][sizes > 1]]))
    if (sizes[families[split.test]] == 1).all() and (1 - share) ** count < ALPHA:
        return "some are repeated, as by oversampling, and no test row is"
    return prepared_with_y(split) or ""
