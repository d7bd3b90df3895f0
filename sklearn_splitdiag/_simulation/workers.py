"""Run tasks through joblib, with a progress bar."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Result = TypeVar("Result")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


class _BlasCap:
    """Holds BLAS to one thread for as long as any thread asks for it."""

    lock = threading.Lock()
    holders = 0
    limiter: Any = None


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Make `n_jobs` the only parallelism, so that it cannot change the rounding."""
    with _BlasCap.lock:
        if not _BlasCap.holders:
            _BlasCap.limiter = _thread_pools().limit(limits=1, user_api="blas")
        _BlasCap.holders += 1
    try:
        yield
    finally:
        with _BlasCap.lock:
            _BlasCap.holders -= 1
            if not _BlasCap.holders:
                _BlasCap.limiter.restore_original_limits()


class _Shared:
    """What all tasks have in common."""

    def __init__(self, task: Callable[[Any], Any]) -> None:
        self.task = task

    def __sizeof__(self) -> int:
        # joblib's Dask backend sends an argument once if it looks large, and with
        # every task otherwise. It does not look inside objects.
        return 2**20


def _run(shared: _Shared, item: Any) -> Any:
    return shared.task(item)


def _user_chose_backend() -> bool:
    # Only a chosen backend ignores the hint.
    for_threads = get_active_backend(prefer="threads")[0]
    return type(for_threads) is type(get_active_backend(prefer="processes")[0])


@dataclass(frozen=True)
class Workers:
    """Where work runs, and whether it shows progress."""

    n_jobs: int | None = None
    verbose: bool = False

    def __post_init__(self) -> None:
        if self.n_jobs is not None and (
            not isinstance(self.n_jobs, Integral) or self.n_jobs == 0
        ):
            raise ValueError(
                "n_jobs must be None, a number of workers, or -1 for all cores; got "
                f"{self.n_jobs!r}."
            )

    def progress(self, title: str, total: int | None = None, items: Any = None) -> Any:
        return tqdm(items, desc=title, total=total, disable=not self.verbose)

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
        results: Iterable[Result]
        if n_jobs == 1 or (is_small and not _user_chose_backend()):
            results = map(task, items)
        else:
            streams = get_active_backend(prefer=prefer)[0].supports_return_generator
            shared = _Shared(task)
            parallel = Parallel(
                n_jobs, prefer=prefer, return_as="generator" if streams else "list"
            )
            results = parallel(delayed(_run)(shared, item) for item in items)
        yield from self.progress(title, total, results) if self.verbose else results
