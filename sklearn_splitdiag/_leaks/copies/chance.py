"""Whether there are more equal rows than the columns' variety explains.

A row nudged by one step in one column is about as likely as the row itself. So where
equal rows arise by chance, nudged rows find their equals about as often.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse, stats

from ..._statistics.hashing import hash_cells
from ..._table.model import Column
from ..balance import Balance
from ..columns import holds_prose, sample_rows, take_columns
from ..rows import Rows

_QUERIES, _SAMPLE_ROWS = 2000, 20_000
_SCREENED_COLUMNS, _NUDGED_COLUMNS = 1000, 40
_MOST_CLASSES = 5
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


@dataclass(frozen=True, eq=False)
class HashedRows:
    """A dataset's rows, hashed on `columns` and then on y."""

    rows: Rows
    columns: list[Column]
    hashes: np.ndarray

    def in_X(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Give the rows' hashes without y."""
        hashes = self.hashes[rows].copy()
        for salt, y in enumerate(self.rows.targets, len(self.columns)):
            hashes -= hash_cells(y.values[rows], salt)
        return hashes


@dataclass(frozen=True)
class Excess:
    """The share of some distinct rows that have an equal, and what chance gives."""

    observed: float
    expected: float
    # The class in which this holds, or None for all rows.
    label: int | None
    # The share of all distinct rows that chance repeats.
    natural: float
    # Whether many rows repeat by nature too, so that it holds of the unusual ones only.
    among_natural_repeats: bool = False


def excess_of_copies(
    hashed: HashedRows,
    repeated: np.ndarray,
    asked: np.ndarray,
    reference: np.ndarray,
    balance: Balance,
    rng: np.random.Generator,
) -> Excess | None:
    """Say if more `asked` rows are `repeated` in the reference than by chance."""
    # Each distinct row counts once: one very common row, as of zeros, is natural.
    rows = _distinct(hashed, asked)
    strata: dict[int | None, np.ndarray] = {None: sample_rows(rows, _QUERIES, rng)}
    if (classes := hashed.rows.classes) is not None:
        likeliest = np.argsort(-np.bincount(classes[repeated]))[:_MOST_CLASSES]
        for label in likeliest.tolist():
            strata[label] = sample_rows(rows[classes[rows] == label], _QUERIES, rng)
    queries = np.unique(np.concatenate(list(strata.values())))
    matches = _nudged_matches(hashed, queries, asked, reference, rng)
    natural = matches.mean(axis=0).max(initial=0)
    is_unusual, is_lone = ~matches.any(axis=1), None
    if classes is not None and hashed.rows.wide_sparse is None:
        labels = [label for label in strata if label is not None]
        matches = np.c_[matches, _matches_by_class(hashed, queries, reference, labels)]
    for label, own in strata.items():
        places, count = np.searchsorted(queries, own), repeated[own].sum()
        chance = matches[places].sum(axis=0).max(initial=0)
        # Square roots give both counts the same spread.
        z = np.sqrt(2) * (np.sqrt(count) - np.sqrt(chance))
        if count < _TIMES_CHANCE * max(chance, 1) or (z < _LEAST_Z and matches.any()):
            continue
        # Chance repeats rows where they are dense. Copying takes lone rows as well.
        if is_lone is None:
            is_lone = _are_lone(hashed, queries, reference) & is_unusual
        lone = repeated[own][is_lone[places]]
        due = _LONE_RATE * len(lone) * count / len(own)
        if lone.sum() >= due - np.sqrt(due):
            return Excess(count / len(own), chance / len(own), label, natural)
    if classes is None or balance.of_training:
        return None
    unusual, used = queries[is_unusual], asked | reference
    sizes, seen, hits, distinct = (
        np.bincount(classes[chosen], minlength=classes.max() + 1)
        for chosen in (
            used,
            unusual,
            unusual[repeated[unusual]],
            _distinct(hashed, used),
        )
    )
    return _excess_in_a_class(sizes, distinct, seen, hits, balance)


def _matches_by_class(
    hashed: HashedRows, queries: np.ndarray, reference: np.ndarray, labels: list[int]
) -> np.ndarray:
    """Nudge the class too: people who are asked the same questions answer both ways.

    Each query gets the share of other classes' rows that have the X of one in its own.
    """
    classes, chances = np.asarray(hashed.rows.classes), np.zeros(len(queries))
    for label in labels:
        if not (is_own := classes[queries] == label).all():
            known = hashed.in_X(reference & (classes == label))
            chances[is_own] = pd.Index(hashed.in_X(queries[~is_own])).isin(known).mean()
    return chances


def _distinct(hashed: HashedRows, among: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(among)
    return rows[~pd.Index(hashed.hashes[rows]).duplicated()]


def _excess_in_a_class(
    sizes: np.ndarray,
    distinct: np.ndarray,
    seen: np.ndarray,
    hits: np.ndarray,
    balance: Balance,
) -> Excess | None:
    """Compare the classes' `hits`: the repeats among the unusual rows `seen`."""
    rates = hits / np.maximum(seen, 1)
    for label in np.argsort(-hits)[:_MOST_CLASSES].tolist():
        other = np.argmax(seen * (np.arange(len(sizes)) != label))
        pair = [label, other]
        pvalue = stats.hypergeom.sf(
            hits[label] - 1, seen[pair].sum(), hits[pair].sum(), seen[label]
        )
        least = max(_CLASS_RATE, _TIMES_OTHERS * rates[other])
        if balance.of_table:
            least = min(least, max(_BALANCED_RATE, _BALANCED_TIMES * rates[other]))
        if (
            rates[label] >= least
            and pvalue <= _CLASS_PVALUE
            # A class that was the larger one repeats more by nature.
            and sizes[label] <= 1.25 * sizes[other]
            and distinct[label] <= distinct[other]
        ):
            return Excess(
                rates[label], rates[other], label, 1.0, among_natural_repeats=True
            )
    return None


def _are_lone(
    hashed: HashedRows, queries: np.ndarray, reference: np.ndarray
) -> np.ndarray:
    """Mark the queries from which no reference row differs in just one column."""
    others = _distinct(hashed, reference)
    n_equal = pd.Index(hashed.hashes[queries]).isin(hashed.hashes[others])
    is_lone = np.ones(len(queries), dtype=bool)
    for salt, column in enumerate(hashed.columns[:_NUDGED_COLUMNS]):
        own, known = (
            hashed.hashes[rows] - hash_cells(column.values[rows], salt)
            for rows in (queries, others)
        )
        known.sort()
        n_alike = np.searchsorted(known, own, "right") - np.searchsorted(known, own)
        is_lone &= n_alike <= n_equal
    return is_lone


def _nudged_matches(
    hashed: HashedRows,
    queries: np.ndarray,
    asked: np.ndarray,
    reference: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Say whether each query, nudged in each column, equals a reference row."""
    if (matrix := hashed.rows.wide_sparse) is not None:
        others = sample_rows(np.flatnonzero(reference), _SAMPLE_ROWS, rng)
        return _has_close_pattern(matrix, queries, others)
    # Steps follow the asked rows' values, as SMOTE may have blurred the others'.
    pool = np.flatnonzero(asked if asked.sum() >= 50 else asked | reference)
    sample = np.concatenate([queries, sample_rows(pool, _SAMPLE_ROWS, rng)])
    salts = {column.name: salt for salt, column in enumerate(hashed.columns)}
    plain = [column for column in hashed.columns if not holds_prose(column)]
    plain = [c for c in take_columns(plain[:_SCREENED_COLUMNS], sample) if c.varies]
    plain.sort(key=lambda column: len(pd.unique(column.values[:200])))
    plain = plain[:_NUDGED_COLUMNS]
    codes = [column.codes() for column in plain]
    known = pd.Index(pd.unique(hashed.hashes[reference]))
    matches = np.zeros((len(queries), len(plain)), dtype=bool)
    for place, column in enumerate(plain):
        donors = _donors(codes[place], len(queries), column.has_levels, rng)
        hashes = hashed.hashes[queries]
        # A column that follows from this one, as its square does, moves with it.
        for other, own in zip(plain, codes, strict=True):
            if _follows(own, codes[place]):
                hashes -= hash_cells(other.values[: len(queries)], salts[other.name])
                hashes += hash_cells(other.values[donors], salts[other.name])
        has_moved = hashes != hashed.hashes[queries]
        matches[:, place] = has_moved & (known.get_indexer(hashes) >= 0)
    return matches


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
