"""Today's speed and memory beside those of release 0.2.0, in turns, on one core."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import diamonds_numeric, extra_bytes, load, seconds, show
from scale import flights, normal
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_limits

import sklearn_splitdiag as sd

RELEASE = "016bcfc"
ROOT = Path(__file__).parents[1]


def sides(X: Any, y: Any = None) -> list[Any]:
    cut = X.shape[0] // 5
    return [
        side for each in (X, y) if each is not None for side in (each[cut:], each[:cut])
    ]


def audit(X: Any, y: Any = None, leaks: bool = False) -> Callable[[], Any]:
    return partial(sd.audit_split, *sides(X, y), leaks=leaks, random_state=0)


def leaks(X: Any, y: Any) -> float:
    return seconds(partial(sd.find_leaks, *sides(X, y), random_state=0))


def small_leaks(package: str, name: str, target: str) -> float:
    X = load(package, name).sample(2000, random_state=0)
    return leaks(X, X.pop(target))


def estimate(**options: Any) -> float:
    """With options, time the same work in both: 0.2.0 looks for no leak."""
    split = sides(*normal(10_000, 20))
    model = Ridge().fit(split[0], split[2])
    if options and hasattr(sd, "audit_score"):
        options["leaks"] = False
    return seconds(partial(sd.estimate_score, model, *split, random_state=0, **options))


def test(statistic: str) -> float:
    X = diamonds_numeric().sample(frac=1, random_state=0)
    return seconds(
        partial(sd.diagnose_split, X[10_788:], X[:10_788], statistic=statistic), 7
    )


def small_audit(package: str, name: str) -> float:
    return seconds(audit(load(package, name).sample(1000, random_state=0)), 15)


def holdout() -> float:
    split = partial(sd.diagnosed_train_test_split, *normal(100_000, 20))
    return float(
        np.median([seconds(partial(split, random_state=s), 2) for s in range(15)])
    )


JOBS = {
    "holdout of 100,000 × 20, median s": holdout,
    "lambda test of diamonds, s": partial(test, "lambda"),
    "ks test of diamonds, s": partial(test, "ks"),
    "audit of 1,000 of wa_churn, s": partial(small_audit, "modeldata", "wa_churn"),
    "audit of 1,000 of lending_club, s": partial(
        small_audit, "modeldata", "lending_club"
    ),
    "audit of 1,000 of diamonds, s": partial(small_audit, "ggplot2", "diamonds"),
    "leaks of 2,000 of diamonds, s": partial(
        small_leaks, "ggplot2", "diamonds", "price"
    ),
    "leaks of 2,000 of wa_churn, s": partial(
        small_leaks, "modeldata", "wa_churn", "churn"
    ),
    "leaks of 100,000 × 20, s": lambda: leaks(*normal(100_000, 20)),
    "default estimate of 10,000 × 20, s": estimate,
    "corrected estimate of 10,000 × 20, s": partial(estimate, correct=True),
    "audit of 100,000 × 20, s": lambda: seconds(audit(*normal(100_000, 20))),
    "audit of 1,000,000 × 20, s": lambda: seconds(audit(*normal(1_000_000, 20)), 2),
    "audit of 100,000 × 20, MB": lambda: extra_bytes(audit(*normal(100_000, 20))) / 1e6,
    "audit of 1,000,000 × 20, MB": lambda: (
        extra_bytes(audit(*normal(1_000_000, 20))) / 1e6
    ),
    "audit of 500 × 20,000, s": lambda: seconds(audit(*normal(500, 20_000)), 1),
    "audit of flights, s": lambda: seconds(audit(*flights()), 1),
}


def measure(job: str, code: Path | str) -> float:
    """Run a job in a process that imports the package from a given folder."""
    environment = os.environ | {"PYTHONPATH": str(code)}
    command = [sys.executable, __file__, "--job", job]
    return float(subprocess.check_output(command, env=environment))


def main(words: list[str]) -> None:
    """Run the jobs whose names hold any of the words, or all."""
    jobs = [job for job in JOBS if not words or any(word in job for word in words)]
    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        costs = {job: [measure(job, code) for code in (release, ROOT)] for job in jobs}
    table = pd.DataFrame(costs, index=["0.2.0", "today"]).T
    show("Against 0.2.0", table.assign(gain=table["0.2.0"] / table["today"]))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--job"]:
        with threadpool_limits(1):
            print(JOBS[sys.argv[2]]())
    else:
        main(sys.argv[1:])
