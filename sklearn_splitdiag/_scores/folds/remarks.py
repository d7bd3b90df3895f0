"""What the user must be told of an evaluation: errors, findings, notes and methods."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.model_selection import TimeSeriesSplit
from sklearn.pipeline import Pipeline

from ..._display.words import counted, number
from ..._findings.finding import Finding
from .assessment import ModelFolds
from .intervals import CrossValidated
from .metadata import splits_by_groups
from .scorings import identity
from .searches import any_search
from .tested_rows import TestedRows

_ROUNDING = 1e-12


def require_one_scoring(found: Sequence[ModelFolds]) -> None:
    """Refuse to rank models whose own scorings differ."""
    meanings = []
    for one in (found[0], found[-1]):
        name, result = next(iter(one.results.items()))
        meanings.append((name, identity(result.folds[0].outputs.scorer, one.model)))
    if meanings[0][1] != meanings[1][1]:
        raise ValueError(
            f"The models cannot be ranked by their own scores: {found[0].subject} "
            f"gives its {meanings[0][0]!r}, and {found[-1].subject} its "
            f"{meanings[1][0]!r}, which mean different things. Pass one scoring= for "
            "all of them."
        )


def findings(found: Sequence[ModelFolds], tested: TestedRows) -> tuple[Finding, ...]:
    listed = [finding for one in found for finding in _findings(one, tested)]
    return tuple({finding.message: finding for finding in listed}.values())


def _findings(one: ModelFolds, tested: TestedRows) -> Iterator[Finding]:
    for name, result in one.results.items():
        undefined = ~np.isfinite(result.scores)
        if result.is_spoilt_by_pooling:
            yield Finding(
                kind="undefined",
                title="Folds too small to rank their rows",
                harm=f"These folds cannot show the {name} of {one.subject}.",
                fact="Each fit gives less chance to the class that it is tested on, "
                "since it has fewer such rows to train on. Here that decides the "
                "ranking of all test rows together.",
                remedy="Use stratified folds, such as StratifiedKFold(5).",
            )
        elif undefined.any() and tested.sizes[undefined].max() > 1:
            yield Finding(
                kind="undefined",
                title="Folds without a score",
                harm=f"The mean {name} is {result.score}, so the estimate is that of "
                "all test rows together.",
                fact=_why_undefined(result),
                remedy="Use fewer folds, or a scoring that any rows have, such as "
                "'neg_brier_score'. If the rows are independent, shuffle and stratify.",
                size=tested.sizes[undefined].sum() / tested.sizes.sum(),
            )
    if one.tuning and np.isnan(one.tuning.by.score):
        yield Finding(
            kind="undefined",
            title="The search could not rank its settings",
            harm=f"{_search(one)} tunes nothing: it takes its first "
            "setting, and the estimate is for that one.",
            fact=_why_undefined(one.tuning.by),
            remedy="Give the search larger folds, or a scoring that single rows have, "
            "such as 'neg_mean_squared_error' or 'accuracy'.",
        )
    if one.reads_y:
        yield Finding(
            kind="selection",
            title="Steps that learn from y before the search",
            harm=f"The best_score_ of {one.subject} is too high. The estimate fits "
            "every step within the folds.",
            fact="A step that comes before the search in the pipeline learns from y "
            "or resamples by it, on all rows, before the search cuts its folds.",
            remedy="Put the whole pipeline inside the search, not the search inside "
            "the pipeline.",
        )
    if one.is_nested and _ignores_groups(any_search(one.model), tested):
        yield Finding(
            kind="column",
            title="Inner folds that ignore the groups",
            harm=f"{_search(one)} favours settings that memorise groups, "
            "so the model may do worse on new groups than it could.",
            fact="Its inner folds put rows of one group on both sides.",
            remedy="Give the search cv=GroupKFold(5). The groups then reach it.",
            columns=tuple(tested.dataset.roles.get("groups", ())),
        )


def _search(one: ModelFolds) -> str:
    return f"The search of {one.subject}".removesuffix(" of the model")


def _why_undefined(result: CrossValidated) -> str:
    count = np.count_nonzero(~np.isfinite(result.scores))
    problem = next((fold.problem for fold in result.folds if fold.problem), "")
    return (
        f"The scoring has no value in {count:,} of the "
        f"{counted(len(result.scores), 'fold')}"
    ) + (f". {problem}." if problem else ", as with one row or with one class.")


def _ignores_groups(search: object, tested: TestedRows) -> bool:
    groups = tested.dataset.groups
    if groups is None or len(groups[1]) == len(groups[0]) or tested.is_forward:
        return False
    is_forward = isinstance(getattr(search, "cv", None), TimeSeriesSplit)
    return not (is_forward or splits_by_groups(search))


def notes(found: Sequence[ModelFolds], tested: TestedRows) -> tuple[str, ...]:
    return tuple(dict.fromkeys(note for one in found for note in _notes(one, tested)))


def _notes(one: ModelFolds, tested: TestedRows) -> Iterator[str]:
    for name, result in one.results.items():
        if result.is_spoilt_by_pooling:
            continue
        if not np.isfinite(result.score):
            if tested.sizes[~np.isfinite(result.scores)].max() == 1:
                yield (
                    f"A fold of one row has no {name}, so the score is NaN, as in "
                    "scikit-learn. The estimate is that of all test rows together."
                )
        elif result.plain != result.score:
            yield (
                f"The folds are too small or too unlike for their mean {name} to hold "
                f"on new rows. It is {number(result.score)} for {one.subject}, and all "
                f"test rows together give {number(result.plain)}, which is used."
            )
        if result.is_still_learning:
            yield (
                f"For its many coefficients, {one.subject} has few rows, so it may do "
                "much better when it is fitted on all of them. The interval allows for "
                "that. More folds would narrow it."
            )
        if len(result.units) == 1:
            yield (
                "The test rows are all one unit, which cannot show how much the score "
                "varies. Test more groups or more times."
            )
        elif result.units is tested.folds and np.ptp(result.scores) > _ROUNDING:
            yield (
                "The interval is wide, as the folds differ by more than chance. If the "
                "rows come in groups or in order of time, pass groups= or time=."
            )
    if one.tuning and (failures := one.tuning.failures):
        yield (
            f"{_search(one)} did not judge {len(failures):,} of its "
            f"{counted(one.tuning.n_settings, 'setting')}, which failed. The commonest "
            f"error: {Counter(failures).most_common(1)[0][0]}."
        )
    if one.is_nested:
        yield (
            f"{_search(one)} was run again inside each of the "
            f"{counted(len(tested.splits), 'fold')}, which took "
            f"{counted(one.n_fits, 'fit')}. A grid or a randomized search needs only "
            "one run if you give the folds to the search, and no cv to audit_score."
        )
    if tested.dataset.weights is not None:
        yield (
            f"The weights weigh the score, and {one.subject} was fitted with them."
            if one.weighs_fit
            else f"The weights weigh the score, but {one.subject} was fitted without "
            "them, since its fit does not take or request sample_weight."
        )


def describe_model(model: object) -> str:
    """Name a model by its steps, and by the search that tunes it."""
    if isinstance(model, Pipeline):
        steps = (step for _, step in model.steps if step not in (None, "passthrough"))
        return ", then ".join(map(describe_model, steps))
    name = type(model).__name__
    if any_search(model) is None or not hasattr(model, "estimator"):
        return name
    return f"{describe_model(model.estimator)}, tuned by {name}"


def methods(ranked: Sequence[ModelFolds], confidence: float) -> tuple[str, ...]:
    """Describe the estimate and its interval, in sentences for a paper."""
    best = ranked[0]
    result = next(iter(best.results.values()))
    sentences = []
    if result.plain != result.score:
        sentences.append("The estimate pools the predictions of all folds.")
    if best.tuning:
        sentences.append(
            f"The optimism of picking the best of {best.tuning.n_settings:,} settings "
            "was removed by perturbing their out-of-fold scores, a first-order form of "
            "bootstrap bias correction (Tsamardinos et al. 2018)."
        )
    if best.is_nested:
        sentences.append("The search was repeated within each fold (nested folds).")
    if len(ranked) > 1:
        sentences.append(
            f"The estimate allows for having picked the best of {len(ranked):,} "
            "models, and the intervals of their paired differences hold jointly "
            "(Bonferroni)."
        )
    shared = (
        f", with the variance raised by {result.shared_variance:.0%} for the "
        "training rows that the folds share"
    )
    sentences.append(
        f"The {100 * confidence:g}% interval comes from how far each out-of-fold "
        f"prediction moves the score (its influence value), and counts "
        f"{len(result.units):,} {result.units.name} as independent"
        f"{shared if len(result.folds) > 1 else ''}."
    )
    return tuple(sentences)
