"""Rows that are altered copies of others: close, mirrored, between two, or edited."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse, stats
from sklearn.feature_extraction.text import TfidfTransformer, strip_accents_unicode
from sklearn.preprocessing import maxabs_scale

from ..._statistics.neighbours import (
    compact_blocks,
    hash_cells,
    hash_rows,
    highest_scoring,
    nearest,
)
from ..._statistics.ranks import occurrences
from ..._table.groups import components
from ..._table.model import Column
from ..columns import holds_prose, is_row_number, is_sequence, is_whole, says_much
from ..rows import ALPHA, Rows, class_with_excess
from ..similarity import (
    NEIGHBOURHOOD,
    POOL_ROWS,
    QUERIES,
    SAMPLE_ROWS,
    TINY,
    Points,
    evenly,
    in_batches,
    independent_rows,
)

# How often a row may be called close to another by chance.
_MOST_CHANCE = 0.01
# A row is close only against many others, of which its own copies must be a minority.
NEIGHBOURS = 20
# How far a copy may be, against the last neighbour, where ties hide the dimension.
_MOST_NEARNESS = 0.6
# Tables of independent rows have up to a few percent of close rows.
_LEAST_SHARE = 0.04
# Two values of y are the same within this share of its standard deviation.
_SAME_Y = 0.02
# Copies keep their y. Rows that are alike by nature differ in it at least this share
# as often as strangers do.
_MOST_CHANGED, _CHANGED_ALPHA = 0.25, 0.05
# A sampler takes one of 5 neighbours, and its other rows may come in between.
_LINE_NEIGHBOURS = 12
# Rows are exactly in line by chance in two columns, but not in three.
_EXACT_COLUMNS = 3
# Rows on a grid line up too, but at simple fractions of the way.
_DENOMINATORS = np.arange(1, 61)
# The relative errors of a few operations in single and in double precision.
_SINGLE, _DOUBLE = 2e-7, 1e-10
# Texts are compared by their start, which is shorter where there are very many.
_CHARACTERS, _CHARACTERS_IN_ALL = (60, 1000), 20_000_000
# About a syllable, so that a changed word spoils few runs.
_RUN_OF_PROSE = 4
# The cosine of near copies. One changed letter in a sequence spoils a long run.
_ALIKE, _ALIKE_IN_SEQUENCE = 0.65, 0.25
# A sparse row with fewer entries, or a text with fewer bytes, is only a name.
_LEAST_TERMS, _LEAST_BYTES = 8, 40
_HASH_BITS = 20

# From some rows, and the places of queries among them, each query's partner or -1.
Match = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class NearCopies:
    """Some rows, each with the row that it is a near copy of, or -1."""

    how: Literal["close", "mirrored", "interpolated"]
    queries: np.ndarray
    partners: np.ndarray
    # Gives the partners of all rows, which takes longer.
    of_all_rows: Callable[[], np.ndarray]
    # The column of text that shows them, or None for whole rows.
    name: Hashable = None

    def families(self) -> np.ndarray:
        """Give each row a code, which its near copies share."""
        partners = self.of_all_rows()
        rows = np.flatnonzero(partners >= 0)
        return components(len(partners), rows, partners[rows])


def are_many(is_matched: np.ndarray) -> bool:
    pvalue = stats.binom.sf(is_matched.sum() - 1, len(is_matched), _MOST_CHANCE)
    return bool(pvalue <= ALPHA and is_matched.mean() >= _LEAST_SHARE)


def near_copies(rows: Rows, asked: np.ndarray) -> Iterator[NearCopies]:
    """Yield each way of comparing in which too many `asked` rows have a near copy."""
    columns = [c for c in (*rows.text, *rows.features) if not is_row_number(c)]
    prose = [column for column in columns if holds_prose(column)]
    if len(columns) > 1:
        # Beside other columns, short or repeated text is a name, not the row's content.
        prose = [c for c in prose if c.kind == "text" and _holds_long_texts(c)]
    everyone, queries = np.arange(len(rows)), evenly(np.flatnonzero(asked), QUERIES)
    for column in prose:
        text = Terms.of_text(column)
        if are_many((partners := text.close(everyone, queries)) >= 0):
            of_all = partial(_in_blocks, text.close, text.points)
            yield NearCopies("close", queries, partners, of_all, column.name)
    match: Match
    if rows.wide_sparse is not None:
        terms = Terms.of_matrix(rows.wide_sparse)
        match, table, pool = terms.close, terms.points.copy, everyone
    elif dense := [column for column in columns if column.kind != "text"]:
        yield from _mirrored(rows, dense, queries)
        points = rows.points(dense)
        match, table = partial(_close_points, points), partial(points.at, everyone)
        pool, queries = points.pool(asked)
    else:
        return

    def of_all_rows() -> np.ndarray:
        partners = _in_blocks(match, table())
        return np.where(_y_differs(rows, everyone, partners), -1, partners)

    if (kept := _keeping_y(rows, pool[queries], match(pool, queries))) is not None:
        yield NearCopies("close", pool[queries], kept, of_all_rows)


def _in_blocks(match: Match, table: Any) -> np.ndarray:
    partners = np.full(table.shape[0], -1)
    for block in compact_blocks(table, POOL_ROWS):
        for own in in_batches(np.arange(len(block))):
            partners[block[own]] = match(block, own)
    return partners


def _close_points(points: Points, rows: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """In m dimensions the nearest of k rows is r times as far with chance k r^m."""
    table = points.at(rows)
    others = nearest(table, table[queries], NEIGHBOURS, own=queries)[0]
    gaps = table[others[:, [0, NEIGHBOURS // 2 - 1, -1]].T] - table[queries]
    middle, last = np.linalg.norm(gaps[1:], axis=2)
    # Twice as many rows lie within a radius that is 2^(1/m) times as long.
    growth = np.median(np.nan_to_num(np.log2(last / middle), nan=1))
    # Rows are often equal in a column with many ties, so that does not count.
    ties = np.diff(np.sort(evenly(table, QUERIES), axis=0), axis=0) == 0
    counts = (gaps[0] != 0) | (ties.mean(axis=0) < 0.5)
    first, _, last = np.linalg.norm(gaps * counts, axis=2)
    limit = (_MOST_CHANCE / NEIGHBOURS) ** np.maximum(growth, 1 / counts.sum(axis=1))
    is_close = (first > 0) & (first <= np.minimum(limit, _MOST_NEARNESS) * last)
    return np.where(is_close, rows[others[:, 0]], -1)


def _y_differs(
    rows: Rows, queries: np.ndarray, others: np.ndarray, is_flipped: bool = False
) -> np.ndarray:
    differs = np.zeros(np.broadcast(queries, others).shape, dtype=bool)
    for target in rows.targets:
        theirs, known = target.values[others], target.values[np.isfinite(target.values)]
        theirs = known.min() + known.max() - theirs if is_flipped else theirs
        allowed = 0 if target.holds_classes else _SAME_Y * known.std()
        differs |= np.abs(target.values[queries] - theirs) > allowed
    return differs


def _keeping_y(
    rows: Rows, queries: np.ndarray, partners: np.ndarray, is_flipped: bool = False
) -> np.ndarray | None:
    """Keep the partners that have their query's y, if many do and few do not."""
    is_matched = partners >= 0
    differs = _y_differs(rows, queries, partners, is_flipped) & is_matched
    if not are_many(is_matched & ~differs):
        return None
    strangers = evenly(np.arange(len(rows)), QUERIES)[:, None]
    chance = _y_differs(rows, queries, strangers).mean(axis=0) @ is_matched
    pvalue = stats.poisson.cdf(differs.sum(), _MOST_CHANGED * chance)
    if rows.targets and pvalue > _CHANGED_ALPHA:
        return None
    return np.where(differs, -1, partners)


