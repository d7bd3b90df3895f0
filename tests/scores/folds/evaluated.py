"""Call `evaluate` as `audit_score` does, without the audit of the folds."""

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv

from sklearn_splitdiag._permutation.workers import Workers
from sklearn_splitdiag._schemes.split import Split
from sklearn_splitdiag._scores.folds import any_search, evaluate
from sklearn_splitdiag._table.dataset import Dataset

_ROLES = "groups", "time", "coords", "weights"


def evaluated(model, X, y, cv=None, *, n_jobs=None, verbose=False, **options):
    models = model if isinstance(model, dict) else {"model": model}
    first = next(iter(models.values()))
    roles = {role: options.pop(role) for role in _ROLES if role in options}
    dataset = Dataset.read(X, y, **roles)
    tunes = cv is None and any_search(first) is not None
    cv = check_cv(
        any_search(first).cv if tunes else cv, y, classifier=is_classifier(first)
    )
    groups = roles.get("groups") if "Group" in type(cv).__name__ else None
    splits = [Split(dataset, *sides) for sides in cv.split(X, y, groups)]
    return evaluate(
        models,
        X,
        y,
        splits,
        tunes_on_these_folds=tunes,
        rng=np.random.default_rng(0),
        workers=Workers(n_jobs, verbose),
        **options,
    )
