"""What every statistic offers."""

from typing import Protocol

import numpy as np

from .._schemes.batch import Batch


class Statistic(Protocol):
    """Prepared on the pooled table, without knowing which rows are test rows."""

    @property
    def notes(self) -> tuple[str, ...]: ...

    def evaluate(self, batch: Batch) -> np.ndarray:
        """Measure every split, along the first axis. Larger is worse."""
        ...
