"""Make `Predictions` from the user's own arrays, and say what is wrong with them."""

import inspect
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from .._display.words import counted
from .._exceptions import quote
from .._pilots.outputs import Description
from .._pilots.scorer import Scorer, read_scorings
from .._schemes.split import Split
from .._table import containers
from .._table.model import MAX_INTEGER_CLASSES
from .metrics import as_matrix, mean_mark, mean_share
from .predictions import Predictions
from .recording import record_scorings

# Probabilities that were rounded to two places may be off by this much.
_ROUNDING = 0.02
_NEEDS: dict[Any, str] = {("predict",): "labels", ("predict_proba",): "probabilities"}


@dataclass(frozen=True, eq=False)
class _Given:
    """One model's values, as each method of an estimator would give them."""

    responses: dict[str, np.ndarray]
    classes: np.ndarray | None = None
    usual_scoring: str = "r2"
    # Whether they are one score a row, of the greater of two classes.
    is_of_greater: bool = False


class Arrays:
    """The user's y and each model's values. `others` must only be in the same order."""

    def __init__(
        self, y: Any, predictions: Any, scoring: Any, others: Mapping[str, Any]
    ) -> None:
        models, subjects = {"prediction": predictions}, {"prediction": "predictions"}
        if isinstance(predictions, Mapping):
            models = dict(predictions)
            subjects = {key: f"predictions[{key!r}]" for key in models}
        if not models:
            raise ValueError("predictions is an empty dict. Pass at least one model's.")
        named = {subjects[key]: own for key, own in models.items()}
        _require_aligned({"y": y, "X": others["X"], **named, **others})
        given = named if y is None else {"y": y, **named}
        values = {subject: _read_values(own, subject) for subject, own in given.items()}
        first, target = next(iter(values.items()))
        for subject, own in values.items():
            containers.check_rows(own, subject, len(target), first)
        if y is None:
            target, scoring = _for_marks([*values.values()], scoring)
        self.y = y = target[:, 0] if target.shape[1] == 1 else target
        self.asked = [] if scoring is None else [*read_scorings(scoring, None).values()]
        self.subjects, self.classes = subjects, _classes(y, self.asked)
        self.models = {
            key: _read(values[subject], _names(models[key]), subject, self)
            for key, subject in subjects.items()
        }
        usual = sorted({one.usual_scoring for one in self.models.values()})
        if scoring is None and len(usual) > 1:
            raise ValueError(
                f"The models' predictions are of different kinds, for {quote(usual)}. "
                "Pass one scoring that suits them all."
            )
        self.scorers = read_scorings(usual[0] if scoring is None else scoring, None)

    def on(self, splits: Sequence[Split], has_X: bool) -> Predictions:
        """Score each model's values on the test rows of each split."""
        candidates: dict[Hashable, Any] = {}
        for name, given in self.models.items():
            subject = self.subjects[name]
            own = {k: _suited(one, given, subject) for k, one in self.scorers.items()}
            folds = [_record(given, own, split, has_X) for split in splits]
            candidates[name] = [{k: [fold[k] for fold in folds] for k in folds[0]}]
        return Predictions(splits, candidates, has_X)


def _names(values: Any) -> Any:
    name = getattr(values, "name", None)
    return [name] if isinstance(name, str) else containers.column_names(values)


def _require_aligned(arguments: Mapping[str, Any]) -> None:
    """Refuse pandas objects that have the same labels in different orders."""
    kinds = pd.Series | pd.DataFrame
    indexed = [(k, one.index) for k, one in arguments.items() if isinstance(one, kinds)]
    for k, (name, index) in enumerate(indexed):
        # The first few are y, X and the like, and the models all go with one of them.
        for other, theirs in indexed[: min(k, 2)]:
            differs = len(index) == len(theirs) and not index.equals(theirs)
            if differs and index.isin(theirs).all() and theirs.isin(index).all():
                raise ValueError(
                    f"{other} and {name} have the same index in different orders, and "
                    f"rows are matched by position. Align them with .loc[{other}.index]"
                    ", or pass .to_numpy() if the positions are right."
                )


