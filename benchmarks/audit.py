"""How many planted faults the audit catches, beside four other ways to look."""

import argparse
import re
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from audit_faults import BUGS, FAULTS, HELD_OUT, ROWS, SLIPS, TABLES, TESTED, plant
from common import load, seconds, show
from joblib import Parallel, delayed, parallel_config
from scipy import stats
from scipy.special import expit
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.model_selection import (
    GroupShuffleSplit,
    StratifiedKFold,
    cross_val_predict,
    train_test_split,
)
from threadpoolctl import threadpool_limits

import sklearn_splitdiag as sd
from sklearn_splitdiag import diagnose_split

audit_split = partial(sd.audit_split, leaks=False)
ALPHA = 0.05
QUICK = {"n_simulations": 199, "random_state": 0}


def bonferroni(train: pd.DataFrame, test: pd.DataFrame, seed: int) -> float:
    """KS for each numeric column, and chi-square for each other."""
    pvalues = []
    for name, column in train.items():
        if column.dtype.kind in "if":
            result = stats.ks_2samp(
                column.dropna(), test[name].dropna(), method="asymp"
            )
        else:
            counts = pd.concat(
                [column.value_counts(), test[name].value_counts()], axis=1
            )
            result = stats.chi2_contingency(counts.fillna(0))
        pvalues.append(result.pvalue)
    return min(pvalues) * len(pvalues)


def adversarial(train: pd.DataFrame, test: pd.DataFrame, seed: int) -> float:
    """Test whether boosted trees tell the sides apart, by their cross-validated AUC."""
    X = pd.get_dummies(pd.concat([train, test])).to_numpy(float)
    is_test = np.arange(len(X)) >= len(train)
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    model = HistGradientBoostingClassifier(random_state=seed)
    chances = cross_val_predict(model, X, is_test, cv=folds, method="predict_proba")[
        :, 1
    ]
    return stats.mannwhitneyu(
        chances[is_test], chances[~is_test], alternative="greater"
    ).pvalue


def by(statistic: str) -> Callable[[pd.DataFrame, pd.DataFrame, int], float]:
    return lambda train, test, seed: (
        diagnose_split(train, test, statistic=statistic, random_state=seed).pvalue
    )


RIVALS = {
    "lambda": by("lambda"),
    "ks": by("ks"),
    "bonferroni": bonferroni,
    "adversarial": adversarial,
}


def trial(
    name: str, fault: str, strength: float, seed: int, rivals: list[str]
) -> dict[str, Any]:
    train, test, planted = plant(name, fault, strength, seed)
    audit = audit_split(train, test, random_state=seed)
    record = {
        "table": name,
        "fault": fault,
        "strength": strength,
        "audit": not audit.passed,
    }
    if not audit.passed:
        entries = audit.to_dict()["entries"]
        record["entries"] = len(entries)
        if cause := (BUGS | SLIPS).get(fault):
            named = {entry["cause"] for entry in entries if entry["cause"]}
            record["named"] = float(cause in named)
            record["misnamed"] = float(bool(named - {cause}))
        elif fault not in ("offset", "decoupled"):
            record["misnamed"] = float(any(entry["cause"] for entry in entries))
        ranks = load((TABLES | HELD_OUT)[name][0], name).select_dtypes("number")
        first = next(iter(audit.flagged_columns), None)
        record["blame"] = float(
            first == planted
            or (
                {first, planted} <= set(ranks)
                and abs(ranks[first].corr(ranks[planted], method="spearman")) >= 0.9
            )
        )
    return record | {
        rival: RIVALS[rival](train, test, seed) <= ALPHA for rival in rivals
    }


def false_alarm(kind: str, seed: int) -> bool:
    """Audit one honest split of 1,000 rows."""
    if kind in TABLES:
        return not audit_split(
            *plant(kind, "none", 0, seed)[:2], random_state=seed
        ).passed
    source = {"ames": "ames", "stratified": "wa_churn", "grouped": "ames"}[kind]
    rows = load("modeldata", source).sample(ROWS, random_state=seed)
    options: dict[str, Any] = {}
    if kind == "grouped":
        groups = rows["Neighborhood"]
        cv = GroupShuffleSplit(1, test_size=0.2, random_state=seed)
        train, test = (rows.iloc[side] for side in next(cv.split(rows, groups=groups)))
        options = {"groups_train": train[groups.name], "groups_test": test[groups.name]}
    else:
        options = {"stratify": "churn"} if kind == "stratified" else {}
        classes = rows["churn"] if options else None
        train, test = train_test_split(
            rows, test_size=TESTED, stratify=classes, random_state=seed
        )
    return not audit_split(train, test, random_state=seed, **options).passed


def report_power(tables: Iterable[str], draws: int, rivals: list[str]) -> None:
    cases = [(fault, strength) for strength in (1, 0.5) for fault in FAULTS]
    cases += [(fault, 1) for fault in [*BUGS, *SLIPS, "copies"]]
    tasks = (
        delayed(trial)(name, fault, strength, seed, rivals)
        for name in tables
        for fault, strength in [*cases, ("none", 0)]
        for seed in range(draws)
    )
    records = pd.DataFrame(Parallel()(tasks))
    shown = ["audit", *rivals, "blame", "named", "misnamed", "entries"]
    title = f"Share caught on {', '.join(tables)}"
    show(title, records.groupby(["strength", "fault"])[shown].mean())
    records["set"] = records["fault"].map(
        dict.fromkeys(FAULTS, "whole sides")
        | dict.fromkeys(BUGS, "a few rows")
        | dict.fromkeys(SLIPS, "slips")
    )
    show("Pooled", records.groupby(["set", "strength"])[shown].mean())


