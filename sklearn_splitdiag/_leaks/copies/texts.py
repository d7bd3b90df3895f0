"""Near copies among texts, sequences and sparse rows, by the terms that they share."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer, strip_accents_unicode

from ..._statistics.hashing import hash_cells
from ..._statistics.neighbours import compact_blocks, highest_scoring
from ..._table.model import Column
from ..columns import is_sequence, says_much
from .matches import BLOCK_ROWS, MOST_CHANCE, Matches, places_among

# Texts are compared by their start, which is shorter where there are very many.
_CHARACTERS, _CHARACTERS_IN_ALL = (60, 1000), 20_000_000
_RUN_OF_PROSE = 4
# A sequence's runs are so long that a stranger holds one in this many of them.
_RARITY_OF_RUNS = 200
_HASH_BITS = 20


@dataclass(frozen=True)
class Likeness:
    """When a row is a near copy of the most similar one, by their cosine."""

    least_cosine: float
    # How far it may be, in 1 - cosine, against the last of its neighbours.
    most_nearness: float
    n_neighbours: int = 10
    # The number of terms that it must share, which some stranger does not by chance.
    least_shared: float = 0


_OF_PROSE, _OF_SPARSE_ROWS = Likeness(0.6, 0.5), Likeness(0.7, 0.35)
# One changed letter spoils a whole run, and sequences come in large families.
_OF_SEQUENCES = Likeness(0.25, 0.8, n_neighbours=50)


@dataclass(frozen=True, eq=False)
class Terms:
    """Sparse rows of unit length, such as the runs of characters in texts."""

    name: Hashable
    points: sparse.csr_array
    # The rows that say enough for a likeness to mean anything.
    is_telling: np.ndarray
    likeness: Likeness

    @classmethod
    def of_text(cls, column: Column) -> "Terms":
        most = int(np.clip(_CHARACTERS_IN_ALL // len(column.levels), *_CHARACTERS))
        texts = [
            " ".join(strip_accents_unicode(str(text)[:most].lower()).split())
            for text in column.levels
        ]
        length, likeness = _RUN_OF_PROSE, _OF_PROSE
        if holds_sequences(column):
            length, likeness = _rule_for_sequences(texts)
        runs = _unit_rows(_runs([*texts, ""], length))
        points = runs[np.nan_to_num(column.values, nan=-1).astype(np.intp)]
        return cls(column.name, points, says_much(column), likeness)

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
        is_telling = np.diff(matrix.indptr) >= 8
        return cls(None, _unit_rows(points), is_telling, _OF_SPARSE_ROWS)

    def blocks(self) -> Iterator[np.ndarray]:
        return compact_blocks(self.points, None, BLOCK_ROWS)

    def matches(self, queries: np.ndarray, reference: np.ndarray) -> Matches:
        own, rule = self.points[queries].T.tocsr(), self.likeness
        neighbours, cosines = highest_scoring(
            lambda rows: (self.points[reference[rows]] @ own).toarray(),
            len(reference),
            len(queries),
            rule.n_neighbours,
            own=places_among(queries, reference),
        )
        first, last = cosines[:, 0], cosines[:, -1]
        nearness = (1 - first) / np.maximum(1 - last, 1e-6)
        is_close = self.is_telling[queries] & (first >= rule.least_cosine)
        # The last neighbour must be a stranger, and far less alike than the first.
        is_close &= (nearness <= rule.most_nearness) & (last < 0.95)
        n_terms = np.diff(self.points.indptr).astype(float)
        n_shared = first * np.sqrt(
            n_terms[queries] * n_terms[reference[neighbours[:, 0]]]
        )
        is_close &= n_shared >= rule.least_shared
        close = np.where(is_close, reference[neighbours[:, 0]], -1)
        return Matches.without_lines(close, nearness)


def holds_sequences(column: Column) -> bool:
    return bool(np.median([is_sequence(text) for text in _examples(column)]))


def holds_long_texts(column: Column) -> bool:
    """Whether the texts are a row's content, rather than names or titles."""
    return holds_sequences(column) or bool(
        np.median(
            [
                len(text.split()) >= 6 or len(text.encode(errors="replace")) >= 50
                for text in _examples(column)
            ]
        )
    )


def _examples(column: Column) -> list[str]:
    return [str(text) for text in column.levels[:: 1 + len(column.levels) // 200]]


def _rule_for_sequences(texts: list[str]) -> tuple[int, Likeness]:
    """Choose longer runs for a smaller alphabet: 8 for 100 bases, 4 for a protein."""
    sample = texts[:: 1 + len(texts) // 200]
    counts = np.unique(list("".join(sample)), return_counts=True)[1]
    n_letters = max(counts.sum() ** 2 / (counts**2).sum(), 2)
    size = counts.sum() / len(sample)
    length = math.ceil(math.log(_RARITY_OF_RUNS * size, n_letters))
    # The longest stretch that chance makes a sequence share with any other.
    stretch = math.log(len(texts) * size**2 / MOST_CHANCE, n_letters)
    return length, replace(_OF_SEQUENCES, least_shared=stretch - length + 1)


def _runs(texts: list[str], length: int) -> sparse.csr_array:
    """Mark the hashed runs of characters that each text holds."""
    joined = "".join(texts).encode("utf-32-le", errors="replace")
    characters = np.frombuffer(joined, dtype=np.uint32)
    owners = np.repeat(np.arange(len(texts), dtype=np.int32), list(map(len, texts)))
    count = max(len(characters) - length + 1, 0)
    hashes = np.zeros(count, dtype=np.uint32)
    for place in range(length):
        lookup = hash_cells(np.arange(characters.max(initial=0) + 1.0), place)
        hashes += (lookup >> np.uint64(32)).astype(np.uint32)[
            characters[place:][:count]
        ]
    within = owners[:count] == owners[length - 1 :]
    cells = owners[:count][within], hashes[within] >> (32 - _HASH_BITS)
    marks = np.ones(len(cells[0]), dtype=bool)
    shape = len(texts), 2**_HASH_BITS
    return sparse.csr_array((marks, cells), shape=shape).astype(np.float32)


def _unit_rows(terms: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(TfidfTransformer().fit_transform(terms))
