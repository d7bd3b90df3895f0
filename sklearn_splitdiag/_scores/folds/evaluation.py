"""Evaluate models on folds: the table of scores, and all that must be said of it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._findings.finding import Finding
from ..._permutation.workers import Workers
from ..._schemes.split import Split
from ..new_rows import NewRows
from ..uncertainty import check_confidence
from . import remarks
from .assessment import ModelFolds, Request, assess
from .ranking import score_table
from .tested_rows import TestedRows


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation:
    """The scores of models on folds, in plain values.

    Each row of `table` goes from scikit-learn's `score`, through `plain` (pooled, if
    the folds' mean misleads), `without_search` and `without_choice` (of the best
    model), to `estimate`. `difference` is from the best model, before that choice.
    """

    table: pd.DataFrame
    folds: pd.DataFrame
    best: Hashable
    description: str
    scoring: str
    metric: str
    n_fits: int
    units: str
    best_params: dict[Hashable, dict[str, Any]]
    # Settings that do better on these folds than those that were `picked`.
    better_params: dict[Hashable, dict[str, Any]]
    tied_params: dict[Hashable, list[dict[str, Any]]]
    n_settings: dict[Hashable, int]
    nested: tuple[Hashable, ...]
    weights_reached_fit: dict[Hashable, bool]
    notes: tuple[str, ...]
    findings: tuple[Finding, ...]
    methods: tuple[str, ...]
    new_rows: NewRows | None

    @property
    def headline(self) -> pd.Series:
        """The row of the best model and the first scoring."""
        return self.table.iloc[0]


def evaluate(
    models: Mapping[Hashable, Any],
    X: Any,
    y: Any,
    splits: Sequence[Split],
    *,
    scoring: Any = None,
    params: Mapping[str, Any] | None = None,
    tunes_on_these_folds: bool = False,
    confidence: float = 0.95,
    rng: np.random.Generator,
    workers: Workers,
    X_new: Any = None,
    blanked: Sequence[Hashable] = (),
    picked: Mapping[Hashable, dict[str, Any]] | None = None,
) -> Evaluation:
    """Fit each model once on each fold, and say what score to expect of it.

    X may be a function that gives all rows, prepared from some training positions.
    With `tunes_on_these_folds`, the splits are a search's own, and else outer folds.
    `picked` has the settings that searches took on other folds, and must keep.
    `blanked` names the columns that are constant in X, and must be so in `X_new`.
    """
    confidence = check_confidence(confidence)
    tested = TestedRows(splits, X, y)
    new_rows = None
    if X_new is not None:
        new_rows = NewRows.read(
            tested.dataset, [s.test for s in splits], X_new, rng, blanked
        )
    request = Request(
        X,
        y,
        tested,
        new_rows,
        scoring,
        params or {},
        tunes_on_these_folds,
        confidence,
        rng,
        workers,
    )
    found: dict[Hashable, ModelFolds] = {}
    for name, model in models.items():
        subject = "the model" if len(models) == 1 else f"model {name!r}"
        found[name] = assess(model, subject, request, (picked or {}).get(name))
        if scoring is None:
            remarks.require_one_scoring(list(found.values()))
    first, *others = found.values()
    scorings = [s for s in first.results if all(s in one.results for one in others)]
    order = sorted(found, key=lambda name: -found[name].expected(scorings[0]))
    ranked = [found[name] for name in order]
    leader = ranked[0].results[scorings[0]]
    tunings = {name: one.tuning for name, one in found.items() if one.tuning}
    return Evaluation(
        table=score_table(
            dict(zip(order, ranked, strict=True)), scorings, confidence, rng
        ),
        folds=_folds(found, scorings, splits),
        best=order[0],
        description=remarks.describe_model(ranked[0].model),
        scoring=scorings[0],
        metric=leader.pooled.name if leader.pooled else scorings[0],
        n_fits=sum(one.n_fits for one in ranked),
        units=leader.units.name,
        best_params={name: tuning.best for name, tuning in tunings.items()},
        better_params={name: t.better for name, t in tunings.items() if t.better},
        tied_params={name: tuning.tied for name, tuning in tunings.items()},
        n_settings={name: tuning.n_settings for name, tuning in tunings.items()},
        nested=tuple(name for name, one in found.items() if one.is_nested),
        weights_reached_fit={name: one.weighs_fit for name, one in found.items()},
        notes=remarks.notes(ranked, tested),
        findings=remarks.findings(ranked, tested),
        methods=remarks.methods(ranked, confidence),
        new_rows=new_rows,
    )


def _folds(
    found: Mapping[Hashable, ModelFolds], scorings: list[str], splits: Sequence[Split]
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "fold": k,
            "model": name,
            "n_train": len(split.train),
            "n_test": len(split.test),
        }
        | {scoring: one.results[scoring].scores[k] for scoring in scorings}
        for name, one in found.items()
        for k, split in enumerate(splits)
    )
