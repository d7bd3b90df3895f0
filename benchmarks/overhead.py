"""What the two audits cost beside the fits that a user makes anyway, on one core."""

from functools import partial

import pandas as pd
from common import race, show
from release import audit
from scale import normal
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import KFold, cross_validate
from threadpoolctl import threadpool_limits

import sklearn_splitdiag as sd

BOOSTING = HistGradientBoostingRegressor(early_stopping=False)


def main() -> None:
    long, short = normal(1_000_000, 20), normal(100_000, 20)
    cv = KFold(5, shuffle=True, random_state=0)
    contests = {
        "audit_split with leaks, 1,000,000 × 20, against one fit": (
            audit(*long, leaks=True),
            partial(BOOSTING.fit, *long),
        ),
        "audit_score, 100,000 × 20, against cross_validate": (
            partial(sd.audit_score, BOOSTING, *short, cv=cv, random_state=0),
            partial(cross_validate, BOOSTING, *short, cv=cv),
        ),
    }
    table = pd.DataFrame(
        {
            name: race({"audit, s": ours, "boosting, s": theirs}, 3)
            for name, (ours, theirs) in contests.items()
        }
    ).T
    show("Overhead", table.assign(ratio=table["audit, s"] / table["boosting, s"]))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
