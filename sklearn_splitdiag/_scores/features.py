"""The table that the pilots learn from, whatever the model takes as X."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer

from .._table.containers import as_columns, shape_of
from .._table.model import Column
from .._table.reading import Data, read_table

# Texts are reduced to 64 components, which more buckets than this hardly change.
_BUCKETS = 2**14


def _flattened(X: Any) -> np.ndarray:
    return np.reshape(X, (len(X), -1))


def _words(X: Any) -> Any:
    hashing = HashingVectorizer(n_features=_BUCKETS, alternate_sign=False)
    columns = (pd.Series(cells).map(str) for _, cells in as_columns(X, "X"))
    return sparse.hstack([hashing.transform(texts) for texts in columns])


def read_features(data: Data) -> list[Column]:
    """Read X as a table, or else as images or texts. Give no column if it is none."""
    is_deep = len(shape_of(data.X[0], "X_train")) > 2
    for columns in [_flattened] if is_deep else [None, _words]:
        try:
            return read_table(data, columns, use_target=False).features
        except (ValueError, TypeError) as error:
            if "near-unique text" not in str(error):
                raise
    return []
