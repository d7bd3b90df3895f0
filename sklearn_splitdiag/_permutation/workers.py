"""Run tasks through joblib, with a progress bar."""

import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs, wrap_non_picklable_objects
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Result = TypeVar("Result")


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


# By process id, since a forked worker would inherit a lock that nobody releases.
_CAP_LOCKS: dict[int, Any] = {}


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Make `n_jobs` the only parallelism, so that it cannot change the rounding.

    A pool that is capped already is left alone. Otherwise a call that overlaps another
    would take that one's cap for the caller's setting, and restore it for good.
    """
    with _CAP_LOCKS.setdefault(os.getpid(), threading.Lock()):
        pools = _blas()
        free = [pool["filepath"] for pool in pools.info() if pool["num_threads"] != 1]
        cap = pools.select(filepath=free).limit(limits=1) if free else nullcontext()
    with cap:
        yield


class _Bar(tqdm):
    """Leaves the process as it was, shown or not.

    tqdm's own lock would fix multiprocessing's start method, and its monitor is a
    thread that outlives the bar.
    """

    monitor_interval = 0


_Bar.set_lock(threading.RLock())


class _Task:
    """A function, with the caller's warning filters, which another process lacks."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function, self.process = function, os.getpid()
        # Wrapped, since plain pickle refuses a warning class defined in a function.
        self.filters = wrap_non_picklable_objects(warnings.filters[:], False)

    def __sizeof__(self) -> int:
        # joblib's Dask backend sends an argument once if it looks large, and with
        # every task otherwise. It does not look inside objects.
        return 2**20

    def run(self, item: Any) -> Any:
        # Threads have the filters already, and must not swap them under each other.
        if os.getpid() == self.process:
            return self.function(item)
        with warnings.catch_warnings():
            warnings.resetwarnings()
            warnings.filters.extend(self.filters)  # type: ignore[attr-defined]
            return self.function(item)


def _spread(task: _Task, items: Iterable[Any], n_jobs: int, prefer: str) -> Any:
    # Processes are joblib's default, and as a hint would clash with `sharedmem`.
    hint = {} if prefer == "processes" else {"prefer": prefer}
    streams = get_active_backend(**hint)[0].supports_return_generator
    parallel = Parallel(n_jobs, return_as="generator" if streams else "list", **hint)
    return parallel(delayed(_Task.run)(task, item) for item in items)


def _user_chose_backend() -> bool:
    # Only a chosen backend ignores the hint.
    for_threads = get_active_backend(prefer="threads")[0]
    return type(for_threads) is type(get_active_backend()[0])


@dataclass(frozen=True)
class Workers:
    """Where work runs, and whether it shows progress."""

    n_jobs: int | None = None
    verbose: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.n_jobs, Integral | None) or self.n_jobs == 0:
            raise ValueError(
                "n_jobs must be None, a number of workers, or -1 for all cores; got "
                f"{self.n_jobs!r}."
            )

    def progress(
        self, title: str, total: int | None = None, items: Any = None, **options: Any
    ) -> Any:
        return _Bar(items, desc=title, total=total, disable=not self.verbose, **options)

    def map(
        self,
        task: Callable[[Any], Result],
        items: Iterable[Any],
        *,
        title: str,
        total: int,
        prefer: str = "threads",
        is_small: bool = False,
    ) -> Iterator[Result]:
        """Yield `task(item)` in order. Small jobs stay here unless a backend is set."""
        n_jobs = effective_n_jobs(self.n_jobs)
        # Threads share one BLAS pool, which only the thread that starts them may cap.
        with one_blas_thread() if prefer == "threads" else nullcontext():
            results = map(task, items)
            if n_jobs != 1 and (not is_small or _user_chose_backend()):
                results = _spread(_Task(task), items, n_jobs, prefer)
            yield from self.progress(title, total, results) if self.verbose else results
