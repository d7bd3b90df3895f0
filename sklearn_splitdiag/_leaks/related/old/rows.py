"""The shared rows, under the names that these modules use."""

from ...columns import Dummies, is_named_as_id, is_whole, last_word
from ...columns import sample_rows as some
from ...columns import take_columns as take
from ...rows import Rows

__all__ = ["Dummies", "Rows", "is_named_as_id", "is_whole", "last_word", "some", "take"]
