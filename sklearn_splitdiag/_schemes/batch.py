"""Many splits at once, in the form that statistics evaluate."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .layout import TEST, TRAIN, Layout

# The most ones that a byte can count.
BYTE_MAX = 255


def column_sums(mask: np.ndarray) -> np.ndarray:
    """Count each column's ones, in bytes for as long as they cannot overflow."""
    whole = len(mask) // BYTE_MAX * BYTE_MAX
    stacked = mask[:whole].reshape(BYTE_MAX, -1, mask.shape[1])
    partial = stacked.sum(axis=0, dtype=np.uint8)
    return partial.sum(0, dtype=np.int64) + mask[whole:].sum(0, dtype=np.int64)


def part_sizes(labels: np.ndarray, n_parts: int) -> np.ndarray:
    """Count the units of each part: parts × splits, from units × splits."""
    masks = (labels if n_parts == 2 else labels == part for part in range(1, n_parts))
    later = [column_sums(mask.view(np.uint8)) for mask in masks]
    return np.stack([len(labels) - sum(later), *later])


@dataclass(frozen=True, eq=False)
class Batch:
    """Masks of 0/1 bytes, rows × splits.

    `train` is None where it is the complement of `test`. `rarely_tied` says that the
    splits are simulated from so many units that they all but never repeat.
    """

    test: np.ndarray
    train: np.ndarray | None = None
    rarely_tied: bool = False

    def __len__(self) -> int:
        return self.test.shape[1]

    @cached_property
    def n_test(self) -> np.ndarray:
        return column_sums(self.test)

    @cached_property
    def n_train(self) -> np.ndarray:
        if self.train is None:
            return len(self.test) - self.n_test
        return column_sums(self.train)

    def sides(self) -> tuple[np.ndarray, np.ndarray]:
        """List the training and the test rows of the first split."""
        in_test = self.test[:, 0] > 0
        in_train = ~in_test if self.train is None else self.train[:, 0] > 0
        return np.flatnonzero(in_train), np.flatnonzero(in_test)


def batches(
    layout: Layout, labels: np.ndarray, rarely_tied: bool = False
) -> Iterator[Batch]:
    """Turn part numbers, rows × splits, into one batch for each held-out part."""
    labels = np.ascontiguousarray(labels)
    train = None if layout.covers_table else (labels == TRAIN).view(np.uint8)
    for part in layout.held_out:
        is_mask = len(layout.sizes) == 2 and part == TEST
        test = labels if is_mask else (labels == part).view(np.uint8)
        yield Batch(test, train, rarely_tied)
