"""Forward splits of real series: how many honest ones fail, and how many breaks do.

Each window has 1,000 rows, or three quarters of a shorter series, and its last fifth is
tested. Honest splits are also tried with a gap of a tenth of the rows, and with a sixth
of them on each side, as in the first of five folds. A break is caught when the split
fails and the broken column is named. With a target, its test values are also shuffled.
The test's constants were chosen on the main and
the tuning series, and never on the others.

    python benchmarks/forward.py [--series main tuning others] [--windows 40]
    python benchmarks/forward.py --timing
"""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from common import load, race, show
from sklearn.model_selection import TimeSeriesSplit

import sklearn_splitdiag as sd

# Package/name, then the time column where it is not the row number.
SERIES = {
    "main": """modeldata/Chicago/date modeldata/hotel_rates/arrival_date
        fpp2/elecdemand datasets/EuStockMarkets""",
    "tuning": """Ecdat/CRSPday Ecdat/Irates gt/pizzaplace/date gt/sp500/date ISLR/Weekly
        mosaicData/Births/date nycflights13/weather/time_hour quantreg/MelTemp/time
        Stat2Data/GrinnellHouses/Date ggplot2/economics/date ggplot2/txhousing/date
        datasets/sunspot.month/time datasets/Seatbelts AER/FrozenJuice
        robustbase/NOxEmissions AER/Fatalities/year Ecdat/Computers/trend AER/USMacroG
        datasets/AirPassengers/time datasets/airquality dplyr/storms fpp2/elecdaily
        evir/bmw forecast/gas/time
        Ecdat/Garch ISLR/Smarket mosaicData/Weather/date forecast/taylor
        mosaicData/BirthsSSA/date stevedata/clemson_temps/date forecast/gold/time
        stevedata/commodity_prices/date fpp2/departures AER/USMacroSWM fpp2/goog
        datasets/treering/time Ecdat/Cigar/year AER/Guns/year modeldata/drinks/date
        nycflights13/flights/time_hour fpp2/hyndsight fpp2/usmelec AER/NYSESW
        robustbase/ambientNOxCH/date AER/USStocksSW datasets/nottem/time
        quantreg/gasprice/time fpp2/a10""",
    "others": """AER/DutchSales AER/MarkPound AER/PepperPrice DAAG/mdbAVtJtoD Ecdat/Capm
        Ecdat/CRSPmon Ecdat/Macrodat Ecdat/Pricing Ecdat/Yen Ecdat/Produc/year
        Ecdat/Gasoline/year gapminder/gapminder/year fpp2/auscafe fpp2/melsyd fpp2/qgas
        fpp3/canadian_gas HistData/CholeraDeaths1849/date mosaicData/BirthsCDC/date
        Stat2Data/TechStocks Stat2Data/PeaceBridge2003 Stat2Data/Marathon MASS/geyser
        causaldata/avocado/Date evir/siemens""",
}
BREAKS = ("x10", "zeros", "missing", "stuck")
FAINTER = ("x3", "noisy", "filled forward", "some x1000")
CALENDAR = ("day_of_year", "julday", "arrival_date_num", "time", "date")


