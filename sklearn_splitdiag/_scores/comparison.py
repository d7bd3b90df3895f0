"""Which of these fitted models is better, and which cannot be told apart?"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from .._display.plots import plot_differences
from .._display.report import Report
from .._display.words import level, to_precision
from .._exceptions import quote
from .._findings.figures import Figure, cells
from .holdout import Holdout, read_holdout
from .result import HoldoutResult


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
    options = {"correct": correct, "leaks": leaks, "random_state": random_state}
    holdout = Holdout(
        split, confidence=confidence, X_new=X_new, accept=accept, **options
    )
    ranking = holdout.rank(models, scoring)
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
        best one, and its interval runs from ``difference_low`` to ``difference_high``.
        A model cannot be told from the best unless ``difference_high`` is below 0.
    sound, leaks, corrected
        As in `ScoreEstimate`. One model that has seen the test rows makes it unsound.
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

    def plot(self, *, ax: Any = None) -> Any:
        """Draw each model's difference from the best, with its interval.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default, on a new figure.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> from sklearn.model_selection import train_test_split
        >>> from sklearn_splitdiag import compare_models
        >>> split = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
        >>> models = {a: Ridge(a).fit(split[0], split[2]) for a in (100, 0.1)}
        >>> ax = compare_models(models, *split).plot()
        """
        title = f"{self._headline()} Joint {level(self.confidence)} intervals."
        return plot_differences(self.table, self.scoring, title, ax)

    def _headline(self) -> str:
        if not self.sound:
            return f"These scores cannot be trusted: {self._why_unsound()}."
        best = self.table.index.tolist()[0]
        rows = f" on {self._rows()}" if self._new_rows else ""
        metric = f"{self.scoring}{rows}{self._condition()}"
        return f"{best!r} has the best estimate of {metric}."

    def _lines(self) -> list[str]:
        others, lines = self.table.iloc[1:], []
        is_worse = others["difference_high"] < 0
        for text, rows in (
            ("Cannot be told apart from it", ~is_worse),
            ("Worse", is_worse),
        ):
            if rows.any():
                lines.append(f"{text}: {quote(others.index[rows].tolist(), 10)}.")
        basis = (
            f"The intervals are at {level(self.confidence)}. Those of the differences "
            "hold together, whichever model came first."
        )
        if self._units:
            basis += f" The {self._units} of the test rows count as independent."
        return [*lines, basis]

    def _cells(self) -> Figure:
        table = self.table
        widths = pd.concat(
            [
                table["high"] - table["low"],
                table["difference_high"] - table["difference_low"],
            ]
        )
        width = widths[widths > 0].min()
        names = list(table) if self.sound else ["score"]
        columns = [to_precision(table[name].tolist(), width) for name in names]
        return cells(
            self.scoring, ["", *names], zip(table.index, *columns, strict=True)
        )

    def _report(self) -> Report:
        return Report(
            headline=self._headline(),
            sound=self.sound,
            lines=(self._lines() if self.sound else []) + self._lines_on_new_rows(),
            tables=[self._cells()],
            findings=self._findings,
            notes=self.notes,
        )

    def _to_dict(self) -> dict[str, Any]:
        rows = zip(self.table.index, self.table.to_dict("records"), strict=True)
        table = [{"model": name, **row} for name, row in rows]
        return {"table": table} | super()._to_dict()
