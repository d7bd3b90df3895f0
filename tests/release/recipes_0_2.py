"""What release 0.2.0 added to the objects and seeded results in `recipes`."""

from functools import partial

import numpy as np
import pandas as pd
import recipes
from recipes import QUICK, X, checksum, frame, groups, sides, y
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import train_test_split

import sklearn_splitdiag as sd

_rng = np.random.RandomState(1)
_ROWS = 600
plain = pd.DataFrame(_rng.normal(size=(_ROWS, 4)).round(4), columns=list("abcd"))
amount = (plain["a"] + plain["b"] + _rng.normal(size=_ROWS)).round(4).rename("y")
patient = np.arange(_ROWS) // 6
_effect, _traits = _rng.normal(size=100)[patient], _rng.normal(size=(100, 4))[patient]
dated = plain.assign(day=pd.date_range("2021-01-01", periods=_ROWS))
_twice = _rng.randint(300, size=_ROWS)
_walk = _rng.normal(size=_ROWS).cumsum()
_noise = _rng.normal(size=(_ROWS, 4)) / 1000

LEAKY = {
    "none": (plain, amount),
    "copies": (plain.iloc[_twice], amount.iloc[_twice]),
    "near_copies": (plain.iloc[_twice] + _noise, amount.iloc[_twice]),
    "column": (plain.assign(patient=patient), amount + 2 * _effect),
    "neighbours": (plain / 5 + _traits, amount / 3 + 2 * _effect),
    "time": (dated, amount + _walk),
    "target": (plain.assign(total=3 * amount), amount),
}
FAULTS = {
    "sentinel": lambda test: test.assign(a=test["a"].mask(test.index % 9 == 0, -9999)),
    "factor": lambda test: test.assign(b=test["b"] * 100),
}
SPLITTERS = {
    "ForwardSplit": {"n_splits": 3, "time": 0, "gap": 2},
    "HashSplit": {"key": 1, "test_size": 0.3, "salt": "pepper"},
}


def _leaks(name, **options):
    split = train_test_split(*LEAKY[name], random_state=0)
    return sd.find_leaks(*split, random_state=0, **options)


def _audit(fault, forward=False, **options):
    if forward:
        split = [dated[:480], dated[480:], amount[:480], amount[480:]]
        options["time"] = "day"
    else:
        split = train_test_split(plain, amount, random_state=1)
    split[1] = FAULTS[fault](split[1])
    return sd.audit_split(*split, **QUICK, **options)


def _estimate(scoring, **options):
    is_class = scoring in ("roc_auc", "recall")
    split = train_test_split(plain, amount > 0 if is_class else amount, random_state=0)
    model = (LogisticRegression() if is_class else Ridge()).fit(split[0], split[2])
    return sd.estimate_score(model, *split, scoring=scoring, random_state=0, **options)


def objects():
    split = sides(X, y)
    models = {a: Ridge(a).fit(split[0], split[2]) for a in (0.1, 100)}
    called = sd.DiagnosedTrainTestSplit(time="day", **QUICK)
    called(frame, y)
    leaky = train_test_split(*LEAKY["column"], random_state=0)
    return recipes.objects() | {
        "leaky audit": sd.audit_split(*leaky, **QUICK),
        "audit with a cause": _audit("sentinel", tolerance=0.01),
        "forward audit": _audit("factor", forward=True),
        "forward diagnosis": sd.diagnose_split(
            dated[:480], dated[480:], time="day", **QUICK
        ),
        "priced leaks": _leaks("copies", estimator=Ridge()),
        "no leaks": _leaks("none"),
        "corrected estimate": _estimate("r2", correct=True),
        "plain estimate": _estimate("roc_auc", correct=False),
        "bootstrapped estimate": _estimate("recall"),
        "model comparison": sd.compare_models(models, *split, random_state=0),
        "called forward holdout": called,
        **{name: getattr(sd, name)(**options) for name, options in SPLITTERS.items()},
    }


def readings(stored):
    if isinstance(stored, sd.ScoreEstimate):
        wanted = (stored.high - stored.low) / 2
        ends = [stored.score, stored.estimate, stored.low, stored.high]
        return [*ends, stored.rows_needed(wanted)]
    if isinstance(stored, sd.ModelComparison):
        return stored.table.to_numpy(float).ravel().tolist()
    if isinstance(stored, sd.Leaks):
        return [len(stored.pairs), stored.score or 0, stored.score_without_leaks or 0]
    if getattr(stored, "time", None) == "day":
        return [checksum(stored.split(frame, y)), stored.diagnosis_.pvalue]
    return recipes.readings(stored)


def _forward(**options):
    return [checksum(sd.ForwardSplit(time="day", **options).split(frame, y))]


def _scored(scoring):
    return [_estimate(scoring).score]


SEEDED = recipes.SEEDED | {
    **{f"score, {s}": partial(_scored, s) for s in ("r2", "roc_auc")},
    "forward, rows": partial(_forward, n_splits=4, max_train_size=50),
    "forward, durations": partial(_forward, n_splits=2, test_size="90D", gap="10D"),
    "forward, groups": lambda: [
        checksum(sd.ForwardSplit(1, time="day").split(frame, y, groups + 40 * (y > 0)))
    ],
    "hashed": lambda: [checksum(sd.HashSplit(key="day").split(frame))],
}
