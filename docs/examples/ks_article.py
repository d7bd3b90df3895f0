"""The article "Are your training and test sets comparable?", and its lucky score."""

from matplotlib import pyplot as plt
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split

from sklearn_splitdiag import diagnose_split, ks_distance

X, y = load_diabetes(return_X_y=True, as_frame=True)


def distance(seed: int) -> float:
    return ks_distance(*train_test_split(X, test_size=0.3, random_state=seed))


best = min(range(100), key=distance)
figure, axes = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
for ax, (test_size, seed) in zip(axes, [(0.33, 0), (0.3, best)], strict=True):
    sides = train_test_split(X, test_size=test_size, random_state=seed)
    result = diagnose_split(*sides, statistic="ks", random_state=0)
    print(
        f"Seed {seed}: KS {result.statistic:.4f} in {result.column_distances.idxmax()}"
    )
    result.plot_columns(ax=ax)
figure.savefig("ks_article.png", dpi=90)

split = train_test_split(X, y, test_size=0.3, random_state=best)
result = diagnose_split(
    *split, estimator=LinearRegression(), scoring="r2", n_refits=1000, random_state=0
)
print(result.performance.reading)
