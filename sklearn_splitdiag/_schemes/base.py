"""What every way of drawing splits offers, and the plainest: dealing by counts."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from .allocation import Allocation
from .batch import BYTE_MAX, column_sums
from .labels import Labels
from .layout import Layout, Parts

# Large enough to hide NumPy's overhead, and small enough for the processor's cache.
_BLOCK_BYTES = 2**20
_BLOCK_STRATA = 512
# Dealing one stratum by thresholds costs about as much as this many sequential steps.
_STEPS_PER_STRATUM = 20
# The work of thresholds grows with the square of the parts. Past this, sorting wins.
_MOST_THRESHOLD_PARTS = 32


def generator_from(state: np.random.RandomState) -> np.random.Generator:
    return np.random.default_rng(state.randint(2**31, size=4))


class Scheme(ABC):
    """Draws random splits of units, which are rows or whole groups of rows.

    `strata` holds each unit's stratum. `unit_of_row` is None where units are rows.
    `classes` holds the classes or labels of the rows, where they are stratified by.
    """

    layout: Layout
    strata: np.ndarray
    unit_of_row: np.ndarray | None
    notes: tuple[str, ...]
    classes: Labels | None = None

    @abstractmethod
    def draw_units(self, n_splits: int, rng: np.random.Generator) -> np.ndarray:
        """Draw part numbers, units × splits."""

    def draw(self, n_splits: int, rng: np.random.Generator) -> np.ndarray:
        """Draw part numbers, rows × splits."""
        return self.to_rows(self.draw_units(n_splits, rng))

    def to_rows(self, labels: np.ndarray) -> np.ndarray:
        return (
            labels
            if self.unit_of_row is None
            else labels.take(self.unit_of_row, axis=0)
        )

    def to_units(self, labels: np.ndarray) -> np.ndarray:
        if self.unit_of_row is None:
            return labels
        by_unit = np.empty(len(self.strata), dtype=labels.dtype)
        by_unit[self.unit_of_row] = labels
        return by_unit

    def candidates(self, random_state: np.random.RandomState) -> Iterator[Parts]:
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
    """Deals each stratum's units at random, in the numbers that a rule gives."""

    def __init__(
        self,
        layout: Layout,
        strata: np.ndarray,
        allocation: Allocation,
        unit_of_row: np.ndarray | None = None,
        notes: tuple[str, ...] = (),
    ) -> None:
        self.layout = layout
        self.strata = strata
        self.unit_of_row = unit_of_row
        self.notes = notes
        self.allocation = allocation
        self.sampler = Sampler(strata, layout.label_dtype)

    def draw_units(self, n_splits: int, rng: np.random.Generator) -> np.ndarray:
        return self.sampler.deal(self.allocation.counts(n_splits, rng), rng)


class SklearnScheme(CountedScheme):
    """A scheme that scikit-learn has too. Its candidates are scikit-learn's own."""

    def candidates(self, random_state: np.random.RandomState) -> Iterator[Parts]:
        return self.layout.sklearn_splits(self.strata, random_state)


