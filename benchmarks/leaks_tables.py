"""The tables of the leak benchmark. No rule was changed for those in HELD_OUT."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from common import load
from sklearn import datasets

MOST_ROWS = 3000

# Package, table, entity, target, and the columns to drop as they restate either.
PANELS = {
    "core": [
        "AER Guns state violent",
        "Ecdat Gasoline country lgaspcar",
        "Ecdat Produc state unemp",
        "wooldridge airfare id lfare fare",
        "AER PSID7682 id wage",
        "geepack dietox Pig Weight",
        "HLMdiag wages id lnw",
        "Ecdat Males nr wage",
        "Ecdat LaborSupply id lnwg",
        "mlmRev egsingle childid math",
        "nlme Milk Cow protein",
    ],
    "further": [
        "AER Fatalities state spirits",
        "AER Grunfeld firm invest",
        "AER USSeatBelts state fatalities",
        "AER Municipalities municipality grants",
        "plm Cigar state sales",
        "plm EmplUK firm emp",
        "plm SumHes country sr",
        "gapminder gapminder country lifeExp",
        "survival pbcseq id albumin",
        "lme4 sleepstudy Subject Reaction",
        "datasets ChickWeight Chick weight",
        "wooldridge prison state criv lcriv",
        "ggplot2 txhousing city median",
        "geepack ohio id resp",
    ],
    "aside": [
        "plm Crime county crmrte lcrmrte",
        "plm Snmesp firm n",
        "plm RiceFarms id price",
        "plm Parity country is",
        "wooldridge driving state totfatrte",
        "wooldridge school93_98 schid math4",
        "wooldridge countymurders countyid rpcpersinc",
        "wooldridge jtrain fcode lemploy employ",
        "wooldridge big9salary id lsalary salary",
        "causaldata castle sid poverty",
        "nlme Oxboys Subject height",
        "MASS Sitka89 tree size",
        "stevedata eq_passengercars country value ccode",
    ],
}

# Package, table, target, and the columns to drop as they restate it.
INDEPENDENT = {
    "core": [
        "ISLR Wage logwage wage",
        "AER CreditCard card share expenditure",
        "AER CPSSW8 earnings",
        "AER CollegeDistance education",
        "AER HealthInsurance insurance",
        "wooldridge bwght2 bwght lbwght lbw vlbw",
        "wooldridge k401ksubs nettfa",
        "modeldata stackoverflow Remote",
        "modeldata wa_churn churn",
        "modeldata penguins body_mass_g",
        "Ecdat Benefits ui",
        "Ecdat BudgetFood wfood",
        "MASS Pima.te type",
        "mosaicData SaratogaHouses price",
    ],
    "further": [
        "ggplot2 diamonds price",
        "modeldata attrition Attrition",
        "modeldata credit_data Status",
        "modeldata mlc_churn churn",
        "modeldata cells class",
        "modeldata parabolic class",
        "modeldata meats fat",
        "modeldata ames Sale_Price",
        "ISLR Default default",
        "ISLR College Outstate",
        "ISLR Credit Balance",
        "ISLR Hitters Salary",
        "ISLR Auto mpg",
        "AER CPS1988 wage",
        "AER Affairs affairs",
        "AER DoctorVisits visits",
        "AER Fertility2 morekids",
        "AER SmokeBan smoker",
        "AER HMDA deny",
        "wooldridge wage2 lwage wage",
        "wooldridge crime1 narr86",
        "wooldridge fertil2 children ceb",
        "wooldridge charity respond gift",
        "wooldridge smoke cigs",
        "carData TitanicSurvival survived",
        "carData Arrests released",
        "carData Wells switch",
        "survival flchain death chapter",
        "openintro bdims wgt",
        "datasets iris Species",
        "datasets faithful eruptions",
        "datasets quakes mag",
        "dslabs brca y",
        "psych bfi age",
    ],
    "aside": [
        "modeldata lending_club Class",
        "modeldata ad_data Class",
        "modeldata two_class_dat Class",
        "ISLR Carseats Sales",
        "AER CPS1985 wage",
        "AER NMES1988 visits",
        "AER HousePrices price",
        "AER SwissLabor participation",
        "AER PSID1976 hours",
        "AER CASchools math",
        "AER RecreationDemand trips",
        "wooldridge card lwage wage",
        "wooldridge htv lwage wage",
        "wooldridge gpa2 colgpa",
        "wooldridge beauty lwage wage",
        "wooldridge meap93 math10",
        "Ecdat Doctor doctor",
        "carData SLID wages",
        "carData Cowles volunteer",
        "survival rotterdam death",
        "survival gbsg status",
        "survival nwtco rel",
        "openintro ncbirths weight lowbirthweight",
        "mosaicData Gestation wt",
        "mosaicData HELPrct cesd",
        "mosaicData Whickham outcome",
    ],
}

# Package, table, entity, year, and a target that differs far more between entities.
SERIES = {
    "core": [
        "Ecdat Cigar state year pop",
        "Ecdat Produc state year gsp",
        "gapminder gapminder country year pop",
    ],
    "further": ["AER Guns state year population", "plm EmplUK firm year emp"],
    "aside": [
        "plm Crime county year density",
        "plm Grunfeld firm year value",
        "wooldridge driving state year vehicmiles",
    ],
}


def _waves(n_samples: int, random_state: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(random_state)
    X = rng.uniform(-3, 3, (n_samples, 4))
    return X, np.sin(2 * X[:, 0]) * np.cos(2 * X[:, 1]) + rng.normal(0, 0.1, n_samples)


GENERATED: dict[str, dict[str, Callable]] = {
    "core": {
        "friedman1": partial(datasets.make_friedman1, noise=1.0),
        "moons": partial(datasets.make_moons, noise=0.2),
        "classification": datasets.make_classification,
    },
    "further": {
        "circles": partial(datasets.make_circles, noise=0.1, factor=0.6),
        "friedman2": datasets.make_friedman2,
        "waves": _waves,
        "swiss roll": partial(datasets.make_swiss_roll, noise=0.1),
        "clusters": partial(
            datasets.make_classification,
            n_informative=8,
            n_classes=4,
            n_clusters_per_class=3,
        ),
    },
    "aside": {
        "friedman3": datasets.make_friedman3,
        "hastie": datasets.make_hastie_10_2,
        "quantiles": partial(datasets.make_gaussian_quantiles, n_features=3),
        "regression": partial(datasets.make_regression, n_features=20, noise=5),
    },
}

TUNING = {
    "panels": [entry for part in PANELS.values() for entry in part],
    "independent": [entry for part in INDEPENDENT.values() for entry in part],
    "generated": [entry for part in GENERATED.values() for entry in part],
}
HELD_OUT = {
    "panels": [
        "COUNT rwm5yr id hhninc",
        "causaldata scorecard unitid earnings_med inst_name",
        "sampleSelection nlswork idcode ln_wage",
        "sampleSelection RandHIE zper mdvis",
        "sandwich InstInnovation company institutions quasiindexed nonquasiindexed",
        "sandwich PetersenCL firm y",
        "stevedata coffee_imports country value",
        "stevedata wbd_example country lifeexp iso2c iso3c",
        "mlmRev star id math tch",
        "mlmRev Mmmec region uvb county",
        "geepack muscatine id obese numobese",
        "nlme Spruce Tree logSize",
        "nlme Wafer Wafer current",
    ],
    "independent": [
        "asaur prostateSurvival grade",
        "carData Vocab vocabulary",
        "carData Ornstein interlocks",
        "causaldata nhefs_complete qsmk",
        "Ecdat Bwages wage",
        "MASS Melanoma thickness",
        "modeldata deliveries time_to_delivery",
        "modeldata check_times Roxygen package",
        "Stat2Data YouthRisk ride.alc.driver",
        "Stat2Data Overdrawn Overdrawn",
        "stevedata gss_wages prestg10 occ10",
        "stevedata gss_abortion abrape id",
        "stevedata wvs_usa_abortion unemployed",
        "stevedata fakeAPI api e",
        "survival logan race",
        "wooldridge loanapp approve reject action",
        "wooldridge twoyear BA",
        "ggplot2movies movies Comedy title",
    ],
    "generated": [],
}
SETS = {"tuning": TUNING, "held-out": HELD_OUT}


def panel(entry: str, seed: int) -> tuple[pd.DataFrame, pd.Series, str]:
    """Take whole entities, renumber them at random and shuffle the rows."""
    package, name, entity, target, *dropped = entry.split()
    rng = np.random.default_rng(seed)
    frame = load(package, name).drop(columns=dropped).dropna(subset=target)
    if not pd.api.types.is_numeric_dtype(frame[target]):
        frame[target] = pd.factorize(frame[target])[0]
    codes = pd.factorize(frame[entity])[0]
    codes = rng.permutation(codes.max() + 1)[codes]
    fits = np.bincount(codes).cumsum() <= MOST_ROWS
    frame = frame.assign(**{entity: codes})[fits[codes]]
    frame = frame.sample(frac=1, random_state=seed).reset_index(drop=True)
    return frame.drop(columns=target), frame[target], entity


def independent(entry: str, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    for makers in GENERATED.values():
        if entry in makers:
            X, y = makers[entry](n_samples=2000, random_state=seed)
            return pd.DataFrame(X), pd.Series(y, name="y")
    package, name, target, *dropped = entry.split()
    frame = load(package, name).drop(columns=dropped).dropna(subset=target)
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=seed)
    return frame.drop(columns=target), frame[target]


def name_of(entry: str) -> str:
    words = entry.split()
    return words[1] if len(words) > 2 else entry
