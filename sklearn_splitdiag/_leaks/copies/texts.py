"""Near copies among texts, sequences and sparse rows, by the terms that they share."""

import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer, strip_accents_unicode
from sklearn.preprocessing import maxabs_scale

from ..._statistics.neighbours import hash_cells, highest_scoring
from ..._table.model import Column
from ..columns import is_sequence, says_much
from ..similarity import NEIGHBOURHOOD, SAMPLE_ROWS, TINY, evenly

# How often a row may be called close to another by chance.
MOST_CHANCE = 0.01
# Texts are compared by their start, which is shorter where there are very many.
_CHARACTERS, _CHARACTERS_IN_ALL = (60, 1000), 20_000_000
# About a syllable, so that a changed word spoils few runs.
_RUN_OF_PROSE = 4
# The cosine of near copies. One changed letter in a sequence spoils a long run.
_ALIKE, _ALIKE_IN_SEQUENCE = 0.65, 0.25
# A sparse row with fewer entries, or a text with fewer bytes, is only a name.
_LEAST_TERMS, _LEAST_BYTES = 8, 40
_HASH_BITS = 20


@dataclass(frozen=True, eq=False)
class Terms:
    """Sparse rows of unit length, such as the runs of characters in texts."""

    name: Hashable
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
        return cls(column.name, points, says_much(column), cosine, shared)

    @classmethod
    def of_matrix(cls, matrix: sparse.csr_array) -> "Terms":
        used, indices = np.unique(matrix.indices, return_inverse=True)
        data = np.nan_to_num(matrix.data, nan=1, posinf=1, neginf=-1)
        shape = matrix.shape[0], max(len(used), 1)
        # Or one column of large numbers would make all rows point one way.
        points = maxabs_scale(sparse.csr_array((data, indices, matrix.indptr), shape))
        is_telling = np.diff(matrix.indptr) >= _LEAST_TERMS
        return cls(None, _unit_rows(points.astype(np.float32)), is_telling)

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


def holds_long_texts(column: Column) -> bool:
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
    length = math.ceil(math.log(size / MOST_CHANCE, n_letters))
    # The longest stretch that chance makes a sequence share with any other.
    stretch = math.log(len(texts) * size**2 / MOST_CHANCE, n_letters)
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
