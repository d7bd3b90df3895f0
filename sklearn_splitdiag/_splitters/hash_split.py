"""A holdout in which a row keeps its side as the table changes."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from .._exceptions import SplitError, quote, warn
from .._schemes.layout import Pair
from .._schemes.split import Split
from .._table.dataset import Dataset
from .._table.lookup import read_key
from .base import SplitterWithGroups


@dataclass(eq=False, repr=False, kw_only=True)
class HashSplit(SplitterWithGroups):
    """One holdout, in which a row's side depends only on its key and the salt.

    Rows stay put as others are added, removed or reordered, and rows with one key stay
    together. The rule is the same on every machine and in every release: take SHA-256
    of the UTF-8 text ``f"{salt}:{key}"``, read its first eight bytes as a big-endian
    integer, and test the row if that is below ``test_size * 2**64``.

    Parameters
    ----------
    key : column name or position, or index level name
        Text, numbers, dates or UUIDs, none missing. Whole numbers are written as plain
        digits, so 7, 7.0 and "7" are one key, and "007" is another.
    test_size : float, default=0.2
        Each key's chance of being tested, so the share of rows is not exact. Raising
        it only moves rows into the test set.
    salt : str, default=""
        Another salt gives another, independent split.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_splitdiag import HashSplit
    >>> X = pd.DataFrame({"customer": range(1000)})
    >>> cv = HashSplit(key="customer", test_size=0.2)
    >>> train, test = next(cv.split(X))
    >>> _, earlier = next(cv.split(X[:500]))
    >>> set(earlier) == set(test[test < 500])
    True
    """

    key: Any = None
    test_size: float = 0.2
    salt: str = ""

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Pair]:
        """Iterate over the one pair of training and test rows.

        Parameters
        ----------
        X : table
            The features, with the `key` column.
        y : array-like, default=None
            Not used.
        groups : array-like, default=None
            Each row's group. It moves no row: a group that the key puts on both sides
            draws a `SplitWarning`.

        Returns
        -------
        iterator of (train, test)
            Row positions, shuffled by their hashes.
        """
        if not isinstance(self.test_size, Real) or not 0 < self.test_size < 1:
            raise ValueError(
                f"test_size must be a share between 0 and 1; got {self.test_size!r}. A "
                "number of rows would move rows as the table grows."
            )
        if not isinstance(self.salt, str):
            raise ValueError(f"salt must be a string; got {self.salt!r}.")
        dataset = Dataset.read(X, y, groups=groups)
        if self.key is None:
            raise ValueError(
                "HashSplit needs key=, the column or index level that identifies a "
                "row, or the customer or patient that it belongs to."
            )
        codes, keys = read_key(self.key, dataset.as_passed)
        hashes = _hashes(keys, self.salt)[codes]
        in_test = hashes < np.uint64(math.ceil(float(self.test_size) * 2**64))
        if in_test.all() or not in_test.any():
            raise SplitError(
                f"The {'training' if in_test.any() else 'test'} side is empty: at "
                f"test_size={self.test_size}, all {len(keys):,} distinct values of key "
                f"{self.key!r} fall on the other. Use a finer key, or more rows."
            )
        if dataset.groups is not None:
            group, labels = dataset.groups
            if len(shared := np.intersect1d(group[in_test], group[~in_test])):
                warn(
                    f"HashSplit follows key={self.key!r} alone, and puts groups on "
                    f"both sides: {quote(labels[shared].tolist())}. To keep them "
                    "whole, make the group the key."
                )
        order, n_test = np.argsort(hashes, kind="stable"), int(in_test.sum())
        return iter([(order[n_test:], order[:n_test])])

    def _roles(self, split: Split) -> dict[str, Any]:
        dataset = split.dataset
        codes, keys = read_key(self.key, dataset.as_passed)
        if dataset.groups is not None or len(keys) == dataset.n_rows:
            return {}
        return {"inputs": replace(dataset.inputs, groups=(codes,))}


def _hashes(keys: list[str], salt: str) -> np.ndarray:
    """Users keep test sets apart for years by this rule: it may never change."""
    digests = b"".join(
        hashlib.sha256(f"{salt}:{key}".encode("utf-8", "surrogateescape")).digest()[:8]
        for key in keys
    )
    return np.frombuffer(digests, dtype=">u8").astype(np.uint64)
