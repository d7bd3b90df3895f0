"""Text, plots and pages."""

import json
import sys
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from sklearn.linear_model import Ridge
from tables import continuous, halves, mixed, regression

import sklearn_splitdiag as sd
from sklearn_splitdiag._display.plots import plot_figure
from sklearn_splitdiag._display.report import Report
from sklearn_splitdiag._findings.figures import intervals

ODD = '<script>alert("x")</script> $\\frac$ & ' + "long " * 30


def shifted():
    X = mixed().assign(**{ODD: [ODD] * 50 + ["$^$"] * 150})
    X.loc[:49, "joined"] += pd.Timedelta(days=500)
    X["income"] = X["income"].mask(X.index < 30, np.inf)
    return halves(X.set_axis([f"<b>{i}" for i in X.index]))


def draw(axes):
    figure = np.ravel(axes)[0].figure
    figure.canvas.draw()
    return [text.get_text() for text in figure.findobj(pyplot.Text)]


def test_a_diagnosis_says_what_was_found_and_what_to_do():
    failed = str(sd.diagnose_split(*shifted()))
    assert all(words in failed for words in ("fails", "income", "audit_split"))
    passed = str(sd.diagnose_split(*halves(continuous()), random_state=0))
    assert "passes" in passed
    assert passed.isascii()


def test_a_diagnosis_and_its_performance_give_strict_json():
    X, y = regression()
    result = sd.diagnose_split(*halves(X), *halves(y), estimator=Ridge(), n_refits=5)
    stored = result.to_dict()
    assert json.loads(json.dumps(stored, allow_nan=False)) == stored
    assert stored["pvalue"] == result.pvalue
    assert stored["column_distances"][-1]["column"] == "y"
    assert stored["performance"] == result.performance.to_dict()
    assert len(stored["performance"]["simulations"]) == 5


def test_the_null_plot_marks_threshold_and_value():
    result = sd.diagnose_split(*halves(continuous()), random_state=0)
    _, ax = pyplot.subplots()
    assert result.plot(ax=ax) is ax
    assert {line.get_xdata()[0] for line in ax.lines} == {
        result.threshold,
        result.statistic,
    }


def test_an_infinite_lambda_is_drawn():
    result = sd.diagnose_split(
        *shifted(),
        *halves(regression()[1]),
        groups_train=range(150),
        groups_test=range(149, 199),
    )
    assert "this split: ∞" in draw(result.plot())


def test_columns_are_drawn_worst_first_with_their_gap():
    result = sd.diagnose_split(*shifted())
    worst = result.column_distances.nlargest(4)
    for ax, (name, distance) in zip(result.plot_columns(), worst.items(), strict=True):
        assert ax.get_title()[:10] == name[:10]
        assert f"KS gap {distance:.3f}" in draw(ax)
    assert result.plot_columns("age").get_title() == "age"
    with pytest.raises(ValueError, match="'height'"):
        result.plot_columns(["height"])


@pytest.mark.parametrize("n_axes", [0, 1, 2])
def test_the_two_panels(n_axes):
    X, y = regression()
    result = sd.diagnose_split(*halves(X), *halves(y), estimator=Ridge(), n_refits=5)
    axes = result.performance.plot(ax=pyplot.subplots(1, n_axes)[1] if n_axes else None)
    assert (len(axes), len(pyplot.get_fignums())) == (2, 1)
    assert "normalized_aic (lower is better)" in draw(axes)


def test_audit_and_comparison_plots_keep_names_as_text():
    audit = sd.audit_split(*(side[[ODD]] for side in shifted()))
    assert any("<script>" in text for text in draw(audit.plot()))
    comparison = sd.compare_splitters({"$\\frac$": sd.DuplexSplit()}, continuous())
    assert any("$\\frac$" in text for text in draw(comparison.plot()))


def test_without_matplotlib_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"sklearn-splitdiag\[plot\]"):
        sd.diagnose_split(*halves(continuous())).plot()


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= set(dict(attrs))

    def handle_data(self, data):
        self.text += data


def test_pages_are_self_contained_and_keep_names_as_text(tmp_path):
    audit = sd.audit_split(*shifted(), random_state=0)
    saved = audit.to_html(tmp_path / "audit.html")
    assert (tmp_path / "audit.html").read_text(encoding="utf-8") == saved
    assert Page(saved).tags.count("svg") == len(audit.flagged_columns) >= 3
    comparison = sd.compare_splitters({ODD: sd.DuplexSplit()}, continuous())
    for page in map(Page, (saved, audit._repr_html_(), comparison._repr_html_())):
        assert not {"script", "b", "link", "img"} & set(page.tags)
        assert not {"src", "href"} & page.attributes
        assert ODD[:40] in page.text


def test_a_page_and_a_plot_draw_one_description(monkeypatch):
    rows = [("young", 0.7, 0.6, np.inf), ("old", 0.8, np.nan, np.nan)]
    figure = intervals("AUC by age", rows, x_label="AUC", reference=("baseline", 0.5))
    ax = plot_figure(figure)
    ruled, endless, *points = (line.get_xdata().tolist() for line in ax.lines)
    assert (ruled, endless) == ([0.5, 0.5], [0.6, ax.get_xlim()[1]])
    assert points == [[0.7], [0.8]]
    drawn = draw(ax)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    page = Page(Report(headline="", figures=[figure]).page())
    assert page.tags.count("circle") == 2
    for words in ("young", "baseline", "AUC by age", "0.70 (0.60 to inf)"):
        assert words in drawn and words in page.text


def test_a_pass_by_lambda_points_out_what_ks_sees():
    X = continuous(1000)
    narrowed = X[np.argsort(np.abs(X[:, 0]))]
    result = sd.diagnose_split(*halves(narrowed, 200), random_state=0)
    assert result.passed
    assert "do differ in `0`" in result.notes[0]
    assert sd.diagnose_split(*halves(X, 200), random_state=0).notes == ()
    comparison = sd.compare_splitters([sd.KennardStoneSplit()], X, random_state=0)
    assert "would fail by 'ks'" in comparison.notes[0]
