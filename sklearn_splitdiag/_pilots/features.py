"""The table that the pilots learn from, whatever the model takes as X."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer

from .._table.containers import as_columns
from .._table.dataset import Dataset
from .._table.model import Column

# Texts are reduced to 64 components, which more buckets than this hardly change.
_BUCKETS = 2**14


def _words(X: Any) -> Any:
    hashing = HashingVectorizer(n_features=_BUCKETS, alternate_sign=False)
    columns = (pd.Series(cells).map(str) for _, cells in as_columns(X, "X"))
    return sparse.hstack([hashing.transform(texts) for texts in columns])


def unit_codes(dataset: Dataset) -> np.ndarray:
    """Number the groups, or else the rows. No pilot predicts one that it has seen."""
    return np.arange(dataset.n_rows) if dataset.groups is None else dataset.groups[0]


def pilot_features(dataset: Dataset) -> list[Column]:
    """Read X as a table or, where it is nothing but text, as its words."""
    table = dataset.table
    if table.text and not table.features:
        table = replace(dataset, columns=_words, use_target=False).table
    return table.features
