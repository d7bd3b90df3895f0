"""One calibrated verdict on a holdout, or on all the folds of a cross-validation."""

from collections.abc import Sequence
from dataclasses import replace

from .._permutation.settings import Settings
from .._schemes.split import Split
from .folds import check_folds
from .holdout import check_holdout
from .outcome import SplitChecks
from .wording import untested_classes


def check_splits(
    splits: Sequence[Split], settings: Settings, tolerance: float = 0.0
) -> SplitChecks:
    """Check splits of one dataset. At most a share `alpha` of honest lists fails."""
    notes = splits[0].dataset.compared_table.notes
    if len(splits) > 1:
        checks = check_folds(splits, settings, tolerance)
        return replace(checks, notes=(*notes, *checks.notes))
    checks = check_holdout(splits[0], settings, tolerance)
    return replace(checks, notes=(*notes, *checks.notes, *untested_classes(splits[0])))