def windows(entry: str, count: int) -> Iterator[tuple[pd.DataFrame, str]]:
    package, name, *named = entry.split("/")
    frame, time = load(package, name), named[0] if named else "row"
    if not named:
        frame = frame.assign(row=np.arange(len(frame)))
    frame = frame.sort_values(time, kind="stable")
    size = min(1000, len(frame) * 3 // 4)
    for start in np.linspace(0, len(frame) - size, count).astype(int):
        yield frame.iloc[start : start + size].reset_index(drop=True), time


def breakable(window: pd.DataFrame, time: str) -> list[str]:
    """List the measurements that are not already often zero, missing or repeated."""
    return [
        name
        for name, cells in window.select_dtypes("number").items()
        if name not in (time, *CALENDAR)
        and cells.nunique() > min(40, len(window) / 4)
        and cells.isna().mean() < 0.05
        and (cells == 0).mean() < 0.2
    ]


def broken(
    cells: pd.Series, kind: str, start: int, rng: np.random.Generator
) -> pd.Series:
    later = cells.index >= start
    some = later & (rng.random(len(cells)) < 0.3)
    rows, value = {
        "x10": (later, 10 * cells),
        "x3": (later, 3 * cells),
        "noisy": (later, cells + 3 * cells.std() * np.sin(cells.index**2)),
        "filled forward": (some, cells.mask(some).ffill()),
        "some x1000": (later & (cells.index % 20 == 0), 1000 * cells),
        "zeros": (some, 0),
        "missing": (some, np.nan),
        "stuck": (later, cells[:start].dropna().iloc[-1]),
    }[kind]
    return cells.astype(float).mask(rows, value)


def trial(
    window: pd.DataFrame, time: str, rng: np.random.Generator
) -> dict[str, float]:
    cut = len(window) - len(window) // 5

    def diagnose(frame: pd.DataFrame) -> sd.Diagnosis:
        return sd.diagnose_split(frame[:cut], frame[cut:], time=time)

    pvalue = diagnose(window).pvalue
    found = {f"fails at {alpha}": float(pvalue <= alpha) for alpha in (0.01, 0.05, 0.1)}
    sixth = len(window) // 6
    for label, train, test in (
        ("with a gap", window[: cut * 7 // 8], window[cut:]),
        ("sixth on sixth", window[:sixth], window[sixth : 2 * sixth]),
    ):
        found[label] = float(not sd.diagnose_split(train, test, time=time).passed)
    if names := breakable(window, time):
        name = rng.choice(names)
        for label, start in (("", cut), (", halfway", (cut + len(window)) // 2)):
            for kind in BREAKS:
                cells = broken(window[name], kind, start, rng)
                result = diagnose(window.assign(**{name: cells}))
                is_named = any(f"`{name}`" in note for note in result.notes)
                found[kind + label] = float(not result.passed and is_named)
    return found


def label_trial(
    window: pd.DataFrame, time: str, rng: np.random.Generator
) -> dict[str, float]:
    """Take a measurement for the target, as it is and with its test values shuffled."""
    if len(names := breakable(window, time)) < 2:
        return {}
    X, cut = window.copy(), len(window) - len(window) // 5
    y = X.pop(rng.choice(names)).to_numpy()
    found = {}
    for label, tested in (("honest", y[cut:]), ("shuffled", rng.permutation(y[cut:]))):
        result = sd.diagnose_split(X[:cut], X[cut:], y[:cut], tested, time=time)
        found[f"{label} y fails"] = float(not result.passed)
    return found


def rates(group: str, count: int) -> None:
    rows = {}
    for entry in SERIES[group].split():
        rng = np.random.default_rng(0)
        trials = [trial(*window, rng) for window in windows(entry, count)]
        trials += [label_trial(*window, rng) for window in windows(entry, count)]
        rows[entry.split("/")[1]] = pd.DataFrame(trials).mean()
    table = pd.DataFrame(rows).T[max((row.index for row in rows.values()), key=len)]
    table.loc["mean"] = table.mean()
    table["caught"] = table[list(BREAKS)].mean(axis=1)
    table["caught, halfway"] = table[[f"{b}, halfway" for b in BREAKS]].mean(axis=1)
    show(f"Honest splits that fail, and breaks caught: {group} series", table)


def timing(n_rows: int = 1_000_000) -> None:
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 10))).rename(columns=str)
    seconds = rng.integers(10**8, size=n_rows)
    X = X.assign(date=pd.to_datetime(seconds, unit="s"), key=rng.permutation(n_rows))
    splitters = {
        "ForwardSplit, rows": sd.ForwardSplit(time="date"),
        "ForwardSplit, months": sd.ForwardSplit(time="date", test_size="1M", gap="7D"),
        "HashSplit": sd.HashSplit(key="key"),
    }
    works = {
        "sort, then TimeSeriesSplit": lambda: list(
            TimeSeriesSplit().split(X["date"].sort_values(kind="stable"))
        ),
        **{name: lambda cv=cv: list(cv.split(X)) for name, cv in splitters.items()},
    }
    times = race(works, 3)
    show(f"Time to split {n_rows:,} rows, as a ratio", times / times.iloc[0])
    sides = sd.diagnosed_train_test_split(X[: n_rows // 10], time="date")
    test = partial(sd.diagnose_split, *sides, columns=list(X)[:10])
    times = race({"shuffled": test, "time=": partial(test, time="date")}, 3)
    show(f"Time to diagnose {n_rows // 10:,} rows, as a ratio", times / times.iloc[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--series", nargs="+", choices=SERIES, default=list(SERIES))
    parser.add_argument("--windows", type=int, help="40 of main series, 12 of others")
    parser.add_argument("--timing", action="store_true")
    options = parser.parse_args()
    # Some of these tables hold numbers as text, which is beside the point here.
    warnings.simplefilter("ignore", sd.SplitWarning)
    if options.timing:
        timing()
    else:
        for group in options.series:
            rates(group, options.windows or (40 if group == "main" else 12))
