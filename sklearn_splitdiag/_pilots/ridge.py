"""Ridge regression, from the products XᵀX and Xᵀy."""

import numpy as np
from scipy.linalg import solve


def ridge_slopes(gram: np.ndarray, moments: np.ndarray, penalty: float) -> np.ndarray:
    """Solve (gram + penalty I) slopes = moments."""
    return solve(gram + penalty * np.eye(len(gram)), moments, assume_a="pos")