def _mirrored(
    rows: Rows, columns: list[Column], queries: np.ndarray
) -> Iterator[NearCopies]:
    """Find rows that hold another's values in other columns, as (a, b) and (b, a).

    A difference changes its sign there, and so may y, which says who won.
    """
    cells = [_by_spelling(c) if c.has_levels else c.values for c in columns]
    # Mirror images have equal sums of bits, which are far cheaper than hashes.
    sums = np.asarray(sum(np.abs(v, dtype=np.float32).view(np.uint32) for v in cells))
    if not are_many(occurrences(np.sort(sums), sums[queries]) > 1):
        return
    if not are_many((partners := _mirror_images(cells))[queries] >= 0):
        return
    # Answers on one scale are often the same ones in another order.
    null = independent_rows(np.nan_to_num(np.transpose(cells)))
    if 2 * np.sum(_mirror_images(null.T) >= 0) > np.sum(partners >= 0):
        return
    for is_flipped in (False, True):
        kept = _keeping_y(rows, queries, partners[queries], is_flipped)
        if kept is not None:
            yield NearCopies("mirrored", queries, kept, partners.copy)
            return


def _by_spelling(column: Column) -> np.ndarray:
    return column.per_row(pd.util.hash_array(column.levels.astype(str).astype(object)))


