"""What every way of drawing splits offers, and the plainest: dealing by counts."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import accumulate

import numpy as np
from numpy.random import Generator, RandomState

from .allocation import Allocation, Strata
from .batch import BYTE_MAX, part_sizes
from .labels import Labels
from .layout import Layout, Parts

# Large enough to hide NumPy's overhead, and small enough for the processor's cache.
_BLOCK_BYTES = 2**20
_BLOCK_STRATA = 512
# Dealing one stratum by thresholds costs about as much as this many sequential steps.
_STEPS_PER_STRATUM = 20
# The work of thresholds grows with the square of the parts. Past this, sorting wins.
_MOST_THRESHOLD_PARTS = 32


def generator_from(state: RandomState) -> Generator:
    return np.random.default_rng(state.randint(2**31, size=4))


class Scheme(ABC):
    """Draws random splits of units, which are rows or whole groups of rows.

    `strata` holds each unit's stratum. `unit_of_row` is None where units are rows.
    `classes` holds the classes or labels of the rows, where they are stratified by.
    """

    layout: Layout
    strata: np.ndarray
    unit_of_row: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    classes: Labels | None = None

    @abstractmethod
    def draw_units(self, n_splits: int, rng: Generator) -> np.ndarray:
        """Draw part numbers, units × splits."""

    def draw(self, n_splits: int, rng: Generator) -> np.ndarray:
        """Draw part numbers, rows × splits."""
        return self.to_rows(self.draw_units(n_splits, rng))

    def to_rows(self, labels: np.ndarray) -> np.ndarray:
        units = self.unit_of_row
        return labels if units is None else labels.take(units, axis=0)

    def to_units(self, labels: np.ndarray) -> np.ndarray:
        if self.unit_of_row is None:
            return labels
        by_unit = np.empty(len(self.strata), dtype=labels.dtype)
        by_unit[self.unit_of_row] = labels
        return by_unit

    def candidates(self, random_state: RandomState) -> Iterator[Parts]:
        """Yield splits without end, from the same distribution as `draw`."""
        rng = generator_from(random_state)
        while True:
            yield self.layout.parts_of(self.draw(1, rng)[:, 0], rng)

    def allowed_swaps(
        self, labels: np.ndarray, first: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        """Mark the pairs, of units from two parts, that can swap within the scheme."""
        return self.strata[first, None] == self.strata[second]

    @property
    def rarely_ties(self) -> bool:
        """Whether there are so many possible splits that draws do not repeat."""
        return len(self.strata) * self.layout.smallest >= 100 * self.layout.n_rows


class CountedScheme(Scheme):
    """Deals each stratum's units at random, in the numbers that a rule gives.

    Where scikit-learn has the scheme too, the candidates are scikit-learn's own.
    """

    def __init__(
        self,
        layout: Layout,
        strata: Strata,
        allocation: Allocation,
        unit_of_row: np.ndarray | None = None,
    ) -> None:
        self.layout, self.strata, self.notes = layout, strata.codes, strata.notes
        self.allocation, self.unit_of_row = allocation, unit_of_row
        self.sklearn_can, self.sizes = strata.sklearn_can, strata.sizes
        self.members = np.argsort(self.strata, kind="stable")
        self.starts = np.cumsum(self.sizes) - self.sizes
        by_size = np.argsort(-self.sizes, kind="stable")
        steps = np.append(self.sizes[by_size], 0)
        n_large = np.argmin(steps + _STEPS_PER_STRATUM * np.arange(len(steps)))
        self.large, self.small = by_size[:n_large], by_size[n_large:]

    def candidates(self, random_state: RandomState) -> Iterator[Parts]:
        while self.sklearn_can:
            yield self.layout.sklearn_split(self.strata, random_state)
        yield from super().candidates(random_state)

    def draw_units(self, n_splits: int, rng: Generator) -> np.ndarray:
        """Draw counts, and then uniformly among the labelings that have them."""
        counts = self.allocation(n_splits, rng)
        if len(counts) > _MOST_THRESHOLD_PARTS:
            return self._deal_by_sorting(counts, rng)
        if len(self.sizes) == 1:
            return _deal_by_threshold(counts[:, 0], rng)
        labels = np.empty((len(self.strata), n_splits), dtype=np.uint8)
        for stratum in self.large:
            members = self.members[self.starts[stratum] :][: self.sizes[stratum]]
            labels[members] = _deal_by_threshold(counts[:, stratum], rng)
        for start in range(0, len(self.small), _BLOCK_STRATA):
            strata = self.small[start : start + _BLOCK_STRATA]
            self._deal_in_turn(strata, counts, labels, rng)
        return labels

    def _deal_by_sorting(self, counts: np.ndarray, rng: Generator) -> np.ndarray:
        """Shuffle each stratum's units, and seat them part by part."""
        n_parts, n_strata, n_splits = counts.shape
        parts = np.tile(np.arange(n_parts, dtype=self.layout.label_dtype), n_strata)
        labels = np.empty((n_splits, len(self.strata)), dtype=parts.dtype)
        for split, own in zip(labels, counts.T, strict=True):
            order = np.argsort(self.strata + rng.random(len(split)) / 2)
            split[order] = np.repeat(parts, own.ravel())
        return np.ascontiguousarray(labels.T)

    def _deal_in_turn(
        self, strata: np.ndarray, counts: np.ndarray, labels: np.ndarray, rng: Generator
    ) -> None:
        """Give every small stratum's next unit one of that stratum's open places."""
        sizes, starts = self.sizes[strata], self.starts[strata]
        # Places still open in the parts up to each one; 16 random bits pick a place.
        own = (part[strata].astype(np.uint32) for part in counts[:-1])
        open_places = list(accumulate(own))
        for turn in range(sizes[0]):
            active = int(np.count_nonzero(sizes > turn))
            bits = _random_bytes(rng, active, 2 * labels.shape[1]).view(np.uint16)
            place = bits.astype(np.uint32)
            place *= (sizes[:active, None] - turn).astype(np.uint32)
            place >>= 16
            dealt = np.full(place.shape, len(open_places), dtype=np.uint8)
            for places in open_places:
                within = (place < places[:active]).view(np.uint8)
                places[:active] -= within
                dealt -= within
            labels[self.members[starts[:active] + turn]] = dealt


