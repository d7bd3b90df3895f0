"""Blend the pilots so that they give y, or what a model gives.

`pilots` is rows × columns × pilots. Each function returns the blend, which turns the
pilots' predictions for any rows into one prediction.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import log_softmax, softmax

Blend = Callable[[np.ndarray], np.ndarray]

# Keeps the weights finite where the pilots separate the labels exactly.
_PENALTY = 0.003


def blend_scores(pilots: np.ndarray, scores: np.ndarray) -> Blend:
    """Blend by non-negative least squares, with the same weights in every column."""
    centre, mean = pilots.mean(axis=0, dtype=float), scores.mean(axis=0)
    centred = (pilots - centre).reshape(scores.size, -1)
    weights = nnls(centred, (scores - mean).ravel(), maxiter=1000)[0]
    return lambda rows: rows @ weights + (mean - centre @ weights)


def blend_numbers(pilots: np.ndarray, numbers: np.ndarray) -> Blend:
    """Blend each target on its own."""
    blends = [
        blend_scores(pilots[:, [k]], numbers[:, [k]]) for k in range(numbers.shape[1])
    ]
    return lambda rows: np.hstack([b(rows[:, [k]]) for k, b in enumerate(blends)])


def blend_chances(pilots: np.ndarray, chances: np.ndarray) -> Blend:
    """Blend on the logit scale, by the cross-entropy with the given chances.

    Given labels, which are chances of 0 and 1, it gives the chance of each label.
    """
    centre = pilots.mean(axis=0, dtype=float)
    spread = np.sqrt(np.square(pilots - centre).mean(axis=(0, 1)))
    spread[spread < 1e-9] = np.inf
    scaled, (n_rows, n_classes, n_pilots) = (pilots - centre) / spread, pilots.shape

    def cost(terms: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(scaled @ terms[:n_pilots] + terms[n_pilots:], axis=1)
        excess = np.exp(logs) - chances
        slopes = np.append(np.tensordot(excess, scaled, 2), excess.sum(axis=0))
        total = _PENALTY * terms @ terms / 2 - (chances * logs).sum()
        return total / n_rows, (slopes + _PENALTY * terms) / n_rows

    bounds = [(0, None)] * n_pilots + [(None, None)] * n_classes
    terms = minimize(cost, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    weights = terms[:n_pilots] / spread
    offsets = terms[n_pilots:] - centre @ weights
    return lambda rows: softmax(rows @ weights + offsets, axis=1)
