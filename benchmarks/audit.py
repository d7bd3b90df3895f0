"""How many planted faults the audit catches, beside four other ways to look."""

import argparse
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from audit_faults import BUGS, FAULTS, HELD_OUT, ROWS, TABLES, TESTED, plant
from common import load, seconds, show
from joblib import Parallel, delayed
from scipy import stats
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import (
    GroupShuffleSplit,
    StratifiedKFold,
    cross_val_predict,
    train_test_split,
)

import sklearn_splitdiag as sd
from sklearn_splitdiag import diagnose_split

audit_split = partial(sd.audit_split, leaks=False)
ALPHA = 0.05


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
        if BUGS.get(fault):
            named = {(entry["column"], entry["cause"]) for entry in entries}
            record["named"] = float((planted, BUGS[fault]) in named)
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
    cases += [(fault, 1) for fault in [*BUGS, "copies"]]
    tasks = (
        delayed(trial)(name, fault, strength, seed, rivals)
        for name in tables
        for fault, strength in [*cases, ("none", 0)]
        for seed in range(draws)
    )
    records = pd.DataFrame(Parallel(-1)(tasks))
    shown = ["audit", *rivals, "blame", "named", "misnamed", "entries"]
    title = f"Share caught on {', '.join(tables)}"
    show(title, records.groupby(["strength", "fault"])[shown].mean())
    records["set"] = records["fault"].map(
        dict.fromkeys(FAULTS, "whole sides") | dict.fromkeys(BUGS, "a few rows")
    )
    show("Pooled", records.groupby(["set", "strength"])[shown].mean())


def report_false_alarms(draws: int) -> None:
    rates = {
        kind: np.mean(Parallel(-1)(delayed(false_alarm)(kind, s) for s in range(draws)))
        for kind in [*TABLES, "ames", "stratified", "grouped"]
    }
    error = np.sqrt(ALPHA * (1 - ALPHA) / draws)
    show(
        f"False alarms in {draws} honest splits (standard error {error:.3f})",
        pd.Series(rates),
    )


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
    parser.add_argument("parts", nargs="*", help="speed, power, held-out, alarms")
    parser.add_argument("--draws", type=int, default=45)
    parser.add_argument("--honest-draws", type=int, default=1000)
    parser.add_argument("--rivals", nargs="*", choices=RIVALS, default=list(RIVALS))
    options = parser.parse_args(arguments)
    parts = {
        "speed": report_speed,
        "power": partial(report_power, TABLES, options.draws, options.rivals),
        "held-out": partial(report_power, HELD_OUT, options.draws, options.rivals),
        "alarms": partial(report_false_alarms, options.honest_draws),
    }
    for part in options.parts or parts:
        parts[part]()


if __name__ == "__main__":
    main()
