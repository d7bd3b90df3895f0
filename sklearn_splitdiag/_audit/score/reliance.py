"""What a score rests on: how far it falls when one column is shuffled."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

from ..._exceptions import describe, ignoring_warnings
from ..._leaks.columns import unmerged
from ..._leaks.rows import MOST_COLUMNS, row_order, table_rows
from ..._pilots.outputs import Outputs, StandIn
from ..._pilots.refits import is_pairwise
from ..._schemes.split import Split
from ..._scores.evaluation import Evaluation
from ..._scores.fitting import KEPT_ROWS, Fitted, Request, fit_folds
from ..._scores.intervals import FEW_ROWS, Score
from ..._scores.predictions import Predictions
from ..._scores.ranking import jointly
from ..._scores.searches import any_search, with_setting
from ..._table.altering import holds_columns, with_cells_of
from ..._table.containers import take_rows
from ..._table.dataset import Dataset

# Each column costs the model one more prediction of the rows.
_SHUFFLED = 8


def no_falls() -> pd.Series:
    return pd.Series([], index=pd.Index([], dtype=object), dtype=float, name="fall")


@dataclass(frozen=True, eq=False)
class Reliance:
    """The `falls` by column, largest first, and whether the first is beyond chance."""

    falls: pd.Series = field(default_factory=no_falls)
    is_clear: bool = False
    n_fits: int = 0
    note: str = ""


def measure_reliance(reported: Evaluation, name: Hashable) -> Reliance:
    """Shuffle the leading columns, in test rows of the models that the folds fitted."""
    request, fitted = reported.request, reported.fitted[name]
    dataset, n_fits = request.splits[0].dataset, 0
    if dataset.y is None or callable(dataset.columns) or is_pairwise(fitted.model):
        return Reliance()
    try:
        with ignoring_warnings():
            if not (names := _shortlist(dataset)):
                return Reliance()
            if fitted.settings:
                request = replace(request, splits=request.splits[-1:], X_new=None)
                fitted, n_fits = _fit_winner(fitted, request), 1
            outputs = fitted.candidates[0]
            folds = outputs.get(reported.ranking.scoring) or next(
                iter(outputs.values())
            )
            whole, *shuffled = _scores(fitted.estimators, folds, request.splits, names)
            falls = pd.Series(
                [whole.centre - each.centre for each in shuffled],
                pd.Index(names, dtype=object, tupleize_cols=False),
                name="fall",
            )
            if len(whole.predictions.rows) < FEW_ROWS or falls.isna().any():
                return Reliance(n_fits=n_fits)
            # Any column might have come first, so the level is Bonferroni's.
            level = jointly(reported.ranking.confidence, len(names))
            reach = whole.reach_from(shuffled[falls.argmax()], level)[0]
    except Exception as error:
        note = f"relies_on is empty, as shuffling a column gave {describe(error)}."
        return Reliance(n_fits=n_fits, note=note)
    falls = falls.sort_values(ascending=False, kind="stable")
    return Reliance(falls, bool(falls.iloc[0] > reach), n_fits)


def _shortlist(dataset: Dataset) -> list[Hashable]:
    """Name the columns of X that a small forest leans on most."""
    rows = dataset.derived(table_rows)
    is_sampled = np.zeros(len(rows), dtype=bool)
    is_sampled[dataset.derived(row_order)[:KEPT_ROWS]] = True
    rows = rows.where(is_sampled).labelled
    # A wide table's inputs are its strongest columns, and components that X lacks.
    merged = rows.inputs if len(rows.features) > MOST_COLUMNS else rows.features
    texts, columns = (
        [c for c in each if _is_in_X(dataset, c.name)]
        for each in (rows.text, [part for one in merged for part in unmerged(one)])
    )
    if len(texts) + len(columns) > _SHUFFLED and columns and rows.targets:
        values = np.column_stack([column.values for column in columns])
        ranks = pd.DataFrame(values).rank().fillna(0)
        shape = {"max_features": 0.5, "max_depth": _SHUFFLED // 2}
        forest = RandomForestRegressor(_SHUFFLED, **shape, random_state=0)
        weights = forest.fit(ranks.to_numpy(), rows.y.squeeze()).feature_importances_
        columns = [columns[k] for k in np.argsort(-weights, kind="stable")]
    # The forest cannot read texts, so the first two are tried unseen.
    return [c.name for c in (*texts[:2], *columns, *texts[2:])][:_SHUFFLED]


def _is_in_X(dataset: Dataset, name: Hashable) -> bool:
    return holds_columns(dataset.X, [dataset.name_in_X(name)])


def _fit_winner(fitted: Fitted, request: Request) -> Fitted:
    """Fit the setting that a search picked, since the search keeps no model."""
    winner = with_setting(fitted.model, fitted.settings[0])
    scoring = request.scoring or any_search(fitted.model).scoring
    return fit_folds(winner, fitted.subject, replace(request, scoring=scoring))


def _scores(
    models: Sequence[Any],
    folds: Sequence[Outputs],
    splits: Sequence[Split],
    names: list[Hashable],
) -> list[Score]:
    """Score the first folds as they are, and then with each column shuffled."""
    dataset, rng = splits[0].dataset, np.random.default_rng(0)
    places = [
        np.sort(rng.permutation(len(s.test))[:KEPT_ROWS]) for s in splits[: len(models)]
    ]
    splits = [
        replace(s, test=s.test[own]) for s, own in zip(splits, places, strict=False)
    ]
    donors = rng.permutation(np.concatenate([split.test for split in splits]))
    versions: list[list[Outputs]] = [[] for _ in range(len(names) + 1)]
    for model, outputs, split, own in zip(models, folds, splits, places, strict=False):
        given, donors = np.split(donors, [len(own)])
        # One call predicts all versions, as a model's overhead may outweigh its work.
        blocks = np.arange(len(versions) * len(own)).reshape(len(versions), -1)
        rows = np.tile(split.test, len(versions))
        X = take_rows(dataset.X, rows)
        for name, block in zip(names, blocks[1:], strict=True):
            others = rows.copy()
            others[block] = given
            X = with_cells_of(X, take_rows(dataset.X, others), dataset.name_in_X(name))
        stacked = outputs.take(np.tile(own, len(versions)))
        stacked = replace(
            stacked.on(StandIn(model, X, {}), "shuffled"), weights=stacked.weights
        )
        y = take_rows(dataset.y, split.test)
        for version, block in zip(versions, blocks, strict=True):
            version.append(stacked.take(block).scored(y))
    predictions = Predictions(splits, {None: [{None: versions[0]}]})
    return [Score(predictions, version) for version in versions]
