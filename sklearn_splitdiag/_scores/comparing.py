"""Which of these fitted models is better, and which cannot be told apart?"""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from .._exceptions import quote
from .._table.reading import Inputs
from .assessing import Scored, assess, score_model
from .cautions import cautions
from .comparison import ModelComparison
from .holdout import Holdout
from .scorers import likely_scorer, scoring_name

_COLUMNS = ["score", "estimate", "low", "high"]
_DIFFERENCES = ["difference", "difference_low", "difference_high"]


def compare_models(
    models: Mapping[Any, Any],
    X_train: Any,
    X_test: Any,
    y_train: Any,
    y_test: Any,
    *,
    scoring: Any = None,
    confidence: float = 0.95,
    groups_train: Any = None,
    groups_test: Any = None,
    time: Any = None,
    stratify: Any = None,
    correct: bool = True,
    random_state: Any = None,
) -> ModelComparison:
    """Rank fitted models by their estimates, and say which differences may be luck.

    The differences are paired, row by row. Their intervals hold for all pairs of
    models at once, so they allow for the number of models and for picking the best.

    Parameters
    ----------
    models : dict
        Models by name, all fitted on the training rows. None is refitted or changed.
    X_train, X_test, y_train, y_test : table or array-like
        The split, as the models take it.
    scoring, confidence, groups_train, groups_test, time, stratify, correct, \
random_state
        As in `estimate_score`.

    Returns
    -------
    ModelComparison

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn.model_selection import train_test_split
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> from sklearn_splitdiag import compare_models
    >>> split = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
    >>> models = {
    ...     "tree": DecisionTreeRegressor(random_state=0).fit(split[0], split[2]),
    ...     "linear": LinearRegression().fit(split[0], split[2]),
    ... }
    >>> table = compare_models(models, *split, scoring="r2", random_state=0).table
    >>> (table["difference_high"] < 0).to_dict()
    {'linear': False, 'tree': True}
    """
    if not isinstance(models, Mapping):
        raise TypeError(
            "models must be a dict of fitted models by name, such as {'ridge': a, "
            f"'forest': b}}; got {type(models).__name__}."
        )
    if not models:
        raise ValueError("models is empty. Pass at least one fitted model, by name.")
    holdout = Holdout(
        Inputs.split((X_train, X_test), (y_train, y_test), (groups_train, groups_test)),
        time=time,
        stratify=stratify,
        correct=correct,
        confidence=confidence,
        random_state=random_state,
    )
    return compare_on(holdout, models, scoring)


def _common_name(scored: Mapping[Hashable, Scored], scoring: Any) -> str:
    """Name the metric. Without a scoring, each model brings its own."""
    names = {
        name: one.metric.name if one.metric else scoring_name(scoring)
        for name, one in scored.items()
    }
    if len(set(names.values())) == 1:
        meant = {repr(likely_scorer(one.model, scoring)) for one in scored.values()}
        if len(meant) == 1 or all(one.metric for one in scored.values()):
            return next(iter(names.values()))
    if scoring is not None:
        return scoring_name(scoring)
    raise ValueError(
        f"The models' own score methods measure different things: {quote(names)} give "
        f"{quote(names.values())}. Pass one scoring for all."
    )


def compare_on(
    holdout: Holdout, models: Mapping[Any, Any], scoring: Any
) -> ModelComparison:
    scored = {
        name: score_model(holdout, model, scoring, f"Model {name!r}")
        for name, model in models.items()
    }
    metric = _common_name(scored, scoring)
    assessed: dict[Hashable, Any] = assess(holdout, scored, scoring)
    ranked = sorted(assessed, key=lambda name: -assessed[name].estimate)
    best = assessed[ranked[0]]
    # By Bonferroni's rule over all pairs, since any model might have come first.
    n_pairs = max(len(ranked) * (len(ranked) - 1) // 2, 1)
    confidence = 1 - (1 - holdout.confidence) / n_pairs
    rows = [
        [
            *(getattr(found, column) for column in _COLUMNS),
            found.estimate - best.estimate,
            *([0.0, 0.0] if found is best else found.interval_less(best, confidence)),
        ]
        for found in (assessed[name] for name in ranked)
    ]
    index = pd.Index(ranked, tupleize_cols=False)
    return ModelComparison(
        table=pd.DataFrame(rows, index, _COLUMNS + _DIFFERENCES),
        corrected=any(not found.refusal for found in assessed.values()),
        scoring=metric,
        confidence=holdout.confidence,
        notes=cautions(holdout, assessed, models[ranked[0]]),
    )
