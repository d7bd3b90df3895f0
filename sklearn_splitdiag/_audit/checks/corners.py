"""Rows that are high in one column and low in another, commoner on one side.

It watches all pairs, however weakly related, on a sample of a long table's rows.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._statistics.zscores import SampleMeans, in_bytes
from ..contrast import Prepared, mean_finding
from ..pooled import ColumnScores, Pooled
from .relation import ColumnPair

# There are hundreds of pairs, so only a strong fault can show among them.
CHANCE = 0.002
# These bound the time: 780 pairs, on as many rows as this many products allow.
_MOST_COLUMNS = 40
_CELLS = 2**22


def _clipped(scores: np.ndarray) -> np.ndarray:
    # So that a few extreme rows do not make a corner.
    return scores.astype(np.float32).clip(-1, 1)


class Corners(ColumnPair):
    def describe(self, split: Split, z: float) -> Finding:
        (first, second), (test, train) = self.spelled(), self.correlations(split)
        fact = (
            f"{first} and {second} go together differently in test rows than in "
            f"training rows: rank correlation {test:.2f} against {train:.2f}."
        )
        products = _clipped(self.first.scores) * _clipped(self.second.scores)
        return mean_finding(fact, test - train, products, figures=(self.figure(split),))


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    def n_values(each: ColumnScores) -> float:
        ranks = pooled.ranks.get(each.column)
        return np.inf if each.column.is_target else ranks.n_distinct if ranks else 0

    scored = sorted(pooled.scored, key=n_values)[-_MOST_COLUMNS:]
    if len(scored) < 2:
        return
    first, second = np.triu_indices(len(scored), 1)
    rows = pooled.sample[: _CELLS // len(first)]
    sample = _clipped(np.array([each.scores[rows] for each in scored]))
    pairs = [Corners(scored[a], scored[b]) for a, b in zip(first, second, strict=True)]
    yield pairs, partial(SampleMeans, rows), in_bytes(sample[first] * sample[second])
