"""Siblings that no column names: rows that lie in small clumps and share residuals.

A pilot's misfit also makes the nearest rows agree, and so do classes that lie in a few
large clusters. So the rows must also be clumpier than their correlations explain.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..._display.words import percent
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..balance import is_of_one_class
from ..columns import sample_rows
from ..kind import EXAMPLE_PAIRS, Cure, Evidence, NotJudged, Outcome
from ..rows import Rows
from ..snippets import FOUND_GROUPS, MADE_UP_ROWS, split_again
from .clusters import clusters
from .entities import leaking_entities
from .held_out import unless_excused
from .moran import (
    AdditivePilot,
    LinkedAgreement,
    Links,
    agreement,
    are_neighbours,
    crosses,
    ends_at_links,
    pilot_of,
)
from .similarity import Similarity

# With fewer columns, siblings cannot be told from a surface that bends.
LEAST_COLUMNS = 3
_FIRST_QUERIES, _QUERIES = 200, 480
# The nearest rows are the links, and the outer half of a neighbourhood the controls.
_LINKS, _NEIGHBOURHOOD = 4, (16, 48)
# These lie between the panels and the tables of independent rows in the benchmark.
_LEAST_HARM = 0.11
# A plain leak has this harm, and explains this share of y's variance. Any has one.
_PLAIN_HARM, _PLAIN_SHARE = 0.23, 0.025
# How much faster similarity must fall than without clumps: at first, or overall. The
# first grows in a small table, since the similarity was fitted to its very rows.
_TIGHT, _APART, _OVERFIT = 0.035, 0.15, 20
# It takes more if the leak is not plain, and for classes, which cluster by nature.
_TIMES_IF_DOUBTFUL = 3
# Among classes it must also fall at first this fast, for how it falls further out.
_EVEN = 0.88
# Past this harm y is all but free of noise, and may be a function of two columns.
_EXACT = 0.9
# A longer table is searched only around a few rows.
_POOL_ROWS, _ANCHORS = 10_000, 8
# In so few rows, any of 25 or more entities is smaller than a neighbourhood.
_THINNED_ROWS = 480


@dataclass(frozen=True, eq=False)
class Siblings:
    """A similarity by which the nearest rows give y away."""

    similarity: Similarity
    links: Links
    agreement: LinkedAgreement
    # The similarity of a row to the outer part of its neighbourhood.
    edge: float


def find_siblings(
    pilot: AdditivePilot, rng: np.random.Generator, strictness: float = 1.0
) -> Siblings | None:
    def matters(found: LinkedAgreement, part: float) -> bool:
        harm, share = found.harm / part, found.explained / part
        return harm >= _PLAIN_HARM or (harm >= _LEAST_HARM and share >= _PLAIN_SHARE)

    rows = pilot.rows
    plain = Similarity.of(rows.inputs)
    first = _neighbourhoods(plain, rows.is_test, _FIRST_QUERIES, rng)[0]
    residuals = pilot.residuals(first.members)
    similarity, others = plain.fitted(first.rows, first.others, residuals)
    rough, everyone = _with_controls(first.rows, others), np.arange(len(rows))
    at_most = agreement(residuals, replace(rough, controls=None))
    if at_most.harm >= _EXACT and similarity.width(*rough.pairs.T) < LEAST_COLUMNS:
        return None
    # Most tables end with this first look. Controls would hide large entities from it.
    samples = []
    if matters(agreement(residuals, rough), 0.8 * strictness):
        samples.append(everyone)
    if at_most.harm >= _PLAIN_HARM and len(rows) > 1.5 * _THINNED_ROWS:
        samples.append(np.sort(sample_rows(everyone, _THINNED_ROWS, rng)))
    for sample in samples:
        table = similarity.take(sample)
        near, scores = _neighbourhoods(table, rows.is_test[sample], _QUERIES, rng)
        links = _with_controls(sample[near.rows], sample[near.others])
        # Rows that resampling has made up are siblings, but no leak.
        if rows.balance.of_training:
            links = links.of_rows(rows.is_test[links.rows])
        found = agreement(pilot.residuals(links.members), links)
        if (
            matters(found, strictness)
            and _are_clumped(table, scores, found, rows, rng)
            and found.correlation > 2 * found.error
        ):
            edge = scores[:, scores.shape[1] // 2].mean()
            return Siblings(similarity, links, found, float(edge))
    return None


def _with_controls(rows: np.ndarray, others: np.ndarray) -> Links:
    return Links(rows, others[:, :_LINKS], others[:, others.shape[1] // 2 :])


def _neighbourhoods(
    similarity: Similarity, is_test: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[Links, np.ndarray]:
    """Give the nearest rows of `count` rows, test rows first, with the similarities."""
    n_rows = len(similarity)
    size = int(np.clip(n_rows // 16, *_NEIGHBOURHOOD))

    def search(pool: np.ndarray, inner: np.ndarray, count: int) -> list[np.ndarray]:
        inner = rng.permutation(inner)
        queries = inner[np.argsort(~is_test[pool[inner]], kind="stable")[:count]]
        others, scores = similarity.take(pool).nearest(queries, size)
        return [pool[queries], pool[others], scores]

    if n_rows <= 3 * _POOL_ROWS:
        rows, others, scores = search(np.arange(n_rows), np.arange(n_rows), count)
        return Links(rows, others), scores
    # A row that is very like an anchor has siblings that are at least rather like it.
    to_anchors = similarity.to(similarity.bins[rng.choice(n_rows, _ANCHORS)])
    starts = range(0, n_rows, _POOL_ROWS)
    likeness = np.hstack([to_anchors(np.s_[i : i + _POOL_ROWS]).T for i in starts])
    found = []
    for own in np.ascontiguousarray(likeness):
        pool = np.argpartition(own, -_POOL_ROWS)[-_POOL_ROWS:]
        inner = np.argsort(-own[pool])[: _POOL_ROWS // 10]
        found.append(search(pool, inner, count // _ANCHORS))
    rows, others, scores = map(np.concatenate, zip(*found, strict=True))
    return Links(rows, others), scores


def _are_clumped(
    table: Similarity,
    scores: np.ndarray,
    found: LinkedAgreement,
    rows: Rows,
    rng: np.random.Generator,
) -> bool:
    """Whether similarity falls off around a row faster than among independent rows.

    Siblings are a tight clump, in which it falls fast at first, or a clump that
    stands apart from rows with another y. A cluster of a class is neither.
    """
    controls = found.links.controls
    assert controls is not None
    links = replace(found.links, controls=controls[:, controls.shape[1] // 2 :])
    may_be_apart = all(ends_at_links(v, links) for v in (rows.y, found.residuals))
    # Thinning turns any small cluster into a tight clump.
    may_be_tight = len(table) == len(rows)
    if not (may_be_apart or may_be_tight):
        return False
    nobody = np.zeros(len(table), dtype=bool)
    # A small table's null is noisy, and cheap to draw again.
    null = np.vstack(
        [
            _neighbourhoods(table.without_clumps(rng), nobody, _QUERIES, rng)[1]
            for _ in range(max(_QUERIES // len(table), 1))
        ]
    )
    ours, theirs = (s[:, [0, s.shape[1] // 3, -1]].mean(axis=0) for s in (scores, null))
    near, far = np.diff(ours) / np.minimum(np.diff(theirs), -1e-9)
    overall = np.ptp(ours) / max(np.ptp(theirs), 1e-9)
    is_plain = found.harm >= _PLAIN_HARM and found.explained >= _PLAIN_SHARE
    times = 1 if is_plain and rows.classes is None else _TIMES_IF_DOUBTFUL
    # Each column past the first few is one more weight that was fitted.
    overfit = max(len(rows.inputs) - _OVERFIT, 0) / len(rows) / 4
    near, far, overall = (
        ratio / (1 + min(overfit, 0.25)) for ratio in (near, far, overall)
    )
    is_tight = (
        may_be_tight
        and min(near, overall) >= 1 + times * (_TIGHT + _OVERFIT / len(table))
        and (rows.classes is None or near >= _EVEN * far)
    )
    return is_tight or (may_be_apart and overall >= 1 + times * _APART)


def _are_of_one_class(siblings: Siblings, rows: Rows) -> bool:
    """Whether one class alone is clumped, as it is once rows of it were made up."""
    if rows.classes is None:
        return False
    closeness = siblings.similarity.between(*siblings.links.pairs.T)
    labels = rows.classes[siblings.links.rows]
    is_closest = closeness > np.quantile(closeness, 0.75)
    return is_of_one_class(labels[is_closest], labels)


def look(split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    pilot, entities = split.derived(pilot_of), split.derived(leaking_entities)
    rows = pilot.rows
    if len(rows.inputs) < LEAST_COLUMNS:
        yield NotJudged()
        return
    if (siblings := find_siblings(pilot, rng)) is None:
        return
    links, residuals = siblings.links, siblings.agreement.residuals
    if (
        # Even true siblings are the nearest rows only so often.
        len(links.closest(1).between(entities)) < 2 / 3 * len(links)
        or are_neighbours(split.dataset, rows.positions[links.pairs])
        or not crosses(residuals, links, rows.is_test, rng)
    ):
        return
    across = agreement(residuals, links.across(rows.is_test))
    share = len(across.links) / rows.is_test[links.rows].sum()
    pairs = across.links.pairs
    closest = np.argsort(-siblings.similarity.between(*pairs.T))[:EXAMPLE_PAIRS]

    def are_alike(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        a, b = np.searchsorted(rows.positions[:-1], [a, b])
        return siblings.similarity.between(a, b) >= siblings.edge

    def cure() -> Cure:
        if _are_of_one_class(siblings, rows):
            return Cure(impossible=MADE_UP_ROWS)
        codes = clusters(siblings.similarity, siblings.links, rows.y, rng)
        groups = rows.spread(codes, split.dataset.n_rows)
        return Cure(groups=groups, holds_for="rows from new sources")

    finding = Finding(
        kind="neighbours",
        title="Siblings on both sides",
        size=share,
        effect=siblings.agreement.harm,
        harm="A model can recognise the source of a row, such as a person or a place, "
        "and memorise its y. The score is too high for a new source.",
        fact=f"For {percent(share)} of test rows, training holds rows that are so "
        "alike that they seem to have one source, though no column says so. They give "
        f"away {percent(siblings.agreement.harm)} of what is otherwise unexplained.",
        remedy="Split by the true id if you have it, or else by the groups that "
        "find_groups gives.",
        code=split_again(split.dataset, FOUND_GROUPS),
        figures=(
            across.figure(
                "Similar rows share their errors", "the most similar training rows"
            ),
        ),
        pairs=rows.positions[pairs[closest]],
        evidence=Evidence(
            strength=siblings.agreement.explained,
            joins=are_alike,
            explained_by=("near_copies", "overlap"),
        ),
        cure=cure,
    )
    yield unless_excused(finding, split)
