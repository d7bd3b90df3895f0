"""The one test for related rows: do the residuals of linked rows agree?

The statistic is Moran's I over a graph of links, scaled to be the correlation of a
row's residual with the mean of its links'. Its null permutes the residuals.
A leak must be significant, and must do harm: the links must explain a share of the
residual variance that is worth having.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse, stats

from ..._findings.figures import Figure, chart, series

# The mean of more links than this is hardly a better prediction.
MOST_LINKS = 16
# Dozens of graphs may be tried on one table, and a false alarm should still be rare.
_ALPHA = 3e-4
LEAST_HARM = 0.04
# In units of y's variance. Residuals much smaller than this cannot move a score.
_NEGLIGIBLE_VARIANCE = 0.02
_PERMUTATIONS = 300
_LEFT_BEYOND = 0.6

Joins = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Links:
    """Some rows, each with a line of `others`, closest first. -1 fills a short line.

    `controls` are rows that are nearly as alike, but that no cure would take away.
    What they explain is a pilot's misfit, and does not count.
    """

    rows: np.ndarray
    others: np.ndarray
    controls: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def pairs(self) -> np.ndarray:
        """Lines of a row and its closest link."""
        return np.column_stack([self.rows, self.others[:, 0]])

    @property
    def members(self) -> np.ndarray:
        """All the rows that take part, in order."""
        parts = self.rows, self.others, () if self.controls is None else self.controls
        every = np.unique(np.concatenate(parts, axis=None)).astype(np.intp)
        return every[every >= 0]

    def of_rows(self, kept: np.ndarray) -> "Links":
        controls = None if self.controls is None else self.controls[kept]
        return Links(self.rows[kept], self.others[kept], controls)

    def keeping(self, kept: np.ndarray) -> "Links":
        """Keep the links that are marked, and the rows that still have one."""
        kept = kept & (self.others >= 0)
        order = np.argsort(~kept, axis=1, kind="stable")
        others = np.take_along_axis(np.where(kept, self.others, -1), order, axis=1)
        return replace(self, others=others).of_rows(kept.any(axis=1))

    def closest(self, count: int) -> "Links":
        return replace(self, others=self.others[:, :count])

    def across(self, is_test: np.ndarray) -> "Links":
        """Keep the links from test rows to training rows."""
        return self.keeping(is_test[self.rows, None] & ~is_test[self.others])

    def between(self, entities: list[np.ndarray]) -> "Links":
        """Drop the links within an entity, which has been accounted for."""
        kept = np.ones(self.others.shape, dtype=bool)
        for codes in entities:
            kept &= ~share_code(codes)(self.rows[:, None], self.others)
        return self.keeping(kept)


def share_code(codes: np.ndarray) -> Joins:
    """Give the relation of rows that have the same code. -1 is related to nothing."""
    return lambda a, b: (codes[a] == codes[b]) & (codes[a] >= 0)


@dataclass(frozen=True, eq=False)
class Agreement:
    """Rows' residuals beside the mean of their links', both less their controls'."""

    links: Links
    residuals: np.ndarray
    own: np.ndarray
    linked: np.ndarray
    # How many numbers of links this one was the best of.
    n_tried: int

    @property
    def correlation(self) -> float:
        return _correlation(self.own, self.linked)

    @property
    def variance(self) -> float:
        return float(np.vdot(self.own, self.own) / max(len(self.own), 1))

    @property
    def explained(self) -> float:
        """The share of y's variance that the links explain."""
        return max(self.correlation, 0) ** 2 * self.variance

    @property
    def harm(self) -> float:
        """The share of the residual variance that the links explain."""
        return self.explained / max(self.variance, _NEGLIGIBLE_VARIANCE)

    def is_leak(self, rng: np.random.Generator, least_harm: float = LEAST_HARM) -> bool:
        return self.harm >= least_harm and self.pvalue(rng) <= _ALPHA

    def pvalue(self, rng: np.random.Generator) -> float:
        """Give the chance of so large a Moran's I, were the residuals shuffled.

        The tail is read from a curve with the null's first three moments.
        """
        links, members = self.links, self.links.members
        rows, residuals = np.searchsorted(members, links.rows), self.residuals[members]
        to_links = _weights(links.others, members)
        to_controls = (
            None if links.controls is None else _weights(links.controls, members)
        )

        def moran(values: np.ndarray) -> float:
            control = None if to_controls is None else to_controls @ values
            return _correlation(
                _less(control, values[rows]), _less(control, to_links @ values)
            )

        shuffles = (rng.permutation(len(members)) for _ in range(_PERMUTATIONS))
        null = np.array([moran(residuals[order]) for order in shuffles])
        if not (spread := null.std()) > 0:
            return 1.0
        skew = max(np.mean(((null - null.mean()) / spread) ** 3), 0)
        tail = stats.pearson3.sf(moran(residuals), skew, null.mean(), spread)
        return float(min(self.n_tried * tail, 1))

    def figure(self, title: str, relatives: str) -> Figure:
        """Draw each row's error against that of its links."""
        column = (self.own * self.linked).sum(axis=0).argmax()
        x, y = self.linked[:, column], self.own[:, column]
        ends = np.array([x.min(), x.max()])
        line = series(
            "what a model can copy",
            ends,
            ends * _slope(y, x),
            style="line",
            role="mark",
        )
        return chart(
            title,
            [series("test rows", x, y), line],
            x_label=f"unexplained y of {relatives}",
            y_label="unexplained y of the test row",
        )


