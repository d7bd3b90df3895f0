"""Equal rows, and whether there are more of them than the columns' variety explains.

A row nudged by one step in one column is about as likely as the row itself. So where
equal rows arise by chance, nudged rows find their equals about as often.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse, stats

from .._table.model import Column
from .rows import (
    Rows,
    holds_prose,
    is_prose,
    is_row_number,
    members,
    some,
    take,
    with_dummies_merged,
)

_BLOCK_CELLS = 2**18
_QUERIES = 2000
_SCREENED_COLUMNS, _NUDGED_COLUMNS = 1000, 40
_SAMPLE_ROWS = 20_000
# Nudged rows are a little less likely than real ones. Tables of independent rows
# reached about twice the nudged rate.
_TIMES_CHANCE = 3.0
_LEAST_Z = 4.0
_LONE_RATE = 0.8
# Where rows repeat by nature, a class is compared with the others on its unusual rows.
# Oversampling by a third makes 40% of those repeat, and chance seldom 20%.
_CLASS_RATE, _TIMES_OTHERS, _CLASS_PVALUE = 0.3, 2.0, 2e-4
# SMOTE on whole numbers makes fewer copies, but leaves the classes equal.
_BALANCED_RATE, _BALANCED_TIMES = 0.05, 6.0
# Real tables hold a few accidental duplicates, which move no score.
LEAST_SHARE = 0.01
_LEAST_COUNT = 3


def _hashed(values: np.ndarray, salt: int | np.ndarray) -> np.ndarray:
    """Hash each value with its column, so that a row's hash can be their sum."""
    # Adding zero makes -0.0 equal to 0.0.
    bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
    salted = pd.util.hash_array(bits.ravel()).reshape(bits.shape) + np.asarray(
        salt, dtype=np.uint64
    )
    return pd.util.hash_array(salted.ravel()).reshape(bits.shape)


@dataclass(frozen=True)
class Excess:
    """The share of some distinct rows that have an equal, and what chance gives."""

    observed: float
    expected: float
    # The class in which this holds, or None for all rows.
    label: int | None
    # Whether many rows repeat by nature too, so that it holds of the unusual ones only.
    is_crowded: bool = False


