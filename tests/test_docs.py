"""Every docstring example, snippet and script runs."""

import doctest
import inspect
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import sklearn_splitdiag as sd

ROOT = Path(__file__).parents[1]
SNIPPET = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", sd.__all__)
def test_docstring_examples(name):
    public = getattr(sd, name)
    assert ">>>" in public.__doc__
    members = vars(public).values() if inspect.isclass(public) else ()
    docstrings = [m.__doc__ or "" for m in (public, *filter(callable, members))]
    for docstring in docstrings:
        examples = doctest.DocTestParser().get_doctest(docstring, {}, name, None, 0)
        assert doctest.DocTestRunner(verbose=False).run(examples).failed == 0


def snippets(page):
    return "\n".join(SNIPPET.findall(page.read_text(encoding="utf-8")))


@pytest.mark.parametrize(
    "page", list(filter(snippets, PAGES)), ids=lambda page: page.stem
)
def test_snippets(page):
    exec(compile(snippets(page), page.name, "exec"), {"__name__": "__main__"})


@pytest.mark.parametrize(
    ("script", "printed", "pictures"),
    [
        ("quickstart", ["Not sound", "`id`", "reported;"], {"quickstart"}),
        ("table_2", ["3.915", "4.825", "2.911", "3.331"], {"abalone", "diamonds"}),
        ("figure_7", ["1 of 3", "5.139"], {"designed"}),
        ("ks_article", ["Seed 9: KS 0.0793 in bmi", "flatters"], {"ks_article"}),
    ],
)
def test_examples(script, printed, pictures, capsys, tmp_path):
    runpy.run_path(str(ROOT / "docs" / "examples" / f"{script}.py"))
    output = capsys.readouterr().out
    assert [words for words in printed if words not in output] == []
    assert {path.stem for path in tmp_path.glob("*.png")} == pictures


def test_the_readme_shows_what_the_command_says():
    script = ROOT / "docs" / "examples" / "train.py"
    command = [sys.executable, "-m", "sklearn_splitdiag", str(script)]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    shown = re.search(r"^```console\n\$ .*?\n(.*?)^```", readme, re.M | re.S)[1]
    assert run.returncode == 1
    # The scores may move in their last digit between releases of scikit-learn.
    printed = re.sub(r"0\.\d+", "0.x", run.stdout + run.stderr)
    lines = re.sub(r"0\.\d+", "0.x", shown).splitlines()
    assert [line for line in lines if line not in printed] == []
