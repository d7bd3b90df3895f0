"""The tables of the benchmark of scores, as numbers."""

from functools import cache

import numpy as np
from common import dates_as_numbers, load
from scores_limits import as_numbers
from yardstick import TABLES as YARDSTICK

TABLES = {
    **YARDSTICK,
    # The method was settled on the yardstick's tables, before any of these was tried.
    "held-out": [
        ("AER", "CPSSW8", "earnings"),
        ("Ecdat", "BudgetFood", "wfood"),
        ("Ecdat", "VietNamH", "lntotal"),
        ("modeldata", "mlc_churn", "churn"),
        ("AER", "SmokeBan", "smoker"),
        ("ISLR", "Default", "student"),
        ("carData", "GSSvocab", "educGroup"),
    ],
}
# These columns restate the target.
RESTATED = {"VietNamH": ["lnrlfood"], "GSSvocab": ["educ"]}

Source = tuple[str, str, str]


@cache
def read(source: Source) -> tuple[np.ndarray, np.ndarray]:
    X = load(*source[:2]).dropna(subset=source[2])
    X = X.drop(columns=RESTATED.get(source[1], []))
    y = X.pop(source[2])
    return as_numbers(dates_as_numbers(X), y)
