"""Scripts with one mistake, and their honest twins, under `watch` and two code readers.

`runs_tuning.txt` and `runs_held_out.txt` hold the pairs. A pair opens with its name,
its kind of mistake, its table and its rows. A line that starts with "-" is only in the
script with the mistake, and one with "+" only in its twin. "!" is like "-" and "*" is
in both, and either marks the line to blame. "?" gives the truth: the script's own model
on rows that were held back. Both read `df`, whose target is the column `target`.
"""

import argparse
import contextlib
import io
import json
import re
import subprocess
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import load, show

from sklearn_splitdiag import watch

IMPORTS = {
    "sklearn.base": "BaseEstimator TransformerMixin ClassifierMixin clone",
    "sklearn.compose": "ColumnTransformer",
    "sklearn.decomposition": "PCA",
    "sklearn.discriminant_analysis": "LinearDiscriminantAnalysis",
    "sklearn.cross_decomposition": "PLSRegression",
    "sklearn.ensemble": "RandomForestClassifier RandomForestRegressor "
    "ExtraTreesRegressor ExtraTreesClassifier GradientBoostingClassifier "
    "HistGradientBoostingRegressor HistGradientBoostingClassifier",
    "sklearn.feature_extraction.text": "TfidfVectorizer CountVectorizer",
    "sklearn.feature_selection": "SelectKBest SelectFromModel RFE f_classif chi2 "
    "f_regression mutual_info_classif VarianceThreshold",
    "sklearn.impute": "SimpleImputer",
    "sklearn.linear_model": "Lasso LinearRegression LogisticRegression Ridge",
    "sklearn.metrics": "accuracy_score auc balanced_accuracy_score f1_score r2_score "
    "classification_report confusion_matrix mean_absolute_error mean_squared_error "
    "recall_score precision_score roc_auc_score roc_curve log_loss "
    "average_precision_score root_mean_squared_error",
    "sklearn.model_selection": "GridSearchCV RandomizedSearchCV KFold StratifiedKFold "
    "cross_val_predict cross_val_score cross_validate train_test_split",
    "sklearn.naive_bayes": "GaussianNB MultinomialNB",
    "sklearn.neighbors": "KNeighborsClassifier KNeighborsRegressor",
    "sklearn.neural_network": "MLPClassifier",
    "sklearn.pipeline": "Pipeline make_pipeline",
    "sklearn.preprocessing": "LabelEncoder MinMaxScaler OneHotEncoder StandardScaler "
    "FunctionTransformer TargetEncoder scale",
    "sklearn.svm": "SVC",
    "sklearn.tree": "DecisionTreeClassifier DecisionTreeRegressor",
    "sklearn.utils": "resample",
    "imblearn.over_sampling": "SMOTE ADASYN RandomOverSampler",
    "imblearn.under_sampling": "RandomUnderSampler",
    "catboost": "CatBoostClassifier CatBoostRegressor",
    "lightgbm": "LGBMClassifier LGBMRegressor early_stopping",
    "xgboost": "XGBClassifier XGBRegressor",
}
OTHER_IMPORTS = {
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "optuna": "import optuna\noptuna.logging.set_verbosity(optuna.logging.ERROR)",
    "ImbPipeline": "from imblearn.pipeline import Pipeline as ImbPipeline",
} | {
    name: f"from {module} import {name}"
    for module, names in IMPORTS.items()
    for name in names.split()
}
JOBS = ["emp_title", "annual_income", "loan_amount", "term", "inquiries_last_12m"]
CALLS = ["jobs", "experience", "honors", "computer", "city", "quality", "industry"]
JOB_CODES = ["occ10", "age", "childs"]
SAVERS = ["inc", "age", "fsize", "marr", "male", "nettfa"]
# The package, the table, the target, its positive class, and the columns if not all.
TABLES = {
    "arrests": ("carData", "Arrests", "released", "No"),
    "churn": ("modeldata", "mlc_churn", "churn", "yes"),
    "computers": ("Ecdat", "Computers", "price", None),
    "credit": ("modeldata", "credit_data", "Status", "bad"),
    "genes": ("Ecdat", "Benefits", "smsa", "no", ["age", "tenure", "rr"]),
    "jobs": ("openintro", "loans_full_schema", "interest_rate", None, JOBS),
    "calls": ("AER", "ResumeNames", "call", "yes", CALLS),
    "deliveries": ("modeldata", "deliveries", "time_to_delivery", None),
    "films": ("ggplot2movies", "movies", "Comedy", 1, ["title"]),
    "grades": ("wooldridge", "gpa2", "colgpa", None),
    "occupations": ("stevedata", "gss_wages", "gender", "Male", JOB_CODES),
    "probes": ("AER", "CollegeDistance", "home", "no", ["score", "wage", "tuition"]),
    "savers": ("wooldridge", "k401ksubs", "pira", 1, SAVERS),
    "telecom": ("modeldata", "wa_churn", "churn", "Yes"),
}


def table(name: str) -> pd.DataFrame:
    package, item, target, positive, *columns = TABLES[name]
    frame = load(package, item)
    y = frame.pop(target)
    frame = frame[columns[0]] if columns else frame
    frame = frame.assign(target=y if positive is None else (y == positive).astype(int))
    if name in ("genes", "probes"):
        # Wide tables are all short, so none has rows to hold back. Noise widens these.
        frame = frame.groupby("target").head(frame["target"].value_counts().min())
        noise = np.random.default_rng(0).normal(size=(len(frame), 600)).round(4)
        frame = frame.join(pd.DataFrame(noise, frame.index).add_prefix("probe_"))
    return frame.fillna({"emp_title": "none"})


