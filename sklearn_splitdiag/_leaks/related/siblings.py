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
from ..kind import EXAMPLE_PAIRS, Cure, Evidence, NotJudged, Outcome
from ..rows import ALPHA, Rows
from ..shared import usable_rows
from ..similarity import NEIGHBOURHOOD, SAMPLE_ROWS, TINY, Similarity, evenly
from ..snippets import BY_FOUND_GROUPS
from .entities import leaking_entities
from .held_out import are_neighbours, share_code, unless_excused
from .moran import FOLDS, LINKS, Agreement, Links, additive_residuals, plain_residuals

# With fewer columns, siblings cannot be told from a surface that bends.
_LEAST_COLUMNS = 3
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
    links: Links
    residuals: np.ndarray
    # Whether the sources are so large that it took a thinned table to see them.
    are_large: bool
    is_certain: bool

    @cached_property
    def groups(self) -> np.ndarray:
        """Number the cluster of each row of the table."""
        similarity, order = self.similarity, np.argsort(self.rows.positions)
        if len(self.rows) < len(self.table):
            scores, order = self.similarity.scores, np.arange(len(self.table))
            similarity = replace(Similarity.of(self.table.features), scores=scores)
        if self.are_large:
            sample = evenly(np.arange(len(order)), _THINNED_ROWS)
            return _clusters_of_sample(similarity, sample)[order]
        return _merged(*similarity.nearest_of_all(2 * LINKS))[order]


def find_siblings(split: Split) -> Siblings | None:
    """Look at the rows of both sides alike: for small sources, then for large ones."""
    table = split.derived(usable_rows)
    # Rows that resampling has made up are siblings, but no leak.
    asked = table.is_test | (not table.is_resampled)
    if len(table.inputs) < _LEAST_COLUMNS or not asked.any():
        return None
    pool, queries = table.points(table.inputs).pool(asked)
    table = replace(table, features=table.inputs, text=[], wide_sparse=None)
    small = _judged(table, rows := table.take(pool), queries, are_large=False)
    if (small and small.is_certain) or asked.sum() <= _THINNED_ROWS / 2:
        return small
    if len(pool) < len(table):
        rows = table.take(pool := evenly(np.flatnonzero(asked), SAMPLE_ROWS))
    thinned = evenly(np.flatnonzero(asked[pool]), _THINNED_ROWS)
    large = _judged(table, rows, thinned, are_large=True)
    return large if large and (large.is_certain or not small) else small


def _start(rows: Rows) -> tuple[Similarity, np.ndarray]:
    """Give what learning starts from: the plain similarity, and the pilot's errors."""
    return Similarity.of(rows.features), additive_residuals(rows, np.arange(len(rows)))


