"""The table that the pilots learn from, whatever the model takes as X."""

from typing import Any

import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer

from .._table.containers import as_columns
from .._table.model import Column
from .._table.reading import Inputs, read_table

# Texts are reduced to 64 components, which more buckets than this hardly change.
_BUCKETS = 2**14


def _words(X: Any) -> Any:
    hashing = HashingVectorizer(n_features=_BUCKETS, alternate_sign=False)
    columns = (pd.Series(cells).map(str) for _, cells in as_columns(X, "X"))
    return sparse.hstack([hashing.transform(texts) for texts in columns])


def read_features(data: Inputs) -> list[Column]:
    """Read X as a table or, where it is nothing but text, as its words."""
    table = read_table(data, use_target=False, allow_text_only=True)
    if table.text and not table.features:
        table = read_table(data, _words, use_target=False)
    return table.features
