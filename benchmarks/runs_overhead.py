"""What watching adds to a script of about ten seconds, and the audit's own time.

Each run is a process of its own. The time that watching adds is the CPU time of the
recorder's own work within one run: between runs, noise is larger than that.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

CASES = [("one model", 10_000), ("loop", 10_000), ("search", 10_000)]
CASES += [("one model", 1_000_000)]


def script(case: str, n_rows: int) -> None:
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 20))).add_prefix("x")
    y = (X["x0"] + X["x1"] * X["x2"] + rng.normal(size=n_rows) > 0).astype(int)
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    scaler = StandardScaler().fit(X_train)
    X_train, X_test = scaler.transform(X_train), scaler.transform(X_test)
    trees = DecisionTreeClassifier(max_features=4, random_state=0)
    models = {
        "loop": [trees.set_params(max_depth=8)] * 300,
        "search": [GridSearchCV(trees, {"min_samples_leaf": range(1, 61)})],
        "one model": [
            RandomForestClassifier(250, random_state=0)
            if n_rows < 100_000
            else HistGradientBoostingClassifier(max_iter=80, random_state=0)
        ],
    }
    for k, model in enumerate(models[case]):
        model.set_params(**{"random_state": k} if case == "loop" else {})
        chances = model.fit(X_train, y_train).predict_proba(X_test)[:, 1]
        roc_auc_score(y_test, chances), accuracy_score(y_test, chances > 0.5)


def measure(case: str, n_rows: int, is_watched: bool) -> dict[str, float]:
    def megabytes() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000

    if not is_watched:
        script(case, n_rows)
        return {"MB alone": megabytes()}
    from sklearn_splitdiag import watch
    from sklearn_splitdiag._run.recorder import Recorder

    guard, own = Recorder._guard, [0.0]

    def timed(*arguments: Any) -> Any:
        start = time.process_time()
        result = guard(*arguments)
        own[0] += time.process_time() - start
        return result

    Recorder._guard, start = timed, time.process_time()
    with watch() as run:
        script(case, n_rows)
    total, peak = time.process_time() - start, megabytes()
    run.audit()
    return {
        "script, s": total - own[0],
        "added": own[0] / (total - own[0]),
        "MB watched": peak,
        "audit, s": time.process_time() - start - total,
        "MB with audit": megabytes(),
    }


def main() -> None:
    from common import show

    results = {}
    for case in CASES:
        calls = (
            [sys.executable, __file__, "--one", json.dumps([*case, k])] for k in (0, 1)
        )
        alone, watched = (json.loads(subprocess.check_output(call)) for call in calls)
        results[case] = alone | watched
    table = pd.DataFrame(results).T
    show("Overhead", table.assign(memory=table["MB watched"] / table["MB alone"] - 1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--one", type=json.loads, help="a case, rows, and 1 to watch it"
    )
    if one := parser.parse_args().one:
        print(json.dumps(measure(*one)))
    else:
        main()
