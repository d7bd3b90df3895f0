"""Leaks planted in real tables, and their honest twins."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import leaks_tables as tables
import numpy as np
import pandas as pd
from common import load, one_hot
from imblearn.over_sampling import SMOTE, RandomOverSampler
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

Sides = list[Any]


@dataclass(frozen=True)
class Case:
    """A split in which `kind` must be found, or in which it must not be."""

    name: str
    kind: str
    sides: Sides
    is_leak: bool = True
    time: str | None = None


def by_row(X: Any, y: Any, seed: int) -> Sides:
    return train_test_split(X, y, test_size=0.2, random_state=seed)


def resampled(entry: str, seed: int) -> Iterator[Case]:
    X, y = tables.independent(entry, seed)
    if y.nunique() > 2 or y.value_counts(normalize=True).max() < 0.6:
        return
    X, y = one_hot(X), pd.factorize(y)[0]
    for name, sampler, kind in (
        ("oversampling", RandomOverSampler, "copies"),
        ("SMOTE", SMOTE, "near_copies"),
    ):
        resample = sampler(random_state=seed).fit_resample
        yield Case(f"{name} before the split", kind, by_row(*resample(X, y), seed))
        if np.bincount(y).min() < len(y) / 4:
            partly = sampler(sampling_strategy=0.5, random_state=seed).fit_resample
            yield Case(f"{name} to 1:2 before it", kind, by_row(*partly(X, y), seed))
        X_train, X_test, y_train, y_test = by_row(X, y, seed)
        X_train, y_train = resample(X_train, y_train)
        yield Case(f"{name} after it", kind, [X_train, X_test, y_train, y_test], False)


def restated(entry: str, seed: int) -> Iterator[Case]:
    X, y = tables.independent(entry, seed)
    rng = np.random.default_rng(seed)
    codes = pd.Series(pd.factorize(y)[0], y.index)
    numbers = y if y.dtype.kind in "fi" else codes
    noise = 0.02 * numbers.std() * rng.normal(size=len(y))
    is_known = rng.random(len(y)) < rng.uniform(0.4, 0.9)
    fill = [np.nan, 0, numbers.mean()][seed % 3]
    columns = {
        "y rescaled or with 2% noise": numbers + noise if seed % 2 else 3 * numbers + 1,
        "y with 10 to 60% missing or filled in": numbers.where(is_known, fill),
    }
    if y.nunique() < len(y) / 5 and (numbers % 1 == 0).all():
        columns["y under other codes"] = rng.permutation(y.nunique())[codes]
    for name, column in columns.items():
        yield Case(name, "target", by_row(X.assign(q=column), y, seed))


def filled_late(entry: str, seed: int) -> Iterator[Case]:
    X, y = tables.independent(entry, seed)
    if y.nunique() > 2:
        return
    rng, n_rows = np.random.default_rng(seed), len(y)
    in_class = (y == y.value_counts().index[-1]).to_numpy()
    is_set = in_class & (rng.random(n_rows) < rng.uniform(0.35, 0.95))
    reasons = pd.Series(rng.choice(["price", "moved", "other"], n_rows), y.index)
    sums = pd.Series(rng.lognormal(size=n_rows), y.index)
    dates = pd.Series(pd.to_datetime(rng.integers(999, size=n_rows), unit="D"), y.index)
    for column in (
        (sums.where(is_set), reasons.where(is_set, "none")),
        (sums.where(is_set, 0), dates.where(is_set)),
        (is_set, reasons.where(is_set)),
    )[seed % 3]:
        sides = by_row(X.assign(q=column), y, seed)
        yield Case("a column filled in after the outcome", "target", sides)
    # One never errs, and one is 15 times as common in the class.
    for chances in ((0.1, 0), (0.3, 0.02)):
        sign = rng.random(n_rows) < np.where(in_class, *chances)
        sides = by_row(X.assign(q=sign), y, seed)
        yield Case("a strong column that is rare", "target", sides, False)


def lagged(entry: str, seed: int) -> Iterator[Case]:
    """Cut a panel at a year. Its y barely moves, beside the gaps between entities."""
    package, name, entity, time, target = entry.split()
    frame = load(package, name).dropna(subset=target).sort_values([entity, time])
    y = np.log(frame[target])
    past = y.groupby(frame[entity]).shift()
    change = (y - past).std()
    noise = 0.2 * change * np.random.default_rng(seed).normal(size=len(y))
    recent = past.groupby(frame[entity]).transform(lambda v: v.rolling(2).mean())
    lag = [past, recent, np.exp(past)][seed % 3]
    late = frame[time] > frame[time].quantile(0.8, interpolation="lower")
    for name, column, is_leak in (
        ("an honest lag of y", lag, False),
        ("a slow series' own y, with noise", y + noise, True),
    ):
        X = frame[[entity, time]].assign(q=column)
        sides = [X[~late], X[late], y[~late], y[late]]
        yield Case(name, "target", sides, is_leak, time)


def edited_texts(texts: pd.Series, seed: int) -> Sides:
    rng = np.random.default_rng(seed)
    texts = texts.drop_duplicates().sample(1500, random_state=seed).tolist()
    for place in range(30):
        words = texts[place].split()
        words[rng.integers(len(words))] = "other"
        texts[-1 - place] = " ".join(words) if place % 2 else texts[place].upper()
    y = rng.integers(2, size=len(texts))
    return [texts[:1200], texts[1200:], y[:1200], y[1200:]]


def sequences(seed: int) -> Iterator[Case]:
    rng = np.random.default_rng(seed)
    for letters, length, changed in (
        ("ACGT", 60, 0),
        ("ACGT", 60, 0.03),
        ("ACGT", 300, 0.1),
        ("ACDEFGHIKLMNPQRSTVWY", 120, 0.15),
    ):
        shares = rng.dirichlet(np.full(len(letters), 10))
        draw = partial(rng.choice, list(letters), p=shares)
        rows, y = draw((1500, length)), rng.integers(2, size=1500)
        # As in real ones, all share a primer and one class has a motif.
        rows[:, :10], rows[y == 1, 30:38] = draw(10), draw(8)
        sides = [[*map("".join, rows[:1200])], [*map("".join, rows[1200:])]]
        sides += [y[:1200], y[1200:]]
        yield Case("unrelated sequences", "near_copies", sides, False)
        altered = np.where(
            rng.random((30, length)) < changed, draw((30, length)), rows[:30]
        )
        test = [*map("".join, altered), *sides[1][30:]]
        sides = [sides[0], test, y[:1200], np.r_[y[:30], y[1230:]]]
        if changed:
            yield Case("mutated sequences", "near_copies", sides)
        else:
            yield Case("copied sequences", "copies", sides)


def noisy_digits(seed: int) -> Iterator[Case]:
    rng = np.random.default_rng(seed)
    X, y = load_digits(return_X_y=True)
    for share, noise in ((0.1, 0.25), (0.3, 1.0), (1.0, 0.5)):
        rows = rng.permutation(len(X))[: int(share * len(X))]
        copies = X[rows] + rng.normal(0, noise, X[rows].shape)
        sides = by_row(np.vstack([X, copies]), np.r_[y, y[rows]], seed)
        yield Case("noisy copies of digits", "near_copies", sides)


def edited(seed: int) -> Iterator[Case]:
    for texts in (
        load("modeldata", "training_data")["review"],
        load("dslabs", "trump_tweets")["text"],
    ):
        yield Case("edited texts", "near_copies", edited_texts(texts, seed))


def shuffled_series(seed: int) -> Iterator[Case]:
    for name, target in (
        ("hotel_rates", "avg_price_per_room"),
        ("Chicago", "ridership"),
    ):
        frame = load("modeldata", name).sample(tables.MOST_ROWS, random_state=seed)
        sides = by_row(frame.drop(columns=target), frame[target], seed)
        yield Case("shuffled time", "time", sides)


def mirrored(seed: int) -> Iterator[Case]:
    """Give games between 200 teams, once from each side or only once."""
    rng = np.random.default_rng(seed)
    traits, (a, b) = rng.normal(size=(200, 4)), rng.integers(200, size=(2, 800))
    won = traits[a, 0] - traits[b, 0] + rng.normal(size=800) > 0
    X, other_way = np.c_[traits[a], traits[b]], np.c_[traits[b], traits[a]]
    both = by_row(np.r_[X, other_way], np.r_[won, ~won], seed)
    yield Case("mirrored pairs", "near_copies", both)
    yield Case("pairs in one order", "near_copies", by_row(X, won, seed), False)


def few_sources(seed: int) -> Iterator[Case]:
    rng = np.random.default_rng(seed)
    for count, size, width in ((8, 100, 10), (12, 30, 20), (16, 150, 40)):
        ids = np.repeat(np.arange(count), size)
        X = rng.normal(size=(count, width))[ids] + rng.normal(0, 0.5, (len(ids), width))
        yield Case("8 to 16 sources, no id", "neighbours", by_row(X, ids % 2, seed))


def makers(part: str) -> Iterator[tuple[str, Callable[[int], Iterator[Case]]]]:
    """Yield a table's name, and what plants leaks in it."""
    if part == "tuning":
        made = sequences, noisy_digits, edited, mirrored, few_sources, shuffled_series
        yield from (("", make) for make in made)
    for entry in tables.SETS[part]["independent"]:
        yield tables.name_of(entry), partial(resampled, entry)
