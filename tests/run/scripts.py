"""Runs a few lines under the watch, with the usual names and small tables at hand."""

import textwrap

import numpy as np
import pandas as pd
from sklearn import (
    base,
    decomposition,
    ensemble,
    feature_selection,
    inspection,
    linear_model,
    metrics,
    model_selection,
    naive_bayes,
    neighbors,
    pipeline,
    preprocessing,
    tree,
)

from sklearn_splitdiag import watch

MODULES = (base, decomposition, ensemble, feature_selection, inspection, linear_model)
MODULES += (metrics, model_selection, naive_bayes, neighbors, pipeline, preprocessing)
NAMES = {
    name: value
    for module in (*MODULES, tree)
    for name, value in vars(module).items()
    if name[0] != "_"
}


def names():
    """X says something of y, and `noise` and the few-valued `codes` say nothing."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(240, 4))
    y = (X[:, 0] + X[:, 1] + 1.5 * rng.normal(size=240) > 0).astype(int)
    return NAMES | {
        "__name__": "__main__",
        "np": np,
        "pd": pd,
        "rng": rng,
        "X": X,
        "y": y,
        "rare": (X[:, 0] + 2 * rng.normal(size=240) > 2.2).astype(int),
        "amount": np.exp(X[:, 0] / 2 + rng.normal(size=240) / 2),
        "noise": rng.normal(size=(240, 400)),
        "codes": rng.integers(2, size=(240, 3)),
        "split": lambda *arrays: model_selection.train_test_split(
            *arrays, random_state=0, test_size=0.3
        ),
    }


def watched(source, **options):
    """Give the run, and the kind and line of each comment such as `# reuse`."""
    source, given = textwrap.dedent(source), names()
    with watch(**options) as run:
        exec(compile(source, "train.py", "exec"), given)
    lines = enumerate(source.splitlines(), 1)
    return run, [(text.split("# ")[1], k) for k, text in lines if "  # " in text]


def audited(source, **options):
    run, marked = watched(source, **options)
    audit = run.audit()
    assert [note for note in audit.notes if "failed" in note] == []
    found = audit.findings[["kind", "line"]].itertuples(index=False, name=None)
    assert [*found] == marked, audit
    return audit
