"""Which of these fitted models is better, and which cannot be told apart?"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from .._display.report import Report
from .._display.words import level
from .._exceptions import quote
from .._findings.figures import Figure, intervals
from .holdout import Holdout, read_holdout
from .ranking import DIFFERENCES
from .result import HoldoutResult, shown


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
    sample_weight_train: Any = None,
    sample_weight_test: Any = None,
    X_new: Any = None,
    correct: bool = False,
    by: Any = None,
    reference: Hashable = None,
    leaks: Any = True,
    accept: Any = None,
    random_state: Any = None,
) -> "ModelComparison":
    """Rank fitted models by their estimates, and say which differences may be luck.

    The luck of being picked is taken out of the best model's estimate. The differences
    are paired, row by row, and their intervals hold for all pairs of models at once.

    Parameters
    ----------
    models : dict
        Models by name, all fitted on the training rows. None is changed.
    X_train, X_test, y_train, y_test : table or array-like
        The split, as the models take it.
    scoring, confidence, groups_train, groups_test, time, stratify
        As in `estimate_score`. Without a scoring, the models' own must be the same.
    sample_weight_train, sample_weight_test, X_new, correct, leaks, accept, random_state
        As in `estimate_score`.
    by : column names, array-like or True, default=None
        As in `estimate_score`, for the best model.
    reference : key of the models, default=None
        The model that differences are taken from, such as the one in use. It is then
        no candidate. By default, the best.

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
    first = next(iter(models.values()))
    X, y, groups = (X_train, X_test), (y_train, y_test), (groups_train, groups_test)
    weights = sample_weight_train, sample_weight_test
    split = read_holdout(first, X, y, groups, weights, time, stratify)
    options = {"correct": correct, "leaks": leaks, "accept": accept, "X_new": X_new}
    holdout = Holdout(split, confidence, by=by, random_state=random_state, **options)
    ranking = holdout.rank(models, scoring, reference)
    index = pd.Index(list(ranking.entries), dtype=object, tupleize_cols=False)
    table = ranking.table.drop(columns=["model", "scoring"]).set_axis(index)
    return ModelComparison(table=table, **holdout.fields(models, ranking))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelComparison(HoldoutResult):
    """Models ranked by their estimates, with their differences from the best.

    It is returned by `compare_models`, and is not meant to be built by hand.

    Attributes
    ----------
    table : pandas.DataFrame
        One row for each model, by name, best first. ``score``, ``estimate``, ``low``
        and ``high`` are as in `ScoreEstimate`. ``difference`` is the estimate less the
        reference's, with an interval from ``difference_low`` to ``difference_high``.
        A model cannot be told from the best unless ``difference_high`` is below 0.
    sound, leaks, corrected
        As in `ScoreEstimate`. One model that has seen the test rows makes it unsound.
    baseline, beats_baseline, segments, calibration, predictions, methods
        What the score means, as in a `ScoreAudit`.
    scoring : str
        The metric, in words.
    confidence : float
        How often the intervals of the differences should all hold the true ones.
    notes : tuple of str
        What else may call for action.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.model_selection import train_test_split
    >>> from sklearn_splitdiag import compare_models
    >>> split = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
    >>> models = {a: Ridge(a).fit(split[0], split[2]) for a in (100, 0.1)}
    >>> compare_models(models, *split).table.index.tolist()
    [0.1, 100]
    """

    table: pd.DataFrame

    def _models(self) -> pd.DataFrame:
        return self.table

    def _figure(self) -> Figure:
        base = self._reference[0] if self._reference else "the best model"
        gaps = self.table[DIFFERENCES].head(len(self._model_rows()))
        rows = zip(gaps.index, *shown(gaps.to_numpy(), self.scoring).T, strict=True)
        label = (
            f"Difference from {base} in {self._words}, with joint "
            f"{level(self.confidence)} intervals"
        )
        return intervals("", rows, x_label=label, reference=("", 0.0))

    def _headline(self) -> str:
        if not self.sound:
            return f"These scores cannot be trusted: {self._why_unsound()}."
        best = self.table.index.tolist()[0]
        rows = f" on {self._rows()}" if self._new_rows else ""
        metric = f"{self._words}{rows}{self._condition()}"
        return f"{best!r} has the best estimate of {metric}.{self._ending()}"

    def _report(self) -> Report:
        base = (self._reference or self.table.index)[0]
        others = self.table[[name != base for name in self.table.index]]
        is_better = others["difference_low"] > 0
        is_worse = others["difference_high"] < 0
        it, than = (repr(base), f" than {base!r}") if self._reference else ("it", "")
        verdicts = {
            f"Better{than}": is_better,
            f"Cannot be told apart from {it}": ~is_better & ~is_worse,
            f"Worse{than}": is_worse,
        }
        names = {text: others.index[are].tolist() for text, are in verdicts.items()}
        lines = [f"{text}: {quote(own, 10)}." for text, own in names.items() if own]
        basis = (
            f"The intervals are at {level(self.confidence)}. Those of the differences "
            "hold together, whichever model came first."
        )
        if self._units:
            basis += f" The {self._units} of the test rows count as independent."
        table = self._model_cells({self.scoring: self.table}, self.sound)
        return self._report_with([*lines, basis], [table])

    def _to_dict(self) -> dict[str, Any]:
        rows = zip(self.table.index, self.table.to_dict("records"), strict=True)
        table = [{"model": name, **row} for name, row in rows]
        return {"table": table} | super()._to_dict()
