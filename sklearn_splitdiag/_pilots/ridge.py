"""Ridge regression, from the products XᵀX and Xᵀy."""

import numpy as np
from scipy.linalg import solve


def _penalised(gram: np.ndarray, penalty: float) -> np.ndarray:
    return gram + penalty * np.eye(len(gram))


def ridge_slopes(gram: np.ndarray, moments: np.ndarray, penalty: float) -> np.ndarray:
    """Solve (gram + penalty I) slopes = moments."""
    return solve(_penalised(gram, penalty), moments, assume_a="pos")


def ridge_factor(gram: np.ndarray, penalty: float) -> np.ndarray:
    """Give the lower Cholesky factor of gram + penalty I."""
    return np.linalg.cholesky(_penalised(gram, penalty))
