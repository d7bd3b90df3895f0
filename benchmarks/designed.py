"""The designed splitters on all of diamonds, and the meta-estimator's overhead."""

from functools import partial

import kennard_stone
import pandas as pd
from common import extra_bytes, load, race, seconds, show
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import ShuffleSplit, cross_validate, train_test_split
from sklego.datasets import load_abalone

import sklearn_splitdiag as sd


def report_diamonds() -> None:
    X = load("ggplot2", "diamonds")
    y = X.pop("price")
    costs = {}
    for splitter in (
        sd.KennardStoneSplit(),
        sd.SPXYSplit(),
        sd.DuplexSplit(),
        sd.SupportPointSplit(random_state=0),
        sd.AdversarialSplit(),
        sd.ClusterSplit(random_state=0),
    ):
        work = partial(splitter.split, X, y)
        costs[type(splitter).__name__] = {
            "s": seconds(work, 1),
            "MB": extra_bytes(work) / 1e6,
        }
    show("All ten columns of diamonds", pd.DataFrame(costs).T)


def report_abalone() -> None:
    X = load_abalone(as_frame=True).drop(columns="sex")
    ours = seconds(partial(sd.KennardStoneSplit().split, X))
    theirs = seconds(partial(kennard_stone.train_test_split, X, test_size=0.2))
    show(
        "Kennard-Stone on abalone",
        pd.Series({"ours, s": ours, "speed-up": theirs / ours}),
    )


def report_refits() -> None:
    X = load_abalone(as_frame=True).drop(columns="sex")
    y = X.pop("rings")
    split, ratios = train_test_split(X, y, test_size=0.2, random_state=0), {}
    cv = ShuffleSplit(101, test_size=0.2, random_state=0)
    # The two are close, so short runs need many rounds to be told from noise.
    rounds = {LinearRegression(): 40, RandomForestRegressor(5, random_state=0): 5}
    for model, repeats in rounds.items():
        ours = partial(sd.diagnose_split, *split, estimator=model, scoring="r2")
        theirs = partial(
            cross_validate, model, X, y, cv=cv, scoring="r2", return_train_score=True
        )
        times = race({"ours": ours, "theirs": theirs}, repeats)
        ratios[type(model).__name__] = times["ours"] / times["theirs"]
    show("Time for 101 fits, as a ratio to cross_validate's", pd.Series(ratios))


def main() -> None:
    report_abalone()
    report_refits()
    report_diamonds()


if __name__ == "__main__":
    main()
