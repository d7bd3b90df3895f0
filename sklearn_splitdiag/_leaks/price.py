"""What the leaks are worth, in the user's own model and metric."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from .._exceptions import quote
from .._permutation.workers import Workers
from .._pilots.refits import Refitter
from .._table.blanking import with_constant_columns
from .._table.reading import Inputs
from .families import joined
from .finding import Finding, Remedy
from .result import Leaks

_MOST_FOLDS = 5


def _splits(
    remedy: Remedy, is_test: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield training and test rows with the leaks closed, in the split's own shares."""
    kept, share = remedy.kept, is_test.mean()
    train, test = ~is_test, is_test
    if remedy.time is not None:
        dated = kept & ~np.isnan(remedy.time)
        cut = np.quantile(remedy.time[dated], 1 - share, method="lower")
        test = (
            remedy.time > cut
            if (remedy.time[dated] > cut).any()
            else remedy.time == cut
        )
        train = dated & ~test
    if not remedy.groups:
        yield np.flatnonzero(train & kept), np.flatnonzero(test & kept)
        return
    if remedy.time is None:
        train = test = kept
    groups = joined(len(kept), remedy.groups)
    if np.bincount(groups).max() > len(kept) / 3:
        # Crossed entities link nearly all rows, so only the worst can be held out.
        groups = joined(len(kept), remedy.groups[:1])
    groups = rng.permutation(groups.max() + 1)[groups]
    sizes = np.bincount(groups, kept)
    places = ((sizes.cumsum() - sizes / 2) / sizes.sum())[groups]
    n_folds = int(np.clip(round(1 / share), 2, _MOST_FOLDS))
    for fold in range(n_folds):
        held = (places - fold / n_folds) % 1 < max(share, 1 / n_folds)
        yield np.flatnonzero(train & kept & ~held), np.flatnonzero(test & kept & held)


def priced(
    leaks: Leaks,
    findings: list[Finding],
    data: Inputs,
    refitter_for: Callable[[Inputs], Refitter],
    names_are_own: bool,
    rng: np.random.Generator,
    workers: Workers,
) -> Leaks:
    """Score the model on the split as it is, and with the leaks closed."""
    refitter = refitter_for(data)
    is_test = np.arange(data.n_rows) >= data.sizes[0]
    own = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    score = float(refitter.score([own], 1, workers)[0, 1])
    leaks = replace(
        leaks, score=score, score_without_leaks=score, scoring=refitter.scoring.name
    )
    if not findings:
        return leaks

    remedy, notes = Remedy(np.ones(data.n_rows, dtype=bool)), []
    with np.errstate(all="ignore"):
        for finding in findings:
            finding.close(remedy)
    splits = [
        (rng.permutation(train) if remedy.groups else train, test)
        for train, test in _splits(remedy, is_test, rng)
        if len(train) and len(test)
    ]
    if remedy.blanked:
        X = with_constant_columns(refitter.X, remedy.blanked) if names_are_own else None
        if X is None:
            splits = []
            notes.append(
                f"There is no score without {quote(remedy.blanked)}, which X does not "
                "hold under that name. Leave it out, and call find_leaks again."
            )
        else:
            refitter = refitter_for(Inputs.whole(X, refitter.y))
    scores = (
        refitter.score(splits, len(splits), workers)[:, 1] if splits else np.empty(0)
    )
    scores = scores[~np.isnan(scores)]
    if not len(scores) and not notes:
        notes.append("Too few rows are left to score once the leaks are closed.")
    closed = float(scores.mean()) if len(scores) else np.nan
    return replace(leaks, score_without_leaks=closed, notes=(*leaks.notes, *notes))
