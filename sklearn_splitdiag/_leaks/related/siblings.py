"""Siblings that no column names: rows that lie in clumps and share their residuals.

A pilot's misfit also makes the nearest rows agree. So the rows must also be clumpier
than independent rows with the same correlations.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse, stats

from ..._display.words import percent
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._table.groups import components
from ..balance import ALPHA
from ..columns import take_columns
from ..kind import EXAMPLE_PAIRS, Cure, Evidence, NotJudged, Outcome
from ..rows import Rows
from ..shared import usable_rows
from ..similarity import (
    NEIGHBOURHOOD,
    SAMPLE_ROWS,
    TINY,
    Points,
    Similarity,
    evenly,
    independent_rows,
)
from ..snippets import BY_FOUND_GROUPS
from .entities import leaking_entities
from .held_out import unless_excused
from .moran import (
    FOLDS,
    AdditivePilot,
    LinkedAgreement,
    Links,
    agreement,
    are_neighbours,
    share_code,
)

# With fewer columns, siblings cannot be told from a surface that bends.
_LEAST_COLUMNS = 3
# The nearest rows are the links, and the outer half of a neighbourhood the controls.
_LINKS = 4
# A short table's neighbourhoods shrink to this many rows, to stay this small a part.
_LEAST_SIZE = 16
# Large sources are sought in so few rows, with a third of them as a neighbourhood. Its
# controls are then strangers if there are six sources or more.
_THINNED_ROWS, _FEWEST_PARTS = 240, 3
# How much faster similarity must fall than in the null. Columns that bend together
# give up to the first, and classes or other large clusters up to the second.
_CLUMPED, _APART = 0.06, 0.15
# The bound on the residuals' correlation is above this in harmful panels, and below it
# in real tables of independent rows.
_CORRELATION = 0.2
# The plain pilot can memorise a few sources. The other alone makes a condition if its
# bound times the clumping is this, which a pilot's misfit seldom gives.
_PLAIN_CLUMPS = 0.15
# With a greater harm, y may be an exact function on a surface.
_EXACT = 0.9
# Fewer sources than this may well be all that there are.
_MANY = 20
# A class in fewer clusters than this only clusters by nature.
_CLUSTERS_IN_A_CLASS = 3
# Two clusters merge if this share of the smaller one's links lead to the other.
_LEAST_SHARE = 0.03


@dataclass(frozen=True, eq=False)
class Siblings:
    """A similarity by which the nearest of some `rows` of a table give y away."""

    table: Rows
    rows: Rows
    similarity: Similarity
    agreement: LinkedAgreement
    # Whether the sources are so large that it took a thinned table to see them.
    are_large: bool
    is_certain: bool

    @cached_property
    def groups(self) -> np.ndarray:
        """Number the cluster of each row of the table."""
        similarity, order = self.similarity, np.argsort(self.rows.positions)
        if len(self.rows) < len(self.table):
            scores, order = self.similarity.scores, np.arange(len(self.table))
            similarity = replace(Similarity.of(self.table.inputs), scores=scores)
        if self.are_large:
            sample = evenly(np.arange(len(order)), _THINNED_ROWS)
            return _clusters_of_sample(similarity, sample)[order]
        return _merged(*similarity.nearest_of_all(2 * _LINKS))[order]


def find_siblings(split: Split) -> Siblings | None:
    """Look at the rows of both sides alike: for small sources, then for large ones."""
    table = split.derived(usable_rows)
    # Rows that resampling has made up are siblings, but no leak.
    asked = table.is_test | (not table.balance.of_training)
    if len(table.inputs) < _LEAST_COLUMNS or not asked.any():
        return None
    pool, queries = table.pool(Points(table.inputs), asked)
    pilot = _pilot(table, pool)
    small = _judged(table, pilot, queries, are_large=False)
    if (small and small.is_certain) or asked.sum() <= _THINNED_ROWS / 2:
        return small
    if len(pool) < len(table):
        pilot = _pilot(table, pool := evenly(np.flatnonzero(asked), SAMPLE_ROWS))
    thinned = evenly(np.flatnonzero(asked[pool]), _THINNED_ROWS)
    large = _judged(table, pilot, thinned, are_large=True)
    return large if large and (large.is_certain or not small) else small


def _pilot(table: Rows, pool: np.ndarray) -> AdditivePilot:
    inputs, y = take_columns(table.inputs, pool), take_columns(table.targets, pool)
    rows = replace(table, positions=table.positions[pool], is_test=table.is_test[pool])
    return AdditivePilot(replace(rows, features=inputs, targets=y))


def _judged(
    table: Rows, pilot: AdditivePilot, queries: np.ndarray, *, are_large: bool
) -> Siblings | None:
    """Link queries to the pilot's rows, or only to each other if `are_large`."""
    rows, everyone = pilot.rows, np.arange(len(pilot.rows))
    among = queries if are_large else everyone
    size = int(np.clip(len(among) // _LEAST_SIZE, _LEAST_SIZE, NEIGHBOURHOOD))
    size = len(among) // _FEWEST_PARTS if are_large else size

    def neighbours(similarity: Similarity) -> tuple[np.ndarray, np.ndarray]:
        """Give the nearest rows, and how far similarity falls past the links."""
        others, scores = similarity.nearest(np.searchsorted(among, queries), size)
        return among[others], scores[:, :_LINKS].mean(axis=1) - scores[:, -1]

    def linked(others: np.ndarray) -> Links:
        return Links(queries, others[:, :_LINKS], others[:, size // 2 :])

    if not rows.y.any():
        return None
    plain, residuals = Similarity.of(rows.features), pilot.residuals(everyone)
    others, falls = neighbours(plain.take(among))
    similarity = plain.fitted(queries, others, residuals)
    # Learning may settle on another likeness, such as that of rows from one day.
    similarity, others, falls = max(
        (similarity, *neighbours(similarity.take(among))),
        (plain, others, falls),
        key=lambda each: agreement(residuals, linked(each[1])).harm,
    )
    drawn = independent_rows(similarity.bins[among])
    null = neighbours(replace(similarity, bins=drawn))[1]
    error = np.sqrt((falls.var() + null.var()) / len(falls))
    clumping = (falls.mean() - 2 * error) / max(null.mean(), TINY) - 1
    may_be_natural = are_large or rows.classes is not None
    if clumping < (_APART if may_be_natural else _CLUMPED):
        return None
    # Each pilot errs alike on alike rows in its own way, so both must show siblings.
    low = agreement(pilot.plain_residuals(everyone, []), linked(others)).low
    if low < _CORRELATION and clumping < _PLAIN_CLUMPS:
        return None
    # A pilot that has seen a source would take its effect for that of its columns.
    clusters = _clusters_of_sample(similarity, evenly(among, SAMPLE_ROWS))
    found = agreement(pilot.residuals(everyone, clusters % (2 * FOLDS)), linked(others))
    low, count = min(found.low, low), clusters.max() + 1
    n_classes = 1 if rows.classes is None else rows.classes.max() + 1
    least = found.low if clumping * found.low >= _PLAIN_CLUMPS else low
    if least < _CORRELATION or count < _CLUSTERS_IN_A_CLASS * n_classes:
        return None
    is_certain = (
        low >= _CORRELATION
        and clumping >= _APART
        and (count >= _MANY or not may_be_natural)
        and (found.harm < _EXACT or len(rows.features) > _LEAST_COLUMNS)
    )
    return Siblings(table, rows, similarity, found, are_large, is_certain)


def _clusters_of_sample(similarity: Similarity, sample: np.ndarray) -> np.ndarray:
    """Cluster a sample, and give every row the cluster of its nearest in that."""
    codes = _merged(*similarity.take(sample).nearest_of_all(2 * _LINKS))
    return codes[similarity.nearest(np.arange(len(similarity)), 1, sample)[0][:, 0]]


def _merged(others: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Merge clusters that are each other's best partners, until few links leave any."""
    n_rows, count = others.shape
    # Strangers fall short of a row's best score by over half of its size.
    is_likely = scores >= scores[:, :1] - np.abs(scores[:, :1]) / 2
    weights = is_likely / np.arange(1, count + 1, dtype=np.float32)
    cells = weights.ravel(), others.ravel(), np.arange(0, others.size + 1, count)
    links = sparse.csr_array(cells, shape=(n_rows, n_rows))
    links = links + links.T
    sizes = np.bincount(codes := np.arange(n_rows))
    volumes, graph = links.sum(axis=1), sparse.triu(links, 1).tocoo()
    # Each fold gets two clusters, or one if they are small.
    largest = np.clip(NEIGHBOURHOOD, n_rows / (2 * FOLDS), n_rows / FOLDS)
    while True:
        ends = np.array([graph.row, graph.col])
        allowed = (
            (ends[0] != ends[1])
            & (graph.data >= _LEAST_SHARE * volumes[ends].min(axis=0))
            & (sizes[ends].sum(axis=0) <= largest)
        )
        if not allowed.any():
            return codes
        pairs = ends[:, allowed]
        # Ties would merge whole chains at once, so they are broken.
        strengths = stats.rankdata(
            graph.data[allowed] / volumes[pairs].prod(axis=0), "ordinal"
        )
        best = np.zeros(len(sizes))
        for end in pairs:
            np.maximum.at(best, end, strengths)
        is_mutual = (best[pairs] == strengths).all(axis=0)
        merged = components(len(sizes), *pairs[:, is_mutual])
        codes[:], ends = merged[codes], merged[ends]
        sizes, volumes = np.array([np.bincount(merged, v) for v in (sizes, volumes)])
        joined = graph.data, (ends.min(axis=0), ends.max(axis=0))
        graph = sparse.csr_array(joined, shape=(len(sizes),) * 2).tocoo()


def look(split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    dataset, table = split.dataset, split.derived(usable_rows)
    if len(table.inputs) < _LEAST_COLUMNS:
        yield NotJudged()
        return
    if (siblings := find_siblings(split)) is None:
        return
    rows, found = siblings.rows, siblings.agreement
    links, places = found.links, np.searchsorted(table.positions, rows.positions)
    entities = [codes[places] for codes in split.derived(leaking_entities)]
    if (
        # Even true siblings are the nearest rows only so often.
        len(links.closest(1).between(entities)) < 2 / 3 * len(links)
        or are_neighbours(dataset, rows.positions[links.pairs])
        or not _cross(found, rows.is_test)
    ):
        return
    across = agreement(found.residuals, links.across(rows.is_test))
    pairs = across.links.pairs
    share = len(pairs) / rows.is_test[links.rows].sum()
    closest = np.argsort(-siblings.similarity.between(*pairs.T))[:EXAMPLE_PAIRS]

    def groups() -> np.ndarray:
        return table.spread(siblings.groups, dataset.n_rows)

    finding = Finding(
        kind="neighbours",
        title="Siblings on both sides",
        certainty="evident" if siblings.is_certain else "possible",
        condition="new rows come from the same sources as these",
        size=share,
        effect=found.harm,
        harm="A model can recognise the source of a row, such as a person or a place, "
        "and memorise its y. The score is too high for a new source.",
        fact=f"For {percent(share)} of test rows, training holds rows that are so "
        "alike that they seem to have one source, though no column says so. They give "
        f"away {percent(found.harm)} of what is otherwise unexplained.",
        remedy="Split by the true id if you have it, or else by the groups that "
        "find_groups gives.",
        change=BY_FOUND_GROUPS,
        figures=(
            across.figure(
                "Similar rows share their errors", "the most similar training rows"
            ),
        ),
        pairs=rows.positions[pairs[closest]],
        evidence=Evidence(
            strength=found.explained,
            joins=lambda a, b: share_code(groups())(a, b),
            explained_by=("near_copies", "overlap"),
        ),
        cure=lambda: Cure(groups=groups(), holds_for="rows from new sources"),
    )
    yield unless_excused(finding, split)


def _cross(found: LinkedAgreement, is_test: np.ndarray) -> bool:
    """Whether siblings lie across the split, and not side by side."""
    links = found.links.closest(1)
    across, expected = links.across(is_test), 1 - is_test.mean()
    n_asked = is_test[links.rows].sum()
    if stats.binom.cdf(len(across), n_asked, expected) > ALPHA:
        return len(across) > 1
    # Where test rows keep together, most of their links in training are strangers.
    crossing = agreement(found.residuals, across)
    return crossing.is_leak and crossing.harm >= found.harm / 2
