"""Columns that were computed from y, test rows included: means, and fills by class."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import compress

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from ..._display.words import number
from ..._findings.figures import chart, series
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._table.coding import standardise
from ..._table.containers import column_names
from ..._table.dataset import Dataset
from ..._table.model import Column
from ..columns import Dummies, is_whole
from ..kind import Cure, Outcome
from ..rows import standard_blocks, table_rows
from .leave_one_out import find_leave_one_out
from .level_means import (
    MANY_ROWS,
    SCREENED_ROWS,
    Mark,
    Sources,
    find_level_means,
    rounding,
)

# For speed: the columns that are tried, as encodings and as what they encode, and the
# targets and classes that they may be the mean of.
_MOST_COLUMNS, _MOST_READINGS = 60, 10
# On each side of a value, these many others show how often it would come by itself.
_NEIGHBOURS = 3
# The chance of each class's pile, and of all of them at once in any of the columns.
_LEVEL, _JOINT_LEVEL = 0.02, 1e-6
# Every class has gaps, but a small one may have too few to show.
_LEAST_COVERED = 0.75


def look(split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    return (_finding(mark, split.dataset) for mark in split.derived(leaking_marks))


def leaking_marks(split: Split) -> list[Mark]:
    """Rows on neither side are sources too: the column was made with them."""
    everywhere = np.ones(split.dataset.n_rows, dtype=bool)
    return list(find_marks(split.dataset, everywhere, split.is_test))


def find_marks(
    dataset: Dataset, is_source: np.ndarray, is_witness: np.ndarray
) -> Iterator[Mark]:
    """Yield a mark for each column that was computed from the y of the source rows."""
    table = dataset.derived(table_rows)
    left = [c for c in table.features if c.kind == "number"]
    for target in table.targets[:_MOST_READINGS] if table.wide_sparse is None else ():
        rows = np.flatnonzero(is_source & np.isfinite(target.values))
        if not (left and is_witness[rows].any()):
            continue
        base = Sources(rows, is_witness[rows], target.values[rows], f"`{target.name}`")
        for mark in _marks([*left], target, base, [*table.features, *table.text]):
            if mark.column in left:
                left.remove(mark.column)
                yield mark


def _marks(
    columns: list[Column], target: Column, base: Sources, every: list[Column]
) -> Iterator[Mark]:
    if len(columns) > _MOST_COLUMNS:
        best = np.argsort(-_correlations(columns, [base]))[:_MOST_COLUMNS]
        columns = [columns[i] for i in np.sort(best)]
    sample = base.sample().rows
    repeats = {c: len(pd.unique(c.values[sample])) < len(sample) - 2 for c in columns}
    is_class = target.holds_classes or target.has_few_whole_values
    codes = target.codes()[base.rows] if is_class else None
    if codes is not None and codes.max() < _MOST_COLUMNS:
        fills = (_class_fills(c, base._replace(y=codes)) for c in columns if repeats[c])
        yield from filter(None, fills)

    # A mean of y is whole only if it was rounded, and it then lies within y's range.
    low, high = (base.y.min(), base.y.max()) if base.y.std() > 2 else (np.inf, -np.inf)
    whole = {c: c.values[sample] for c in columns if is_whole(c)}
    outside = [c for c, own in whole.items() if ((own < low) | (own > high)).any()]
    means = [c for c in columns if c not in outside]
    if not means or not (readings := list(_readings(target, base, codes))):
        return
    if len(base.rows) > MANY_ROWS:
        # To save time: a column that shows no fit to y in a sample moves no score.
        fits = _correlations(means, readings)
        means = [*compress(means, fits > 2 / np.sqrt(len(sample)))]
    categories = _categories(every, sample)
    found = (find_level_means(c, readings, categories) for c in means if repeats[c])
    yield from filter(None, found)
    # Either of two classes may be the one that was counted.
    for sources in readings if codes is not None and codes.max() == 1 else readings[:1]:
        yield from find_leave_one_out(means, sources, categories)


def _correlations(columns: list[Column], readings: list[Sources]) -> np.ndarray:
    """Give each column's strongest correlation with a reading of y, in a sample."""
    rows = readings[0].sample().rows
    ys = np.column_stack([standardise(each.sample().y) for each in readings])
    blocks = standard_blocks([column.take(rows) for column in columns])
    return np.abs(np.vstack([x @ ys for _, x in blocks])).max(axis=1) / len(rows)


