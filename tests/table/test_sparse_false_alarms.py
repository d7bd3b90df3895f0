"""Honest splits of a wide sparse table fail at the rate alpha."""

import numpy as np
import pytest
from scipy import sparse
from tables import assert_rate

import sklearn_splitdiag as sd

# A high alpha shows a wrong rate in few splits.
ALPHA = 0.25


@pytest.mark.parametrize(
    ("test", "options", "count"),
    [
        (sd.diagnose_split, {"statistic": "lambda"}, 80),
        (sd.diagnose_split, {"statistic": "ks"}, 80),
        (sd.audit_split, {}, 60),
    ],
)
def test_word_counts(test, options, count):
    rng = np.random.default_rng(0)
    X = sparse.csr_array(rng.poisson(2 / np.arange(1, 81), (61, 80)))
    rejected = []
    for seed in range(count):
        rows = rng.permutation(61)
        sides = X[rows[17:]], X[rows[:17]]
        result = test(
            *sides, alpha=ALPHA, n_simulations=19, random_state=seed, **options
        )
        rejected.append(not result.passed)
    assert "leading components" in " ".join(result.notes)
    assert_rate(rejected, ALPHA)
