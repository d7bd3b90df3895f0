"""The verdicts of `audit_score` on honest and on leaky folds, and what it costs."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import leaks_tables
import numpy as np
import pandas as pd
from common import show
from sklearn import model_selection as selection
from sklearn.datasets import make_regression
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor

from sklearn_splitdiag import audit_score

SETS = {"tuning": "core", "held-out": "aside"}
# A panel is harmful if the error on new entities is this many times the one reported.
HARMFUL = 1.1


def honest(tables: str, draws: int) -> None:
    """Audit the default folds of 600 independent rows. The model plays no part."""
    part, cases = SETS[tables], []
    for entry in [*leaks_tables.INDEPENDENT[part], *leaks_tables.GENERATED[part]]:
        for seed in range(max(draws // 4, 1)):
            X, y = (side[:600] for side in leaks_tables.independent(entry, seed))
            is_amount = y.dtype.kind in "if" and y.nunique() > 20
            model = DummyRegressor() if is_amount else DummyClassifier()
            y = y if is_amount or y.nunique() < 5 else y > y.median()
            report = audit_score(model, X, y, random_state=seed)
            cases.append(
                (leaks_tables.name_of(entry), not report.sound, not report.passed)
            )
    found = pd.DataFrame(cases, columns=["table", "unsound", "failed"])
    show(f"{len(found)} honest cross-validations", found[["unsound", "failed"]].mean())
    print("Unsound:", found["table"][found["unsound"]].value_counts().to_dict())


def gap(tables: str, draws: int) -> None:
    """Shuffle the rows of a panel into folds, and compare with grouped folds."""
    forest = ExtraTreesRegressor(10, min_samples_leaf=2, random_state=0)
    scoring, cases = "neg_root_mean_squared_error", []
    grouped = selection.GroupKFold(5, shuffle=True, random_state=0)
    for entry in leaks_tables.PANELS[SETS[tables]]:
        table, y, entity = leaks_tables.panel(entry, 0)
        text = table.select_dtypes(exclude="number")
        table = table.assign(**{name: pd.factorize(text[name])[0] for name in text})
        for has_id, X in {True: table, False: table.drop(columns=entity)}.items():
            truth = selection.cross_val_score(
                forest, X, y, groups=table[entity], cv=grouped, scoring=scoring
            ).mean()
            report = audit_score(forest, X, y, scoring=scoring, random_state=0)
            if truth / report.score >= HARMFUL:
                closed = (report.estimate - report.score) / (truth - report.score)
                cases.append((leaks_tables.name_of(entry), has_id, closed))
    found = pd.DataFrame(cases, columns=["table", "id", "closed"])
    show("Share of the gap closed", found.set_index(["table", "id"]).unstack())
    # Giving no estimate closes nothing.
    show("Median", found.fillna(0).groupby("id")["closed"].agg(["median", "size"]))


class CountedBoosting(HistGradientBoostingRegressor):
    n_fits = 0

    def fit(self, X: Any, y: Any) -> Any:
        CountedBoosting.n_fits += 1
        return super().fit(X, y)


def _cost(work: Callable[[], Any]) -> dict[str, float]:
    CountedBoosting.n_fits, start = 0, time.process_time()
    score = work()
    seconds = time.process_time() - start
    return {"score": score, "fits": CountedBoosting.n_fits, "CPU seconds": seconds}


def cost(tables: str, draws: int) -> None:
    """Cross-validate boosting on 100,000 × 20."""
    X, y = make_regression(100_000, 20, noise=50, random_state=0)
    model = CountedBoosting(random_state=0)
    cv = selection.KFold(5, shuffle=True, random_state=0)
    audit = partial(audit_score, model, X, y, cv=cv, random_state=0)
    works = {
        "cross_val_score": lambda: selection.cross_val_score(model, X, y, cv=cv).mean(),
        "audit_score": lambda: audit().score,
    }
    found = pd.DataFrame({name: _cost(work) for name, work in works.items()}).T
    seconds = found["CPU seconds"]
    show("100,000 × 20", found.assign(ratio=seconds / seconds.iloc[0]))
    print("The scores are equal:", np.ptp(found["score"]) == 0)


SECTIONS = {"honest": honest, "gap": gap, "cost": cost}
