"""Read a split that the user has made, for any of the tests."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from .._results.diagnosing import diagnose
from .._results.diagnosis import Diagnosis
from .._results.performance import Performance
from .._schemes.building import GivenSplit, match_split
from .._schemes.layout import Layout
from .._schemes.strata import read_stratify
from .._simulation.judge import Judge
from .._simulation.refits import Refitter, random_splits
from .._table.model import Table
from .._table.reading import Data, read_table


def sides_of(data: Data) -> tuple[Layout, np.ndarray]:
    """Give the layout and the part numbers of pooled rows, training rows first."""
    layout = Layout("holdout", data.sizes)
    return layout, np.repeat(np.arange(2, dtype=layout.label_dtype), data.sizes)


def read_split(data: Data, columns: Any, stratify: Any) -> tuple[Table, GivenSplit]:
    data.require_rows()
    table = read_table(data, columns)
    by = read_stratify(stratify, data, takes_arrays=True)
    groups = data.coded_groups
    return table, match_split(*sides_of(data), by, groups)


def diagnose_with_refits(
    judge: Judge, split: GivenSplit, refitter: Refitter | None, n_refits: int
) -> Diagnosis:
    """Diagnose a split and, given a refitter, place its scores among random splits'."""
    (diagnosis,) = diagnose(judge, split)
    if refitter is None:
        return diagnosis
    own = tuple(np.flatnonzero(split.labels == side) for side in range(2))
    statistics, others = random_splits(judge, n_refits)
    scores = refitter.score(chain([own], others), 1 + n_refits, judge.settings.workers)
    performance = Performance(
        scoring=refitter.scoring.name,
        greater_is_better=refitter.scoring.greater_is_better,
        train_score=float(scores[0, 0]),
        test_score=float(scores[0, 1]),
        simulations=pd.DataFrame(
            {
                "statistic": statistics,
                "train_score": scores[1:, 0],
                "test_score": scores[1:, 1],
            }
        ),
        _statistic_name=diagnosis.statistic_name,
        _statistic=diagnosis.statistic,
        _threshold=diagnosis.threshold,
        _null_distribution=diagnosis.null_distribution,
    )
    return replace(diagnosis, performance=performance)
