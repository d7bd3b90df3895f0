"""The score to expect on unlabelled rows, which may differ from the table's."""

from .adjustment import NewRows

__all__ = ["NewRows"]
