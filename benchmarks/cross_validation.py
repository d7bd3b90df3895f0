"""How often the interval of `audit_score` holds the true score, and how wide it is.

The truth is the score, on up to 10,000 rows never drawn, of the model refitted on all
drawn rows. Widths are ratios to that of the corrected t (Nadeau and Bengio 2003), and
a bias is in standard deviations of the estimate's error.
"""

import argparse
import warnings
from collections.abc import Iterator
from itertools import combinations_with_replacement, product
from typing import Any

import cross_validation_audits as audits
import cross_validation_draws as draws
import numpy as np
import pandas as pd
from common import show
from cross_validation_draws import Draw
from scipy.stats import t
from sklearn import model_selection as selection
from sklearn import set_config

from sklearn_splitdiag import audit_score

MODELS = ["linear", "neighbours", "forest"]
TREES = list(product([2, 3, 4, 6, 8], [1, 2, 4, 7, 11, 16]))
Records = Iterator[dict[str, Any]]


def five_folds(draw: Draw, seed: int) -> Any:
    kind = selection.StratifiedKFold if draw.classifies else selection.KFold
    return kind(5, shuffle=True, random_state=seed)


def around(scores: np.ndarray, reach: float) -> tuple[float, float, float]:
    return scores.mean(), scores.mean() - reach, scores.mean() + reach


def corrected_t(scores: Any, test_to_train: float = 0.25) -> tuple[float, float, float]:
    error = scores.std(ddof=1) * np.sqrt(1 / len(scores) + test_to_train)
    return around(scores, t.ppf(0.975, len(scores) - 1) * error)


def judged(intervals: dict[str, Any], truth: float, yardstick: str) -> Records:
    width = intervals[yardstick][2] - intervals[yardstick][1]
    for method, (estimate, low, high) in intervals.items():
        yield {
            "method": method,
            "covers": low <= truth <= high,
            "too low": truth > high,
            "width": (high - low) / width if width else np.nan,
            "error": estimate - truth,
        }


def one_model(
    draw: Draw, kind: str, cv: Any, seed: int, nests: bool = False, scorings: Any = None
) -> Records:
    report = audit_score(
        draw.model(kind),
        draw.X,
        draw.y,
        cv=cv,
        scoring=scorings or draw.scorings,
        leaks=False,
        random_state=seed,
        **draw.options,
    )
    ratio = report.folds["n_test"].mean() / report.folds["n_train"].mean()
    for line in report.table.itertuples():
        scores = report.folds[line.scoring].to_numpy()
        intervals = {
            "audit_score": (line.estimate, line.low, line.high),
            "mean ± SD": around(scores, scores.std()),
            "corrected t": corrected_t(scores, ratio),
        }
        is_by_row = line.scoring in ("accuracy", "neg_mean_squared_error")
        if nests and is_by_row:
            intervals["nested (linear, 150 rows)"] = nested_interval(draw, seed)
            intervals["audit_score (linear, 150 rows)"] = intervals["audit_score"]
        truth = draw.truth(kind)[line.scoring]
        for record in judged(intervals, truth, "corrected t"):
            yield record | {"scoring": line.scoring, "model": kind}


def rows(tables: str, seed: int) -> Records:
    for source, size in product(draws.TABLES[tables], (150, 600)):
        with draws.draw_rows(source, size, seed).remembered() as draw:
            for kind in MODELS:
                cv, nests = five_folds(draw, seed), (kind, size) == ("linear", 150)
                for record in one_model(draw, kind, cv, seed, nests):
                    yield record | {"table": source[1], "rows": size}


def nested_interval(draw: Draw, seed: int) -> tuple[float, float, float]:
    """Give the interval of Bates, Hastie and Tibshirani (2023), from 75 linear fits."""
    rng, n_rows = np.random.default_rng(seed), len(draw.y)
    inner, outer, squares = [], [], []
    for _ in range(5):
        fold, losses = rng.permutation(n_rows) % 5, {}
        for pair in combinations_with_replacement(range(5), 2):
            train = ~np.isin(fold, pair)
            model = draw.model("linear").fit(draw.X[train], draw.y[train])
            errors = model.predict(draw.X) - draw.y
            losses[pair] = losses[pair[::-1]] = errors**2.0
        for k in range(5):
            own = losses[k, k][fold == k]
            others = np.mean(
                [losses[k, j][fold == j].mean() for j in {*range(5)} - {k}]
            )
            squares.append((others - own.mean()) ** 2 - own.var(ddof=1) / len(own))
            inner.append(others)
            outer.extend(own)
    naive = np.var(outer) / n_rows
    reach = 1.96 * np.clip(np.mean(squares) * 4 / 5, naive, 5 * naive) ** 0.5
    loss = np.mean(inner) - (1 + 3 / 5) * (np.mean(inner) - np.mean(outer))
    return around(np.array([draw.classifies - loss]), reach)


def schemes(tables: str, seed: int) -> Records:
    """Other folds than five, on 150 rows."""
    kinds = {
        "2 folds": selection.KFold(2, shuffle=True, random_state=seed),
        "5 folds, 3 times": selection.RepeatedKFold(n_repeats=3, random_state=seed),
        "10 shuffles": selection.ShuffleSplit(10, test_size=0.2, random_state=seed),
    }
    if seed % 4 == 0:
        kinds["leave-one-out"] = selection.LeaveOneOut()
    for number, source in enumerate(draws.TABLES[tables]):
        kind = MODELS[(seed + number) % 2]
        with draws.draw_rows(source, 150, seed).remembered() as draw:
            for name, cv in kinds.items():
                for record in one_model(draw, kind, cv, seed):
                    if name != "leave-one-out" or record["method"] == "audit_score":
                        yield record | {"folds": name}


