"""A table in which faults are planted."""

import numpy as np
import pandas as pd
from tables import halves


def honest(n=1000):
    rng = np.random.default_rng(3)
    a = rng.normal(size=n)
    table = pd.DataFrame(
        {
            "a": a,
            "b": a + rng.normal(size=n) / 3,
            "c": rng.choice(["Köln", "New York", "Lima"], n),
            "d": rng.integers(30, size=n),
            "e": rng.normal(size=n),
        },
        index=[f"row {i}" for i in range(n)],
    )
    return halves(table, n // 5)


def first(test, count):
    return np.arange(len(test)) < count


def shop(n=1000, seed=0):
    """Columns as people have them: skewed, whole, related, and a target."""
    rng = np.random.default_rng(seed)
    age, region = (
        rng.integers(18, 80, n),
        rng.choice(["north", "south", "east"], n, p=[0.4, 0.4, 0.2]),
    )
    table = pd.DataFrame(
        {
            "age": age.astype(float),
            "income": (30_000 * rng.lognormal(age / 100, 0.4)).round(2),
            "height": rng.normal(1.7, 0.1, n),
            "balance": rng.normal(size=n) + 2 * (region == "north"),
            "trend": rng.normal(size=n),
            "region": region,
        },
        index=np.arange(n) + 5000,
    )
    table["spend"] = age / 20 + table["trend"] + rng.normal(size=n) / 2
    return halves(table, n // 5)


def entries(audit):
    return [(entry["column"], entry["cause"]) for entry in audit.to_dict()["entries"]]
