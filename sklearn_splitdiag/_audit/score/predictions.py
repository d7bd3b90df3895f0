"""The audit of predictions that were made elsewhere."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..._diagnosis.catalogue import SplitChecks
from ..._display.words import counted
from ..._findings.finding import Finding
from ..._leaks.closing import ClosedSplits
from ..._leaks.result import make_leaks
from ..._leaks.search import accepting, check_leaks, search_leaks
from ..._permutation.settings import as_random_state
from ..._permutation.workers import Workers
from ..._schemes.split import Split
from ..._scores.arrays import Arrays
from ..._scores.evaluation import Evaluation
from ..._scores.fitting import Fitted, Request
from ..._scores.ranking import Ranking, check_reference
from ..._scores.segments import read_by
from ..._scores.uncertainty import check_confidence
from ..._table import containers
from ..._table.dataset import Dataset
from ..._table.groups import read_group_column
from ..._table.lookup import find_cells
from .folds import CheckedFolds
from .reliance import Reliance
from .result import ScoreAudit
from .summary import summarise

_NO_REFIT = (
    "Nothing can be fitted again from predictions: follow the remedy, and predict anew."
)
_NO_SEARCH = (
    "No leak could be looked for, since all rows of X are test rows. Pass folds= if "
    "these are out-of-fold predictions, or give find_leaks the training rows too."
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
    roles = {"groups": groups, "time": time}
    by_row = {"folds": folds, **roles, "sample_weight": sample_weight, "by": by}
    arrays = Arrays(y, predictions, scoring, {"X": X, **by_row})
    check_reference(reference, arrays.models)
    table = _stand_in(y, len(arrays.y), by_row) if X is None else X
    dataset = Dataset.read(table, arrays.y, weights=sample_weight, **roles)
    dataset = accepting(dataset, accept)
    segments, (splits, labels) = read_by(by, dataset), _splits(dataset, folds)
    found = arrays.on(splits, X is not None)
    rng = np.random.default_rng(seed)
    ranking = Ranking(found, confidence, rng, reference=reference)

    trained, searched = [split for split in splits if len(split.train)], None
    if kinds and trained and X is not None:
        if y is None:
            unmarked = replace(dataset, inputs=replace(dataset.inputs, y=None))
            trained = [replace(split, dataset=unmarked) for split in trained]
        searched = make_leaks(search_leaks(trained, kinds, Workers()), trained)
    untold = set(kinds) - set(searched.findings["kind"] if searched else ())
    faults = tuple(f for f in _broken_declarations(trained) if f.kind in untold)
    notes = (_NO_SEARCH,) if kinds and not trained and X is not None else ()
    checks = SplitChecks(alpha=1 - confidence, findings=faults, notes=notes)
    words = "one test set" if folds is None else counted(len(splits), "fold")
    fitted = {
        name: Fitted(subject=found.subject(name), candidates=own)
        for name, own in found.models.items()
    }
    run = Evaluation(Request(X=X, splits=splits), ranking, fitted)
    closed = ClosedSplits(reason=_NO_REFIT) if searched or faults else None
    checked, honest = CheckedFolds(splits, checks, words), None if closed else run
    report = summarise(checked, searched, closed, run, honest, Reliance(), 0, segments)
    for frame in (report.folds, report.predictions):
        frame["fold"] = labels[frame["fold"].to_numpy()]  # type: ignore[index]
    return replace(report, pvalue=np.nan, passed=report.passed and not faults)


def _stand_in(y: Any, n_rows: int, options: Mapping[str, Any]) -> pd.DataFrame:
    """Give a table of no content in place of X, unless an option needs its columns."""
    for name, option in options.items():
        if option is True or isinstance(option, str):
            raise ValueError(
                f"{name}={option!r} needs the columns of X. Pass X=, or the values."
            )
        if pd.api.types.is_list_like(option) and not isinstance(option, Mapping):
            containers.check_rows(option, name, n_rows, "y")
    index = y.index if isinstance(y, pd.Series | pd.DataFrame) else None
    return pd.DataFrame({"": np.zeros(n_rows, bool)}, index)


def _splits(dataset: Dataset, folds: Any) -> tuple[list[Split], np.ndarray]:
    """Give the splits that the folds imply, and their labels."""
    rows = np.arange(dataset.n_rows)
    if folds is None:
        return [Split(dataset, rows[:0], rows)], np.zeros(1, int)
    _, cells = find_cells(folds, dataset.as_passed, "folds")
    codes, labels = read_group_column("folds", cells)
    keys = labels if labels.dtype.kind in "iuf" else labels.astype(str)
    trains = {k: codes != k for k in np.argsort(keys, kind="stable")}
    if dataset.time is not None:
        time = dataset.time.values
        spans = pd.Series(time).groupby(codes).agg(["min", "max"]).sort_values("min")
        if (spans["max"].to_numpy()[:-1] < spans["min"].to_numpy()[1:]).all():
            trains = {k: time < start for k, start in spans["min"].items()}
    splits = [Split(dataset, rows[own], rows[codes == k]) for k, own in trains.items()]
    return splits, labels[list(trains)]


def _broken_declarations(splits: list[Split]) -> Iterator[Finding]:
    """Report folds that break the groups or the time, which shows even without X."""
    if not splits:
        return
    time, groups = splits[0].dataset.time, splits[0].dataset.groups
    if time and not all(split.is_forward_in(time.values) for split in splits):
        yield Finding(
            kind="time",
            title="Folds that overlap in time",
            harm="The score may be too high for later rows.",
            fact="The folds overlap in time, so some trained on their test rows' "
            "future.",
            remedy="Predict from forward folds, such as those of ForwardSplit.",
        )
    elif groups and not time and not all(split.holds_out_groups for split in splits):
        yield Finding(
            kind="column",
            title="Groups on both sides",
            harm="The score may be too high for new groups.",
            fact="Some groups have rows in several folds.",
            remedy="Predict from folds of whole groups, such as those of GroupKFold.",
        )
