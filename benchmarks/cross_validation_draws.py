"""Draws of tables with their true scores, and models that remember their fits.

The fits are kept on disk, so that trying another interval costs no fit.
"""

import hashlib
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import dates_as_numbers, load, one_hot
from scipy.signal import lfilter
from sklearn import ensemble, linear_model, neighbors, tree
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import check_scoring
from sklearn.preprocessing import StandardScaler
from yardstick import TABLES as YARDSTICK

CACHE = Path(tempfile.gettempdir()) / "splitdiag-cross-validation"
UNSEEN = 10_000
# Package, table, target, and the columns that restate it.
TABLES = {
    "tuning": YARDSTICK["benchmark"],
    "held-out": [
        ("AER", "CPSSW8", "earnings"),
        ("Ecdat", "BudgetFood", "wfood"),
        ("Ecdat", "VietNamH", "lntotal", "lnrlfood"),
        ("modeldata", "mlc_churn", "churn"),
        ("AER", "SmokeBan", "smoker"),
        ("ISLR", "Default", "student"),
    ],
}
FIVE_CLASSES = {
    "tuning": ("ggplot2", "diamonds", "cut"),
    "held-out": ("carData", "GSSvocab", "educGroup", "educ"),
}
# Tables of two classes, whose rarer one is drawn only a few times.
RARE = {
    "tuning": [
        ("survival", "flchain", "death", "futime", "chapter"),
        ("modeldata", "credit_data", "Status"),
        ("ISLR", "Default", "default"),
    ],
    "held-out": [
        ("modeldata", "mlc_churn", "churn"),
        ("AER", "SmokeBan", "smoker"),
        ("modeldata", "attrition", "Attrition"),
    ],
}
# Package, table, target and entity. Most entities are left to give the truth.
PANELS = {
    "tuning": [
        ("AER", "PSID7682", "wage", "id"),
        ("HLMdiag", "wages", "lnw", "id"),
        ("wooldridge", "wagepan", "union", "nr"),
    ],
    "held-out": [
        ("Ecdat", "LaborSupply", "lnwg", "id"),
        ("mlmRev", "egsingle", "math", "childid"),
        ("geepack", "ohio", "resp", "id"),
    ],
}
# Package, table, column, and the lags that forecast it.
SERIES = {
    "tuning": [("fpp2", "elecdemand", "Demand", (1, 2, 48))],
    "held-out": [
        ("modeldata", "Chicago", "ridership", (1, 7, 14)),
        ("datasets", "treering", "value", (1, 2, 3)),
    ],
}
FOR_AMOUNTS = ["r2", "neg_mean_squared_error", "neg_mean_absolute_error"]
FOR_TWO_CLASSES = ["accuracy", "roc_auc", "neg_log_loss", "neg_brier_score", "f1"]
FOR_MORE_CLASSES = ["accuracy", "f1_macro"]

_FOREST = {"n_estimators": 30, "min_samples_leaf": 2, "random_state": 0}
# Each is a regressor and a classifier.
MODELS: dict[str, Any] = {
    "linear": lambda: (
        linear_model.Ridge(),
        linear_model.LogisticRegression(max_iter=500),
    ),
    "neighbours": lambda k=None, weights="uniform": (
        neighbors.KNeighborsRegressor(k or 5, weights=weights),
        neighbors.KNeighborsClassifier(k or 15, weights=weights),
    ),
    "forest": lambda: (
        ensemble.RandomForestRegressor(max_features=0.33, **_FOREST),
        ensemble.RandomForestClassifier(**_FOREST),
    ),
    "tree": lambda depth, leaf: [
        kind(
            max_depth=depth, min_samples_leaf=leaf, max_features=0.5, random_state=leaf
        )
        for kind in (tree.DecisionTreeRegressor, tree.DecisionTreeClassifier)
    ],
}


@dataclass
class Draw:
    """Rows to cross-validate, and rows that give the truth."""

    name: str
    X: np.ndarray
    y: np.ndarray
    X_unseen: np.ndarray
    y_unseen: np.ndarray
    options: dict[str, Any] = field(default_factory=dict)
    known: dict[Any, Any] = field(default_factory=dict)

    @property
    def classifies(self) -> bool:
        return self.y.dtype.kind == "i"

    @property
    def scorings(self) -> list[str]:
        if not self.classifies:
            return FOR_AMOUNTS
        return FOR_TWO_CLASSES if self.y.max() == 1 else FOR_MORE_CLASSES

    def model(self, kind: str, setting: tuple = ()) -> Any:
        remembering = RememberedClassifier if self.classifies else RememberedRegressor
        return remembering(kind, setting)

    def truth(self, kind: str, setting: tuple = ()) -> dict[str, float]:
        """Score the model, fitted on all drawn rows, on the unseen ones."""
        if (key := ("truth", kind, setting)) not in self.known:
            model = MODELS[kind](*setting)[self.classifies].fit(self.X, self.y)
            scorer = check_scoring(model, self.scorings)
            self.known[key] = scorer(model, self.X_unseen, self.y_unseen)
        return self.known[key]

    @contextmanager
    def remembered(self) -> Iterator["Draw"]:
        """Let the remembering models look up this draw's fits, and add to them."""
        path = CACHE / f"{self.name}.pickle"
        self.known = pickle.loads(path.read_bytes()) if path.exists() else {}
        before = len(self.known)
        _Remembered.draw = self
        _Remembered.places = {row.tobytes(): i for i, row in enumerate(self.X)}
        yield self
        if len(self.known) > before:
            CACHE.mkdir(exist_ok=True)
            path.write_bytes(pickle.dumps(self.known))


