"""A metric's value on some rows, and each row's influence on it."""

from .measured import Measured, Scale
from .scored_rows import ScoredRows, alike

__all__ = ["Measured", "Scale", "ScoredRows", "alike"]
