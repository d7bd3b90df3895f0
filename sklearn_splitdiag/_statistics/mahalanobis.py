"""Λ, the mean squared Mahalanobis distance of each side from the other's centre."""

from functools import cached_property, partial
from types import SimpleNamespace

import numpy as np

from .._schemes.batch import Batch
from .._table.coding import LEAST_VARIANCE, orthonormal_basis
from .._table.model import Table
from .counting import BLOCK_CELLS

# Below this share of variance within the sides, a direction separates them.
_SEPARATED = 1e-10
# Below this, single precision saves too little to be worth its rounding.
_MANY_ROWS = 5000
# Keeps a bound below Λ despite rounding, and far inside the null's spread.
_MARGIN = 1e-7


class Lambda:
    """Λ in closed form, from the table in an orthonormal basis."""

    def __init__(self, table: Table) -> None:
        coded = orthonormal_basis(table.dense_columns, table.n_rows)
        self.basis = coded.matrix
        self.notes = tuple(coded.notes)
        self.leverage = np.einsum("ij,ij->i", self.basis, self.basis)
        # float32 doubles the speed. Its error, about a millionth of the null's
        # spread, matters only between tied values, and varied rows give none.
        sample = self.leverage[:: 1 + table.n_rows // _MANY_ROWS].astype(np.float32)
        self.rows_vary = table.n_rows >= _MANY_ROWS and len(np.unique(sample)) > 500

    def evaluate(self, batch: Batch, *, bound: bool = False) -> np.ndarray:
        if self.basis.shape[1] == 0:
            return np.zeros(len(batch))
        if batch.train is not None:
            return self.of_some_rows(batch)[:, 0]
        return self._of_all_rows(batch, bound)

    @cached_property
    def _single(self) -> np.ndarray:
        """The basis and the centred leverages, for simulations in single precision."""
        n, p = self.basis.shape
        rows = np.empty((n, p + 1), dtype=np.float32, order="F")
        rows[:, :p], rows[:, p] = self.basis, self.leverage - p / n
        return rows

    def lower_bound(self) -> SimpleNamespace | None:
        """Give a statistic that is never larger and half as costly, if that pays."""
        evaluate = partial(self.evaluate, bound=True)
        return SimpleNamespace(notes=(), evaluate=evaluate) if self.rows_vary else None

    def _of_all_rows(self, batch: Batch, bound: bool) -> np.ndarray:
        (n, p), single = self.basis.shape, batch.rarely_tied and self.rows_vary
        m, k = batch.n_test, batch.n_train
        basis = self._single[:, :p] if single else self.basis
        step = max(256, BLOCK_CELLS // len(batch))
        blocks = [slice(start, start + step) for start in range(0, n, step)]
        sums = np.zeros((p + 1, len(batch)))
        for block in blocks:
            mask = batch.test[block].astype(basis.dtype)
            if single:
                sums += self._single[block].T @ mask
            else:
                sums[:p] += basis[block].T @ mask
                # Centred, the leverages sum without losing digits.
                sums[p] += (self.leverage[block] - p / n) @ mask
        s, leverage = sums[:p], sums[p] + m * p / n
        c = m * k / n
        d = s / c
        q = (d * d).sum(axis=0)

        trace = leverage - c * c * q / m
        if bound and (m <= k).all():
            # Λ then grows with the scatter along d, which is small and not negative.
            return _closed_form(m, k, p, q, trace, 0 * q) * (1 - _MARGIN)

        directions = (s * np.sqrt(n)).astype(basis.dtype)
        along = np.zeros(len(batch))
        for block in blocks:
            projected = basis[block] @ directions
            projected *= batch.test[block]
            along += np.einsum("ij,ij->j", projected, projected)
        scatter_along = along / (n * c * c) - (c * q) ** 2 / m
        return _closed_form(m, k, p, q, trace, scatter_along)

    def of_some_rows(self, *parts: Batch) -> np.ndarray:
        """Measure held-out parts that have the same training rows: splits × parts.

        The two sides are whitened anew for each split, since they are not the table.
        """
        basis, terms = np.ascontiguousarray(self.basis), []
        m, k = np.transpose([batch.n_test for batch in parts]), parts[0].n_train
        masks = parts[0].train, *(batch.test for batch in parts)
        by_split = [np.asarray(mask).T.copy().view(bool) for mask in masks]
        for i, (in_train, *tested) in enumerate(zip(*by_split, strict=True)):
            held = [_moments(basis, in_test) for in_test in tested]
            if 2 * k[i] + m[i].sum() < len(basis):
                train = _moments(basis, in_train)
            else:
                left_out = _moments(basis, ~np.any([in_train, *tested], axis=0))
                train = np.eye(len(left_out))[:, 1:] - left_out - sum(held)
            for size, test in zip(m[i], held, strict=True):
                both = train + test
                scatter = both[1:] - np.outer(both[0], both[0]) / (size + k[i])
                variances, axes = np.linalg.eigh(scatter)
                kept = variances > LEAST_VARIANCE
                whiten = axes[:, kept] / np.sqrt(variances[kept])
                d = (test[0] / size - train[0] / k[i]) @ whiten
                S = whiten.T @ (test[1:] - np.outer(test[0], test[0]) / size) @ whiten
                terms.append((len(d), d @ d, np.trace(S), d @ S @ d))
        return _closed_form(m, k[:, None], *np.transpose(terms).reshape(-1, *m.shape))


def _moments(basis: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Give some rows' sum, above the matrix of their summed products."""
    rows = basis.take(np.flatnonzero(mask), axis=0)
    return np.vstack([np.ones(len(rows)) @ rows, rows.T @ rows])


def _closed_form(
    m: np.ndarray,
    k: np.ndarray,
    p: np.ndarray | int,
    q: np.ndarray,
    trace: np.ndarray,
    scatter_along: np.ndarray,
) -> np.ndarray:
    """Combine the terms, which are named as on the manual's theory page."""
    c = m * k / (m + k)
    g = 1 - c * q
    separated = g < _SEPARATED
    g = np.where(separated, 1, g)
    t = trace + c * scatter_along / g
    distance = (m + k - 2) * ((p - t) / (2 * k) + t / (2 * m) + q / g)
    return np.where(separated, np.inf, distance)
