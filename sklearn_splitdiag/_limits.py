"""The sizes past which a request is refused, each with its way out."""

from dataclasses import dataclass
from numbers import Integral


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str
    remedy: str

    def check(self, count: int, subject: str) -> None:
        if count > self.most:
            raise ValueError(
                f"{subject} has {count:,} {self.unit}, and the limit is "
                f"{self.most:,}. {self.remedy}"
            )


_SAMPLE = "Pass a random sample of the rows"
_SELECT = "choose fewer columns with columns=."

ROWS = Limit(20_000_000, "rows", f"{_SAMPLE}.")
COLUMNS = Limit(100_000, "columns", f"Pass it as a sparse matrix, or {_SELECT}")
SPARSE_COLUMNS = Limit(5_000_000, "sparse columns", f"Drop rare terms, or {_SELECT}")
CELLS = Limit(500_000_000, "stored values", f"{_SAMPLE}, or {_SELECT}")
LEVELS = Limit(
    1_000_000,
    "levels",
    "Pool its rare levels, leave it out with columns=, or pass it as groups.",
)
DRAWS = Limit(
    1_000_000, "random splits", "Ask for fewer: 9,999 resolve a p-value to 0.0001."
)
SEGMENTS = Limit(200, "segments", "Pool its rare values, or search with by=True.")
SEARCHED_COLUMNS = Limit(500, "columns to search", "Name some of them in by=.")
DESIGNED_ROWS = Limit(
    100_000,
    "rows",
    "This splitter's time grows with the square of the rows. Use "
    "DiagnosedShuffleSplit(criterion='balanced') for a matched split, or "
    "ClusterSplit for a hard one.",
)

# Five rows have at most ten splits of one size: too few to reject at 5%.
MIN_ROWS = 6


def check_count(name: str, value: object, least: int = 1) -> int:
    """Validate an option that counts something."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(
            f"{name} must be an integer of {least} or more; got {value!r}."
        )
    return int(value)


def check_draws(name: str, value: object, least: int = 1) -> int:
    """Validate an option that counts random splits."""
    count = check_count(name, value, least)
    DRAWS.check(count, name)
    return count


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    """Validate an option that names one of a few choices."""
    if not isinstance(value, str) or value not in choices:
        allowed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be one of {allowed}; got {value!r}.")
