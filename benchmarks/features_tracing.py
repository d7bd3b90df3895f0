"""How often `trace_leaks` names exactly the leaky columns of a recipe.

The peer is the test that the README of temporal-leaks 0.1.0 describes, written out
here: neither the wheel nor the source archive of that release holds any code. It alters
the numbers after the middle time, and blames each column that moves before it.
"""

import argparse
from typing import Any

import features_recipes
import numpy as np
import pandas as pd
import polars as pl
from common import show
from features_recipes import Recipe

from sklearn_splitdiag import trace_leaks


def traced(recipe: Recipe, seed: int) -> tuple[Any, int]:
    calls, make_features = [], recipe.make_features

    def counted(table: Any) -> Any:
        calls.append(1)
        return make_features(table)

    findings = trace_leaks(
        counted if callable(make_features) else make_features,
        recipe.table(seed),
        **{"target": "sold", **recipe.options},
        random_state=seed,
    ).findings
    if list(findings["kind"]) == ["selection"]:
        return "selection", len(calls)
    return list(findings["column"]), len(calls)


def one_cut(recipe: Recipe, seed: int, mode: str) -> list[Any]:
    data = recipe.table(seed)
    is_polars = isinstance(data, pl.DataFrame)
    table = data.to_pandas() if is_polars else data
    time = table.reset_index()[recipe.options["time"]]
    is_later = (time > time.sort_values().iloc[len(time) // 2]).to_numpy()
    altered, rng = table.copy(), np.random.default_rng(seed)
    for name, values in table.select_dtypes("number").items():
        noise = rng.normal(0, 2 * values.std(), len(values))
        altered[name] = values.mask(
            is_later, values + noise if mode == "noise" else np.nan
        )
    outputs = []
    for given in (table.copy(), altered):
        output = recipe.make_features(pl.from_pandas(given) if is_polars else given)
        output = output.lazy().collect().to_pandas() if is_polars else output
        output = pd.DataFrame(given if output is None else output).reset_index()
        name = recipe.options["time"]
        times = output[name] if name in output else time[: len(output)]
        outputs.append(output[times <= time[~is_later].max()].reset_index(drop=True))
    old, new = outputs
    moved = []
    for name in old:
        try:
            pd.testing.assert_series_equal(old[name], new[name], check_dtype=False)
        except AssertionError:
            moved.append(name)
    return moved


def judged(recipe: Recipe, seed: int) -> dict[str, Any]:
    row = {"recipe": recipe.name, "leaky": bool(recipe.leaky)}
    try:
        named, row["calls"] = traced(recipe, seed)
    except (ValueError, RuntimeError) as error:
        named = [repr(error)]
    row["trace_leaks"] = set(named) == set(recipe.leaky)
    row["named"] = named
    if "time" in recipe.options and callable(recipe.make_features):
        for mode in ("noise", "nullify"):
            try:
                named = one_cut(recipe, seed, mode)
            except Exception as error:
                named = [repr(error)]
            row[f"one cut, {mode}"] = float(set(named) == set(recipe.leaky))
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument(
        "--batches", nargs="+", default=["first", "second", "third", "last"]
    )
    arguments = parser.parse_args()
    for batch in arguments.batches:
        recipes = getattr(features_recipes, batch.upper())
        rows = pd.DataFrame(
            judged(r, s) for r in recipes for s in range(arguments.draws)
        )
        timed = rows.dropna(subset="one cut, noise")
        for title, part in (("all recipes", rows.iloc[:, :4]), ("with time", timed)):
            groups = part.groupby("leaky")
            right = groups.mean(numeric_only=True).drop(columns="calls")
            right["recipes"], right["most calls"] = (
                groups["recipe"].nunique(),
                groups["calls"].max(),
            )
            show(f"The {batch} batch, {title}: share of runs exactly right", right)
        for row in rows[~rows["trace_leaks"]].itertuples():
            print(f"Wrong: {row.recipe}: {row.named}")


if __name__ == "__main__":
    main()
