"""The options that every test shares, and the random streams of its seed."""

from copy import deepcopy
from dataclasses import dataclass
from enum import IntEnum
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._limits import check_draws
from .workers import Workers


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
    try:
        return check_random_state(random_state)
    except ValueError:
        raise ValueError(
            "random_state must be None, an integer from 0 to 2**32 - 1, or a NumPy "
            f"RandomState; got {random_state!r}."
        ) from None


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
        workers = Workers(n_jobs, bool(verbose))
        return cls(float(alpha), count, tuple(entropy.tolist()), workers)

    def rng(self, stream: Stream, *key: int) -> np.random.Generator:
        seed = np.random.SeedSequence(self.entropy, spawn_key=(int(stream), *key))
        return np.random.Generator(np.random.SFC64(seed))
