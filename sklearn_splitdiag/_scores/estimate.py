"""How good is this fitted model on new rows?"""

import math
from bisect import bisect_left
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from .._display.report import Report
from .._display.words import counted, level
from .._findings.figures import Figure
from .holdout import Holdout, read_holdout
from .replay import SCALE
from .result import HoldoutResult
from .uncertainty import Scale, Uncertainty

_MOST_ROWS = 10**15


def estimate_score(
    model: Any,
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
    leaks: Any = True,
    accept: Any = None,
    random_state: Any = None,
) -> "ScoreEstimate":
    """Estimate a fitted model's score on new rows, with an interval.

    It also looks for what would make the test score too high: a leak in the split, or
    a model that was fitted, or stopped early, on the test rows. The model is never
    changed. A copy of it is fitted only where it seems to have seen them.

    Parameters
    ----------
    model : estimator
        An estimator, pipeline or search that is already fitted on the training rows.
    X_train, X_test : table
        The two sides, as the model takes them.
    y_train, y_test : array-like
        Their targets.
    scoring : str, callable or None, default=None
        Any one scikit-learn scoring. None means the model's own ``score``.
    confidence : float, default=0.95
        How often the interval should hold the true score.
    groups_train, groups_test : array-like, default=None
        Each row's group. Groups, not rows, then count as independent.
    time : column name, position or (train, test) pair of arrays, default=None
        Each row's time, for a split in time. Blocks of time then count as independent.
    stratify : True, column names or (train, test) pair of arrays, default=None
        What the split was stratified by. True means y.
    sample_weight_train, sample_weight_test : array-like, default=None
        How much each row counts, as in a survey. The score is weighted as scikit-learn
        weighs it. The training rows' weights may be left out.
    X_new : table, default=None
        The unlabelled rows that will be predicted, if they may differ from the test
        rows. The estimate is then for them. It assumes that y depends on X as before.
    correct : bool, default=False
        Use the training rows to take the luck of the test rows out of the estimate,
        which about halves its error. Pass True only if the split was random and nothing
        that saw y has shaped the training rows: no selection of columns, target
        encoding, resampling or trimming, unless inside the model's own pipeline. On any
        sign against that, the score is left as it is, and a note says why.
    by : column names, array-like or True, default=None
        Segments to score apart, such as regions. Values are the test rows'. True
        searches for weak segments.
    leaks : bool or list of str, default=True
        Whether to look for leaks, or for which kinds. See `find_leaks`.
    accept : column names or positions, default=None
        Columns that you vouch for, as in `find_leaks`.
    random_state : int, RandomState or None, default=None
        Seeds the search for leaks and the pilot models.

    Returns
    -------
    ScoreEstimate

    Warns
    -----
    SplitWarning
        If the test side is a single group.

    See Also
    --------
    compare_models : The same for several models, with their differences.
    audit_score : Cross-validate a model, which gives a narrower interval.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn.model_selection import train_test_split
    >>> from sklearn_splitdiag import estimate_score
    >>> split = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
    >>> model = LinearRegression().fit(split[0], split[2])
    >>> e = estimate_score(model, *split, scoring="r2", random_state=0)
    >>> round(e.score, 2), round(e.low, 1), round(e.high, 1), e.sound
    (0.36, 0.1, 0.5, True)
    """
    X, y, groups = (X_train, X_test), (y_train, y_test), (groups_train, groups_test)
    weights = sample_weight_train, sample_weight_test
    split = read_holdout(model, X, y, groups, weights, time, stratify)
    options = {"correct": correct, "leaks": leaks, "accept": accept, "X_new": X_new}
    holdout = Holdout(split, confidence, by=by, random_state=random_state, **options)
    return estimate_from(holdout, model, scoring)


