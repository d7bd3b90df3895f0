"""Each cause is found once where it is planted, and honest tables show none."""

import pytest
from leaky import causes, imbalanced, independent, panel, search, split


def test_honest_tables_are_seldom_flagged():
    makers = independent, imbalanced
    assert (
        sum(search(*split(*makers[seed % 2](120, seed))).found for seed in range(30))
        <= 1
    )


def test_two_causes_are_two_findings():
    X, y, ids = panel()
    found = causes(search(*split(X.assign(q=ids, r=2 * y), y)))
    assert found == [("target", "r"), ("column", "q")]


@pytest.mark.parametrize("n_sides", [2, 4])
def test_groups_on_both_sides_are_one_finding(n_sides):
    X, y, ids = panel()
    *sides, train, test = split(X.assign(q=ids), y, ids)
    assert causes(search(*sides[:n_sides], groups_train=train, groups_test=test)) == [
        ("column", "q")
    ]