def _random_bytes(rng: Generator, n_rows: int, width: int) -> np.ndarray:
    words = rng.bit_generator.random_raw(-(-n_rows * width // 8))
    return words.view(np.uint8)[: n_rows * width].reshape(n_rows, width)


def _deal_by_threshold(counts: np.ndarray, rng: Generator) -> np.ndarray:
    """Cut one random byte per unit at thresholds, then move the units in excess.

    No step tells one unit from another, so every labeling is equally likely.
    """
    (n_parts, n_splits), n_units = counts.shape, int(counts[:, 0].sum())
    shares = np.cumsum(counts[:-1].mean(axis=1)) / n_units
    if n_parts == 2:
        # Err toward the larger part, whose members random probes find soonest.
        spread = np.sqrt(shares * (1 - shares) / n_units)
        shares = shares + spread * np.sign(shares - 0.5)
    first, *others = map(int, np.clip(np.round((BYTE_MAX + 1) * shares), 0, BYTE_MAX))
    labels = np.empty((n_units, n_splits), dtype=np.uint8)
    step = max(1, _BLOCK_BYTES // n_splits)
    for start in range(0, n_units, step):
        block = labels[start : start + step]
        noise = _random_bytes(rng, *block.shape)
        np.greater_equal(noise, first, out=block.view(bool))
        for threshold in others:
            block += noise >= threshold
    _even_out(labels, counts, rng)
    return labels


def _even_out(labels: np.ndarray, wanted: np.ndarray, rng: Generator) -> None:
    """Move uniformly chosen units from parts that are too full to the others."""
    (n_units, n_splits), n_parts = labels.shape, len(wanted)
    held = part_sizes(labels, n_parts)
    lacking = np.maximum(wanted - held, 0)
    flat, freed = labels.reshape(-1), []
    while (excess := held - wanted).max() > 0:
        part, split = np.nonzero(excess > 0)
        needed = excess[part, split]
        wanted_hits = needed + 2 * np.sqrt(needed)
        probes = (wanted_hits * n_units / held[part, split]).astype(int)
        units = rng.integers(n_units, size=probes.sum(), dtype=np.uint32)
        probed = units * np.intp(n_splits) + np.repeat(split, probes)
        hits = np.flatnonzero(flat[probed] == np.repeat(part.astype(np.uint8), probes))
        # Each part's first hits, in the order probed; a unit hit twice counts once.
        bounds = np.searchsorted(hits, np.append(0, np.cumsum(probes)))
        taken = np.minimum(np.diff(bounds), needed)
        first = np.repeat(bounds[:-1] - np.cumsum(taken) + taken, taken)
        cells = np.sort(probed[hits[first + np.arange(len(first))]])
        cells = cells[np.diff(cells, prepend=-1) > 0]
        origin = flat[cells].astype(np.intp) * n_splits + cells % n_splits
        held -= np.bincount(origin, minlength=held.size).reshape(held.shape)
        flat[cells] = flat[cells] ^ 1 if n_parts == 2 else n_parts
        freed.append(cells)
    if n_parts > 2 and freed:
        cells = rng.permutation(np.concatenate(freed))
        cells = cells[np.argsort((cells % n_splits).astype(np.uint16), kind="stable")]
        flat[cells] = np.tile(np.arange(n_parts), n_splits).repeat(lacking.T.ravel())
