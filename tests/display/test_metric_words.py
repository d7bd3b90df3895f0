"""Text and plots name the metric and show an error as positive. Attributes do not."""

import pytest
from matplotlib import pyplot as plt
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.model_selection import ShuffleSplit

import sklearn_splitdiag as sd

X, y = load_diabetes(return_X_y=True)
OVERLAPPING = X[:350], X[300:], y[:350], y[300:]
AS_SCORER = make_scorer(mean_absolute_error, greater_is_better=False)

pytestmark = pytest.mark.parametrize(
    ("scoring", "words", "sign"),
    [
        ("neg_mean_absolute_error", "mean absolute error", -1),
        (AS_SCORER, "mean absolute error", -1),
        (None, "R2", 1),
    ],
)


def test_the_price_of_leaks(scoring, words, sign):
    alone = sd.find_leaks(*OVERLAPPING, estimator=Ridge(), scoring=scoring)
    cv = [(list(range(350)), list(range(350, 492)))]
    rows = [*range(350), *range(300, 442)]
    held = sd.audit_score(Ridge(), X[rows], y[rows], cv=cv, scoring=scoring).leaks
    for leaks in (alone, held):
        assert sign * leaks.score > 0
        assert f"{words} is {sign * leaks.score:.4g} on this split" in str(leaks)
    assert f"and {sign * alone.score_without_leaks:.4g} " in str(alone)


def test_a_score_among_those_of_random_splits(scoring, words, sign):
    result = sd.diagnose_split(
        *OVERLAPPING, estimator=Ridge(), scoring=scoring, n_refits=5, random_state=0
    ).performance
    assert result.greater_is_better and sign * result.test_score > 0
    assert f"({words} {sign * result.test_score:.4g}" in result.reading
    assert f"training score is {sign * result.train_score:.4g}" in str(result)
    ax, _ = result.plot()
    direction = "higher" if sign > 0 else "lower"
    assert ax.get_ylabel() == f"{words} ({direction} is better)"
    assert min(ax.lines[0].get_ydata()) > 0
    plt.close(ax.figure)


def test_the_scores_of_splitters(scoring, words, sign):
    splitters = [ShuffleSplit(1, random_state=0)]
    result = sd.compare_splitters(splitters, X, y, estimator=Ridge(), scoring=scoring)
    score = sign * result.table["test_score"].iloc[0]
    assert score > 0 and f" {score:.4g}" in str(result) and words in str(result)
