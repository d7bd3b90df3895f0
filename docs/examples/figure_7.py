"""Figure 7 of Jain et al.: three designed splits of abalone, under the Λ test."""

from sklego.datasets import load_abalone

from sklearn_splitdiag import (
    DuplexSplit,
    KennardStoneSplit,
    SupportPointSplit,
    compare_splitters,
)

comparison = compare_splitters(
    {
        "Kennard-Stone": KennardStoneSplit(metric="mahalanobis"),
        "DUPLEX": DuplexSplit(),
        "SPlit": SupportPointSplit(random_state=0),
    },
    load_abalone(as_frame=True).drop(columns="sex"),
    columns=["length", "diameter", "height", "rings"],
    random_state=0,
)
print(comparison)
comparison.plot().figure.savefig("designed.png", dpi=90)
