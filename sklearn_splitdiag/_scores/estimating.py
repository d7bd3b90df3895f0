"""How good is this fitted model on new rows?"""

from dataclasses import asdict
from typing import Any

from .._table.reading import Inputs
from .assessing import ByInfluence, assess, score_model
from .cautions import cautions
from .estimate import ScoreEstimate
from .holdout import Holdout
from .scorers import scoring_name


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
    correct: bool = True,
    random_state: Any = None,
) -> ScoreEstimate:
    """Estimate a fitted model's score on new rows, with an interval.

    A test score is off mostly because the test rows happen to be easy or hard. Cheap
    pilot models measure that on the rows of both sides, and it is taken out of the
    score. The model is neither refitted nor changed.

    Parameters
    ----------
    model : estimator
        An estimator, pipeline or search that is already fitted on the training rows.
    X_train, X_test : table
        The two sides, as the model takes them.
    y_train, y_test : array-like
        Their targets.
    scoring : str, callable or None, default=None
        Any one scikit-learn scoring. None means the model's own ``score``. Squared,
        root squared and absolute error, R², accuracy, balanced accuracy, log loss,
        Brier score, ROC AUC, average precision and F1 are corrected. Any other gets a
        bootstrap interval.
    confidence : float, default=0.95
        How often the interval should hold the true score.
    groups_train, groups_test : array-like, default=None
        Each row's group. Groups, not rows, then count as independent.
    time : column name, position or (train, test) pair of arrays, default=None
        Each row's time, for a split in time. Blocks of time then count as
        independent, and the score is not corrected.
    stratify : True, column names or (train, test) pair of arrays, default=None
        What the split was stratified by. True means y.
    correct : bool, default=True
        Pass False for a designed or external test set. One that differs from the
        training rows by far more than chance is left uncorrected anyway.
    random_state : int, RandomState or None, default=None
        Seeds the pilots, the test of the split and the bootstrap.

    Returns
    -------
    ScoreEstimate

    Warns
    -----
    SplitWarning
        If a few rows carry the loss, a class that the scoring weighs has under ten
        test rows, or groups are on both sides.

    See Also
    --------
    compare_models : The same for several models, with their differences.
    find_leaks : No interval covers a leak.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn.model_selection import train_test_split
    >>> from sklearn_splitdiag import estimate_score
    >>> split = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
    >>> model = LinearRegression().fit(split[0], split[2])
    >>> e = estimate_score(model, *split, scoring="r2", random_state=0)
    >>> round(e.score, 2), round(e.estimate, 1), e.corrected
    (0.36, 0.5, True)
    """
    holdout = Holdout(
        Inputs.split((X_train, X_test), (y_train, y_test), (groups_train, groups_test)),
        time=time,
        stratify=stratify,
        correct=correct,
        confidence=confidence,
        random_state=random_state,
    )
    return estimate_on(holdout, model, scoring)


def estimate_on(holdout: Holdout, model: Any, scoring: Any) -> ScoreEstimate:
    scored = score_model(holdout, model, scoring, "model")
    (found,) = (assessed := assess(holdout, {"model": scored}, scoring)).values()
    name, terms = scoring_name(scoring), None
    if isinstance(found, ByInfluence):
        name = found.metric.name
        terms = {
            "loss": found.estimated.loss,
            "table_share": found.estimated.table_share,
            "scale": asdict(found.scale),
            "uncertainty": asdict(found.uncertainty),
        }
    return ScoreEstimate(
        score=found.score,
        estimate=found.estimate,
        low=found.low,
        high=found.high,
        corrected=not found.refusal,
        scoring=name,
        confidence=holdout.confidence,
        n_train=holdout.n_train,
        n_test=holdout.n_test,
        notes=cautions(holdout, assessed, model),
        _terms=terms,
    )