def _categories(columns: Sequence[Column], sample: np.ndarray) -> list[Column]:
    """Give the columns that may have been encoded, those with most levels first."""
    labels = [c for c in columns if c.has_levels or is_whole(c)]
    sizes = {c: len(pd.unique(c.values[sample])) for c in labels}
    repeated = [c for c, size in sizes.items() if size < len(sample) - 2]
    return sorted(repeated, key=lambda c: (not c.has_levels, -sizes[c]))[:_MOST_COLUMNS]


def _readings(
    target: Column, base: Sources, codes: np.ndarray | None
) -> Iterator[Sources]:
    """Yield the numbers that people average: y, its log, or 1 for a class."""
    y, n_classes = base.y, 0 if codes is None else codes.max() + 1
    if n_classes != 2 and (not target.has_levels or n_classes <= _MOST_READINGS):
        yield base._replace(y=y + target.offset if target.kind == "number" else y)
    if codes is not None and n_classes <= _MOST_READINGS:
        for code in np.flatnonzero(np.bincount(codes))[::-1]:
            value = y[np.argmax(codes == code)]
            label = target.levels[int(value)] if target.has_levels else f"{value:g}"
            words = f"{base.words} = {label}"
            yield base._replace(y=(codes == code) * 1.0, words=words, is_class=True)
    elif codes is None and len(y) <= MANY_ROWS:
        logs = [np.log1p] if y.min() == 0 else [np.log, np.log1p] if y.min() > 0 else []
        # y may itself be the log of an amount.
        for function in [*logs, *([np.exp] if 0 < y.max() < 30 else [])]:
            words = f"{function.__name__}({base.words})"
            yield base._replace(y=function(y), words=words)


