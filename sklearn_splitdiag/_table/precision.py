"""Compare floats that the two sides store at different precisions.

As float32, 0.1 is another number than as float64. Left so, every repeated test value
would be one that training lacks, and no copied row would match its original.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

COARSER = (
    "The sides differ in floating-point precision, and are compared at the coarser"
)


def coarser_float(dtypes: Sequence[Any]) -> np.dtype | None:
    """Give the narrowest float type, if it is below float64 and not every side's."""
    widths = set()
    for dtype in dtypes:
        # Nullable, Arrow and sparse types wrap one of NumPy's.
        plain = getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype))
        is_float = isinstance(plain, np.dtype) and plain.kind == "f"
        widths.add(min(plain.itemsize, 8) if is_float else 8)
    return np.dtype(f"f{min(widths)}") if len(widths) > 1 else None


def rounded_to(values: Any, dtype: np.dtype) -> Any:
    # A value too large for the type is infinite on the other side too.
    with np.errstate(over="ignore"):
        return values.astype(dtype)
