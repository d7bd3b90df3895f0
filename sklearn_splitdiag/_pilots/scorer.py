"""The one way to call a scorer. Only this file reads its private attributes."""

import copy
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn import get_config, metrics
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.linear_model import GammaRegressor, PoissonRegressor, TweedieRegressor
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

_PLAIN_SCORES = ClassifierMixin.score, RegressorMixin.score, KNeighborsClassifier.score


def call_with_target(
    function: Callable[..., Any], *arguments: Any, y: Any, **options: Any
) -> Any:
    """Leave out a y of None, as scikit-learn does, unless the function demands one."""
    if y is None:
        try:
            inspect.signature(function).bind(*arguments)
        except TypeError:
            pass
        else:
            return function(*arguments, **options)
    return function(*arguments, y, **options)


def _own_score(model: Any, X: Any, y: Any = None, **options: Any) -> float:
    # With routing, `Pipeline.score` fails if its last step declines weights.
    may_fail = get_config()["enable_metadata_routing"] and not options
    if may_fail and isinstance(model, Pipeline):
        for _, step in model.steps[:-1]:
            X = step.transform(X) if hasattr(step, "transform") else X
        return _own_score(model[-1], X, y)
    return call_with_target(model.score, X, y=y, **options)


@dataclass(frozen=True, eq=False)
class Scorer:
    """Any one of scikit-learn's scorings.

    `metric`, `options`, `sign` and `methods` are what `make_scorer` was given. Such a
    scorer sees only y and the model's outputs. For any other, `metric` is None. `entry`
    picks one number of a function that returns a dict.
    """

    function: Callable[..., float]
    name: str
    metric: Callable[..., float] | None = None
    options: dict[str, Any] = field(default_factory=dict)
    sign: int = 1
    methods: tuple[str, ...] = ()
    entry: str | None = None

    @classmethod
    def of(cls, scoring: Any, model: Any) -> "Scorer":
        """Read a name, a callable, or None for the model's own `score`."""
        if scoring is None:
            if not hasattr(model, "score"):
                raise TypeError(
                    f"{type(model).__name__} has no score method. Pass a scoring."
                )
            return cls(_own_score, "score")
        if isinstance(scoring, str) and scoring in metrics.get_scorer_names():
            return replace(cls.of(metrics.get_scorer(scoring), model), name=scoring)
        if not callable(scoring):
            raise ValueError(
                "scoring must be one name from sklearn.metrics.get_scorer_names(), a "
                f"callable or None; got {scoring!r}."
            )
        metric = getattr(scoring, "_score_func", None)
        name = getattr(metric or scoring, "__name__", "score")
        name = name.replace("<lambda>", "score")
        if metric is not None:
            methods = tuple(np.atleast_1d(scoring._response_method).tolist())
            return cls(scoring, name, metric, scoring._kwargs, scoring._sign, methods)
        if inspect.isfunction(scoring) and getattr(metrics, name, None) is scoring:
            raise ValueError(
                f"scoring is the metric {name}, not a scorer. Wrap it in "
                "sklearn.metrics.make_scorer, or pass its name."
            )
        return cls(scoring, name)

    def __call__(
        self, model: Any, X: Any, y: Any, weights: Any = None, **params: Any
    ) -> float:
        if weights is not None:
            params["sample_weight"] = weights
        score = call_with_target(self.function, model, X, y=y, **params)
        score = score if self.entry is None else score[self.entry]
        if np.ndim(score) or np.asarray(score).dtype.kind not in "biuf":
            raise ValueError(
                f"scoring must give one number, but gave {score!r}. Pass one scorer at "
                "a time."
            )
        return float(score) + 0.0

    @property
    def is_own(self) -> bool:
        """Whether this calls the model's own `score`."""
        return self.function is _own_score

    @property
    def metric_name(self) -> str:
        """The name, which says so if it is an error with a minus sign."""
        name = self.name.replace("mean_mark", "mean mark")
        hides_sign = self.sign < 0 and not name.startswith("neg")
        return f"negative {name}" if hides_sign else name

    def takes_weights(self, model: Any) -> bool:
        function = self.metric or (model.score if self.is_own else self.function)
        return "sample_weight" in inspect.signature(function).parameters

    def meaning(self, model: Any) -> str:
        """Spell what this measures. Two models' own scores may be different things."""
        if self.is_own:
            return type(final_estimator(model)).score.__qualname__
        options = ", ".join(f"{key}={value!r}" for key, value in self.options.items())
        return f"{self.name}({options})" if options else self.name

    def without_weights(self) -> tuple["Scorer", np.ndarray | None]:
        """Take out any weights that `make_scorer` was given, to follow their rows."""
        options = dict(self.options)
        if (weights := options.pop("sample_weight", None)) is None:
            return self, None
        unweighted = copy.copy(self.function)
        unweighted._kwargs = options  # type: ignore[attr-defined]
        scorer = replace(self, function=unweighted, options=options)
        return scorer, np.asarray(weights, dtype=float)


