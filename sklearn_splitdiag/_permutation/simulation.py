"""Draw a scheme's splits in seeded chunks, and hand each chunk to a function."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .._schemes.base import Scheme
from .settings import Settings
from .workers import one_blas_thread

Result = TypeVar("Result")

# Under this many rows × columns × splits, starting workers costs more than it saves.
_SMALL_JOB = 10**8


def chunk_sizes(n_rows: int, count: int, n_parts: int = 2) -> list[int]:
    """Cut the splits into chunks by the layout alone, so that workers cannot matter."""
    size = min(256, max(64, 2**23 // n_rows), max(8, 2**26 // n_rows))
    # Schemes keep counts for every part of every split in a chunk.
    size = min(size, max(2, 2**15 // n_parts))
    size = 1 << (size.bit_length() - 1)
    return [min(size, count - done) for done in range(0, count, size)]


def draw_chunk(
    scheme: Scheme, settings: Settings, key: tuple[Any, ...], chunk: tuple[int, int]
) -> np.ndarray:
    """Draw the chunk with a given number and size, the same on any worker."""
    number, size = chunk
    return scheme.draw(size, settings.rng(*key, number))


def _draw_and_measure(measure: Callable[[np.ndarray], Result], *drawing: Any) -> Result:
    with one_blas_thread():
        return measure(draw_chunk(*drawing))


def simulate(
    scheme: Scheme,
    measure: Callable[[np.ndarray], Result],
    count: int,
    settings: Settings,
    key: tuple[Any, ...],
    *,
    n_columns: int,
    title: str,
    chunks: slice = slice(None),
) -> Iterator[Result]:
    """Yield `measure(labels)` for chunks of `count` splits from the stream `key`.

    `chunks` picks some of them. Each is the same whichever others are drawn.
    """
    layout = scheme.layout
    sizes = chunk_sizes(layout.n_rows, count, len(layout.sizes))
    work = layout.n_rows * max(n_columns, 4) * count * len(layout.held_out)
    chosen = list(enumerate(sizes))[chunks]
    return settings.workers.map(
        partial(_draw_and_measure, measure, scheme, settings, key),
        chosen,
        title=title,
        total=len(chosen),
        is_small=work < _SMALL_JOB or len(chosen) <= 1,
    )