def agreement(residuals: np.ndarray, links: Links) -> Agreement:
    """Compare rows with as many of their closest links as predict them best."""
    control = None if links.controls is None else _mean(residuals, links.controls)
    own, options = _less(control, residuals[links.rows]), []
    n_tried = (links.others.shape[1] - 1).bit_length() + 1
    for power in range(n_tried):
        closest = links.closest(2**power)
        linked = _less(control, _mean(residuals, closest.others))
        options.append(Agreement(closest, residuals, own, linked, n_tried))
    return max(options, key=lambda option: option.correlation)


def ends_at_links(values: np.ndarray, links: Links) -> bool:
    """Whether the controls lack what the links share, unlike those on a curve."""
    if links.controls is None:
        return True
    own, controls = values[links.rows], _mean(values, links.controls)
    beyond = _correlation(_centred(own), _centred(controls))
    within = agreement(values, replace(links, controls=None)).correlation
    return beyond <= _LEFT_BEYOND * within


def crosses(
    residuals: np.ndarray, links: Links, is_test: np.ndarray, rng: np.random.Generator
) -> bool:
    """Whether relatives that agree lie across the split, and not side by side."""
    in_training = ~is_test[links.others[is_test[links.rows], 0]]
    expected = 1 - is_test.mean()
    error = np.sqrt(expected * (1 - expected) / max(len(in_training), 1))
    is_mixed = in_training.sum() >= (expected - 3 * error) * len(in_training)
    # Where test rows keep together, most of their links in training are strangers.
    links = links if is_mixed else links.closest(1)
    overall, crossing = (
        agreement(residuals, each) for each in (links, links.across(is_test))
    )
    if is_mixed:
        return crossing.correlation >= overall.correlation / 2
    return crossing.is_leak(rng, max(0.8 * overall.harm, LEAST_HARM))


def _centred(values: np.ndarray) -> np.ndarray:
    return values - values.sum(axis=0) / max(len(values), 1)


def _less(control: np.ndarray | None, values: np.ndarray) -> np.ndarray:
    """Centre values, and take out what a control explains of them."""
    values = _centred(values)
    if control is None:
        return values
    control = _centred(control)
    return values - _slope(values, control) * control


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    scale = np.sqrt(np.vdot(a, a) * np.vdot(b, b))
    return float(np.vdot(a, b) / scale) if scale > 0 else 0.0


def _mean(residuals: np.ndarray, lines: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ijk->ik", _shares(lines), residuals[lines])


def _shares(lines: np.ndarray) -> np.ndarray:
    present = lines >= 0
    return present / np.maximum(present.sum(axis=1, keepdims=True), 1)


def _weights(lines: np.ndarray, members: np.ndarray) -> sparse.csr_array:
    starts = np.arange(0, lines.size + 1, lines.shape[1])
    cells = _shares(lines).ravel(), np.searchsorted(members, lines.ravel()), starts
    return sparse.csr_array(cells, shape=(len(lines), len(members)))


def _slope(values: np.ndarray, predictor: np.ndarray) -> float:
    """Give the slope of least squares, or 0 if that is negative."""
    product = np.vdot(values, predictor)
    return float(product / np.vdot(predictor, predictor)) if product > 0 else 0.0
