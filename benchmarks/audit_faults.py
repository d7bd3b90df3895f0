"""The tables of the audit's benchmark, and the faults that are planted in them.

Each draw takes 1,000 rows, 800 for training and 200 for testing, and plants one fault
in two correlated numeric columns a and b, or in a categorical column c.
"""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from common import load

TABLES = {
    "wa_churn": ("modeldata", "tenure", "total_charges", "contract"),
    "lending_club": ("modeldata", "total_bal_il", "total_il_high_credit_limit", "term"),
    "diamonds": ("ggplot2", "carat", "price", "cut"),
}
# These had no part in tuning.
HELD_OUT = {
    "credit_data": ("modeldata", "Amount", "Price", "Home"),
    "Computers": ("Ecdat", "price", "hd", "cd"),
    "SaratogaHouses": ("mosaicData", "livingArea", "price", "heating"),
}
FAULTS = [
    "biased",
    "narrowed",
    "widened",
    "offset",
    "decoupled",
    "mix",
    "missing",
    "new level",
]
# Faults in a few rows, and the cause that the audit should name.
BUGS = {
    "sentinel": "sentinel",
    "units": "factor",
    "mean-filled": "filled-in value",
    "zero-filled": "filled-in value",
    "rounded": "rounding",
    "clipped": "cap",
    "corner": None,
    "gap": None,
}
# Faults of preparation, which are hard to miss, and the cause to be named.
SLIPS = {
    "thousands": "factor",
    "inches": "factor",
    "some pounds": "factor",
    "fahrenheit": "factor",
    "standardised": "factor",
    "shifted": "shift",
    "negated": "sign",
    "some negated": "sign",
    "logged": "logarithm",
    "median-filled": "filled-in value",
    "coded 999": "sentinel",
    "floored": "cap",
    "wild": "out of range",
    "columns swapped": "swapped columns",
    "levels swapped": "swapped levels",
    "lagged": "out of step",
    "respelled": "spelling",
    "renamed": "spelling",
    "sorted": "cut",
}
ROWS, TESTED = 1000, 200


@cache
def least_correlated(name: str) -> tuple[str, str]:
    numbers = load((TABLES | HELD_OUT)[name][0], name).select_dtypes("number")
    commonest = numbers.apply(lambda column: column.value_counts(normalize=True).max())
    continuous = numbers.loc[:, (numbers.nunique() > 30) & (commonest < 0.2)]
    return continuous.corr("spearman").abs().stack().idxmin()


def slipped(
    fault: str, known: pd.Series, x: pd.Series, other: pd.Series, rng: Any
) -> Any:
    """Give a test column after a slip, beside its training rows and its partner."""
    some, (first, second) = rng.random(len(x)) < 0.08, known.value_counts().index[:2]
    return {
        "thousands": lambda: x / 1000,
        "inches": lambda: x * 2.54,
        "some pounds": lambda: x.mask(some, x * 22.0462),
        "fahrenheit": lambda: 1.8 * x + 5 * known.std(),
        "standardised": lambda: (x - known.mean()) / known.std(),
        "shifted": lambda: x - 3 * round(known.std(), 1),
        "negated": lambda: -x,
        "some negated": lambda: x.mask(some, -x),
        "logged": lambda: np.log1p(x),
        "median-filled": lambda: x.mask(rng.random(len(x)) < 0.15, known.median()),
        "coded 999": lambda: x.mask(some, 999_999),
        "floored": lambda: x.clip(lower=known.quantile(0.2)),
        "wild": lambda: x.mask(some, known.max() * rng.uniform(-40, 40, len(x))),
        "columns swapped": lambda: other,
        "levels swapped": lambda: x.replace({first: second, second: first}),
        "lagged": lambda: np.roll(x, 1),
        "respelled": lambda: x.str.upper() + " ",
        "renamed": lambda: x.replace(second, "other name"),
        "sorted": lambda: x,
    }[fault]()


def plant(
    name: str, fault: str, strength: float, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """Give the two sides, and the column that the fault is in."""
    package, a, b, c = (TABLES | HELD_OUT)[name]
    number = [*FAULTS, "none", "copies", *BUGS, *SLIPS].index(fault)
    rng = np.random.default_rng([seed, number])
    rows = load(package, name).sample(ROWS, random_state=rng).reset_index(drop=True)
    rank = rows[a].rank(pct=True).to_numpy()
    outer = (rank <= 0.07) | (rank > 0.93)

    def weigh(chosen: Any, weight: float) -> np.ndarray:
        return np.where(chosen, 1 + strength * (weight - 1), 1)

    weights = {
        "biased": np.exp(1.2 * strength * rank),
        "narrowed": weigh(outer, 0),
        "widened": weigh(outer, 3),
        "mix": weigh(rows[c] == rows[c].mode()[0], 2.2),
        "gap": weigh((rank > 0.55) & (rank <= 0.65), 0),
    }.get(fault, np.ones(ROWS))
    if fault == "corner":
        a, b = least_correlated(name)
        first, second = (rows[column].rank(pct=True) for column in (a, b))
        corners = ((first > 0.7) & (second <= 0.4)) | ((first <= 0.3) & (second > 0.6))
        weights = weigh(corners, 4)
    tested = rng.choice(ROWS, TESTED, replace=False, p=weights / weights.sum())
    if fault == "sorted":
        tested = np.argsort(rank, kind="stable")[-TESTED:]
    train, test = rows.drop(tested), rows.loc[tested].astype({a: float, b: float})
    if fault in SLIPS:
        column = c if SLIPS[fault] in ("spelling", "swapped levels") else a
        changed = {column: slipped(fault, train[column], test[column], test[b], rng)}
        if fault == "columns swapped":
            changed[b] = test[a]
        return train, test.assign(**changed), column

    def some(share: float) -> pd.Index:
        return pd.Index(
            rng.choice(tested, round(share * strength * TESTED), replace=False)
        )

    if fault == "offset":
        test[a] += 0.3 * strength * rows[a].std()
    elif fault == "decoupled":
        chosen = some(0.5)
        test.loc[chosen, b] = rng.permutation(test.loc[chosen, b])
    elif fault == "missing":
        test.loc[some(0.06), a] = np.nan
    elif fault == "new level":
        test.loc[some(0.04), c] = "unseen"
    elif fault == "sentinel":
        test.loc[some(0.03), a] = -9999
    elif fault == "units":
        test.loc[some(0.05), a] *= 1000
    elif fault == "mean-filled":
        test.loc[some(0.08), a] = train[a].mean()
    elif fault == "zero-filled":
        test.loc[some(0.08), b] = 0
    elif fault == "rounded":
        step, chosen = 10 ** np.floor(np.log10(rows[a].std())) / 2, some(0.5)
        test.loc[chosen, a] = (test.loc[chosen, a] / step).round() * step
    elif fault == "clipped":
        test[a] = test[a].clip(upper=rows[a].quantile(0.93))
    elif fault == "copies":
        test = pd.concat([test[40:], train.sample(40, random_state=rng)])
    return (
        train,
        test,
        {"decoupled": b, "zero-filled": b, "mix": c, "new level": c}.get(fault, a),
    )