def read_scorings(scoring: Any, model: Any) -> dict[str | None, Scorer]:
    """Read any `scoring` of `cross_validate`. A single one has no name, as there."""
    if isinstance(scoring, list | tuple | set):
        names = sorted(scoring, key=str) if isinstance(scoring, set) else scoring
        if not all(isinstance(name, str) for name in names):
            raise ValueError(
                f"A list of scorings must hold names; got {scoring!r}. Pass callables "
                "in a dict, each under a name of your choice."
            )
        scoring = {name: name for name in names}
    if not isinstance(scoring, Mapping):
        return {None: Scorer.of(scoring, model)}
    if not scoring:
        raise ValueError("scoring is empty. Name a scoring, or pass None.")
    return {name: Scorer.of(one, model) for name, one in scoring.items()}


def is_a(model: Any, *kinds: Callable[[Any], bool]) -> bool:
    """Ask scikit-learn's tags, which a model from elsewhere may lack."""
    return hasattr(model, "__sklearn_tags__") and any(kind(model) for kind in kinds)


def known_classes(model: Any) -> Any:
    """Give a fitted classifier's classes, or None. CatBoost's regressor lists none."""
    classes = getattr(model, "classes_", None)
    return classes if classes is not None and len(classes) else None


def has_plain_score(model: Any) -> bool:
    """Whether `score` is by definition the accuracy or the R² of `predict`."""
    if type(model) is Pipeline:
        return has_plain_score(model[-1])
    return getattr(type(model), "score", None) in _PLAIN_SCORES


def final_estimator(model: Any) -> Any:
    """Give the estimator whose `score` a pipeline or a search passes on."""
    if isinstance(model, Pipeline):
        return final_estimator(model[-1])
    if hasattr(model, "best_estimator_") and getattr(model, "scoring", None) is None:
        return final_estimator(model.best_estimator_)
    return model


def usual_scorer(model: Any) -> Scorer:
    """Guess the scorer behind a fitted model's `score`. The guess must be checked."""
    model = final_estimator(model)
    scoring = getattr(model, "scoring", None)
    if isinstance(getattr(model, "scorer_", None), dict):
        scoring = model.scorer_[model.refit]
    elif isinstance(model, PoissonRegressor | GammaRegressor | TweedieRegressor):
        power = getattr(model, "power", 1 if isinstance(model, PoissonRegressor) else 2)
        scoring = metrics.make_scorer(metrics.d2_tweedie_score, power=power)
    # Boosting and RidgeCV have a `scoring` that their `score` does not use.
    elif not (hasattr(model, "scorer_") or (scoring and hasattr(model, "Cs"))):
        classifies = known_classes(model) is not None or is_a(model, is_classifier)
        scoring = "accuracy" if classifies else "r2"
    return Scorer.of(scoring, model)