def _class_fills(column: Column, sources: Sources) -> Mark | None:
    """Look for classes, coded in `sources.y`, that each pile up at their own centre."""
    for step in dict.fromkeys([1 + len(sources.rows) // (2 * SCREENED_ROWS), 1]):
        # A sample shows whether any class piles up. Only all rows show its centre.
        rows, witnesses, y = (each[::step] for each in sources[:3])
        known = np.isfinite(values := column.values[rows])
        codes, distinct = pd.factorize(values[known], sort=True)
        if len(distinct) <= 2 * _NEIGHBOURS:
            return None
        cells, shape = y[known] * len(distinct) + codes, (y.max() + 1, len(distinct))
        counts, witnessed = (
            np.bincount(each, minlength=np.prod(shape)).reshape(shape)
            for each in (cells, cells[witnesses[known]])
        )
        found = [_pile(tally, counts.sum(axis=0) - tally) for tally in counts]
        if min(pvalue for _, pvalue in found) > _LEVEL:
            return None
    piles, chance, odds = {}, 1.0, []
    for own, (place, pvalue) in enumerate(found):
        tally, tested = counts[own], witnessed[own]
        # The centre may be that of the training rows, and yet go by a test row's class.
        tallies = tally, tally - tested
        if pvalue <= _LEVEL and any(_is_fill(distinct, t, place) for t in tallies):
            piles[own], chance = place, chance * pvalue
            # The log odds that the test rows pile up too, and not as their neighbours.
            usual = max(_around(tally, place).mean(), 0.5)
            excess = (tally[place] - usual) * tested.sum() / tally.sum()
            odds.append(tested[place] * np.log(tally[place] / usual) - excess)
    places = sorted(set(piles.values()))
    if (
        len(places) < 2
        or counts[list(piles)].sum() < _LEAST_COVERED * len(codes)
        or chance > _JOINT_LEVEL
        or sum(odds) <= 0
        # All test rows may have got one value, which is one class's centre by chance.
        or min(odds) < np.log(_LEVEL)
    ):
        return None
    is_gap = np.isin(values := column.values, distinct[places])

    def fill_alike(train: np.ndarray) -> np.ndarray:
        return np.where(is_gap, np.nanmedian(values[train][~is_gap[train]]), values)

    points = np.array([distinct + column.offset, counts.sum(axis=0)])
    fills = ", ".join(map(number, points[0, places]))
    fact = f"Its gaps were filled with the mean or median of each row's class: {fills}."
    others = series("other values", *np.delete(points, places, 1), role="train")
    centres = series("the centre of a class", *points[:, places], role="mark")
    title = f"`{column.name}` piles up at one value for each class"
    figure = chart(title, [others, centres], x_label=str(column.name), y_label="rows")
    share = sum(witnessed[pile] for pile in piles.items()) / witnesses.sum()
    return Mark(column, fact, figure, share, is_fill=True, recompute=fill_alike)


def _around(counts: np.ndarray, place: int) -> np.ndarray:
    before = counts[max(place - _NEIGHBOURS, 0) : place]
    return np.concatenate([before, counts[place + 1 :][:_NEIGHBOURS]])


def _pile(own: np.ndarray, others: np.ndarray) -> tuple[int, float]:
    """Give the inner value at which a class piles up most, and the chance of that."""
    prior, held = own.sum() / (own + others).sum(), np.flatnonzero(own)
    if not len(inner := held[1:-1]):
        return 0, 1.0
    place = int(inner[(own - prior * (own + others))[inner].argmax()])
    usual = _around(own, place)
    # People of all classes round their answers to the same values.
    odds = prior / (1 - prior)
    if own[place] <= max(usual.max(), 2 * odds * others[place]):
        return place, 1.0
    n_near = own[place] + usual.sum()
    return place, float(bdtrc(own[place] - 1, n_near, 1 / (1 + len(usual))))


def _is_fill(distinct: np.ndarray, counts: np.ndarray, place: int) -> bool:
    """Whether a value is the mean or the median of the rows that do not hold it."""
    below, above = counts[:place].sum(), counts[place + 1 :].sum()
    if not (below and above):
        return False
    usual, tolerance = _around(counts, place), rounding(distinct)
    is_mean = abs(counts @ (distinct - distinct[place])) <= tolerance * (below + above)
    # A class that spans few values peaks at its centre by nature, as grades do. Only
    # a mean that lies between the column's steps then shows a fill.
    if usual.sum() > (below + above) / 2:
        return bool(is_mean and tolerance < _LEVEL * np.median(np.diff(distinct)))
    # Some rows held the median all along.
    return bool(is_mean or abs(below - above) <= usual.sum() / 2 + 2)


def _finding(mark: Mark, dataset: Dataset) -> Finding:
    name, recompute = mark.column.name, mark.recompute
    cure = Cure(
        impossible=f"X no longer holds the category that `{name}` was made from. "
        "Encode it in a Pipeline, and run this again."
    )
    if recompute is not None:
        # A level without training rows divides by zero, and is then filled in.
        quietly = np.errstate(all="ignore")(recompute)
        cure = Cure(recompute=lambda train: {name: quietly(train)})
    remedy, code = _remedy(mark, dataset)
    return Finding(
        kind="encoding",
        title="A column computed from the target",
        columns=(name,),
        size=mark.share,
        harm=f"The score is too high, because `{name}` was computed from the target, "
        "test rows included.",
        fact=mark.fact,
        remedy=remedy,
        code=code,
        figures=(mark.figure,),
        cure=lambda: cure,
    )


def _remedy(mark: Mark, dataset: Dataset) -> tuple[str, str]:
    """Give the words, and the code that puts one more step before the user's model."""
    names = column_names(dataset.X) or []

    def selector(column: Column) -> list[Hashable]:
        # scikit-learn takes any name that is not text for a position.
        name = dataset.name_in_X(column.name)
        is_number = name in names and not isinstance(name, str)
        return [names.index(name) if is_number else name]

    has_classes = dataset.derived(table_rows).targets[0].holds_classes
    options = "" if has_classes else 'target_type="continuous"'
    module, step = "preprocessing", f"TargetEncoder({options})"
    words = "Put the category that it was made from in its place, and encode that"
    steps = f"{selector(mark.column)}"
    if mark.is_fill:
        words = "Go back to the column with its gaps, and fill them"
        module, step = "impute", 'SimpleImputer(strategy="median")'
    elif mark.category and not isinstance(mark.category.name, Dummies):
        words = f"Drop it, and encode `{mark.category.name}`"
        steps = f'{selector(mark.category)}), ("drop", {steps}'
    name = step.partition("(")[0]
    keeps_names = '.set_output(transform="pandas")' if names else ""
    return (
        f"{words} with {name} in a Pipeline, which learns from training rows alone.",
        "from sklearn.compose import make_column_transformer\n"
        f"from sklearn.{module} import {name}\n"
        "from sklearn.pipeline import make_pipeline\n"
        f"prepare = make_column_transformer(\n    ({step}, {steps}),\n"
        '    remainder="passthrough", verbose_feature_names_out=False,\n'
        f"){keeps_names}\n"
        "model = make_pipeline(prepare, model)",
    )
