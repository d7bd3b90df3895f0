"""Draw a scheme's splits in seeded chunks, and hand each chunk to a function."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from sklearn.utils import check_random_state

from .._limits import check_draws
from .._schemes.base import Scheme
from .workers import Workers, one_blas_thread

Result = TypeVar("Result")

# Under this many rows × columns × splits, starting workers costs more than it saves.
_SMALL_JOB = 10**8


class Stream(IntEnum):
    """The independent random streams of one seed."""

    NULL = 0
    CANDIDATES = 1
    ORDER = 2
    BALANCE = 3
    SCALES = 4
    REFITS = 5


def as_random_state(random_state: Any) -> np.random.RandomState:
    if isinstance(random_state, np.random.Generator):
        return np.random.RandomState(random_state.integers(2**32))
    is_seed = isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32
    if not (
        is_seed
        or random_state is None
        or isinstance(random_state, np.random.RandomState)
    ):
        raise ValueError(
            "random_state must be None, an integer from 0 to 2**32 - 1, or a NumPy "
            f"RandomState; got {random_state!r}."
        )
    return check_random_state(random_state)


def least_simulations(alpha: float) -> int:
    """Count the simulations whose least p-value, 1 / (1 + count), reaches `alpha`."""
    count = max(int(1 / alpha) - 2, 1)
    while 1 / (1 + count) > alpha:
        count += 1
    return count


@dataclass(frozen=True)
class Settings:
    """The options that every test shares, validated, with the seed resolved."""

    alpha: float
    n_simulations: int
    entropy: tuple[int, ...]
    workers: Workers

    @classmethod
    def of(
        cls,
        alpha: float,
        n_simulations: int,
        random_state: Any,
        n_jobs: int | None,
        verbose: bool,
        *,
        peek: bool = False,
    ) -> "Settings":
        """With `peek`, a `RandomState` is left unused, for scikit-learn to draw on."""
        if not isinstance(alpha, Real) or not 0 < alpha < 1:
            raise ValueError(f"alpha must be a number between 0 and 1; got {alpha!r}.")
        count = check_draws("n_simulations", n_simulations, least=0)
        if 1 / (1 + count) > alpha:
            raise ValueError(
                f"n_simulations={count} can never reject at alpha={alpha}. Use "
                f"n_simulations={least_simulations(max(alpha, 1e-12))} or more."
            )
        state = as_random_state(random_state)
        entropy = (deepcopy(state) if peek else state).randint(2**31, size=4)
        return cls(
            float(alpha), count, tuple(entropy.tolist()), Workers(n_jobs, bool(verbose))
        )

    def rng(self, stream: Stream, *key: int) -> np.random.Generator:
        seed = np.random.SeedSequence(self.entropy, spawn_key=(int(stream), *key))
        return np.random.Generator(np.random.SFC64(seed))


def chunk_sizes(n_rows: int, count: int) -> list[int]:
    """Cut the splits into chunks by the rows alone, so that workers cannot matter."""
    size = min(256, max(64, 2**23 // n_rows), max(8, 2**26 // n_rows))
    size = 1 << (size.bit_length() - 1)
    return [min(size, count - done) for done in range(0, count, size)]


def draw_chunk(
    scheme: Scheme, settings: Settings, key: tuple[Any, ...], chunk: tuple[int, int]
) -> np.ndarray:
    """Draw the chunk with a given number and size, the same on any worker."""
    number, size = chunk
    return scheme.draw(size, settings.rng(*key, number))


def _draw_and_measure(
    draw: Callable[[tuple[int, int]], np.ndarray],
    measure: Callable[[np.ndarray], Result],
    chunk: tuple[int, int],
) -> Result:
    with one_blas_thread():
        return measure(draw(chunk))


def simulate(
    scheme: Scheme,
    measure: Callable[[np.ndarray], Result],
    count: int,
    settings: Settings,
    key: tuple[Any, ...],
    *,
    n_columns: int,
    title: str,
) -> Iterator[Result]:
    """Yield `measure(labels)` for chunks of `count` splits from the stream `key`."""
    sizes = chunk_sizes(scheme.layout.n_rows, count)
    work = (
        scheme.layout.n_rows * max(n_columns, 4) * count * len(scheme.layout.held_out)
    )
    return settings.workers.map(
        partial(_draw_and_measure, partial(draw_chunk, scheme, settings, key), measure),
        enumerate(sizes),
        title=title,
        total=len(sizes),
        is_small=work < _SMALL_JOB or len(sizes) == 1,
    )