def _mirror_images(cells: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    # Single precision forgives the rounding of columns that were scaled one by one.
    keys = np.asarray(sum(hash_cells(np.abs(v, dtype=np.float32), 0) for v in cells))
    order, partners = np.argsort(keys), np.full(len(keys), -1)
    runs = np.flatnonzero(np.diff(keys[order]) == 0)
    a, b = order[runs], order[runs + 1]
    are_unequal = np.any([np.abs(v[a] - v[b]) > 0 for v in cells], axis=0)
    a, b = a[are_unequal], b[are_unequal]
    partners[a], partners[b] = b, a
    return partners


def interpolated(rows: Rows) -> NearCopies | None:
    """Find rows on a line between two others, as SMOTE and mixing rows leave them."""
    columns = [c for c in rows.features if c.kind == "number" and not is_row_number(c)]
    if len(columns) < 2 or rows.wide_sparse is not None:
        return None
    points, classes = rows.points(columns), rows.classes
    pool, places = points.pool(np.ones(len(rows), dtype=bool), raw=True)
    # Rows that repeat by nature would crowd the ends of a line out.
    hashes = hash_rows([c.take(pool) for c in (*columns, *rows.targets)])
    is_first = ~pd.Index(hashes).duplicated()
    places = np.flatnonzero(np.isin(hashes[is_first], hashes[places]))
    if len(pool := pool[is_first]) <= NEIGHBOURS:
        return None
    queries, partners = pool[places], _between(points, classes, pool, places)
    # A flag has no values in between, so it gives a line no direction.
    has_steps = [len(pd.unique(values[pool])) > 2 for values in points.values]

    def with_new_ways(partners: np.ndarray) -> np.ndarray:
        """Count lines that run one way once: they are a relation between columns."""
        found = np.flatnonzero(partners >= 0)
        steps = np.abs(points.at(queries[found]) - points.at(partners[found]))
        steps *= has_steps
        ways = np.float16(steps / steps.max(axis=1, keepdims=True))
        firsts = found[np.unique(ways, axis=0, return_index=True)[1]]
        return np.isin(np.arange(len(queries)), firsts)

    is_loose, is_exact = map(with_new_ways, partners)
    if is_exact.sum() <= max(_MOST_CHANCE * len(queries), 2) and not (
        classes is not None
        and class_with_excess(classes[queries], is_loose, np.bincount(classes))
    ):
        return None

    def of_all_rows() -> np.ndarray:
        table = points.at(np.s_[:], raw=True)
        return _in_blocks(lambda *block: _between(points, classes, *block)[0], table)

    return NearCopies("interpolated", queries, partners[0], of_all_rows)


def _between(
    points: Points, classes: np.ndarray | None, rows: np.ndarray, queries: np.ndarray
) -> np.ndarray:
    """Give the nearer of two rows of its class that each query lies between, or -1.

    A second line has only those that are too exactly in line for chance.
    """
    # A sampler measures distance in the units that it is given, which may be lost.
    tables = [points.at(rows, raw) for raw in {True, not np.ptp(points.width)}]
    others = [nearest(t, t[queries], _LINE_NEIGHBOURS, own=queries)[0] for t in tables]
    sides = np.triu_indices(_LINE_NEIGHBOURS, 1)
    a, b = (rows[np.hstack([each[:, s] for each in others])].ravel() for s in sides)
    queries, place = rows[queries], np.arange(len(a)) * len(queries) // len(a)
    # The part of the way from a to b that all columns so far allow, and the numbers
    # of whole and of other columns in which the query is strictly inside.
    start, stop, n_inside = np.zeros(len(a)), np.ones(len(a)), np.zeros((len(a), 2))
    if classes is not None:
        stop *= (classes[a] == classes[queries[place]]) & (classes[b] == classes[a])
    for column, values in zip(points.columns, points.values, strict=True):
        own, origin, end = values[queries[place]], values[a], values[b]
        if are_whole := is_whole(column):
            # imbalanced-learn casts its rows back to integers, toward zero.
            errors = (1 - _SINGLE) * np.array([-1 * (own <= 0), own >= 0])
        else:
            sample = np.abs(values[queries])
            is_single = np.array_equal(sample, np.float32(sample))
            errors = sample.max() * (_SINGLE if is_single else _DOUBLE) * np.c_[[-1, 1]]
        bounds = (own + errors - origin) / (end - origin)
        start, stop = np.fmax(start, bounds.min(0)), np.fmin(stop, bounds.max(0))
        n_inside[:, int(not are_whole)] += (own != origin) & (own != end)
        kept = (stop > start) & ((origin != end) | (own == origin))
        place, a, b, start, stop = (v[kept] for v in (place, a, b, start, stop))
        n_inside = n_inside[kept]
    low, high = np.outer(start, _DENOMINATORS), np.outer(stop, _DENOMINATORS)
    is_exact = (n_inside[:, 1] >= _EXACT_COLUMNS) & (np.floor(high) < low).all(axis=1)
    partners = np.full((2, len(queries)), -1)
    for line, kept in zip(partners, (n_inside.sum(axis=1) > 1, is_exact), strict=True):
        line[place[kept]] = np.where(start < 0.5, a, b)[kept]
    return partners


@dataclass(frozen=True, eq=False)
class Terms:
    """Sparse rows of unit length, such as the runs of characters in texts."""

    points: sparse.csr_array
    # The rows that say enough for a likeness to mean anything.
    is_telling: np.ndarray
    least_cosine: float = _ALIKE
    # The number of terms that a copy must share, which some stranger does not.
    least_shared: float = 0

    @classmethod
    def of_text(cls, column: Column) -> "Terms":
        most = int(np.clip(_CHARACTERS_IN_ALL // len(column.levels), *_CHARACTERS))
        texts = [
            " ".join(strip_accents_unicode(str(text)[:most].lower()).split())
            for text in column.levels
        ]
        length, cosine, shared = _RUN_OF_PROSE, _ALIKE, 0.0
        if np.median([*map(is_sequence, _examples(column))]):
            (length, shared), cosine = _runs_of_sequences(texts), _ALIKE_IN_SEQUENCE
        runs = _unit_rows(_runs([*texts, ""], length))
        points = runs[np.nan_to_num(column.values, nan=-1).astype(np.intp)]
        return cls(points, says_much(column), cosine, shared)

    @classmethod
    def of_matrix(cls, matrix: sparse.csr_array) -> "Terms":
        used, indices = np.unique(matrix.indices, return_inverse=True)
        data = np.nan_to_num(matrix.data, nan=1, posinf=1, neginf=-1)
        shape = matrix.shape[0], max(len(used), 1)
        # Or one column of large numbers would make all rows point one way.
        points = maxabs_scale(sparse.csr_array((data, indices, matrix.indptr), shape))
        is_telling = np.diff(matrix.indptr) >= _LEAST_TERMS
        return cls(_unit_rows(points.astype(np.float32)), is_telling)

    def close(self, rows: np.ndarray, queries: np.ndarray) -> np.ndarray:
        """Give the near copy among `rows` of those at some places in them, or -1."""
        own = self.points[rows[queries]].T.tocsr()
        others, cosines = highest_scoring(
            lambda block: (self.points[rows[block]] @ own).toarray(),
            len(rows),
            len(queries),
            NEIGHBOURHOOD,
            own=queries,
        )
        queries, partners, first = rows[queries], rows[others[:, 0]], cosines[:, 0]
        # What the last neighbour shares too is a template, and does not count.
        last = cosines[:, -1].astype(float)
        beyond = (first - last) / np.maximum(1 - last, math.sqrt(TINY))
        n_terms = np.diff(self.points.indptr).astype(float)
        n_shared = first * np.sqrt(n_terms[queries] * n_terms[partners])
        is_close = (beyond >= self.least_cosine) & (n_shared >= self.least_shared)
        return np.where(is_close & self.is_telling[queries], partners, -1)


def _holds_long_texts(column: Column) -> bool:
    """Whether the texts are a row's content, rather than names or titles."""
    are_long = [
        is_sequence(text) or len(text.encode(errors="replace")) >= _LEAST_BYTES
        for text in _examples(column)
    ]
    return bool(np.median(are_long))


def _examples(column: Column) -> list[str]:
    return [*map(str, evenly(column.levels, SAMPLE_ROWS))]


def _runs_of_sequences(texts: list[str]) -> tuple[int, float]:
    """Give a length of run that strangers seldom share, and how many they may."""
    sample = texts[:: 1 + len(texts) // SAMPLE_ROWS]
    counts = np.unique(list("".join(sample)), return_counts=True)[1]
    n_letters = max(counts.sum() ** 2 / (counts**2).sum(), 2)
    size = counts.sum() / len(sample)
    length = math.ceil(math.log(size / _MOST_CHANCE, n_letters))
    # The longest stretch that chance makes a sequence share with any other.
    stretch = math.log(len(texts) * size**2 / _MOST_CHANCE, n_letters)
    return length, stretch - length + 1


def _runs(texts: list[str], length: int) -> sparse.csr_array:
    """Mark the hashed runs of characters that each text holds."""
    joined = "".join(texts).encode("utf-32-le", errors="replace")
    characters = np.frombuffer(joined, dtype=np.uint32)
    owners = np.repeat(np.arange(len(texts), dtype=np.int32), list(map(len, texts)))
    count = max(len(characters) - length + 1, 0)
    hashes = np.zeros(count, dtype=np.uint32)
    for place in range(length):
        lookup = hash_cells(np.arange(characters.max(initial=0) + 1.0), place)
        hashes += lookup.astype(np.uint32)[characters[place:][:count]]
    within = owners[:count] == owners[length - 1 :]
    cells = owners[:count][within], hashes[within] % 2**_HASH_BITS
    marks = np.ones(len(cells[0]), dtype=bool)
    shape = len(texts), 2**_HASH_BITS
    return sparse.csr_array((marks, cells), shape=shape).astype(np.float32)


def _unit_rows(terms: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(TfidfTransformer().fit_transform(terms))
