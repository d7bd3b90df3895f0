"""The command and the IPython extension."""

import json
import subprocess
import sys

import pytest

from sklearn_splitdiag.__main__ import main

OPENING = """\
import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
X, y = np.random.default_rng(0).normal(size=(100, 300)), np.arange(100) % 2
"""
LEAKY = "chosen = SelectKBest().fit_transform(X, y)\n"
HONEST = "chosen = X[:, :3]\n"
SCORE = "print(round(cross_val_score(GaussianNB(), chosen, y).mean(), 2))\n"


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    """Run the command in this process, and undo what a script may change."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [])
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])

    def run(source, *options, arguments=()):
        (tmp_path / "train.py").write_text(source)
        return main([*options, "train.py", *arguments]), *capfd.readouterr()

    return run


@pytest.mark.parametrize(
    ("source", "status", "report"),
    [
        (HONEST + SCORE, 0, "Looks sound"),
        (LEAKY + SCORE, 1, "train.py, line 6 fitted SelectKBest"),
        ("GaussianNB().fit(X, y).score(X, y)", 2, "No score on held-out rows"),
        (HONEST + SCORE + "raise SystemExit", 0, "Looks sound"),
        (HONEST + SCORE + "raise SystemExit(7)", 7, "Looks sound"),
        (HONEST + SCORE + "raise SystemExit('why')", 1, "why\n\nLooks sound"),
        (LEAKY + SCORE + "raise KeyboardInterrupt", 130, "Not sound"),
        ("def", 1, "SyntaxError"),
    ],
)
def test_the_exit_status_and_the_report(command, source, status, report):
    code, output, errors = command(OPENING + source)
    assert code == status
    assert report in errors
    assert len(output.split()) == (SCORE in source)


def test_a_script_runs_as_under_python(command, tmp_path):
    (tmp_path / "beside_the_script.py").write_text("name = 'beside'")
    source = "import sys, __main__, beside_the_script as b\nx = 1\n"
    source += "print(__name__, __file__, __main__.x, b.name, sys.argv)"
    output = command(source, arguments=["--json", "-h"])[1]
    arguments = ["train.py", "--json", "-h"]
    assert output == f"__main__ {tmp_path / 'train.py'} 1 beside {arguments}\n"


def test_a_failing_script_has_its_own_traceback_and_an_audit(command, tmp_path):
    source = (
        OPENING + LEAKY + SCORE + "import os\nos.chdir('..')\nGaussianNB().fit(X, [])"
    )
    status, _, errors = command(source, "--json", "a.json", "--html", "a.html")
    trace, _, report = errors.partition("\n\nNot sound")
    assert (status, "preparation" in report) == (1, True)
    assert trace.splitlines()[1].endswith('train.py", line 10, in <module>')
    assert "sklearn_splitdiag" not in trace
    assert json.loads((tmp_path / "a.json").read_text())["findings"][0]["line"] == 6
    assert "SelectKBest" in (tmp_path / "a.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "content", "reason"),
    [
        (["absent.py"], None, "No such file"),
        (["."], None, "directory"),
        (["a.pkl"], "\0", "neither a Python script nor a notebook"),
        (["a.ipynb"], "[]", "not a Jupyter notebook"),
        (["--html", "absent/a.html", "a.py"], "", "cannot write the report"),
        (["--json", "a.py", "a.py"], "", "cannot write the report"),
    ],
)
def test_what_cannot_run_is_refused(
    arguments, content, reason, command, tmp_path, capfd
):
    if content is not None:
        (tmp_path / arguments[-1]).write_text(content)
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert reason in capfd.readouterr().err


def test_a_notebook_runs_through_ipython(tmp_path):
    sources = [
        "%load_ext sklearn_splitdiag\n" + OPENING,
        "%%time\n" + LEAKY,
        SCORE,
        "1 / 0",
    ]
    cells = [{"cell_type": "code", "source": [source]} for source in sources]
    (path := tmp_path / "a.ipynb").write_text(json.dumps({"cells": cells}))
    call = [sys.executable, "-m", "sklearn_splitdiag", path]
    done = subprocess.run(call, capture_output=True, text=True)
    assert done.returncode == 1
    assert "ZeroDivisionError" in done.stderr
    assert "[preparation] Cell In[2], line 2 fitted" in done.stderr
    assert "ZeroDivisionError" not in done.stdout
    assert [*tmp_path.iterdir()] == [path]


@pytest.fixture
def cells(tmp_path, monkeypatch):
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    config = Config(HistoryManager={"enabled": False})
    shell = InteractiveShell.instance(config=config, ipython_dir=str(tmp_path))

    def run(*sources):
        for source in sources:
            shell.run_cell(source, store_history=True).raise_error()
        return shell.run_line_magic("audit", "")

    run("%load_ext sklearn_splitdiag", OPENING)
    yield run
    shell.run_line_magic("unload_ext", "sklearn_splitdiag")
    shell.cleanup()
    InteractiveShell.clear_instance()


def test_cells_that_run_again_count_once_and_mended_ones_not_at_all(cells):
    audit = cells(LEAKY, SCORE, LEAKY, SCORE)
    assert audit.findings[["file", "line"]].values.tolist() == [["Cell In[5]", 1]]
    assert len(audit.scores) == 1
    assert "<svg" in audit._repr_html_()
    audit = cells(HONEST + SCORE)
    assert (audit.sound, len(audit.scores)) == (True, 1)


def test_a_cell_that_is_edited_until_it_scores_well_reuses_its_rows(cells):
    cell = (
        "from sklearn.metrics import roc_auc_score\nk = {}\nroc_auc_score(y, X[:, k])"
    )
    best = "((y - 0.5) @ X[:, :40]).argmax()"
    audit = cells(*map(cell.format, [*range(40), best]))
    assert (audit.findings["kind"].tolist(), len(audit.scores)) == (["reuse"], 1)
