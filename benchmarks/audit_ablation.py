"""Switch off each rule of the audit in turn, and count the planted trials that change.

A trial's outcome is its verdict and its entries' columns and causes. A rule is switched
off only in the trials in which it spoke, since no other can change.

    python benchmarks/audit_ablation.py [checks causes explanations forward] [--draws 3]
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any
from unittest import mock

import forward
import numpy as np
import pandas as pd
from audit_faults import BUGS, FAULTS, SLIPS, TABLES, plant
from common import load, show
from scipy.special import expit

import sklearn_splitdiag as sd
from sklearn_splitdiag._audit import blame, causes, explanation
from sklearn_splitdiag._audit.causes import mismatches
from sklearn_splitdiag._audit.checks import CHECKS
from sklearn_splitdiag._diagnosis import jumps

Trial = Callable[[], Any]
RULES = {
    "causes": [
        *((causes.OF_NUMBERS, i) for i in range(len(causes.OF_NUMBERS))),
        (mismatches, "respelled"),
        (mismatches, "swapped_levels"),
        (mismatches, "held_out_groups"),
        (mismatches.Correlations, "reversed_sign"),
        (blame, "stray_value"),
        (explanation, "out_of_step"),
    ],
    "explanations": [
        (blame.Blame, "_is_selection"),
        (explanation, "_has_same_rows"),
        (explanation, "_needs_features"),
        (explanation, "_follows_order"),
    ],
}


def outcome(*sides: Any, **options: Any) -> dict[str, Any]:
    quick = {"leaks": False, "n_simulations": 199, "random_state": 0}
    audit = sd.audit_split(*sides, **options, **quick).to_dict()
    entries = {(entry["column"], entry["cause"]) for entry in audit["entries"]}
    failed = [check for check, pvalue in audit["checks"].items() if pvalue <= 0.05]
    return {"passed": audit["passed"], "entries": entries, "failed": failed}


def planted(draws: int) -> Iterator[Trial]:
    """Yield the planted faults, and sides from other populations or of whole groups."""
    for name, (package, a, b, _) in TABLES.items():
        for seed in range(draws):
            for fault in [*FAULTS, *BUGS, *SLIPS, "copies"]:
                sides = plant(name, fault, 0.5 if fault in FAULTS else 1, seed)[:2]
                yield partial(outcome, *sides, target=b if seed % 2 else None)
            rows = load(package, name).sample(1000, random_state=seed)
            rng = np.random.default_rng(seed)
            for column in rng.choice(rows.select_dtypes("number").columns, 3):
                is_test = rng.random(1000) < expit(
                    6 * rows[column].rank(pct=True) - 4.5
                )
                yield partial(outcome, rows[~is_test], rows[is_test], target=b)
            is_test = rows[a].isin(rows[a].drop_duplicates()[::5])
            yield partial(outcome, rows[~is_test], rows[is_test], target=b)


def swapped(owner: Any, name: Any, function: Callable[..., Any]) -> Any:
    if not isinstance(owner, list):
        return mock.patch.object(owner, name, function)
    rules = [
        function if i == name else rule for i, rule in enumerate(causes.OF_NUMBERS)
    ]
    return mock.patch.object(causes, "OF_NUMBERS", rules)


def changes(before: dict[str, Any], after: dict[str, Any]) -> dict[str, int]:
    def named(result: dict[str, Any]) -> set[Any]:
        return {cause for _, cause in result["entries"] if cause}

    return {
        "spoke": 1,
        "verdict": before["passed"] != after["passed"],
        "cause": named(before) != named(after),
        "entries": len(before["entries"]) != len(after["entries"]),
    }


def ablate(parts: list[str], trials: list[Trial]) -> None:
    rules = [rule for part in parts for rule in RULES.get(part, ())]
    functions = [o[n] if isinstance(o, list) else getattr(o, n) for o, n in rules]
    spoken: set[int] = set()

    def watched(number: int) -> Callable[..., Any]:
        def rule(*arguments: Any) -> Any:
            if result := functions[number](*arguments):
                spoken.add(number)
            return result

        return rule

    rows = []
    for trial in trials:
        spoken.clear()
        with ExitStack() as stack:
            for number, rule in enumerate(rules):
                stack.enter_context(swapped(*rule, watched(number)))
            before = trial()
        for number in sorted(spoken):
            with swapped(*rules[number], lambda *_: {}):
                label = functions[number].__name__
                rows.append({"rule": label} | changes(before, trial()))
        # A fault that fails over two checks is caught and told without any one.
        for check in before["failed"] if len(before["failed"]) <= 2 else ():
            if "checks" in parts:
                silent = CHECKS[check]._replace(contrasts=lambda _: ())
                with mock.patch.dict(CHECKS, {check: silent}):
                    rows.append({"rule": f"check {check}"} | changes(before, trial()))
    table = pd.DataFrame(rows).groupby("rule").sum()
    names = [f.__name__ for f in functions]
    names += [f"check {check}" for check in CHECKS if "checks" in parts]
    show(f"Of {len(trials)} trials, those that change", table.reindex(names).fillna(0))


def ablate_forward(n_windows: int) -> None:
    """Leave out each measure. Jumps are measured once, and judged again without it."""
    measure, rows, windows = jumps.TimeSeries.jumps, [], []
    for entry in (forward.SERIES["main"] + " " + forward.SERIES["tuning"]).split():
        windows += forward.windows(entry, n_windows)
    for seed, (window, time) in enumerate(windows):
        rng, cut = np.random.default_rng(seed), len(window) - len(window) // 5
        if not (names := forward.breakable(window, time)):
            continue
        name = rng.choice(names)
        for kind in (*forward.BREAKS, *forward.FAINTER):
            X = window[[time]].assign(x=forward.broken(window[name], kind, cut, rng))
            seen: list[tuple[str, jumps.Jump]] = []

            def watched(series: jumps.TimeSeries, seen: Any = seen) -> Any:
                seen += (found := list(measure(series)))
                return found

            with mock.patch.object(jumps.TimeSeries, "jumps", watched):
                limit = sd.diagnose_split(X[:cut], X[cut:], time=time).threshold
            measures = np.array([each for each, _ in seen])
            ratios = jumps.jump_ratios(measures, [jump for _, jump in seen])
            caught = {
                f"no {left_out}": bool((ratios[measures != left_out] > limit).any())
                for left_out in ("change", *jumps.LEAST_JUMPS)
            }
            rows.append({"break": kind} | caught)
    show("Breaks caught", pd.DataFrame(rows).groupby("break").mean().T)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["checks", *RULES, "forward"])
    parser.add_argument("--draws", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore", sd.SplitWarning)
    if set(options.parts) - {"forward"}:
        ablate(options.parts, list(planted(options.draws)))
    if "forward" in options.parts:
        ablate_forward(options.draws)
