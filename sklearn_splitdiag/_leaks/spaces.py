"""Rows as points, and those that lie closer together than their crowd explains."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from .._table.model import Column
from .duplicates import says_much
from .nearest import compact_blocks, nearest, without_self
from .rows import Rows, holds_prose, is_row_number
from .segments import Segments
from .similarity import redundancy

_CROWD, _INNER_CROWD = 20, 13
_BLOCK_ROWS, _BLOCK_CELLS = 20_000, 2**20
# How far a copy may be, against the edge of the crowd, and how unlikely by chance.
_MOST_RATIO, MOST_CHANCE = 0.6, 0.01
_MANY_COLUMNS, _EVEN_COLUMNS = 24, 10
_TINY = 1e-100
_TEXT_CROWD = 10
# Texts are compared by their start, which is shorter where there are very many.
_CHARACTERS, _CHARACTERS_IN_ALL = (60, 1000), 20_000_000
_MOST_TEXT_COLUMNS = 3


@dataclass(frozen=True, eq=False)
class Matches:
    """For each query, the row that it is an altered copy of, or -1."""

    close: np.ndarray
    # A row on one straight line with the query and a third, as SMOTE leaves them.
    in_line: np.ndarray
    # Whether the query lies between the two others, and so is the one made up.
    is_between: np.ndarray

    @property
    def partners(self) -> np.ndarray:
        return np.where(self.in_line >= 0, self.in_line, self.close)


class Space(Protocol):
    # The column of text, or None for whole rows.
    @property
    def name(self) -> Hashable: ...

    def matches(self, queries: np.ndarray, reference: np.ndarray) -> Matches: ...

    def blocks(self) -> Iterator[np.ndarray]: ...


def _places(queries: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Give each query's place among the sorted reference rows, or -1."""
    places = np.minimum(np.searchsorted(reference, queries), len(reference) - 1)
    return np.where(reference[places] == queries, places, -1)


