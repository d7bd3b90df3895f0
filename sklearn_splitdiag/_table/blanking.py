"""These have moved to `altering`."""

from .altering import holds_columns as holds_columns
from .altering import with_cells_of as with_cells_of
from .altering import with_columns_replaced as with_columns_replaced
from .altering import with_constant_columns as with_constant_columns
