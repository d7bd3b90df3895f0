"""How well do folds estimate the error of a map that is predicted from a sample?

A model is fitted on sampled cells of a map whose every value is known. The truth is
its root-mean-square error over the map, and each kind of folds estimates that from the
sample alone. Needs verde.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
import verde
from common import extra_bytes, load, show
from matplotlib import cbook
from scipy.ndimage import gaussian_filter
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import KFold

from sklearn_splitdiag import SpatialKFold

N_SAMPLES, N_FOLDS = 400, 5
# Clusters, and their standard deviation as a share of the map's side.
DESIGNS = {"even": None, "loose": (25, 0.03), "tight": (12, 0.02)}


def field(rng: np.random.Generator) -> np.ndarray:
    """Simulate a map with features of two sizes, and noise."""
    layers = [gaussian_filter(rng.normal(size=(150, 150)), size) for size in (15, 4)]
    coarse, fine = (layer / layer.std() for layer in layers)
    return coarse + 0.5 * fine + 0.2 * rng.normal(size=coarse.shape)


MAPS = {
    "simulated": field,
    "volcano": lambda rng: load("datasets", "volcano").to_numpy(float),
    # Two of matplotlib's samples: heights in Tennessee, and around Vancouver Island.
    "jacksboro": lambda rng: cbook.get_sample_data("jacksboro_fault_dem.npz")[
        "elevation"
    ],
    "topobathy": lambda rng: cbook.get_sample_data("topobathy.npz")["topo"],
}


def sample(cells: np.ndarray, design: str, rng: np.random.Generator) -> np.ndarray:
    """Draw distinct cells, evenly or around random centres."""
    chances = np.ones(len(cells))
    if DESIGNS[design] is not None:
        count, spread = DESIGNS[design]
        scale = spread * np.sqrt(len(cells))
        chances = sum(
            np.exp(-np.square((cells - centre) / scale).sum(axis=1) / 2)
            for centre in rng.choice(cells, count)
        )
    return rng.choice(len(cells), N_SAMPLES, replace=False, p=chances / chances.sum())


def errors(name: str, design: str, seed: int) -> dict[str, float]:
    """Give each estimate's signed error, as a percentage of the map's true error."""
    rng = np.random.default_rng(seed)
    heights = MAPS[name](rng)
    cells = np.indices(heights.shape).reshape(2, -1).T.astype(float)
    values = heights.ravel().astype(float)
    rows, mapped = sample(cells, design, rng), rng.choice(len(cells), 3000)
    X, y = cells[rows], values[rows]
    model = ExtraTreesRegressor(10, random_state=seed)
    truth = np.mean((model.fit(X, y).predict(cells[mapped]) - values[mapped]) ** 2)
    options = {"coords": [0, 1], "random_state": seed}
    splitters = {
        "random": KFold(N_FOLDS, shuffle=True, random_state=seed),
        "BlockKFold": verde.BlockKFold(
            shape=(5, 5), n_splits=N_FOLDS, shuffle=True, random_state=seed
        ),
        "SpatialKFold": SpatialKFold(N_FOLDS, predict_at=cells, **options),
        "without predict_at": SpatialKFold(N_FOLDS, **options),
    }
    found = {}
    for kind, cv in splitters.items():
        # verde gives empty folds where few of its blocks hold samples.
        folds = [(a, b) for a, b in cv.split(X) if len(b)]
        misses = [model.fit(X[a], y[a]).predict(X[b]) - y[b] for a, b in folds]
        found[kind] = 100 * (np.sqrt(np.mean(np.concatenate(misses) ** 2) / truth) - 1)
    return found


def accuracy(maps: list[str], designs: list[str], seeds: range) -> None:
    found = pd.DataFrame(
        {"map": name, "sample": design} | errors(name, design, seed)
        for name in maps
        for design in designs
        for seed in seeds
    ).set_index(["map", "sample"])
    for title, values in (("signed", found), ("absolute", found.abs())):
        medians = values.groupby(level=[0, 1], sort=False).median().round()
        show(
            f"Median {title} error of the estimate, in %, of {len(seeds)} draws",
            medians,
        )


def speed() -> None:
    rng, rows = np.random.default_rng(0), {}
    cv = SpatialKFold(coords=[0, 1], random_state=0)
    for n_rows in (4000, 100_000):
        X = rng.choice(rng.random((25, 2)), n_rows) + rng.normal(0, 0.02, (n_rows, 2))
        start = time.process_time()
        cv.split(X)
        rows[n_rows] = {
            "CPU seconds": time.process_time() - start,
            "peak MB": extra_bytes(lambda X=X: cv.split(X)) / 1e6,
        }
    show("SpatialKFold on clustered points", pd.DataFrame(rows).T)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=40, help="0 measures speed alone")
    parser.add_argument("--maps", nargs="*", default=list(MAPS), choices=list(MAPS))
    parser.add_argument("--samples", nargs="*", default=list(DESIGNS))
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    # verde warns when it cannot balance the folds of a clustered sample.
    warnings.filterwarnings("ignore", "Could not balance")
    speed()
    if arguments.draws:
        seeds = range(arguments.first_seed, arguments.first_seed + arguments.draws)
        accuracy(arguments.maps, arguments.samples, seeds)