class Duplicates:
    """Rows that are equal in X and y, leaving out columns that only number them."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        dense = [] if rows.wide_sparse is not None else rows.features
        self.columns = [c for c in (*dense, *rows.text) if not is_row_number(c)]
        self.hashes = np.zeros(len(rows), dtype=np.uint64)
        hashed, step = [*self.columns, *rows.targets], max(_BLOCK_CELLS // len(rows), 1)
        for start in range(0, len(hashed), step):
            block = np.array([column.values for column in hashed[start : start + step]])
            self.hashes += _hashed(block, start + np.arange(len(block))[:, None]).sum(
                axis=0
            )
        if (matrix := rows.wide_sparse) is not None:
            totals = np.append(
                np.uint64(0), _hashed(matrix.data, matrix.indices + 2**30).cumsum()
            )
            self.hashes += np.diff(totals[matrix.indptr])
        elif not self.columns:
            self.hashes = np.arange(len(rows), dtype=np.uint64)
        self.families = pd.factorize(self.hashes)[0]

    @property
    def are_rare(self) -> bool:
        """Whether so few rows repeat that joining them does no harm if it is chance."""
        return len(self.families) - self.families.max() - 1 <= max(
            2, 0.02 * len(self.families)
        )

    def cells(self) -> np.ndarray:
        """Number the rows that are equal in X alone."""
        hashes = self.hashes.copy()
        for salt, column in enumerate(self.rows.targets, len(self.columns)):
            hashes -= _hashed(column.values, salt)
        return pd.factorize(hashes)[0]

    def has_equal(self, reference: np.ndarray) -> np.ndarray:
        """Mark the rows that equal another row of the reference."""
        counts = np.bincount(self.families[reference], minlength=len(self.families))
        return counts[self.families] > reference

    def excess(
        self, asked: np.ndarray, reference: np.ndarray, rng: np.random.Generator
    ) -> Excess | None:
        """Say if the asked rows equal reference rows more often than by chance."""
        repeated = self.has_equal(reference) & self._is_telling
        if (repeated & asked).sum() < max(_LEAST_COUNT, LEAST_SHARE * asked.sum()):
            return None
        # Each distinct row counts once: one very common row, as of zeros, is natural.
        rows = np.flatnonzero(asked)
        rows = rows[np.unique(self.families[rows], return_index=True)[1]]
        strata: dict[int | None, np.ndarray] = {None: some(rows, _QUERIES, rng)}
        if (classes := self.rows.classes) is not None:
            likeliest = np.argsort(-np.bincount(classes[repeated & asked]))[:5]
            for label in likeliest.tolist():
                strata[label] = some(rows[classes[rows] == label], _QUERIES, rng)
        queries = np.unique(np.concatenate(list(strata.values())))
        matches = self._nudged_matches(queries, asked, reference, rng)
        is_lone = None
        for label, own in strata.items():
            places, count = np.searchsorted(queries, own), repeated[own].sum()
            chance = matches[places].sum(axis=0).max(initial=0)
            # Square roots give both counts the same spread.
            z = np.sqrt(2) * (np.sqrt(count) - np.sqrt(chance))
            if count < max(_LEAST_COUNT, _TIMES_CHANCE * chance) or (
                z < _LEAST_Z and matches.any()
            ):
                continue
            # Chance repeats rows where they crowd. Copying takes lone rows as well.
            if is_lone is None:
                is_lone = self._are_lone(queries, reference) & ~matches.any(axis=1)
            lone = repeated[own][is_lone[places]]
            due = _LONE_RATE * len(lone) * count / len(own)
            if lone.sum() >= due - np.sqrt(due):
                return Excess(count / len(own), chance / len(own), label)
        unusual = queries[~matches.any(axis=1)]
        return self._excess_in_a_class(unusual, repeated[unusual])

    def _excess_in_a_class(
        self, unusual: np.ndarray, repeats: np.ndarray
    ) -> Excess | None:
        """Compare how often the rows that no nudge matches repeat, class by class."""
        if (classes := self.rows.classes) is None or self.rows.balance.of_training:
            return None
        sizes, labels = np.bincount(classes), classes[unusual]
        seen = np.bincount(labels, minlength=len(sizes))
        hits = np.bincount(labels[repeats], minlength=len(sizes))
        rates = hits / np.maximum(seen, 1)
        distinct = np.bincount(classes[~pd.Index(self.families).duplicated()])
        for label in np.argsort(-hits)[:5].tolist():
            other = np.argmax(seen * (np.arange(len(sizes)) != label))
            pair = [label, other]
            pvalue = stats.hypergeom.sf(
                hits[label] - 1, seen[pair].sum(), hits[pair].sum(), seen[label]
            )
            least = max(_CLASS_RATE, _TIMES_OTHERS * rates[other])
            if self.rows.balance.of_table:
                least = min(least, max(_BALANCED_RATE, _BALANCED_TIMES * rates[other]))
            if (
                rates[label] >= least
                and pvalue <= _CLASS_PVALUE
                # A class that was the larger one crowds more by nature.
                and sizes[label] <= 1.25 * sizes[other]
                and distinct[label] <= distinct[other]
            ):
                return Excess(rates[label], rates[other], label, is_crowded=True)
        return None

    def _are_lone(self, queries: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Mark the queries from which no reference row differs in just one column."""
        others = np.flatnonzero(reference)
        others = others[~pd.Index(self.hashes[others]).duplicated()]
        n_equal = np.isin(self.hashes[queries], self.hashes[others])
        is_lone = np.ones(len(queries), dtype=bool)
        for salt, column in enumerate(self.columns[:_NUDGED_COLUMNS]):
            own, known = (
                self.hashes[rows] - _hashed(column.values[rows], salt)
                for rows in (queries, others)
            )
            known.sort()
            is_lone &= (
                np.searchsorted(known, own, "right") - np.searchsorted(known, own)
                <= n_equal
            )
        return is_lone

    @cached_property
    def _is_telling(self) -> np.ndarray:
        """Mark the rows that say enough to be copies. "Thanks!" repeats by itself."""
        if self.rows.wide_sparse is not None:
            return np.diff(self.rows.wide_sparse.indptr) > 2
        if not self.columns or not all(map(holds_prose, self.columns)):
            return np.ones(len(self.rows), dtype=bool)
        return np.any([says_much(column) for column in self.columns], axis=0)

    def _nudged_matches(
        self,
        queries: np.ndarray,
        asked: np.ndarray,
        reference: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Say whether each query, nudged in each column, equals a reference row."""
        if (matrix := self.rows.wide_sparse) is not None:
            others = some(np.flatnonzero(reference), _SAMPLE_ROWS, rng)
            return _has_close_pattern(matrix, queries, others)
        # Steps follow the asked rows' values, as SMOTE may have blurred the others'.
        pool = np.flatnonzero(asked | (asked.sum() < 50))
        sample = np.concatenate([queries, some(pool, _SAMPLE_ROWS, rng)])
        salts = {c.name: salt for salt, c in enumerate(self.columns)}
        plain = [c for c in self.columns if not holds_prose(c)]
        plain = take(plain[:_SCREENED_COLUMNS], sample)
        values = {column.name: column.values for column in plain}
        plain = [column for column in with_dummies_merged(plain) if column.varies]
        plain.sort(key=lambda column: len(pd.unique(column.values[:200])))
        plain = plain[:_NUDGED_COLUMNS]
        codes = [column.codes() for column in plain]
        known = pd.Index(pd.unique(self.hashes[reference]))
        matches = np.zeros((len(queries), len(plain)), dtype=bool)
        for place, column in enumerate(plain):
            donors = _donors(codes[place], len(queries), column.has_levels, rng)
            hashes = self.hashes[queries]
            # A column that follows from this one, as its square does, moves with it.
            for other, own in zip(plain, codes, strict=True):
                if _follows(own, codes[place]):
                    for name in (
                        [other.name] if other.name in salts else members(other.name)
                    ):
                        hashes = hashes - _hashed(
                            values[name][: len(queries)], salts[name]
                        )
                        hashes += _hashed(values[name][donors], salts[name])
            matches[:, place] = (known.get_indexer(hashes) >= 0) & (
                hashes != self.hashes[queries]
            )
        return matches


def says_much(column: Column) -> np.ndarray:
    lookup = np.array([*map(is_prose, column.levels), False])
    return lookup[np.nan_to_num(column.values, nan=-1).astype(np.intp)]


def one_of_each(families: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Mark one row of each family, at random."""
    order = rng.permutation(len(families))
    kept = np.zeros(len(families), dtype=bool)
    kept[order[~pd.Index(families[order]).duplicated()]] = True
    return kept


def _follows(codes: np.ndarray, leading: np.ndarray) -> bool:
    """Whether each of the few values of `leading` goes with one value of `codes`."""
    if codes is leading:
        return True
    usual = np.empty(leading.max() + 1, dtype=codes.dtype)
    usual[leading] = codes
    return len(usual) <= len(codes) / 5 and np.array_equal(usual[leading], codes)


def _donors(
    codes: np.ndarray, count: int, has_levels: bool, rng: np.random.Generator
) -> np.ndarray:
    """Give rows that hold the next value up or down from each of the first rows'."""
    sizes = np.bincount(codes)
    if has_levels:
        # Levels have no order, so the step is to the next most common one.
        codes, sizes = np.argsort(np.argsort(sizes))[codes], np.sort(sizes)
    own, ends = codes[:count], sizes.cumsum()
    is_up = (own == 0) | ((rng.random(count) < 0.5) & (own < len(sizes) - 1))
    # A step past a few rows skips the stray values that lie between common ones.
    skipped = sizes[own] // 5
    places = np.where(is_up, ends[own] + skipped, ends[own] - sizes[own] - 1 - skipped)
    return np.argsort(codes, kind="stable")[np.clip(places, 0, len(codes) - 1)]


def _has_close_pattern(
    matrix: sparse.csr_array, queries: np.ndarray, reference: np.ndarray
) -> np.ndarray:
    """Mark the sparse rows from which another differs in just one or two entries."""
    own, others = (
        (matrix[rows] != 0).astype(np.float32) for rows in (queries, reference)
    )
    sizes, transposed = np.diff(others.indptr).astype(np.float32), others.T.tocsr()
    close = []
    for start in range(0, len(queries), 100):
        block = own[start : start + 100]
        differing = (
            np.diff(block.indptr)[:, None] + sizes - 2 * (block @ transposed).toarray()
        )
        close.append(((differing > 0) & (differing <= 2)).any(axis=1))
    return np.concatenate(close)[:, None]
