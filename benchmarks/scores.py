"""How close `estimate_score` and `compare_models` come to a model's true score."""

import argparse
import warnings
from functools import partial

import pandas as pd
import scores_coverage as coverage
from common import extra_bytes, race, show
from scores_correction import report_correction
from scores_new_rows import report_new_rows
from scores_tables import TABLES
from sklearn import datasets, ensemble
from sklearn.model_selection import train_test_split

from sklearn_splitdiag import estimate_score

CALLS = {
    "default": {},
    "leaks=False": {"leaks": False},
    "correct=True": {"leaks": False, "correct": True},
    "a replayed scorer": {"leaks": False, "scoring": "neg_median_absolute_error"},
}


def report_speed() -> None:
    """Time calls against one fit of the boosted model that they score."""
    rows = {}
    for n_rows in (10_000, 100_000):
        X, y = datasets.make_friedman1(n_rows, noise=1, random_state=0)
        split = train_test_split(X, y, test_size=0.2, random_state=0)
        model = ensemble.HistGradientBoostingRegressor(early_stopping=False)
        call = partial(estimate_score, model, *split, random_state=0)
        works = {"fit, s": partial(model.fit, *split[::2])}
        works |= {name: partial(call, **options) for name, options in CALLS.items()}
        works["X_new"] = partial(call, leaks=False, X_new=split[1])
        times = race(works, 2)
        times.iloc[1:] /= times.iloc[0]
        rows[n_rows] = {**times, "default, MB": extra_bytes(call) / 1e6}
    show("A call, in fits of the model", pd.DataFrame(rows))


def main() -> None:
    reports = {
        "preparations": lambda: coverage.report_preparations(options.draws),
        "rare": lambda: coverage.report_rare_classes(options.draws),
        "tails": lambda: coverage.report_tails(options.draws),
        "weights": lambda: coverage.report_weights(options.draws),
        "panels": lambda: coverage.report_panels(options.draws),
        "series": lambda: coverage.report_series(options.draws),
        "winners": lambda: coverage.report_winners(
            TABLES[options.tables], options.draws
        ),
        "seen": lambda: coverage.report_seen(TABLES[options.tables], options.draws),
        "correction": lambda: report_correction(TABLES[options.tables], options.draws),
        "new_rows": lambda: report_new_rows(TABLES[options.tables], options.draws),
        "speed": report_speed,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=reports, help=", ".join(reports))
    parser.add_argument("--tables", choices=TABLES, default="benchmark")
    parser.add_argument(
        "--draws", type=int, default=100, help="for each case; slow parts take a share"
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in options.parts:
        reports[part]()


if __name__ == "__main__":
    main()
