"""The audit of predictions that were made elsewhere."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..._display.words import counted
from ..._findings.finding import Finding
from ..._leaks.closing import ClosedSplits
from ..._leaks.result import make_leaks
from ..._leaks.search import accepting, check_leaks, search_leaks
from ..._permutation.settings import as_random_state
from ..._permutation.workers import Workers
from ..._schemes.split import Split
from ..._scores import arrays
from ..._scores.evaluation import Evaluation
from ..._scores.fitting import Fitted, Request
from ..._scores.ranking import Ranking, check_reference
from ..._scores.segments import read_by
from ..._scores.uncertainty import check_confidence
from ..._table import containers
from ..._table.dataset import Dataset
from ..._table.groups import read_group_column
from ..._table.lookup import find_cells
from ..outcome import SplitChecks
from .folds import CheckedFolds
from .reliance import Reliance
from .result import ScoreAudit
from .summary import summarise

_NO_REFIT = (
    "Nothing can be fitted again from predictions: follow the remedy, and predict anew."
)


def audit_predictions(
    y: Any,
    predictions: Any,
    X: Any = None,
    *,
    scoring: Any = None,
    folds: Any = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    by: Any = None,
    reference: Hashable = None,
    leaks: Any = True,
    accept: Any = None,
    confidence: float = 0.95,
    random_state: Any = None,
) -> ScoreAudit:
    """Say what finished predictions are worth: a score, its interval and its meaning.

    No model is needed. Rows are matched by position, and none is ever dropped.

    Parameters
    ----------
    y : array-like or None
        The true values, with a column for each target. If None, `predictions` holds
        each row's own score, such as a judge's mark, and the metric is their mean.
    predictions : array-like or dict of them
        Values, labels, scores, or probabilities with a column for each class, in sorted
        order or named by class. One score a row is that of the greater of two classes.
        A dict holds several models, and the best one's luck is taken out.
    X : table, default=None
        The features. They serve for column names, for ``by=True``, and with `folds`
        for the search for leaks.
    scoring : str, callable, list or dict, default=None
        As in ``cross_validate``. None means R² for numbers, accuracy for labels and for
        a matrix of probabilities, and ROC AUC for one score of two classes.
    folds : column name or array-like, default=None
        Each row's fold, for out-of-fold predictions. None means one test set. With
        `time`, folds that follow each other are taken to be forward folds.
    groups, time, sample_weight : column name or array-like, default=None
        As in `audit_score`. Groups, or blocks of time, then count as independent.
    by : column names, array-like or True, default=None
        Segments to score apart. True searches X for weak ones.
    reference : key of `predictions`, default=None
        The model that differences are taken from. By default, the best.
    leaks, accept, confidence, random_state
        As in `audit_score`. A leak leaves no estimate, as nothing can be fitted again.

    Returns
    -------
    ScoreAudit

    See Also
    --------
    audit_score : Fits the model itself, and so can close a leak.

    Examples
    --------
    >>> from sklearn_splitdiag import audit_predictions
    >>> y = ["cat", "dog"] * 50
    >>> report = audit_predictions(y, y[:90] + ["cat"] * 10)
    >>> report.score, round(report.low, 2), report.baseline, report.beats_baseline
    (0.95, 0.88, 0.5, True)
    """
    kinds, confidence = check_leaks(leaks), check_confidence(confidence)
    seed = as_random_state(random_state).randint(2**31, size=4).tolist()
    models = (
        dict(predictions)
        if isinstance(predictions, Mapping)
        else {"prediction": predictions}
    )
    if not models:
        raise ValueError("predictions is an empty dict. Pass at least one model's.")
    check_reference(reference, models)
    names = {
        k: f"predictions[{k!r}]" if isinstance(predictions, Mapping) else "predictions"
        for k in models
    }
    by_row = {
        "folds": folds,
        "groups": groups,
        "time": time,
        "sample_weight": sample_weight,
        "by": by,
    }
    arrays.require_aligned(
        {"y": y, "X": X} | {names[k]: models[k] for k in models} | by_row
    )
    target = None if y is None else arrays.read_target(y)
    n_rows, values = None if target is None else len(target), {}
    for key, own in models.items():
        values[key] = arrays.read_values(own, names[key], n_rows)
        n_rows = len(values[key])
    if target is None:
        if scoring is not None:
            raise ValueError(
                "Without y the metric is the marks' mean. Leave scoring out."
            )
        target, scoring = arrays.placeholder_for_marks(values)
    dataset = _read_rows(X, y, target, by_row)
    dataset = accepting(dataset, accept)
    segments, (splits, labels) = read_by(by, dataset), _splits(dataset, folds)

    named = {k: (values[k], _column_names(models[k])) for k in models}
    found = arrays.predictions_of(splits, named, scoring, X is not None)
    ranking = Ranking(
        found, confidence, np.random.default_rng(seed), reference=reference
    )
    trained = [split for split in splits if len(split.train)]
    searched = None
    if kinds and trained and X is not None:
        if y is None:
            unmarked = replace(dataset, inputs=replace(dataset.inputs, y=None))
            trained = [replace(split, dataset=unmarked) for split in trained]
        searched = make_leaks(search_leaks(trained, kinds, Workers()), trained)
    told = set(searched.findings["kind"]) if searched else set()
    faults = tuple(
        f
        for f in _broken_declarations(trained)
        if f.kind in kinds and f.kind not in told
    )
    checks = SplitChecks(alpha=1 - confidence, findings=faults)
    words = "one test set" if folds is None else counted(len(splits), "fold")
    fitted = {
        k: Fitted(
            model=None,
            subject="the model" if len(models) == 1 else f"model {k!r}",
            candidates=own,
            n_fits=0,
            weighs_fit=False,
            stopped_early=False,
        )
        for k, own in found.models.items()
    }
    request = Request(
        X=X,
        splits=splits,
        scoring=scoring,
        params={},
        groups=None,
        tunes=False,
        workers=Workers(),
    )
    run = Evaluation(request, ranking, fitted, None)
    closed = ClosedSplits(reason=_NO_REFIT) if searched or faults else None
    report = summarise(
        CheckedFolds(splits, checks, words),
        searched,
        closed,
        run,
        None if closed else run,
        Reliance(),
        0,
        segments,
    )
    for frame in (report.folds, report.predictions):
        frame["fold"] = labels[frame["fold"].to_numpy()]  # type: ignore[index]
    return replace(report, pvalue=np.nan, passed=report.passed and not faults)


def _column_names(values: Any) -> Any:
    name = getattr(values, "name", None)
    return [name] if isinstance(name, str) else containers.column_names(values)


def _read_rows(
    X: Any, y: Any, target: np.ndarray, options: Mapping[str, Any]
) -> Dataset:
    """Read what goes with the rows. Without X, a table of no content stands in."""
    if len(target) < 2:
        raise ValueError("One row cannot show how much a score varies. Pass more.")
    for name, option in options.items():
        if X is None and (option is True or isinstance(option, str)):
            raise ValueError(
                f"{name}={option!r} needs the columns of X. Pass X=, or the values."
            )
        is_values = pd.api.types.is_list_like(option) and not isinstance(
            option, Mapping
        )
        if X is None and is_values:
            containers.check_rows(option, name, len(target), "y")
    if X is None:
        X = pd.DataFrame(
            {"": np.zeros(len(target), bool)},
            y.index if isinstance(y, pd.Series | pd.DataFrame) else None,
        )
    roles = {"groups": options["groups"], "time": options["time"]}
    return Dataset.read(X, target, weights=options["sample_weight"], **roles)


def _splits(dataset: Dataset, folds: Any) -> tuple[list[Split], np.ndarray]:
    """Give the splits that the folds imply, and their labels."""
    rows = np.arange(dataset.n_rows)
    if folds is None:
        return [Split(dataset, rows[:0], rows)], np.zeros(1, int)
    codes, labels = read_group_column(
        "folds", find_cells(folds, dataset.as_passed, "folds")[1]
    )
    order = np.argsort(
        labels if labels.dtype.kind in "iuf" else labels.astype(str), kind="stable"
    )
    if dataset.time is not None:
        spans = (
            pd.Series(dataset.time.values)
            .groupby(codes)
            .agg(["min", "max"])
            .sort_values("min")
        )
        if (spans["max"].to_numpy()[:-1] < spans["min"].to_numpy()[1:]).all():
            earlier = (dataset.time.values < start for start in spans["min"])
            splits = [
                Split(dataset, rows[known], rows[codes == k])
                for k, known in zip(spans.index, earlier, strict=True)
            ]
            return splits, labels[spans.index]
    return [Split(dataset, rows[codes != k], rows[codes == k]) for k in order], labels[
        order
    ]


def _broken_declarations(splits: list[Split]) -> Iterator[Finding]:
    """Report folds that break the groups or the time, which shows even without X."""
    if not splits:
        return
    time, groups = splits[0].dataset.time, splits[0].dataset.groups
    if time is not None and not all(
        split.is_forward_in(time.values) for split in splits
    ):
        yield Finding(
            kind="time",
            title="Folds that overlap in time",
            harm="The score may be too high for later rows.",
            fact="The folds overlap in time, so some trained on their test rows' "
            "future.",
            remedy="Predict from forward folds, such as those of ForwardSplit.",
        )
    elif (
        time is None
        and groups is not None
        and not all(split.holds_out_groups for split in splits)
    ):
        yield Finding(
            kind="column",
            title="Groups on both sides",
            harm="The score may be too high for new groups.",
            fact="Some groups have rows in several folds.",
            remedy="Predict from folds of whole groups, such as those of GroupKFold.",
        )