def rare(tables: str, seed: int) -> Records:
    """The ROC AUC of a logistic model or of neighbours, with few events in 200 rows."""
    widths = {"tuning": [4], "held-out": [2, 12]}[tables]
    for source, count in product([*widths, *draws.RARE[tables]], (5, 10, 20)):
        with draws.draw_events(source, count, seed).remembered() as draw:
            kind, cv = MODELS[seed % 4 == 0], five_folds(draw, seed)
            table = "noise" if isinstance(source, int) else source[1]
            for record in one_model(draw, kind, cv, seed, scorings=["roc_auc"]):
                rows = "noise" if table == "noise" else "real"
                yield record | {"table": table, "events": f"{count:2}, {rows}"}


def panels(tables: str, seed: int) -> Records:
    for source, size in product(draws.PANELS[tables], (25, 80)):
        with draws.draw_entities(source, size, seed).remembered() as draw:
            kind = MODELS[seed % 3]
            for record in one_model(draw, kind, selection.GroupKFold(5), seed):
                yield record | {"table": source[1], "groups": size}


def series(tables: str, seed: int) -> Records:
    memories = {"tuning": (0.0, 0.8), "held-out": (0.5, 0.9)}[tables]
    made = {f"memory {m}": draws.draw_process(m, 600, seed) for m in memories}
    made |= {s[1]: draws.draw_stretch(s, 600, seed) for s in draws.SERIES[tables]}
    steps = np.arange(600)
    overlapping = [(steps[:cut], steps[cut:][:100]) for cut in range(200, 501, 25)]
    for name, draw in made.items():
        with draw.remembered():
            for folds, cv in {"forward": None, "overlapping": overlapping}.items():
                for record in one_model(draw, MODELS[seed % 2], cv, seed):
                    yield record | {"table": name, "folds": folds}


def searches(tables: str, seed: int) -> Records:
    """Pick the best of 30 trees on 150 rows."""
    for source in [*draws.TABLES[tables], draws.FIVE_CLASSES[tables]]:
        with draws.draw_rows(source, 150, seed).remembered() as draw:
            scoring = draw.scorings[seed % 2]
            cv, grid = five_folds(draw, seed), {"setting": TREES}
            model = draw.model("tree", TREES[0])
            search = selection.GridSearchCV(model, grid, cv=cv, scoring=scoring)
            report = audit_score(search, draw.X, draw.y, leaks=False, random_state=seed)
            (tuning,) = report.to_dict()["searches"]
            best = next(one for one in TREES if repr(one) == tuning["best"]["setting"])
            folds = report.folds[scoring].to_numpy()
            intervals = {
                "audit_score": (report.estimate, report.low, report.high),
                "best_score_ ± SD": around(folds, folds.std()),
                "best_score_, corrected t": corrected_t(folds),
            }
            # Nested folds take five times the fits, so only two draws have them.
            if seed < 2:
                if (nested := ("nested", scoring)) not in draw.known:
                    draw.known[nested] = selection.cross_val_score(
                        search, draw.X, draw.y, cv=cv
                    )
                intervals["nested, corrected t"] = corrected_t(draw.known[nested])
            truth = draw.truth("tree", best)[scoring]
            kind = "five classes" if draw.classifies and draw.y.max() > 1 else scoring
            for record in judged(intervals, truth, [*intervals][-1]):
                record["width"] = record["width"] if len(intervals) > 3 else np.nan
                yield record | {"table": source[1:3], "scoring": scoring, "kind": kind}


def summarise(title: str, records: pd.DataFrame, by: list[str]) -> None:
    cells = [key for key in ("table", "rows", "model", "scoring") if key in records]
    ours = records["error"].where(records["method"] == "audit_score")
    errors = ours.groupby([records[key] for key in cells]).transform("std")
    records = records.assign(bias=records["error"] / errors)
    figures = {"covers": "mean", "too low": "mean", "width": "median", "bias": "mean"}
    by_method = records.groupby("method")
    show(title, by_method.agg(figures).assign(cases=by_method.size()))
    ours = records[records["method"] == "audit_score"]
    for key in by:
        show(f"audit_score, by {key}", ours.groupby(key).agg(figures))


SECTIONS = {
    "rows": (rows, ["scoring", "model", "rows", "table"]),
    "schemes": (schemes, ["folds"]),
    "rare": (rare, ["events", "table", "model"]),
    "panels": (panels, ["scoring", "groups", "table"]),
    "series": (series, ["scoring", "folds", "table"]),
    "searches": (searches, ["kind"]),
}


def main() -> None:
    names = [*SECTIONS, *audits.SECTIONS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=names, help=", ".join(names))
    parser.add_argument("--tables", choices=draws.TABLES, default="held-out")
    parser.add_argument("--draws", type=int, default=16)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    set_config(skip_parameter_validation=True)
    for name in options.sections:
        if name in audits.SECTIONS:
            audits.SECTIONS[name](options.tables, options.draws)
            continue
        section, by = SECTIONS[name]
        records = [r for k in range(options.draws) for r in section(options.tables, k)]
        summarise(f"{name}, on {options.tables} tables", pd.DataFrame(records), by)


if __name__ == "__main__":
    main()
