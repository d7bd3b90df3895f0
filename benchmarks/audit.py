"""How many planted faults the audit catches, beside four other ways to look.

Each draw takes 1,000 rows, 800 for training and 200 for testing, and plants one fault
in two correlated numeric columns a and b, or in a categorical column c.
"""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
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

from sklearn_splitdiag import audit_split, diagnose_split

TABLES = {
    "wa_churn": ("modeldata", "tenure", "total_charges", "contract"),
    "lending_club": ("modeldata", "total_bal_il", "total_il_high_credit_limit", "term"),
    "diamonds": ("ggplot2", "carat", "price", "cut"),
}
FAULTS = [
    "biased",
    "narrowed",
    "widened",
    "offset",
    "decoupled",
    "mix",
    "missing",
    "new level",
]
ROWS, TESTED, ALPHA = 1000, 200, 0.05


def plant(
    name: str, fault: str, strength: float, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """Give the two sides, and the column that the fault is in."""
    package, a, b, c = TABLES[name]
    rng = np.random.default_rng([seed, [*FAULTS, "none", "copies"].index(fault)])
    rows = load(package, name).sample(ROWS, random_state=rng).reset_index(drop=True)
    rank = rows[a].rank(pct=True).to_numpy()
    outer = (rank <= 0.07) | (rank > 0.93)

    def weigh(chosen: Any, weight: float) -> np.ndarray:
        return np.where(chosen, 1 + strength * (weight - 1), 1)

    weights = {
        "biased": np.exp(1.2 * strength * rank),
        "narrowed": weigh(outer, 0),
        "widened": weigh(outer, 3),
        "mix": weigh(rows[c] == rows[c].mode()[0], 2.2),
    }.get(fault, np.ones(ROWS))
    tested = rng.choice(ROWS, TESTED, replace=False, p=weights / weights.sum())
    train, test = rows.drop(tested), rows.loc[tested].astype({a: float})

    def some(share: float) -> pd.Index:
        return pd.Index(
            rng.choice(tested, round(share * strength * TESTED), replace=False)
        )

    if fault == "offset":
        test[a] += 0.3 * strength * rows[a].std()
    elif fault == "decoupled":
        chosen = some(0.5)
        test.loc[chosen, b] = rng.permutation(test.loc[chosen, b])
    elif fault == "missing":
        test.loc[some(0.06), a] = np.nan
    elif fault == "new level":
        test.loc[some(0.04), c] = "unseen"
    elif fault == "copies":
        test = pd.concat([test[40:], train.sample(40, random_state=rng)])
    return train, test, {"decoupled": b, "mix": c, "new level": c}.get(fault, a)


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
        ranks = load(TABLES[name][0], name).select_dtypes("number")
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


def report_power(draws: int, rivals: list[str], n_jobs: int = -1) -> None:
    cases = [(fault, strength) for strength in (1, 0.5) for fault in FAULTS]
    tasks = (
        delayed(trial)(name, fault, strength, seed, rivals)
        for name in TABLES
        for fault, strength in [*cases, ("none", 0), ("copies", 1)]
        for seed in range(draws)
    )
    records = pd.DataFrame(Parallel(n_jobs)(tasks))
    shown = ["audit", *rivals, "blame"]
    show("Share caught, by fault", records.groupby(["strength", "fault"])[shown].mean())
    planted = records[records["fault"].isin(FAULTS)]
    show(
        "Share caught, over the eight faults", planted.groupby("strength")[shown].mean()
    )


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
        theirs = seconds(lambda sides=sides: adversarial(*sides, 0))
        rows[name] = {
            "audit, s": ours,
            "adversarial, s": theirs,
            "ratio": theirs / ours,
        }
    show("One call on 1,000 rows", pd.DataFrame(rows).T)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=45)
    parser.add_argument("--honest-draws", type=int, default=1000)
    parser.add_argument("--rivals", nargs="*", choices=RIVALS, default=list(RIVALS))
    options = parser.parse_args(arguments)
    report_speed()
    report_power(options.draws, options.rivals)
    report_false_alarms(options.honest_draws)


if __name__ == "__main__":
    main()
