"""Test rows that lie nearer to training rows than new places would."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..._display.words import number, percent
from ..._findings.figures import Figure, chart, series
from ..._findings.finding import Change, Finding
from ..._schemes.spatial import count_sites, places_to_predict, spatial_folds
from ..._schemes.split import Split
from ..._statistics.neighbours import nearest
from ..._table.dataset import Dataset
from ..columns import sample_rows
from ..kind import EXAMPLE_PAIRS, Cure, Evidence, NotJudged, Outcome
from ..shared import usable_rows
from .entities import shared_errors
from .held_out import are_neighbours, mates, unless_excused
from .moran import FOLDS, PILOT_ROWS

# New places must lie this many times as far from the sample as test rows do.
_TIMES_FARTHER = 1.5


def look(split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    dataset, rows = split.dataset, split.derived(usable_rows)
    if (everywhere := dataset.points) is None:
        yield NotJudged()
        return
    points, train = everywhere[rows.positions], np.flatnonzero(~rows.is_test)
    test = sample_rows(np.flatnonzero(rows.is_test), PILOT_ROWS, rng)
    places = dataset.derived(places_to_predict)
    shown = places[:: 1 + len(places) // PILOT_ROWS]
    to_sample = nearest(points, shown, 1)[1][:, 0]
    closest, to_training = (a[:, 0] for a in nearest(points[train], points[test], 1))
    reach, gap = np.median(to_sample), np.median(to_training)
    if not reach > _TIMES_FARTHER * gap or _is_spatial(points, test, gap, reach):
        return
    # A new place lies in a square of the map that has no sample, as a new entity would.
    # However far off new places lie, it takes several squares to compare.
    side = min(2 * reach, np.ptp(points, axis=0).max() / FOLDS) or reach
    squares = pd.MultiIndex.from_arrays(((points - points.min(axis=0)) // side).T)
    codes = squares.factorize(sort=True)[0]
    districts = [
        column.name
        for column in rows.inputs
        if column.has_levels and are_neighbours(dataset, rows, mates(column.codes()))
    ]
    line, is_confirmed = shared_errors(rows, codes, districts, None)
    if line is None or not is_confirmed:
        return
    found, n_folds = line.ties, min(FOLDS, count_sites(everywhere))

    def are_close(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.linalg.norm(everywhere[a] - everywhere[b], axis=1) < reach

    def cure() -> Cure:
        folds = np.empty(len(everywhere), dtype=int)
        for k, (_, held) in enumerate(spatial_folds(everywhere, places, n_folds, rng)):
            folds[held] = k
        return Cure(groups=folds, holds_for="new places")

    unit = " km" if dataset.degrees else ""
    finding = Finding(
        kind="space",
        title="Neighbouring places on both sides",
        columns=tuple(dataset.roles.get("coords", ())),
        size=float(np.mean(to_training < reach)),
        effect=found.harm,
        harm="A model can copy y from the rows next door, so the score is too high for "
        "a map of the whole area.",
        fact=f"A typical test row lies {number(gap)}{unit} from a training row, and a "
        f"typical place in the area lies {number(reach)}{unit} from the sample. Rows "
        f"that are so near give away {percent(found.harm)} of what is otherwise "
        "unexplained.",
        remedy="Use folds that lie as far apart as new places do. If you will predict "
        "only some places, pass them to SpatialKFold as predict_at=.",
        change=_change(dataset, n_folds),
        figures=(
            _figure(to_training, to_sample, unit),
            found.figure("Rows that are near share their errors", "its neighbours"),
        ),
        pairs=rows.positions[np.column_stack([test, train[closest]])[:EXAMPLE_PAIRS]],
        evidence=Evidence(strength=found.explained, joins=are_close),
        cure=cure,
    )
    yield unless_excused(finding, split)


def _is_spatial(points: np.ndarray, test: np.ndarray, gap: float, reach: float) -> bool:
    """Whether a gap is a third of the way, in logs, from a shuffle's to a map's."""
    sites = np.unique(points, axis=0)
    spacing = np.median(nearest(sites, points[test], 2)[1][:, -1])
    return bool(gap > max(_TIMES_FARTHER * spacing, np.cbrt(spacing**2 * reach)))


def _change(dataset: Dataset, n_folds: int) -> Change:
    degrees = ", degrees=True" if dataset.degrees else ""
    names = dataset.roles.get("coords")
    cv = f"SpatialKFold({n_folds}, coords={names or [0, 1]!r}{degrees}, random_state=0)"
    return Change(
        keywords={"cv": cv if names else f"list({cv}.split(coords))"},
        setup=["from sklearn_splitdiag import SpatialKFold"],
    )


def _figure(of_test: np.ndarray, of_map: np.ndarray, unit: str) -> Figure:
    shares = np.linspace(0, 0.95)
    of_test, of_map = (np.quantile(each, shares) for each in (of_test, of_map))
    return chart(
        "Test rows lie nearer to training rows than new places would",
        [
            series("test rows", of_test, shares, style="line"),
            series("places in the area", of_map, shares, style="line", role="mark"),
        ],
        x_label=f"distance to the nearest known row{unit and ' (km)'}",
        y_label="share that lie this near",
    )