class Numbers:
    """Dense rows. Distances are taken both in standard units and as they stand."""

    name = None

    def __init__(
        self, rows: Rows, columns: list[Column], rng: np.random.Generator
    ) -> None:
        self.rows = rows
        self.points = np.empty((len(rows), len(columns)))
        step = max(_BLOCK_CELLS // len(rows), 4)
        for start in range(0, len(columns), step):
            block = np.array(
                [_as_numbers(c, rng) for c in columns[start : start + step]]
            )
            block = np.clip(block, -1e150, 1e150)
            self.points[:, start : start + step] = block.T - block.mean(axis=1)
        sample = self.points[:: 1 + len(rows) // 5000]
        self.is_number = np.array([c.kind == "number" for c in columns])
        self.scale = 1 / np.maximum(
            np.sqrt(np.einsum("ij,ij->j", self.points, self.points) / len(rows)), 1e-150
        )
        ordered = np.sort(sample, axis=0)

        def tied(gap: int) -> np.ndarray:
            return np.mean(ordered[:-gap] == ordered[gap:], axis=0)

        # SMOTE leaves many values in a 0/1 column, but most rows on those two.
        self.is_fine = (tied(1) < 1 - 10 / len(sample)) & (tied(len(sample) // 3) < 0.1)
        self.is_fine &= [not column.has_levels for column in columns]
        self.is_unique = tied(5) < 0.005
        # A column and its square are one dimension. Wide tables have plenty anyway.
        self.freedom = (
            1 / redundancy(rankdata(sample[:1000].T, axis=1))
            if len(columns) <= 200
            else np.ones(len(columns))
        )
        self.segments = Segments(
            self.points, self.scale, columns, rows.classes, rows.balance.of_table
        )

    def blocks(self) -> Iterator[np.ndarray]:
        return compact_blocks(self.points, self.scale, _BLOCK_ROWS)

    def _crowd(
        self, queries: np.ndarray, reference: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        own, places = (self.points[queries] * weights**2).T, _places(queries, reference)

        def scores(rows: slice) -> np.ndarray:
            points = self.points[reference[rows]]
            block = points @ own
            block -= (points**2 @ weights**2 / 2)[:, None]
            return without_self(block, rows, places)

        count = min(_CROWD, len(reference) - 1)
        return reference[nearest(scores, len(reference), len(queries), count)[0]]

    def matches(self, queries: np.ndarray, reference: np.ndarray) -> Matches:
        close, crowds = np.full(len(queries), -1), []
        raw = self.is_number * self.scale[self.is_number].min(initial=1)
        for weights in (raw, self.scale)[not raw.any() :]:
            crowds.append(crowd := self._crowd(queries, reference, weights))
            close = np.where(
                self._is_close(queries, crowd, weights), crowd[:, 0], close
            )
        found = np.flatnonzero(close >= 0)
        agrees = _have_one_target(self.rows, queries[found], close[found])
        chance = _have_one_target(self.rows, queries[found], crowd[found, -1])
        # Copies keep their label, where rows that are alike by nature often differ.
        if (~agrees).sum() > 0.3 * (~chance).sum() + 0.02 * len(found):
            agrees[:] = False
        close[found[~agrees]] = -1
        return Matches(
            close,
            *self.segments.through(queries, np.hstack([c[:, :12] for c in crowds])),
        )

    def _is_close(
        self, queries: np.ndarray, crowd: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """In m dimensions the nearest of k rows is r times as far with chance k r^m."""
        size = crowd.shape[1]
        inner = size * _INNER_CROWD // _CROWD
        gaps = self.points[crowd[:, [0, inner - 1, size - 1]].T] - self.points[queries]
        squares = (gaps * weights) ** 2
        first, middle, edge = np.sqrt(squares.sum(axis=2))
        growth = np.median(np.log(np.maximum(edge, _TINY) / np.maximum(middle, _TINY)))
        most_dimensions = np.log(size / inner) / max(growth, _TINY)
        differs = squares[1:].any(axis=0)

        def is_unlikely(counted: np.ndarray, worth: float) -> np.ndarray:
            own, *others = np.sqrt((squares * counted).sum(axis=2))
            ratio = own / np.maximum(np.mean(others, axis=0), _TINY)
            dimensions = np.minimum(worth * (counted @ self.freedom), most_dimensions)
            return (ratio <= _MOST_RATIO) & (size * ratio**dimensions <= MOST_CHANCE)

        # A common value is often equal by chance or by a shared source, so it takes
        # very many of those to tell anything, as in an image.
        is_close = is_unlikely(
            differs & self.is_fine & ((gaps[0] != 0) | self.is_unique), 1
        )
        is_close |= is_unlikely(differs, 0.2) & (differs.sum(axis=1) >= _MANY_COLUMNS)
        shares = (weights / self.scale) ** 2
        if shares.sum() ** 2 < _EVEN_COLUMNS * (shares**2).sum():
            # A few columns of large numbers decide, but a copy is close in all.
            standard = np.linalg.norm(gaps[[0, 2]] * self.scale, axis=2)
            is_close &= standard[0] <= 0.85 * standard[1]
        return is_close & (first > 0) & (first <= _MOST_RATIO * edge)


def _as_numbers(column: Column, rng: np.random.Generator) -> np.ndarray:
    """Number levels at random. Missing and infinite values go past the others."""
    values = column.values
    if column.has_levels:
        codes = column.codes()
        return rng.permutation(codes.max() + 1)[codes].astype(float)
    if (finite := np.isfinite(values)).all():
        return values
    present = values[finite] if finite.any() else np.zeros(1)
    step = 2 * (present.std() or 1) * np.where(values > 0, 1, -1)
    return np.where(finite, values, present.mean() + step)


def _have_one_target(rows: Rows, queries: np.ndarray, others: np.ndarray) -> np.ndarray:
    same = np.ones(len(queries), dtype=bool)
    for target in rows.targets:
        values = target.values
        spread = (
            0 if target.holds_classes else 0.02 * np.std(values[np.isfinite(values)])
        )
        same &= ~(np.abs(values[queries] - values[others]) > spread)
    return same


@dataclass(frozen=True, eq=False)
class Terms:
    """Sparse rows of unit length, such as the character n-grams of texts."""

    name: Hashable
    points: sparse.csr_array
    # The rows that say enough for a likeness to mean anything.
    is_telling: np.ndarray
    # How unlike a copy may be, in 1 - cosine: at most, and against its crowd.
    most_unlike: float
    most_ratio: float

    @classmethod
    def of_text(cls, column: Column) -> "Terms":
        most = int(np.clip(_CHARACTERS_IN_ALL // len(column.levels), *_CHARACTERS))
        texts = [str(text)[:most] for text in column.levels]
        counter = HashingVectorizer(
            analyzer="char",
            ngram_range=(4, 4),
            strip_accents="unicode",
            n_features=2**18,
            alternate_sign=False,
            binary=True,
            norm=None,
            dtype=np.float32,
        )
        grams = TfidfTransformer().fit_transform(counter.transform([*texts, ""]))
        points = sparse.csr_array(grams)[
            np.nan_to_num(column.values, nan=-1).astype(np.intp)
        ]
        return cls(column.name, points, says_much(column), 0.4, 0.5)

    @classmethod
    def of_matrix(cls, matrix: sparse.csr_array) -> "Terms":
        used, indices = np.unique(matrix.indices, return_inverse=True)
        data = np.nan_to_num(matrix.data, nan=1, posinf=1, neginf=-1)
        # Or one column of large numbers would make all rows point one way.
        largest = np.zeros(len(used))
        np.maximum.at(largest, indices, np.abs(data))
        data = (data / np.maximum(largest, 1e-300)[indices]).astype(np.float32)
        points = sparse.csr_array(
            (data, indices, matrix.indptr), (matrix.shape[0], max(len(used), 1))
        )
        points = sparse.csr_array(TfidfTransformer().fit_transform(points))
        return cls(None, points, np.diff(matrix.indptr) >= 8, 0.3, 0.35)

    def blocks(self) -> Iterator[np.ndarray]:
        return compact_blocks(self.points, None, _BLOCK_ROWS)

    def matches(self, queries: np.ndarray, reference: np.ndarray) -> Matches:
        own, places = self.points[queries].T.tocsr(), _places(queries, reference)
        crowd, cosines = nearest(
            lambda rows: without_self(
                (self.points[reference[rows]] @ own).toarray(), rows, places
            ),
            len(reference),
            len(queries),
            min(_TEXT_CROWD, len(reference) - 1),
        )
        unlike = 1 - cosines
        is_close = self.is_telling[queries] & (unlike[:, 0] <= self.most_unlike)
        is_close &= (unlike[:, 0] <= self.most_ratio * unlike[:, -1]) & (
            unlike[:, -1] > 0.05
        )
        none = np.full(len(queries), -1)
        return Matches(np.where(is_close, reference[crowd[:, 0]], -1), none, none >= 0)


def _is_long(column: Column) -> bool:
    sample = [str(text) for text in column.levels[:: 1 + len(column.levels) // 200]]
    return bool(
        np.median(
            [
                len(t.split()) >= 6 or len(t.encode(errors="replace")) >= 50
                for t in sample
            ]
        )
    )


def spaces(rows: Rows, rng: np.random.Generator) -> Iterator[Space]:
    """Give the ways in which these rows can be compared."""
    prose = [c for c in (*rows.text, *rows.features) if holds_prose(c)]
    if prose and sum(not is_row_number(c) for c in (*rows.text, *rows.features)) > 1:
        # Beside other columns, short or repeated text is a name, not the row's content.
        prose = [c for c in prose if c.kind == "text" and _is_long(c)]
    if rows.wide_sparse is not None:
        yield Terms.of_matrix(rows.wide_sparse)
    elif columns := [c for c in rows.features if not is_row_number(c)]:
        yield Numbers(rows, columns, rng)
    yield from map(Terms.of_text, prose[:_MOST_TEXT_COLUMNS])
