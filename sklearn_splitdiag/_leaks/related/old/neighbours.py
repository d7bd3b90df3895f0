"""Test rows with siblings in training that no column names."""

from collections.abc import Iterator

import numpy as np

from .clusters import clusters
from .finding import EXAMPLE_PAIRS, Finding, Remedy, Search
from .residuals import Agreement
from .rows import some
from .siblings import LEAST_COLUMNS, Relatives, Siblings

# A first look costs little. Where it finds this correlation, more rows decide.
_WORTH_A_SECOND_LOOK = 0.25


def look(search: Search) -> Iterator[Finding]:
    rows, rng = search.rest.labelled, search.rng
    if any(found.kind == "near_copies" for found in search.findings):
        return
    if len(rows.inputs) < LEAST_COLUMNS:
        if not search.findings:
            search.notes.append(
                "The kind 'neighbours' was not looked for: it takes "
                f"{LEAST_COLUMNS} columns other than free text."
            )
        return
    siblings = Siblings(rows, rng)
    count = siblings.n_queries
    # Test rows first, but training rows too can tell whether the table has siblings.
    test, train = (
        some(np.flatnonzero(rows.is_test == side), 2 * count, rng)
        for side in (True, False)
    )
    # Rows that resampling has made up are siblings, but no leak.
    queries = test if rows.balance.of_training else np.r_[test, train]
    relatives = siblings.relatives(queries[: count // 2], search.entities)
    known = search.explained(*rows.positions[relatives.sets[:, :2]].T)
    if known.mean() > 0.5 or relatives.agreement.correlation < _WORTH_A_SECOND_LOOK:
        return
    relatives = siblings.relatives(queries[: 2 * count], search.entities)
    known = search.explained(*rows.positions[relatives.sets[:, :2]].T)
    if not siblings.give_y_away(relatives := relatives.where(~known)):
        return
    of_test = relatives.where(rows.is_test[relatives.sets[:, 0]])
    in_training = ~rows.is_test[of_test.sets[:, 1:]]
    if not _crosses(of_test, in_training, relatives.agreement, 1 - rows.is_test.mean()):
        return

    shown = of_test.sets[in_training[:, 0], :2][:EXAMPLE_PAIRS]

    def close(remedy: Remedy) -> None:
        remedy.group(rows, clusters(siblings))

    yield Finding(
        kind="neighbours",
        share=float(in_training.any(axis=1).mean()),
        evidence="have a close relative in training, though no column says so. Such "
        "rows agree in many columns at once, and also in what the columns miss of y "
        f"(their residuals correlate by {relatives.agreement.correlation:.2f}).",
        affected="rows from a new source, such as a new person or place; it holds "
        "for more rows from the same ones",
        cure="Split by the true id or by found groups, and give the next audit "
        "groups_train= and groups_test=: diagnosed_train_test_split(X, y, "
        "groups=find_groups(X, y)).",
        strength=relatives.agreement.explained,
        pairs=rows.positions[shown],
        close=close,
    )


def _crosses(
    of_test: Relatives, in_training: np.ndarray, overall: Agreement, train_share: float
) -> bool:
    """Whether the siblings lie across the split, and not side by side in the test."""
    crossing = of_test.where(in_training[:, 0])
    error = np.sqrt(train_share * (1 - train_share) / max(len(in_training), 1))
    if len(crossing.sets) >= (train_share - 3 * error) * len(in_training):
        return crossing.agreement.reaches(0.6 * overall.correlation, 2.5)
    # Test rows keep together, as in a grouped split. Strangers always agree a little.
    nearest = Agreement.of(crossing.residuals[:, 0], crossing.residuals[:, 1])
    return nearest.reaches(max(0.9 * overall.correlation, 0.6), 6)
