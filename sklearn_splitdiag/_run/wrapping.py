"""Put wrappers around other libraries' functions, and take them off again."""

import builtins
import sys
from collections.abc import Callable
from functools import partial, wraps
from importlib import import_module
from operator import getitem
from types import FunctionType
from typing import Any

from sklearn import metrics

# Called with what a function does, the function, and its arguments.
Listener = Callable[[str, Callable[..., Any], tuple[Any, ...], dict[str, Any]], Any]

_METHODS = {
    "fit": "fit fit_transform fit_predict fit_resample",
    "apply": "transform predict predict_proba predict_log_proba decision_function",
    "score": "score",
    "importances": "feature_importances_ get_feature_importance",
    "split": "split",
}
_ROLES = {name: role for role, names in _METHODS.items() for name in names.split()}
_RANKERS = "chi2 f_classif f_regression mutual_info_classif mutual_info_regression"
_FUNCTIONS = [
    ("holdout", "model_selection", "train_test_split"),
    ("validate", "model_selection", "cross_validate cross_val_predict"),
    ("rank", "feature_selection", _RANKERS),
    ("rank", "inspection", "permutation_importance"),
    ("resample", "utils", "resample"),
    # Their scores draw a curve or a null, and are no candidates for a winner.
    ("ignore", "model_selection", "learning_curve validation_curve"),
    ("ignore", "model_selection", "permutation_test_score"),
]
LOSSES = "error", "loss", "deviance"
# Metrics that give no single number, and the score that a reader takes from each.
SUMMARIES = {
    "classification_report": "accuracy_score",
    "confusion_matrix": "accuracy_score",
    "precision_recall_fscore_support": "accuracy_score",
    "roc_curve": "roc_auc_score",
    "precision_recall_curve": "average_precision_score",
}


class _Relay:
    """Pickles as the bare function, so that a class sent to a worker is unwatched."""

    def __init__(self, wrappers: "Wrappers", role: str, function: Any) -> None:
        self.wrappers, self.role, self.function = wrappers, role, function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        if self.wrappers.listener is None:
            return self.function(*args, **kwargs)
        return self.wrappers.listener(self.role, self.function, args, kwargs)

    def __reduce__(self) -> Any:
        return getitem, ([self.function], 0)


class _ClassStatement:
    """Stands in for `__build_class__`, to see estimators that are defined later."""

    def __init__(self, wrap: Callable[[type], None]) -> None:
        self.wrap, self.build = wrap, builtins.__build_class__

    @property
    def __call__(self) -> Any:
        # Metaclasses may read their caller's frame, so other classes get no extra one.
        bodies = sys._getframe(1).f_code.co_consts
        names = (name for body in bodies for name in getattr(body, "co_names", ()))
        return self.build if _ROLES.keys().isdisjoint(names) else self._build

    def _build(self, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        self.wrap(built := self.build(*args, **kwargs))
        return built


class Wrappers:
    """Tells a listener of each call to an estimator, a splitter or a metric."""

    def __init__(self, listener: Listener, guard: Callable[..., Any]) -> None:
        self.listener: Listener | None = listener
        self.replaced: list[tuple[Any, str, Any, Any]] = []
        self.done: set[type] = set()
        guard(self._wrap_functions)
        classes: dict[int, type] = {id(object): object}
        while classes:
            for each in classes.values():
                guard(self._wrap_class, each)
            below: Any = map(type.__subclasses__, classes.values())
            classes = {id(each): each for kinds in below for each in kinds}
        statement = _ClassStatement(partial(guard, self._wrap_class))
        self._replace(builtins, "__build_class__", statement.build, statement)

    def remove(self) -> None:
        self.listener = None
        for holder, name, original, wrapper in reversed(self.replaced):
            stored = vars(holder) if isinstance(holder, type) else {}
            # What the user has put there since then is theirs.
            if stored.get(name, getattr(holder, name, None)) is wrapper:
                setattr(holder, name, original)
        self.replaced.clear()

    def _replace(self, holder: Any, name: str, original: Any, wrapper: Any) -> None:
        setattr(holder, name, wrapper)
        self.replaced.append((holder, name, original, wrapper))

    def _wrapped(self, role: str, function: Any) -> Any:
        relay = _Relay(self, role, function)

        @wraps(function)
        def watched(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            return relay(*args, **kwargs)

        return watched

    def _wrap_functions(self) -> None:
        for name in metrics.__all__:
            home = getattr(function := getattr(metrics, name), "__module__", "")
            is_score = name in SUMMARIES or name.endswith(("score", "coef", *LOSSES))
            if is_score and home.endswith(("classification", "regression", "ranking")):
                self._wrap_function("metric", function)
        for role, module, names in _FUNCTIONS:
            for name in names.split():
                function = getattr(import_module(f"sklearn.{module}"), name)
                self._wrap_function(role, function)

    def _wrap_function(self, role: str, function: Any) -> None:
        """Go inside scikit-learn's check of the arguments.

        The public function stays the same object, so names that were imported earlier
        are watched too, and scorers and pickles hold nothing of ours.
        """
        inner = function.__wrapped__
        (cell,) = (c for c in function.__closure__ if c.cell_contents is inner)
        self._replace(cell, "cell_contents", inner, self._wrapped(role, inner))

    def _wrap_class(self, kind: Any) -> None:
        owners = kind.__mro__ if isinstance(kind, type) else ()
        names = {name for name in _ROLES for owner in owners if name in vars(owner)}
        if any("get_n_splits" in vars(owner) for owner in owners):
            names &= {"split"}
        elif {"fit", "apply"} <= {*map(_ROLES.get, names)} or "fit_resample" in names:
            names -= {"split"}
        else:
            return
        for owner in owners:
            if owner in self.done or owner.__module__.startswith("sklearn_splitdiag"):
                continue
            self.done.add(owner)
            for name in names & vars(owner).keys():
                role, member = _ROLES[name], vars(owner)[name]
                if isinstance(member, FunctionType):
                    self._replace(owner, name, member, self._wrapped(role, member))
                elif isinstance(member, property) and role == "importances":
                    getter = member.getter(self._wrapped(role, member.fget))
                    self._replace(owner, name, member, getter)
                elif isinstance(inner := getattr(member, "fn", None), FunctionType):
                    # `available_if` goes on deciding whether the method is there.
                    self._replace(member, "fn", inner, self._wrapped(role, inner))
