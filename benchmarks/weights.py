"""Do weighted splits give each side its share of the rows and of the weight?

The weights are those of two real surveys. Each cell is the worst miss over the draws,
in points, of a test set that should hold a fifth.
"""

import argparse
import time

import numpy as np
import pandas as pd
from common import load, show
from sklearn.model_selection import ShuffleSplit

from sklearn_splitdiag import DiagnosedShuffleSplit

# The columns of weights and of classes.
SURVEYS = {("DAAG", "nassCDS"): ("weight", "dead"), ("Ecdat", "HI"): ("wght", "whi")}
N_ROWS = 2000


def worst_misses(cv: object, X: pd.DataFrame, weight: str, **passed: object) -> dict:
    start = time.process_time()
    tests = [test for _, test in cv.split(X, **passed)]
    seconds, w = time.process_time() - start, X[weight].to_numpy()
    chances = np.bincount(np.concatenate(tests), minlength=len(X)) / len(tests)
    return {
        "rows": 100 * max(abs(len(test) / len(X) - 0.2) for test in tests),
        "weight": 100 * max(abs(w[test].sum() / w.sum() - 0.2) for test in tests),
        "chance of the heaviest 1%": chances[np.argsort(w)[-len(w) // 100 :]].mean(),
        "CPU seconds": seconds,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=200)
    options = {"n_splits": parser.parse_args().draws, "test_size": 0.2}
    options["random_state"], rows = 0, {}
    for source, (weight, label) in SURVEYS.items():
        X = load(*source).sample(N_ROWS, random_state=0)
        rows[source[1], "ShuffleSplit"] = worst_misses(
            ShuffleSplit(**options), X, weight
        )
        for name, stratify, groups in (
            ("weighted", None, None),
            ("and stratified", label, None),
            ("and in groups of 5", None, np.arange(N_ROWS) // 5),
        ):
            cv = DiagnosedShuffleSplit(
                sample_weight=weight, stratify=stratify, **options
            )
            rows[source[1], name] = worst_misses(cv, X, weight, groups=groups)
    show(f"Worst misses on {N_ROWS:,} rows, in points", pd.DataFrame(rows).T)