def _read_values(values: Any, argument: str) -> np.ndarray:
    """Give a copy as rows × columns, with numbers as numbers and nothing missing."""
    if (count := containers.count_rows(values, argument)) < 2:
        raise ValueError(
            f"{argument} has {counted(count, 'row')}, which cannot show how much a "
            "score varies. Pass at least two."
        )
    matrix = as_matrix(values)
    if matrix.dtype == object and np.ndim(matrix[0, 0]):
        matrix = np.vstack(list(matrix[:, 0]))
    is_missing = pd.isna(matrix) | np.ma.getmask(matrix)
    if matrix.dtype.kind == "f":
        is_missing |= np.isinf(matrix)
    if (rows := np.flatnonzero(is_missing.any(axis=1))).size:
        raise ValueError(
            f"{argument} is missing or infinite in {len(rows):,} of the rows, first at "
            f"position {rows[0]}. No row is dropped for you: fill them in, or take "
            "them out of every argument."
        )
    is_mixed = matrix.dtype == object
    return np.array(pd.DataFrame(matrix).infer_objects() if is_mixed else matrix)


def _for_marks(marks: list[np.ndarray], scoring: Any) -> tuple[np.ndarray, Any]:
    """Give a y and a scoring under which each row's own mark is its score."""
    if scoring is not None:
        raise ValueError("Without y the metric is the marks' mean. Leave scoring out.")
    if any(one.shape[1] > 1 or one.dtype.kind not in "biuf" for one in marks):
        raise ValueError(
            "Without y, predictions must hold one number a row: that row's own score. "
            "To score labels or probabilities, pass y."
        )
    are_shares = np.min(marks) >= 0 and np.max(marks) <= 1
    y = np.full(marks[0].shape, 1.0 if are_shares else np.mean(marks))
    return y, {"mean": metrics.make_scorer(mean_share if are_shares else mean_mark)}


def _record(given: _Given, scorers: Any, split: Split, has_X: bool) -> dict[Any, Any]:
    dataset = split.dataset
    rows: Any = split.test if len(split.test) < dataset.n_rows else slice(None)
    model = Description.of_classes(given.classes)
    for method, values in given.responses.items():
        setattr(model, method, lambda X, own=values[rows]: own)
    sees_X = has_X and any(scorer.metric is None for scorer in scorers.values())
    X = containers.take_rows(dataset.X, split.test) if sees_X else split.test
    params = {} if dataset.weights is None else {"sample_weight": dataset.weights[rows]}
    named = {(False, key): scorer for key, scorer in scorers.items()}
    routed = dict.fromkeys(named, params)
    recorded = record_scorings(model, X, dataset.y[rows], named, routed, {})
    return {key or one.scorer.name: one for (_, key), one in recorded.items()}


def _module(scorer: Scorer) -> str:
    return getattr(scorer.metric, "__module__", "")


def _are_for_numbers(scorers: Sequence[Scorer]) -> bool:
    return bool(scorers) and all(
        _module(one).endswith("_regression") or one.metric in (mean_mark, mean_share)
        for one in scorers
    )


def _classes(y: np.ndarray, scorers: Sequence[Scorer]) -> np.ndarray | None:
    """Give the sorted classes of y, or None if it holds amounts or several targets."""
    if y.ndim > 1 or y.dtype.names or _are_for_numbers(scorers):
        return None
    if y.dtype.kind == "f" and (y != y.round()).any():
        return None
    try:
        classes = np.sort(pd.unique(y))
    except TypeError:
        message = "y mixes text and numbers. Give all its labels one type."
        raise ValueError(message) from None
    of_classes = "_classification", "_ranking"
    is_asked = any(_module(scorer).endswith(of_classes) for scorer in scorers)
    if y.dtype.kind in "iuf" and len(classes) > MAX_INTEGER_CLASSES and not is_asked:
        return None
    # Test rows may all be negative.
    return np.array([0, 1], y.dtype) if {*classes.tolist()} <= {0, 1} else classes