class _Remembered(BaseEstimator):
    """Predicts all rows of the current draw, once for each set of training rows."""

    draw: Draw
    places: dict[bytes, int]

    def __init__(self, kind: str, setting: tuple = ()) -> None:
        self.kind, self.setting = kind, setting

    def fit(self, X: np.ndarray, y: np.ndarray) -> "_Remembered":
        draw, rows = self.draw, hashlib.sha1(X.tobytes() + y.tobytes()).digest()
        if (key := (rows, self.kind, self.setting)) not in draw.known:
            model = MODELS[self.kind](*self.setting)[draw.classifies].fit(X, y)
            respond = model.predict_proba if draw.classifies else model.predict
            draw.known[key] = respond(draw.X)
        self.outputs_ = draw.known[key]
        if draw.classifies:
            self.classes_ = np.unique(y)
        return self

    def _look_up(self, X: np.ndarray) -> np.ndarray:
        return self.outputs_[[self.places[row.tobytes()] for row in X]]


class RememberedRegressor(RegressorMixin, _Remembered):
    def predict(self, X: np.ndarray) -> np.ndarray:
        return self._look_up(X)


class RememberedClassifier(ClassifierMixin, _Remembered):
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self._look_up(X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self._look_up(X).argmax(axis=1)]


@cache
def _read(package: str, name: str, target: str, *dropped: str) -> tuple[Any, ...]:
    X = load(package, name).dropna(subset=target)
    y, aside = X.pop(target), [X.pop(column) for column in dropped]
    y = pd.factorize(y, sort=True)[0] if y.nunique() <= 20 else y.to_numpy(float)
    return one_hot(dates_as_numbers(X)), y, *aside


def _draw(name: str, X: Any, y: Any, drawn: Any, unseen: Any, **options: Any) -> Draw:
    varies = X[drawn].std(axis=0) > 0
    scaler = StandardScaler().fit(X[drawn][:, varies])
    X, X_unseen = (scaler.transform(X[rows][:, varies]) for rows in (drawn, unseen))
    return Draw(name, X, y[drawn], X_unseen, y[unseen], options)


def draw_rows(source: tuple, n_rows: int, seed: int) -> Draw:
    X, y, *_ = _read(*source)
    order = np.random.default_rng([seed, n_rows]).permutation(len(y))
    name = f"{source[1]}-{source[2]}-{n_rows}-{seed}"
    return _draw(name, X, y, order[:n_rows], order[n_rows:][:UNSEEN])


def draw_events(source: tuple | int, n_events: int, seed: int) -> Draw:
    """Draw 200 rows with so many events, from a table or from so many noise columns."""
    rng = np.random.default_rng([seed, n_events])
    if isinstance(source, int):
        X, y, name = rng.normal(size=(UNSEEN, source)), np.arange(UNSEEN) % 2, source
    else:
        (X, y, *_), name = _read(*source), source[1]
    y, order = y ^ int(y.mean() > 0.5), rng.permutation(len(y))
    drawn = np.r_[
        order[y[order] == 1][:n_events], order[y[order] == 0][: 200 - n_events]
    ]
    unseen = order[~np.isin(order, drawn)][:UNSEEN]
    return _draw(f"{name}-{n_events}-events-{seed}", X, y, drawn, unseen)


def draw_entities(source: tuple, n_entities: int, seed: int) -> Draw:
    X, y, entities = _read(*source)
    codes = pd.factorize(entities)[0]
    order = np.random.default_rng([seed, n_entities]).permutation(codes.max() + 1)
    is_drawn = order[codes] < n_entities
    name = f"{source[1]}-{n_entities}-entities-{seed}"
    return _draw(name, X, y, is_drawn, ~is_drawn, groups=codes[is_drawn])


def draw_stretch(source: tuple, n_rows: int, seed: int) -> Draw:
    """Take a stretch of a real series. The truth is on as many rows that follow it."""
    values, lags = load(*source[:2])[source[2]].to_numpy(float), source[3]
    X = np.column_stack([np.roll(values, lag) for lag in lags])
    start = np.random.default_rng(seed).integers(max(lags), len(X) - 2 * n_rows)
    drawn, name = start + np.arange(n_rows), f"{source[1]}-{n_rows}-times-{seed}"
    return _draw(name, X, values, drawn, drawn + n_rows, time=np.arange(n_rows))


def draw_process(memory: float, n_rows: int, seed: int) -> Draw:
    """Simulate features and errors that are autoregressive, of variance 1."""
    shocks = np.random.default_rng(seed).normal(size=(200 + n_rows + UNSEEN, 4))
    series = lfilter([(1 - memory**2) ** 0.5], [1, -memory], shocks, axis=0)[200:]
    X, y = series[:, :3], series[:, 0] + np.sin(2 * series[:, 1]) + series[:, 3]
    drawn, unseen = np.split(np.arange(len(y)), [n_rows])
    name = f"process-{memory}-{n_rows}-{seed}"
    return _draw(name, X, y, drawn, unseen, time=drawn)