class Sampler:
    """Draws batches of labelings, each uniform among those with the given counts."""

    def __init__(self, strata: np.ndarray, dtype: np.dtype) -> None:
        self.dtype = dtype
        self.strata = strata
        self.n_units = len(strata)
        self.sizes = np.bincount(strata)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.members = (
            np.argsort(strata, kind="stable") if len(self.sizes) > 1 else None
        )
        by_size = np.argsort(-self.sizes, kind="stable")
        steps = np.append(self.sizes[by_size], 0)
        n_large = np.argmin(steps + _STEPS_PER_STRATUM * np.arange(len(steps)))
        self.large, self.small = by_size[:n_large], by_size[n_large:]

    def deal(self, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Turn counts (parts × strata × splits) into labels (units × splits)."""
        if len(counts) > _MOST_THRESHOLD_PARTS:
            return self._deal_by_sorting(counts, rng)
        if self.members is None:
            return _deal_by_threshold(self.n_units, counts[:, 0], self.dtype, rng)
        labels = np.empty((self.n_units, counts.shape[2]), dtype=self.dtype)
        for stratum in self.large:
            start, size = self.starts[stratum], self.sizes[stratum]
            labels[self.members[start : start + size]] = _deal_by_threshold(
                size, counts[:, stratum], self.dtype, rng
            )
        for start in range(0, len(self.small), _BLOCK_STRATA):
            strata = self.small[start : start + _BLOCK_STRATA]
            self._deal_in_turn(self.members, strata, counts, labels, rng)
        return labels

    def _deal_by_sorting(
        self, counts: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Shuffle each stratum's units, and seat them part by part."""
        n_parts, n_strata, n_splits = counts.shape
        parts = np.tile(np.arange(n_parts, dtype=self.dtype), n_strata)
        labels = np.empty((n_splits, self.n_units), dtype=self.dtype)
        for split, own in zip(labels, counts.T, strict=True):
            order = np.argsort(self.strata + rng.random(self.n_units) / 2)
            split[order] = np.repeat(parts, own.ravel())
        return np.ascontiguousarray(labels.T)

    def _deal_in_turn(
        self,
        members: np.ndarray,
        strata: np.ndarray,
        counts: np.ndarray,
        labels: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        """Give every small stratum's next unit one of that stratum's open places."""
        sizes, starts = self.sizes[strata], self.starts[strata]
        # Places still open in the parts up to each one; 16 random bits pick a place.
        open_places = list(
            accumulate(part[strata].astype(np.uint32) for part in counts[:-1])
        )
        for turn in range(sizes[0]):
            active = int(np.count_nonzero(sizes > turn))
            bits = _random_bytes(rng, active, 2 * labels.shape[1]).view(np.uint16)
            place = bits.astype(np.uint32)
            place *= (sizes[:active, None] - turn).astype(np.uint32)
            place >>= 16
            dealt = np.full(place.shape, len(open_places), dtype=self.dtype)
            for places in open_places:
                within = (place < places[:active]).view(np.uint8)
                places[:active] -= within
                dealt -= within
            labels[members[starts[:active] + turn]] = dealt


def _random_bytes(rng: np.random.Generator, n_rows: int, width: int) -> np.ndarray:
    words = rng.bit_generator.random_raw(-(-n_rows * width // 8))
    return words.view(np.uint8)[: n_rows * width].reshape(n_rows, width)


def _deal_by_threshold(
    n_units: int, counts: np.ndarray, dtype: np.dtype, rng: np.random.Generator
) -> np.ndarray:
    """Cut one random byte per unit at thresholds, then move the units in excess.

    No step tells one unit from another, so every labeling is equally likely.
    """
    n_parts, n_splits = counts.shape
    shares = np.cumsum(counts[:-1].mean(axis=1)) / n_units
    if n_parts == 2:
        # Err toward the larger part, whose members random probes find soonest.
        spread = np.sqrt(shares * (1 - shares) / n_units)
        shares = shares + spread * np.sign(shares - 0.5)
    thresholds = [
        int(t) for t in np.clip(np.round((BYTE_MAX + 1) * shares), 0, BYTE_MAX)
    ]
    labels = np.empty((n_units, n_splits), dtype=dtype)
    step = max(1, _BLOCK_BYTES // n_splits)
    for start in range(0, n_units, step):
        block = labels[start : start + step]
        noise = _random_bytes(rng, *block.shape)
        np.greater_equal(
            noise, thresholds[0], out=block.view(bool) if dtype == np.uint8 else block
        )
        for threshold in thresholds[1:]:
            block += noise >= threshold
    _even_out(labels, counts, rng)
    return labels


def _even_out(labels: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> None:
    """Move uniformly chosen units from parts that are too full to the others."""
    n_units, n_splits = labels.shape
    n_parts = len(wanted)
    held = np.empty((n_parts, n_splits), dtype=np.int64)
    for number in range(1, n_parts):
        held[number] = column_sums(
            labels if n_parts == 2 else (labels == number).view(np.uint8)
        )
    held[0] = n_units - held[1:].sum(axis=0)
    lacking = np.maximum(wanted - held, 0)
    flat = labels.reshape(-1)
    freed = []
    while (excess := held - wanted).max() > 0:
        part, split = np.nonzero(excess > 0)
        needed = excess[part, split]
        wanted_hits = needed + 2 * np.sqrt(needed)
        probes = (wanted_hits * n_units / held[part, split]).astype(int)
        probed = rng.integers(n_units, size=probes.sum(), dtype=np.uint32).astype(
            np.intp
        )
        probed *= n_splits
        probed += np.repeat(split, probes)
        hits = np.flatnonzero(
            flat[probed] == np.repeat(part.astype(flat.dtype), probes)
        )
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
        flat[cells] = np.repeat(
            np.tile(np.arange(n_parts), n_splits), lacking.T.ravel()
        )