def _read(values: np.ndarray, names: Any, subject: str, arrays: Arrays) -> _Given:
    """Tell amounts, labels, scores and probabilities apart."""
    y, classes, scorers = arrays.y, arrays.classes, arrays.asked
    if y.ndim > 1:
        return _of_several_targets(values, subject, arrays)
    if values.shape[1] > 1:
        classes = _classes_of_columns(values, names, y, subject)
        chances = _summing_to_one(values, subject)
        responses = {"predict_proba": chances, "predict": classes[chances.argmax(1)]}
        return _Given(responses, classes, "accuracy")
    column, is_numeric = values[:, 0], values.dtype.kind in "biuf"
    if classes is None and not is_numeric:
        example = f"text, such as {column[0]!r}"
        raise ValueError(f"{subject} holds {example}, but y holds numbers.")
    if classes is None:
        return _Given({"predict": column.astype(np.result_type(column, 1.0))})
    is_whole = not is_numeric or bool((column == column.round()).all())
    distinct = pd.unique(column).tolist() if is_whole else []
    strangers = [label for label in distinct if label not in {*classes.tolist()}]
    if is_whole and not strangers:
        return _Given({"predict": column.astype(classes.dtype)}, classes, "accuracy")
    wants_scores = bool(scorers) and all(s.methods != ("predict",) for s in scorers)
    # Two classes may have a score in whole points, if it has more values than labels.
    is_score = len(classes) == 2 and (wants_scores or len(distinct) > len(classes) + 1)
    if is_whole and not (is_numeric and is_score):
        raise ValueError(
            f"{subject} holds labels that y lacks: {quote(strangers)}. The classes of "
            f"y are {quote(classes.tolist())}. Spell both alike or, if these are "
            "amounts, pass a scoring such as 'r2'."
        )
    if len(classes) != 2:
        if y.dtype.kind not in "iuf":
            raise ValueError(
                f"{subject} has one number a row, but y has {len(classes)} classes. "
                "Pass labels, or a column of probabilities for each class."
            )
        return _Given({"predict": column})
    # A score is that of the greater class, unless it or the scoring names the other.
    named = [scorer.options.get("pos_label") for scorer in scorers]
    is_first = classes[0] in [*named, *(n for n in names or () if isinstance(n, str))]
    if column.min() >= 0 and column.max() <= 1:
        chances = np.column_stack([1 - column, column][:: -1 if is_first else 1])
        responses = {"predict_proba": chances, "predict": classes[chances.argmax(1)]}
    else:
        score = column * (-1.0 if is_first else 1.0)
        responses = {"decision_function": score}
        if column.min() < 0 < column.max():
            responses["predict"] = classes[(score > 0).astype(int)]
    return _Given(responses, classes, "roc_auc", not is_first)


def _classes_of_columns(values: np.ndarray, names: Any, y: Any, subject: str) -> Any:
    """Give the columns' classes, having put the columns in their order."""
    seen, width = np.sort(pd.unique(y)), values.shape[1]
    labels = {str(label): label for label in seen.tolist()}
    if names is not None and labels.keys() <= set(map(str, names)):
        named = [labels.get(str(name), name) for name in names]
        classes = np.array(named, dtype=object).astype(seen.dtype)
        values[:] = values[:, np.argsort(classes)]
        return np.sort(classes)
    if len(seen) == width:
        return seen
    if y.dtype.kind in "biuf" and {*seen.tolist()} <= {*range(width)}:
        return np.arange(width)
    raise ValueError(
        f"{subject} has {width} columns, but y has {len(seen):,} distinct values. Give "
        "each class one column, named by it or in sorted order. To compare several "
        "models, pass a dict of them."
    )


def _summing_to_one(values: np.ndarray, subject: str) -> np.ndarray:
    is_numeric = values.dtype.kind in "biuf"
    sums = values.sum(axis=1, keepdims=True) if is_numeric else np.zeros((1, 1))
    worst = np.abs(sums - 1).argmax()
    if abs(sums[worst, 0] - 1) > _ROUNDING + 1e-9 or values.min() < 0:
        raise ValueError(
            f"{subject} must hold probabilities of 0 or more that sum to 1, but those "
            f"at position {worst} sum to {sums[worst, 0]:.3g}. Pass logits through "
            "scipy.special.softmax. To compare several models, pass a dict of them."
        )
    return values if np.allclose(sums, 1) else values / sums