def source(lines: list[str], marks: str) -> tuple[str, int]:
    """Give one script of a pair, and the number of its marked line."""
    marked = [(s[0], s[2:]) if re.match(r"[-+!*?] ", s) else (" ", s) for s in lines]
    body = [(" ", 'df = pd.read_csv("train.csv", keep_default_na=False, na_values="")')]
    body += [(mark, line) for mark, line in marked if mark in marks]
    words = set(re.findall(r"\w+", " ".join(line for _, line in body)))
    head = "\n".join(line for name, line in OTHER_IMPORTS.items() if name in words)
    body = [(" ", line) for line in head.splitlines()] + body
    blamed = next((k for k, (mark, _) in enumerate(body, 1) if mark in "!*"), 0)
    return "\n".join(line for _, line in body) + "\n", blamed


def truth_of(code: str, names: dict[str, Any], new: pd.DataFrame) -> float:
    X = new.drop(columns="target")
    dummies = pd.get_dummies(X, dtype=float)
    for name in set(re.findall(r"\w+", code)) & OTHER_IMPORTS.keys():
        exec(OTHER_IMPORTS[name], names)
    names |= {"X_new": X, "y_new": new["target"]}
    names["like"] = lambda old: dummies.reindex(columns=old.columns, fill_value=0)
    return eval(code, names)


def watched(path: Path, seed: int) -> tuple[Any, dict[str, Any], float]:
    names = {"__name__": "__main__"}
    np.random.seed(seed)  # noqa: NPY002
    with contextlib.redirect_stdout(io.StringIO()), watch() as run:
        exec(compile(path.read_text(), str(path), "exec"), names)
    start = time.process_time()
    return run.audit(), names, time.process_time() - start


def read_by_peers(folder: Path, scripts: Path) -> dict[str, dict[str, set[int]]]:
    """Give the lines of each file on which each tool has a finding of high severity."""

    def ask(*command: Any) -> list[dict[str, Any]]:
        done = subprocess.run(command, capture_output=True, text=True, cwd=scripts)
        findings = json.loads(done.stdout)["findings"]
        return [f for f in findings if f["severity"] in ("high", "critical")]

    proof = ask(folder / "ml-leakproof", "check", ".", "--format", "json")
    lens = ask(folder / "leaklens", "--scan", ".", "--json")
    places = {
        "ml-leakproof": [
            (f["location"]["file"], f["location"]["line"])
            for f in proof
            if not f["advisory_only"]
        ],
        "leaklens-ml": [f["column"].split(":") for f in lens],
    }
    lines: dict[str, dict[str, set[int]]] = {tool: {} for tool in places}
    for tool, found in places.items():
        for file, line in found:
            lines[tool].setdefault(Path(file).stem, set()).add(int(line))
    return lines


def run_pair(pair: str, seed: int, verbose: bool) -> dict[str, Any]:
    header, *lines = pair.strip().splitlines()
    name, kind, table_name, size = header.split()
    rows = table(table_name).sample(frac=1, random_state=seed).reset_index(drop=True)
    rows[: int(size)].to_csv("train.csv", index=False)
    text, blamed = source(lines, " -!*")
    (path := Path(f"{name}.py").absolute()).write_text(text)
    (twin := Path(f"{name}_twin.py").absolute()).write_text(source(lines, " +*")[0])
    (audit, names, seconds), honest = watched(path, seed), watched(twin, seed)[0]
    code = next(line[2:] for line in lines if line.startswith("? "))
    truth = truth_of(code, names, rows[int(size) :][:5000])
    (_, score, *_), (_, estimate, low, high) = audit._figures[0]["rows"]
    found = audit.findings
    is_named = ((found["kind"] == kind) & (found["line"] == blamed)).any()
    if verbose or not is_named or len(found) > 1 or not honest or np.isnan(estimate):
        print(
            f"\n{name}, draw {seed}: line {blamed}, truth "
            f"{truth:.3f}\n{audit}\n{honest}"
        )
    return {
        "name": name,
        "line": blamed,
        "named": is_named,
        "twin has a finding": not honest.sound,
        "score": score,
        "estimate": estimate,
        "truth": truth,
        "priced": not np.isnan(estimate),
        "gap closed": 1 - abs(estimate - truth) / abs(score - truth),
        "covered": np.nan if np.isnan(estimate) else float(low <= truth <= high),
        "seconds": seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["tuning", "held_out"])
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--only", default="", help="a pattern of names, told in full")
    parser.add_argument("--peers", type=Path, help="the folder of the peers' commands")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in options.parts:
        pairs = Path(__file__).with_name(f"runs_{part}.txt").read_text().split("### ")
        pairs = [p for p in pairs[1:] if re.search(options.only, p.split()[0])]
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            results = pd.DataFrame(
                run_pair(pair, seed, bool(options.only))
                for pair in pairs
                for seed in range(options.draws)
            )
            peers = read_by_peers(options.peers, Path(folder)) if options.peers else {}
        by_name = results.groupby("name", sort=False).mean()
        show(f"{part}: means of {options.draws} draws", by_name.drop(columns="line"))
        shares = results[["named", "twin has a finding", "priced", "covered"]].mean()
        shares["gap closed, median"] = results["gap closed"].median()
        show(f"{part}: {len(pairs)} pairs", shares)
        for tool, lines in peers.items():
            marked = by_name["line"].items()
            counts = {
                "named with its line": sum(k in lines.get(n, ()) for n, k in marked),
                "flagged on any line": sum(name in lines for name in by_name.index),
                "twins flagged": sum(f"{name}_twin" in lines for name in by_name.index),
            }
            show(tool, pd.Series(counts) / len(pairs))


if __name__ == "__main__":
    main()
