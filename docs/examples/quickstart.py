"""Test a bad split and a good one, and tune a model on sound splits."""

from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV

from sklearn_splitdiag import (
    DiagnosedShuffleSplit,
    audit_split,
    diagnose_split,
    diagnosed_train_test_split,
)

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)

print("A bad split: the oldest patients are the test set.")
old = X["age"] > 60
bad = X[~old], X[old], y[~old], y[old]
diagnosis = diagnose_split(*bad, random_state=0)
print(diagnosis, audit_split(*bad, random_state=0).findings["message"][0], sep="\n")
diagnosis.plot().figure.savefig("quickstart.png")
print("The plot is in quickstart.png.")

print("\nA good split.")
good = diagnosed_train_test_split(X, y, criterion="balanced", random_state=0)
print(diagnose_split(*good, random_state=0))

X_train, X_test, y_train, y_test = good
cv = DiagnosedShuffleSplit(5, test_size=0.2, random_state=0)
search = GridSearchCV(Ridge(), {"alpha": [0.1, 10, 1000]}, cv=cv).fit(X_train, y_train)
print(f"\nBest: {search.best_params_}, test R2 {search.score(X_test, y_test):.2f}")