def report_false_alarms(draws: int) -> None:
    rates = {
        kind: np.mean(Parallel()(delayed(false_alarm)(kind, s) for s in range(draws)))
        for kind in [*TABLES, "ames", "stratified", "grouped"]
    }
    error = np.sqrt(ALPHA * (1 - ALPHA) / draws)
    show(
        f"False alarms in {draws} honest splits (standard error {error:.3f})",
        pd.Series(rates),
    )


def causes_of(audit: sd.Audit) -> list[str | None]:
    return [entry["cause"] for entry in audit.to_dict()["entries"]]


def cause_trial(name: str, seed: int) -> dict[str, float]:
    """Shift the population, and resample the training side, and read the causes."""
    package, _, _, category = (TABLES | HELD_OUT)[name]
    rng = np.random.default_rng(seed)
    rows = load(package, name).dropna().sample(1500, random_state=rng)
    numbers = rows.select_dtypes("number")
    ranks = numbers[rng.choice(numbers.columns)].rank(pct=True).to_numpy()
    z = (ranks - 0.5) / 0.29 * rng.choice([-1, 1]) * rng.choice([1.5, 3])
    is_test = rng.random(len(rows)) < expit(z - 1.5)
    shifted = audit_split(rows[~is_test], rows[is_test], target=category, **QUICK)

    y = (numbers.iloc[:, 0].rank(pct=True) + rng.normal(0, 0.3, len(rows)) > 1.05) * 1
    train, test, y_train, y_test = train_test_split(
        numbers, y.rename("y"), stratify=y, random_state=seed
    )
    rare, common = (np.flatnonzero(y_train == label) for label in (1, 0))
    found = {
        "shifted: fails": not shifted.passed,
        "shifted: some cause is named": any(causes_of(shifted)),
        "shifted: blamed on units, a join or resampling": bool(
            re.search(r"\b(units|join|resampled)\b", str(shifted))
        ),
    }
    for how, kept in {
        "oversampled": np.r_[common, rng.choice(rare, len(common))],
        "undersampled": np.r_[rare, rng.choice(common, len(rare), replace=False)],
    }.items():
        audit = audit_split(train.iloc[kept], test, y_train.iloc[kept], y_test, **QUICK)
        found[f"{how}: named, and nothing else"] = causes_of(audit) == ["resampled"]
    return found


def report_causes(draws: int) -> None:
    rates = {
        label: pd.DataFrame(
            cause_trial(list(tables)[seed % 3], seed) for seed in range(draws)
        ).mean()
        for label, tables in (("tuning", TABLES), ("held out", HELD_OUT))
    }
    show(f"Causes that fit, in {draws} draws", pd.DataFrame(rates))


def report_long_table(n_rows: int) -> None:
    """Set the audit's CPU time against that of one fit of boosting, on one core."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 20))
    y = X[:, :5].sum(axis=1) + X[:, 0] * X[:, 1] + rng.normal(size=n_rows)
    sides = train_test_split(X, y, test_size=0.2, random_state=0)
    model = HistGradientBoostingRegressor(early_stopping=False)
    works = {
        "one fit to the training rows": partial(model.fit, sides[0], sides[2]),
        "the checks": partial(audit_split, *sides, random_state=0),
        "the checks and the leaks": partial(sd.audit_split, *sides, random_state=0),
    }
    times = {}
    with threadpool_limits(1):
        for label, work in works.items():
            start = time.process_time()
            work()
            times[label] = time.process_time() - start
    table = pd.DataFrame({"seconds": times})
    show(f"{n_rows:,} x 20", table.assign(ratio=table["seconds"] / table.iloc[0, 0]))


def report_speed() -> None:
    rows = {}
    for name in TABLES:
        sides = plant(name, "none", 0, 0)[:2]
        ours = seconds(lambda sides=sides: audit_split(*sides), 5)
        whole = seconds(lambda sides=sides: sd.audit_split(*sides), 5)
        theirs = seconds(lambda sides=sides: adversarial(*sides, 0))
        rows[name] = {
            "audit, s": ours,
            "with leaks, s": whole,
            "adversarial, s": theirs,
            "ratio": theirs / ours,
        }
    show("One call on 1,000 rows", pd.DataFrame(rows).T)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help="speed, long, power, held-out, alarms, causes"
    )
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--draws", type=int, default=45)
    parser.add_argument("--honest-draws", type=int, default=1000)
    parser.add_argument("--rivals", nargs="*", choices=RIVALS, default=list(RIVALS))
    options = parser.parse_args(arguments)
    parts = {
        "speed": report_speed,
        "long": partial(report_long_table, options.rows),
        "causes": partial(report_causes, options.draws),
        "power": partial(report_power, TABLES, options.draws, options.rivals),
        "held-out": partial(report_power, HELD_OUT, options.draws, options.rivals),
        "alarms": partial(report_false_alarms, options.honest_draws),
    }
    with parallel_config(n_jobs=options.jobs):
        for part in options.parts or parts:
            parts[part]()


if __name__ == "__main__":
    main()
