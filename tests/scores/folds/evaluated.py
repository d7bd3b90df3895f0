"""Call `evaluate` as `audit_score` does, without the audit of the folds."""

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv

from sklearn_splitdiag._permutation.workers import Workers
from sklearn_splitdiag._schemes.split import Split
from sklearn_splitdiag._scores.evaluation import evaluate
from sklearn_splitdiag._scores.fitting import Request
from sklearn_splitdiag._scores.searches import any_search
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
    confidence = options.pop("confidence", 0.95)
    request = Request(
        X=X,
        splits=[Split(dataset, *sides) for sides in cv.split(X, y, groups)],
        groups=roles.get("groups"),
        tunes=tunes,
        workers=Workers(n_jobs, verbose),
        **{"scoring": None, "params": {}} | options,
    )
    return evaluate(models, request, confidence, np.random.default_rng(0))


def headline(found):
    """The first row of the table, with scikit-learn's own score."""
    row = found.ranking.table.iloc[0].copy()
    row["score"] = found.reported(row["model"], row["scoring"])
    return row