def estimate_from(holdout: Holdout, model: Any, scoring: Any) -> "ScoreEstimate":
    ranking = holdout.rank(models := {None: model}, scoring)
    final, row = ranking.leader.final, ranking.table.iloc[0]
    return ScoreEstimate(
        **row[["score", "estimate", "low", "high"]].astype(float).to_dict(),
        n_train=len(holdout.split.train),
        n_test=len(holdout.split.test),
        _terms={
            "loss": final.measured.loss,
            "bounds": tuple(map(float, final.measured.bounds)),
            "table_share": final.measured.table_share,
            "scale": asdict(final.measured.scale),
            "uncertainty": asdict(final.uncertainty),
        },
        **holdout.fields(models, ranking),
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScoreEstimate(HoldoutResult):
    """A test score, and the score to expect on new rows.

    It is returned by `estimate_score`, and is not meant to be built by hand. Signs are
    scikit-learn's, so errors are negative and higher is better.

    Attributes
    ----------
    score : float
        What the scorer gives on the test rows.
    estimate : float
        The best estimate of this fitted model's score on new rows, or on ``X_new``.
    low, high : float
        Its interval, with ``low <= estimate <= high``.
    sound : bool
        False for a leak, a model that has plainly seen the test rows, or an ``X_new``
        that the table does not cover. The estimate and its interval then say nothing of
        new rows. This is the result's truth value.
    leaks : Leaks or None
        The search for leaks, if one was made.
    corrected : bool
        Whether the luck of the test rows was taken out, as ``correct=True`` asks.
    baseline, beats_baseline, segments, calibration, predictions, methods
        What the score means, as in a `ScoreAudit`.
    scoring : str
        The metric, in words.
    confidence : float
        How often such an interval should hold the true score.
    n_train, n_test : int
        The rows on each side.
    notes : tuple of str
        What else may call for action.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn.model_selection import train_test_split
    >>> from sklearn_splitdiag import estimate_score
    >>> split = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
    >>> e = estimate_score(LinearRegression().fit(split[0], split[2]), *split)
    >>> e.scoring, e.low < e.estimate < e.high
    ('R2', True)
    """

    score: float
    estimate: float
    low: float
    high: float
    n_train: int
    n_test: int
    # What the interval was computed from.
    _terms: dict[str, Any]

    def rows_needed(self, width: float) -> int:
        """Count the test rows, in all, for an interval of a given full width.

        The model and its training rows stay as they are. More test rows are taken to
        come in groups or blocks like the present ones, and any ``X_new`` to grow in
        step with them.

        Parameters
        ----------
        width : float
            The wanted ``high - low``, in the units of the score.

        Returns
        -------
        int

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import LinearRegression
        >>> from sklearn.model_selection import train_test_split
        >>> from sklearn_splitdiag import estimate_score
        >>> split = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
        >>> e = estimate_score(LinearRegression().fit(split[0], split[2]), *split)
        >>> e.rows_needed(0.02) > 10_000
        True
        """
        if not isinstance(width, int | float | np.number) or not width > 0:
            raise ValueError(f"width must be a number above 0; got {width!r}.")
        if math.isinf(self._width(_MOST_ROWS)):
            raise ValueError(
                "This interval has no end, so it cannot tell how many rows it takes. "
                "Hold out more rows or groups, or choose a scoring that is no maximum."
            )
        counts = range(2, _MOST_ROWS)
        # The margin keeps rounding from adding a row to the present width's answer.
        wanted = float(width) * (1 + 1e-9)
        return 2 + bisect_left(counts, True, key=lambda m: self._width(m) <= wanted)

    def _width(self, n_test: int) -> float:
        ratio, terms = self.n_test / n_test, self._terms
        share, n_train = terms["table_share"], self.n_train
        ratio += share * ((n_train + self.n_test) / (n_train + n_test) - ratio)
        uncertainty = Uncertainty(**terms["uncertainty"]).rescaled(ratio)
        if math.isinf(uncertainty.variance):
            return math.inf
        loss, scale = terms["loss"], Scale(**terms["scale"])
        low, high = uncertainty.around(loss, scale, self.confidence, terms["bounds"])
        return high - low

    def _models(self) -> pd.DataFrame:
        return pd.DataFrame(self._values("score estimate low high"), [self._rows()])

    def _figure(self) -> Figure:
        """Give the evidence against an unsound result, where that has a picture."""
        for figure in (figure for each in self._findings for figure in each.figures):
            if figure.get("type") in ("chart", "intervals"):
                return figure
        tested = "test rows", self.score, math.nan, math.nan
        rows = [tested] * (not self.sound or self.score != self.estimate)
        return self._intervals("What to expect", rows + self._model_rows() * self.sound)

    def _headline(self) -> str:
        name, ends = self._words, (self.estimate, self.low, self.high)
        expected, score = self._texts(ends, self.score)
        # The name of the user's own scorer stays as it is.
        name = name if "_" in name else name[0].upper() + name[1:]
        tested, rows = f"{name} {score} on the test rows", self._rows()
        if not self.sound:
            return f"{tested} cannot be trusted for {rows}: {self._why_unsound()}."
        if self.corrected:
            # A loss that is scored without its minus sign falls as rows get easier.
            gap = (self.estimate - self.score) * self._terms["scale"]["factor"]
            luck = "easier than" if gap > 0 else "harder than"
            if expected.split()[0] == score or abs(gap) < (self.high - self.low) / 20:
                luck = "about as hard as"
            tested += f", which were {luck} most"
        promise = f"expect {expected} on {rows}{self._condition()}"
        return f"{tested}; {promise}.{self._ending()}"

    def _report(self) -> Report:
        rows = counted(self.n_test, "test row")
        if self.corrected:
            rows = f"{self.n_test:,} test and {self.n_train:,} training rows"
        if self._units:
            rows += f", of which the {self._units} count as independent"
        basis = f"That is a {level(self.confidence)} interval, from {rows}."
        return self._report_with([basis], [])

    def _to_dict(self) -> dict[str, Any]:
        own = self._values("score estimate low high n_train n_test")
        return own | super()._to_dict()

    @classmethod
    def _migrate(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Release 0.2.0 kept no bounds, and no terms at all for a bootstrap."""
        if (terms := state["_terms"]) is None:
            # A normal interval of the same width also narrows as the root of the rows.
            quantile = ndtri((1 + state["confidence"]) / 2)
            error = float((state["high"] - state["low"]) / (2 * quantile))
            terms = {
                "loss": 0.0,
                "table_share": 0.0,
                "scale": asdict(SCALE),
                "uncertainty": asdict(Uncertainty(error**2, math.inf, 0.0, 0.0)),
            }
        return state | {"_terms": terms | {"bounds": (-math.inf, math.inf)}}
