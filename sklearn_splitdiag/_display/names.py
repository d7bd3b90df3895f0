"""Quote columns in a message. A page sets what stands between backticks as code."""

from collections.abc import Iterable


def quote_columns(names: Iterable[object], most: int = 5) -> str:
    """List the first few columns, and count the others."""
    names = list(names)
    shown = ", ".join(f"`{name}`" for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
