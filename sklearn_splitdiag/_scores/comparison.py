"""Several fitted models' scores on one split, side by side."""

from dataclasses import dataclass
from html import escape
from typing import Any

import pandas as pd

from .._display import html, score_plots, words
from .._display.score_words import level, to_precision
from .._exceptions import quote
from .._storage import Stored


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelComparison(Stored):
    """Models ranked by their estimates, with their differences from the best.

    It is returned by `compare_models`, and is not meant to be built by hand.

    Attributes
    ----------
    table : pandas.DataFrame
        One row for each model, by name, best first. ``score``, ``estimate``, ``low``
        and ``high`` are as in `ScoreEstimate`. ``difference`` is the estimate less the
        best one, and its interval runs from ``difference_low`` to ``difference_high``.
        A model cannot be told from the best unless ``difference_high`` is below 0.
    corrected : bool
        False where every estimate is just the score. The notes then give the reason.
    scoring : str
        The metric, in words.
    confidence : float
        How often the intervals of the differences should all hold the true ones.
    notes : tuple of str
        What was assumed, and what the intervals do not cover.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.model_selection import train_test_split
    >>> from sklearn_splitdiag import compare_models
    >>> split = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
    >>> models = {a: Ridge(a).fit(split[0], split[2]) for a in (100, 0.1)}
    >>> compare_models(models, *split).table.index.tolist()
    [0.1, 100.0]
    """

    table: pd.DataFrame
    corrected: bool
    scoring: str
    confidence: float
    notes: tuple[str, ...]

    def _reading(self) -> list[str]:
        best, *others = self.table.index.tolist()
        worse = (self.table["difference_high"] < 0).tolist()[1:]
        lines = [f"{best!r} has the best estimate of {self.scoring}."]
        for text, side in (("Cannot be told apart from it", False), ("Worse", True)):
            if names := [n for n, w in zip(others, worse, strict=True) if w == side]:
                lines.append(f"{text}: {quote(names, 10)}.")
        return lines

    def _basis(self) -> str:
        return (
            f"The intervals are at {level(self.confidence)}. Those of the differences "
            "hold together, whichever model came first."
        )

    def _rounded(self) -> pd.DataFrame:
        table = self.table
        widths = pd.concat(
            [
                table["high"] - table["low"],
                table["difference_high"] - table["difference_low"],
            ]
        )
        width = widths[widths > 0].min()
        return table.apply(lambda column: to_precision(column.tolist(), width))

    def __repr__(self) -> str:
        lines = [*self._reading(), self._rounded().to_string(), self._basis()]
        return words.with_notes(lines, self.notes)

    def _repr_html_(self) -> str:
        headline, *lines = map(escape, self._reading())
        return html.fragment(
            f"<h1>{headline}</h1><p>{' '.join(lines)}</p>{self._rounded().to_html()}"
            f"<p>{self._basis()}</p>{html.notes(self.notes)}"
        )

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
        return score_plots.plot_differences(
            self.table, self.scoring, self.confidence, ax
        )
