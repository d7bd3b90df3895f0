"""Recognise a search for settings, list its candidates, and choose as it does."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn import clone, model_selection
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

_SPACES = "param_grid", "param_distributions", "search_spaces"
# A subclass may choose its candidates in any way.
_LISTED = model_selection.GridSearchCV, model_selection.RandomizedSearchCV


def any_search(model: Any) -> Any:
    """Give the search that a model is, or that its pipeline ends in, or None."""
    if isinstance(model, Pipeline):
        return any_search(model[-1])
    searches = hasattr(model, "cv") and any(hasattr(model, name) for name in _SPACES)
    return model if searches else None


def own_search(model: Any) -> Any:
    """Give the search if its candidates are known before it runs, or else None."""
    # A pipeline of another library may resample the rows before the search.
    search = model[-1] if type(model) is Pipeline else model
    if type(search) not in _LISTED:
        return None
    return search if search is model or not is_pairwise(search) else None


def is_pairwise(model: Any) -> bool:
    return bool(get_tags(model).input_tags.pairwise)


@dataclass(frozen=True)
class Candidates:
    """What is fitted on each fold: one model, or each setting of a `search`.

    `reads_y` says that steps before the search learn from y. They are then fitted in
    each fold, unlike in the user's own run. `prefix` starts the search's keywords.
    """

    estimators: list[Any]
    search: Any = None
    settings: list[dict[str, Any]] = field(default_factory=list)
    reads_y: bool = False
    prefix: str = ""

    @classmethod
    def whole(cls, model: Any) -> "Candidates":
        model = clone(model)
        if getattr(search := any_search(model), "refit", True) is False:
            # Without a refit, it could not predict the rows of an outer fold.
            names = search.scoring
            has_several = isinstance(names, list | tuple | dict)
            search.set_params(refit=next(iter(names)) if has_several else True)
        return cls([model])

    @classmethod
    def of_search(
        cls, model: Any, X: Any, params: Mapping[str, Any], picked: Any = None
    ) -> "Candidates":
        search = clone(own_search(model))
        settings = _settings(search)
        # A randomized search without a seed draws other settings each time.
        if picked is not None and repr(picked) not in map(repr, settings):
            settings[-1] = picked
        estimators = [
            clone(search.estimator).set_params(**clone(setting, safe=False))
            for setting in settings
        ]
        if not isinstance(model, Pipeline):
            return cls(estimators, search, settings)
        *steps, (name, _) = model.steps
        frozen = _fitted_without_y(model[:-1], X, params) if steps else []
        before = steps if frozen is None else frozen
        pipelines = [Pipeline([*before, (name, last)]) for last in estimators]
        return cls(pipelines, search, settings, frozen is None, f"{name}__")


def _settings(search: Any) -> list[dict[str, Any]]:
    if hasattr(search, "param_grid"):
        return list(model_selection.ParameterGrid(search.param_grid))
    sampler = model_selection.ParameterSampler(
        search.param_distributions, search.n_iter, random_state=search.random_state
    )
    return list(sampler)


def reads_y_before_search(model: Any, X: Any, params: Mapping[str, Any]) -> bool:
    """Whether a pipeline resamples the rows, or learns from y, before its search."""
    if not isinstance(model, Pipeline) or len(model) == 1:
        return False
    resamples = any(hasattr(step, "fit_resample") for _, step in model.steps[:-1])
    return resamples or _fitted_without_y(model[:-1], X, params) is None


def _fitted_without_y(
    steps: Pipeline, X: Any, params: Mapping[str, Any]
) -> list[tuple[str, Any]] | None:
    """Fit the steps before the search on all rows, as the pipeline does."""
    own = {k: v for k, v in params.items() if k.split("__")[0] in steps.named_steps}
    try:
        fitted = clone(steps).fit(X, **own)
    except Exception:
        # If y was not what they lacked, the same error comes back from the folds.
        return None
    return [
        (name, FrozenEstimator(step) if hasattr(step, "fit") else step)
        for name, step in fitted.steps
    ]


def count_fits(fitted: Any) -> int:
    """Count the fits that went into a fitted model, a search's inner ones included."""
    results = getattr(search := any_search(fitted), "cv_results_", {})
    return 1 + len(results.get("mean_fit_time", ())) * getattr(search, "n_splits_", 0)


def choose(candidates: Candidates, figures: Mapping[str, np.ndarray]) -> int:
    """Give the search's `best_index_`, from figures that are candidates × folds.

    They are named as in `cv_results_`, with the deciding one first.
    """
    if not callable(refit := candidates.search.refit):
        return int(_ranks(next(iter(figures.values())).mean(axis=1)).argmin())
    settings = candidates.settings
    results: dict[str, Any] = {"params": settings}
    for key in {key for setting in settings for key in setting}:
        values = np.fromiter((setting.get(key) for setting in settings), dtype=object)
        absent = [key not in setting for setting in settings]
        results[f"param_{key}"] = np.ma.array(values, mask=absent)
    for name, values in figures.items():
        results |= {f"split{k}_{name}": fold for k, fold in enumerate(values.T)}
        results[f"mean_{name}"] = values.mean(axis=1)
        results[f"std_{name}"] = values.std(axis=1)
        results[f"rank_{name}"] = _ranks(values.mean(axis=1))
    return int(refit(results))


def _ranks(means: np.ndarray) -> np.ndarray:
    return rankdata(np.where(np.isnan(means), np.inf, -means), "min").astype(np.int32)