def _of_several_targets(values: np.ndarray, subject: str, arrays: Arrays) -> _Given:
    y, scorers = arrays.y, arrays.asked
    is_own = any(not _module(scorer).startswith("sklearn") for scorer in scorers)
    if values.shape[1] == 1 and is_own:
        # The user's own metric may hold one risk against a time and an event.
        return _Given({"predict": values[:, 0]})
    if values.shape != y.shape:
        raise ValueError(
            f"y has {y.shape[1]} columns, but {subject} has {values.shape[1]}. Give "
            "each target one column."
        )
    are_labels = y.dtype.kind in "biuf" and np.isin(y, [0, 1]).all()
    if not are_labels or _are_for_numbers(scorers):
        return _Given({"predict": values})
    responses = {"predict": (values > 0.5).astype(int)}
    if (y.sum(axis=1) == 1).all():
        # One-hot classes exclude each other.
        responses = {"predict": np.eye(y.shape[1], dtype=int)[values.argmax(axis=1)]}
    if not np.isin(values, [0, 1]).all():
        responses["predict_proba"] = values
    return _Given(responses, None, "accuracy")


def _suited(scorer: Scorer, given: _Given, subject: str) -> Scorer:
    """Refuse a metric that needs what these predictions do not hold."""
    if (metric := scorer.metric) is None:
        return scorer
    if not given.responses.keys() & scorer.methods:
        held = "labels" if given.classes is not None else "amounts"
        if "decision_function" in given.responses:
            held = "scores that are no probabilities"
        needed = _NEEDS.get(scorer.methods, "scores or probabilities")
        raise ValueError(
            f"{scorer.name} needs {needed}, but {subject} holds {held}. Pass the "
            "model's probabilities, or choose another scoring."
        )
    if given.classes is not None:
        return _with_positive_class(scorer, given, subject)
    if scorer.methods == ("predict",):
        return scorer

    def of_chances(model: Any, X: Any, y: Any, **params: Any) -> float:
        """Score several labels' chances, which scikit-learn would take for classes."""
        options = scorer.options | params
        return scorer.sign * metric(y, model.predict_proba(X), **options)

    return replace(scorer, function=of_chances, metric=None, methods=())


def _with_positive_class(scorer: Scorer, given: _Given, subject: str) -> Scorer:
    """Name the positive one of two classes, where scikit-learn's 1 is neither."""
    metric: Any = scorer.metric
    classes, options = np.asarray(given.classes).tolist(), dict(scorer.options)
    # The user's own metric may have named its class already.
    is_stock = _module(scorer).startswith("sklearn")
    takes_label = is_stock and "pos_label" in inspect.signature(metric).parameters
    if len(classes) != 2 or 1 in classes or "pos_label" in options or not takes_label:
        return scorer
    of_labels = scorer.methods == ("predict",)
    # An average over the classes, and the Brier score, are the same for either class.
    is_averaged = of_labels and options.get("average", "binary") != "binary"
    options["pos_label"] = None if is_averaged else classes[1]
    options |= {} if of_labels else {"response_method": scorer.methods}
    options |= {} if scorer.sign > 0 else {"greater_is_better": False}
    if not (given.is_of_greater or is_averaged or metric is metrics.brier_score_loss):
        # The rarer class is more often the one that matters.
        said = [np.sum(given.responses.get("predict") == each) for each in classes]
        options["pos_label"] = classes[np.argmin(said)]
        keywords = "".join(f", {key}={value!r}" for key, value in options.items())
        raise ValueError(
            f"{scorer.name} needs a positive class, and {subject} does not show if "
            f"it is {classes[0]!r} or {classes[1]!r}. Name it with sklearn.metrics: "
            f"scoring=make_scorer({metric.__name__}{keywords})."
        )
    named = Scorer.of(metrics.make_scorer(metric, **options), None)
    return replace(named, name=scorer.name)
