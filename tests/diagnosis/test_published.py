"""The results of Jain et al., and of the article on the KS distance."""

import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split
from tables import abalone, paper_split

from sklearn_splitdiag import (
    DuplexSplit,
    KennardStoneSplit,
    SupportPointSplit,
    compare_splitters,
    diagnose_split,
    ks_distance,
    lambda_distance,
)


@pytest.mark.parametrize(
    ("name", "seed", "distance", "train_aic", "test_aic", "threshold", "pvalue"),
    [
        ("abalone", 3, 3.9151287665, 1.8682890717, 2.0560878208, 4.766, 0.293),
        ("abalone", 20, 4.8245472471, 1.8346979315, 2.3049770312, 4.766, 0.018),
        ("diamonds", 2, 2.9108996171, 14.9409986284, 14.7040743980, 3.324, 0.779),
        ("diamonds", 1, 3.3312996502, 14.7066226002, 15.4443492949, 3.324, 0.030),
    ],
)
def test_table_2(name, seed, distance, train_aic, test_aic, threshold, pvalue):
    split = paper_split(name, seed)
    assert lambda_distance(*split) == pytest.approx(distance, abs=1e-8)
    result = diagnose_split(
        *split,
        estimator=LinearRegression(),
        n_refits=2,
        n_simulations=3999,
        random_state=0,
    )
    assert result.statistic == pytest.approx(distance, abs=1e-8)
    assert result.passed == (pvalue > 0.05)
    assert result.pvalue == pytest.approx(pvalue, abs=0.025)
    assert result.threshold == pytest.approx(threshold, abs=0.02)
    assert result.performance.train_score == pytest.approx(train_aic, abs=1e-7)
    assert result.performance.test_score == pytest.approx(test_aic, abs=1e-7)


def test_figure_7():
    X = abalone().drop(columns="sex")
    splitters = {
        "cadex": KennardStoneSplit(metric="mahalanobis"),
        "duplex": DuplexSplit(),
        "split": SupportPointSplit(random_state=0),
    }
    columns = ["length", "diameter", "height", "rings"]
    table = compare_splitters(splitters, X, columns=columns, random_state=0).table
    assert table["passed"].tolist() == [False, False, True]
    assert table.loc["cadex", "lambda"] == pytest.approx(5.139, abs=5e-4)


@pytest.mark.parametrize(
    ("test_size", "seed", "distance", "column"),
    [(0.33, 0, 0.11972417623102555, "bp"), (0.3, 9, 0.07932452490449426, "bmi")],
)
def test_ks_article(test_size, seed, distance, column):
    X = load_diabetes(as_frame=True).data
    sides = train_test_split(X, test_size=test_size, random_state=seed)
    assert ks_distance(*sides) == pytest.approx(distance, abs=1e-15)
    assert diagnose_split(*sides, statistic="ks").column_distances.idxmax() == column


def test_the_articles_score_is_a_lucky_one():
    split = train_test_split(
        *load_diabetes(return_X_y=True), test_size=0.3, random_state=9
    )
    performance = diagnose_split(
        *split, estimator=LinearRegression(), scoring="r2", n_refits=300, random_state=0
    ).performance
    assert performance.test_score == pytest.approx(0.59, abs=0.005)
    assert (
        performance.simulations["test_score"] >= performance.test_score
    ).mean() < 0.03
    assert "flatters" in performance.reading