def _judged(
    table: Rows, rows: Rows, queries: np.ndarray, *, are_large: bool
) -> Siblings | None:
    """Link queries to some rows of a table, or only to each other if `are_large`."""
    everyone = np.arange(len(rows))
    among = queries if are_large else everyone
    size = int(np.clip(len(among) // _LEAST_SIZE, _LEAST_SIZE, NEIGHBOURHOOD))
    size = len(among) // _FEWEST_PARTS if are_large else size

    def neighbours(similarity: Similarity) -> tuple[Links, np.ndarray]:
        """Give the nearest rows, and how far similarity falls past the links."""
        others, scores = similarity.nearest(np.searchsorted(among, queries), size)
        falls = scores[:, :LINKS].mean(axis=1) - scores[:, -1]
        return Links(queries, among[others]), falls

    if not rows.y.any():
        return None
    plain, residuals = rows.derived(_start)
    links, falls = neighbours(plain.take(among))
    similarity = plain.fitted(queries, links.nearest, residuals)
    # Learning may settle on another likeness, such as that of rows from one day.
    similarity, links, falls = max(
        (similarity, *neighbours(similarity.take(among))),
        (plain, links, falls),
        key=lambda each: each[1].agreement(residuals).harm,
    )
    if len(among) > SAMPLE_ROWS and not links.agreement(residuals).is_leak:
        # The null is dear. Errors hide sources only from a pilot that memorised them,
        # and a line in a quarter as many numbers as there are sources cannot.
        errors = plain_residuals(rows, everyone, [], len(among) // size // 4)
        if not links.agreement(errors).is_leak:
            return None
    null = neighbours(similarity.simulated(among))[1]
    error = np.sqrt((falls.var() + null.var()) / len(falls))
    clumping = (falls.mean() - 2 * error) / max(null.mean(), TINY) - 1
    may_be_natural = are_large or rows.classes is not None
    if clumping < (_APART if may_be_natural else _CLUMPED):
        return None
    # Each pilot errs alike on alike rows in its own way, so both must show siblings.
    low = links.agreement(plain_residuals(rows, everyone, [])).low
    if low < _CORRELATION and clumping < _PLAIN_CLUMPS:
        return None
    # A pilot that has seen a source would take its effect for that of its columns.
    clusters = _clusters_of_sample(similarity, evenly(among, SAMPLE_ROWS))
    residuals = additive_residuals(rows, everyone, clusters % (2 * FOLDS))
    found, count = links.agreement(residuals), clusters.max() + 1
    n_classes = 1 if rows.classes is None else rows.classes.max() + 1
    low = min(found.low, low)
    least = found.low if clumping * found.low >= _PLAIN_CLUMPS else low
    if least < _CORRELATION or count < _CLUSTERS_IN_A_CLASS * n_classes:
        return None
    is_certain = (
        low >= _CORRELATION
        and clumping >= _APART
        and (count >= _MANY or not may_be_natural)
        and (found.harm < _EXACT or len(rows.features) > _LEAST_COLUMNS)
    )
    return Siblings(table, rows, similarity, links, residuals, are_large, is_certain)


def _clusters_of_sample(similarity: Similarity, sample: np.ndarray) -> np.ndarray:
    """Cluster a sample, and give every row the cluster of its nearest in that."""
    codes = _merged(*similarity.take(sample).nearest_of_all(2 * LINKS))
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
        shares = graph.data[allowed] / volumes[pairs].prod(axis=0)
        strengths, best = stats.rankdata(shares, "ordinal"), np.zeros(len(sizes))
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
    rows, links = siblings.rows, siblings.links
    found = links.agreement(siblings.residuals)
    pairs = np.column_stack([links.rows, links.nearest[:, 0]])
    ours, closest = np.searchsorted(table.positions, rows.positions[pairs]).T
    known = [share_code(c)(ours, closest) for c in split.derived(leaking_entities)]
    if (
        # Even true siblings are the nearest rows only so often.
        np.any(known, axis=0).mean() > 1 / 3
        or are_neighbours(dataset, rows, pairs)
        or not _cross(siblings, found)
    ):
        return
    nearest = links.nearest[:, : found.reach]
    crosses = rows.is_test[links.rows, None] & ~rows.is_test[nearest]
    first = nearest[np.arange(len(nearest)), crosses.argmax(axis=1)]
    pairs = np.column_stack([links.rows, first])[crosses.any(axis=1)]
    share = len(pairs) / rows.is_test[links.rows].sum()
    shown = pairs[np.argsort(-siblings.similarity.between(*pairs.T))[:EXAMPLE_PAIRS]]
    figure = found.figure("Similar rows share their errors", "the most similar rows")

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
        figures=(figure,),
        pairs=rows.positions[shown],
        evidence=Evidence(
            strength=found.explained,
            joins=lambda a, b: share_code(groups())(a, b),
            explained_by=("near_copies", "overlap"),
        ),
        cure=lambda: Cure(groups=groups(), holds_for="rows from new sources"),
    )
    yield unless_excused(finding, split)


def _cross(siblings: Siblings, found: Agreement) -> bool:
    """Whether siblings lie across the split, and not side by side."""
    is_test, rows, nearest = siblings.rows.is_test, found.rows, siblings.links.nearest
    crosses = is_test[rows] & ~is_test[nearest[:, 0]]
    if stats.binom.cdf(crosses.sum(), is_test[rows].sum(), 1 - is_test.mean()) > ALPHA:
        return crosses.sum() > 1
    # Where test rows keep together, most of their links in training are strangers.
    across = Links(rows[crosses], nearest[crosses]).agreement(siblings.residuals, [1])
    return across.is_leak and across.harm >= found.harm / 2
