"""The whole `diagnose_split` call, beside plain loops and beside its peers."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from common import diamonds_numeric, race, seconds, show
from joblib import Parallel, delayed
from scipy import stats
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from sklearn_splitdiag import diagnose_split

SIMULATIONS = 999
# The loops cost the same for every simulation, so a few are timed and scaled up.
TIMED = 50

Statistic = Callable[[np.ndarray, np.ndarray], float]


def plain_lambda(train: np.ndarray, test: np.ndarray) -> float:
    k, m = len(train), len(test)
    pooled = ((k - 1) * np.cov(train.T) + (m - 1) * np.cov(test.T)) / (k + m - 2)
    precision = np.linalg.inv(pooled)
    gaps = train - test.mean(axis=0), test - train.mean(axis=0)
    return sum(((gap @ precision) * gap).sum(axis=1).mean() for gap in gaps) / 2


def plain_ks(train: np.ndarray, test: np.ndarray) -> float:
    pairs = zip(train.T, test.T, strict=True)
    return max(stats.ks_2samp(a, b, method="asymp").statistic for a, b in pairs)


PLAIN: dict[str, Statistic] = {"lambda": plain_lambda, "ks": plain_ks}


def loop(statistic: Statistic, table: np.ndarray, n_test: int) -> None:
    rng = np.random.default_rng(0)
    for _ in range(TIMED):
        rows = rng.permutation(len(table))
        statistic(table[rows[n_test:]], table[rows[:n_test]])


def permutation_test(statistic: Statistic, table: np.ndarray, n_test: int) -> None:
    stats.permutation_test(
        np.split(np.arange(len(table)), [n_test]),
        lambda test, train: statistic(table[train], table[test]),
        n_resamples=TIMED - 1,
        alternative="greater",
    )


def report_one_core() -> None:
    diamonds = diamonds_numeric()
    untied = diamonds + np.random.default_rng(0).normal(0, 1e-3, diamonds.shape)
    rows = {}
    for title, frame in {"diamonds": diamonds, "without ties": untied}.items():
        train, test = train_test_split(frame, test_size=0.2, random_state=0)
        table = np.ascontiguousarray(frame, dtype=float)
        for name, statistic in PLAIN.items():
            peers = {
                peer.__name__: partial(peer, statistic, table, len(test))
                for peer in (loop, permutation_test)
            }
            ours = partial(diagnose_split, train, test, statistic=name)
            times = race({"ours": ours, **peers}, 7)
            ratios = times[list(peers)] * (SIMULATIONS / TIMED) / times["ours"]
            rows[title, name] = {"ours, s": times["ours"], **ratios.add_prefix("× ")}
    show("Speed-up on one core, 999 simulations", pd.DataFrame(rows).T)


def report_energy_test() -> None:
    from hyppo.ksample import Energy

    table = diamonds_numeric().sample(2000, random_state=0)
    train, test = np.split(stats.zscore(table.to_numpy(float)), [1600])
    ours = seconds(partial(diagnose_split, train, test))
    times = {
        "chi-square approximation": seconds(partial(Energy().test, train, test), 2),
        "permutations": seconds(
            partial(Energy().test, train, test, reps=TIMED, auto=False), 1
        )
        * (SIMULATIONS / TIMED),
    }
    show("Speed-up over hyppo's energy test, 2,000 rows", pd.Series(times) / ours)


def twice(call: Callable[[], object]) -> None:
    """Run two one-core jobs at once, to show what the second core is worth."""
    Parallel(2)(delayed(call)() for _ in range(2))


def report_two_cores() -> None:
    diamonds, rows = diamonds_numeric(), {}
    for name in PLAIN:
        for size, count, repeats in (
            (len(diamonds), 99_999, 3),
            (500, SIMULATIONS, 50),
        ):
            sides = train_test_split(diamonds[:size], test_size=0.2, random_state=0)
            call = partial(diagnose_split, *sides, statistic=name, n_simulations=count)
            ways = {n: partial(call, n_jobs=n) for n in (1, 2)}
            one, two, both = race({**ways, "both": partial(twice, call)}, repeats)
            rows[name, size, count] = {
                "one core, s": one,
                "speed-up": one / two,
                "of unrelated processes": 2 * one / both,
            }
    show("n_jobs=2, by statistic, rows and simulations", pd.DataFrame(rows).T)


def main() -> None:
    with threadpool_limits(1):
        report_one_core()
        report_energy_test()
    report_two_cores()


if __name__ == "__main__":
    main()
