"""Time and memory on long, wide and sparse tables; refusals; the cost of importing."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

import numpy as np
import pandas as pd
from common import extra_bytes, load, race, seconds, show
from scipy import sparse

import sklearn_splitdiag as sd

JOBS = [
    "test by lambda",
    "test by ks",
    "audit",
    "draw lambda",
    "draw ks",
    "draw balanced",
]


def normal(n_rows: int, n_columns: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    return X, X[:, :5].sum(axis=1) + rng.normal(size=n_rows)


def flights() -> tuple[Any, Any]:
    X = load("nycflights13", "flights").sample(frac=1, random_state=0)
    return X, X.pop("arr_delay")


def text() -> tuple[Any, Any]:
    """Counts of 100 words a row, drawn by Zipf's law."""
    rng, shape = np.random.default_rng(0), (100_000, 50_000)
    chances = 1 / np.arange(1, shape[1] + 1)
    words = rng.choice(shape[1], 100 * shape[0], p=chances / chances.sum())
    cells = np.repeat(np.arange(shape[0]), 100), words
    return sparse.csr_array((np.ones(len(words)), cells), shape=shape), rng.integers(
        2, size=shape[0]
    )


def job_on(job: str, X: Any, y: Any) -> Callable[[], Any]:
    kind, name = job.split()[0], job.split()[-1]
    if kind == "draw":
        cv = sd.DiagnosedShuffleSplit(1, test_size=0.2, criterion=name, random_state=0)
        return partial(cv.split, X, y)
    cut = len(y) // 5
    test = (
        partial(sd.audit_split, leaks=False)
        if kind == "audit"
        else partial(sd.diagnose_split, statistic=name)
    )
    return partial(test, X[cut:], X[:cut], y[cut:], y[:cut], random_state=0)


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def report_growth() -> None:
    small, large = normal(100_000, 20), normal(1_000_000, 20)
    rows = {}
    for job in JOBS:
        short, long = race({0: job_on(job, *small), 1: job_on(job, *large)}, 3)
        rows[job] = {
            "s": long,
            "time × 100,000 rows'": long / short,
            "extra memory × table": extra_bytes(job_on(job, *large)) / large[0].nbytes,
        }
    show("1,000,000 × 20", pd.DataFrame(rows).T)


def whole_process(make: Callable[[], tuple[Any, Any]]) -> pd.Series:
    data = make()
    costs = {f"{job}, s": seconds(job_on(job, *data), 1) for job in JOBS}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return pd.Series({**costs, "peak of the process, GB": peak})


def report_shapes() -> None:
    tables = {
        "flights": flights,
        "500 × 20,000": partial(normal, 500, 20_000),
        "sparse text": text,
    }
    costs = {
        name: in_fresh_process(whole_process, make) for name, make in tables.items()
    }
    show("Other shapes", pd.DataFrame(costs))


def refusals() -> pd.Series:
    resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30, 2 * 2**30))
    phantom, few = partial(np.broadcast_to, 0.0), np.eye(10)
    levels = pd.DataFrame({"c": pd.Categorical(np.arange(2_100_000) // 2)})
    split = sd.DiagnosedShuffleSplit().split
    times = {}
    for limit, request in {
        "rows": partial(split, phantom((20_000_001, 1))),
        "columns": partial(split, phantom((10, 100_001))),
        "stored values": partial(split, phantom((5_000_001, 100))),
        "sparse columns": partial(split, sparse.csr_array((10, 5_000_001))),
        "levels": partial(split, levels),
        "simulations": partial(sd.audit_split, few, few, n_simulations=1_000_001),
        "designed rows": partial(sd.DuplexSplit().split, phantom((100_001, 5))),
    }.items():
        start = time.perf_counter()
        try:
            request()
        except ValueError as error:
            if "the limit is" not in str(error):
                raise
            times[limit] = time.perf_counter() - start
        else:
            raise AssertionError(f"A request past the limit on {limit} was accepted.")
    return pd.Series(times)


def report_import() -> None:
    ours, theirs = race(
        {
            name: partial(
                subprocess.check_call, [sys.executable, "-c", f"import {name}"]
            )
            for name in ("sklearn_splitdiag", "sklearn.model_selection")
        },
        9,
    )
    show(
        "Import", pd.Series({"as a ratio to sklearn.model_selection's": ours / theirs})
    )


def main() -> None:
    # First, since a child process starts from its parent's peak of memory.
    report_shapes()
    show("Seconds to refuse, under a cap of 2 GB", in_fresh_process(refusals))
    report_import()
    report_growth()


if __name__ == "__main__":
    main()
