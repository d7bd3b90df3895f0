import numpy as np
from scipy import sparse
from .._simulation.engine import Stream
from .._table.coding import common_levels, orthonormal_basis
from .pilots import difficulty, E


class Balancer:
    def __init__(self, table, scheme, settings):
        self.scheme, self.settings = scheme, settings
        n = table.n_rows
        blocks = []
        for c in table.dense_columns:
            if c.has_levels:
                V = np.eye(60)[common_levels(c)]
                V = V[:, V.any(0)]
            else:
                q = np.unique(
                    np.nanquantile(c.values, np.arange(1, 17) / 17, method="lower")
                )
                V = (c.values[:, None] <= q).astype(float)
            V -= V.mean(0)
            if V.var(0).sum() > 0:
                blocks.append(V / np.sqrt(V.var(0).sum()))
        M = np.hstack(blocks) / np.sqrt(len(blocks))
        sq = difficulty(table, np.arange(n), settings.rng(Stream.BALANCE))
        D = [sq, np.sqrt(sq)]
        if E("LEV", 1):
            B = orthonormal_basis(table.dense_columns, n).matrix
            D.append((B * B).sum(1, keepdims=True))
        D = np.hstack(D)
        self.frozen = np.zeros(n, bool)
        if E("WILD", 0):
            # wild: beyond WILD of the random test total's sd
            for _ in range(int(E("ITER", 3))):
                cap = D.mean(0) + E("WILD", 0) * D.std(0) * np.sqrt(
                    scheme.layout.smallest
                )
                self.frozen |= (D > cap).any(1)
                D = np.minimum(D, cap)
        D = (D - D.mean(0)) / D.std(0)
        self.V = np.hstack([M, D * np.sqrt(E("W", 1) / D.shape[1])]).astype(np.float32)

    def __call__(self, item):
        number, labels = item
        rng = self.settings.rng(Stream.BALANCE, number)
        V = self.V
        S = V[labels == 1].sum(0)
        W = int(E("WIN", 32))
        for _ in range(int(E("ROUNDS", 200))):
            a = rng.permutation(np.flatnonzero((labels == 1) & ~self.frozen))[:W]
            b = rng.permutation(np.flatnonzero((labels == 0) & ~self.frozen))[:W]
            A, B = V[a], V[b]
            cost = (
                ((A * A).sum(1) - 2 * A @ S)[:, None]
                + ((B * B).sum(1) + 2 * B @ S)
                - 2 * A @ B.T
            )
            i, j = np.unravel_index(cost.argmin(), cost.shape)
            if cost[i, j] < 0:
                S += B[j] - A[i]
                labels[a[i]] = 0
                labels[b[j]] = 1
        return labels
