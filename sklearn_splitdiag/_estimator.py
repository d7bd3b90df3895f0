"""The tests as a scikit-learn estimator, for any position in a pipeline."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from ._audit.auditing import audit_holdout, check_tolerance
from ._audit.result import Audit
from ._diagnosis.holdout import (
    STATISTICS,
    describe_shift,
    diagnose_holdout,
    judge_holdout,
)
from ._diagnosis.result import Diagnosis, _Score
from ._exceptions import SplitError, warn
from ._leaks.search import accepting, check_leaks
from ._limits import check_choice, check_count, check_draws
from ._permutation.settings import Settings
from ._pilots.refits import Refitter
from ._schemes.split import Split
from ._schemes.strata import read_stratify
from ._storage import Stored
from ._table import containers
from ._table.dataset import Dataset
from ._table.inputs import Inputs
from ._table.reading import check_limits
from ._table.times import read_time

_WITHOUT_Y = "No y was given for the test rows, so the features alone are compared."


@dataclass(eq=False, repr=False, kw_only=True)
class SplitDiagnostic(Stored, OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Remembers the training rows, and tests later rows against them.

    In a pipeline it passes X through, and can warn of or refuse a batch that has
    shifted. A fitted one holds a copy of the training rows, and so does its pickle.

    Parameters
    ----------
    statistic : {"lambda", "ks"}, default="lambda"
        The Mahalanobis distance Λ, or the largest KS distance over the columns.
    on_shift : {"ignore", "warn", "raise"}, default="ignore"
        What `transform` does with a batch that fails: nothing is tested, a
        `SplitWarning` is issued, or a `SplitError` is raised. A share `alpha` of
        honest batches fails, so use "raise" with a far smaller `alpha`.
    min_batch_size : int, default=30
        Smaller batches pass through `transform` untested.
    stratify : True or column names, default=None
        What the split was stratified by. True means y. `transform` ignores it.
    time : column name or position, default=None
        The column of X that dates the rows, if later rows are meant to come after the
        training rows. They are then judged against earlier cuts of the series,
        whatever `statistic` says. `transform` does not test a batch that lies wholly
        within the training period.
    leaks, accept, tolerance
        As for `audit_split`. Only `audit` uses them.
    estimator, scoring, n_refits, n_parameters, error_score
        As for `diagnose_split`. Only `diagnose` fits the estimator.
    alpha, n_simulations, columns, n_jobs, random_state, verbose
        See :ref:`shared-options`.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if they are all strings.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_splitdiag import SplitDiagnostic
    >>> X, y = load_iris(return_X_y=True)
    >>> check = SplitDiagnostic(random_state=0).fit(X[:120], y[:120])
    >>> score = check.score(X[120:], y[120:])
    >>> score, score.statistic > score.threshold
    (0.001, True)
    """

    statistic: str = "lambda"
    on_shift: str = "ignore"
    min_batch_size: int = 30
    stratify: Any = None
    time: Any = None
    leaks: Any = True
    accept: Any = None
    tolerance: float = 0.0
    estimator: Any = None
    scoring: Any = "normalized_aic"
    n_refits: int = 100
    n_parameters: int | None = None
    error_score: Any = np.nan
    alpha: float = 0.05
    n_simulations: int = 999
    columns: Any = None
    n_jobs: int | None = None
    random_state: Any = None
    verbose: bool = False

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Keep a copy of the training rows.

        Parameters
        ----------
        X : table
            The training features.
        y : array-like, default=None
            The training target.
        groups : array-like, default=None
            Each training row's group.

        Returns
        -------
        self
        """
        self._settings(is_seeded=False)
        check_limits(X, y, self.columns)
        X = self._validated(X, reset=True)
        inputs = Inputs.whole(X, y, groups)
        read_stratify(self.stratify, inputs, takes_arrays=False)
        if self.time is not None:
            read_time(self.time, inputs, takes_arrays=False)
        if self.accept is not None:
            accepting(Dataset.read(X, columns=self.columns), self.accept)
        self._X, self._y, self._groups = map(containers.snapshot, (X, y, groups))
        return self

    def fit_transform(self, X: Any, y: Any = None, groups: Any = None) -> Any:
        """Fit, and return X untested. The arguments are those of `fit`."""
        self.fit(X, y, groups)
        return self._passed_through(X)

    def transform(self, X: Any) -> Any:
        """Return X unchanged, after testing it as `on_shift` says.

        Parameters
        ----------
        X : table
            A batch. It is compared with the training features row by row, without
            target, strata or groups.

        Returns
        -------
        table
        """
        check_is_fitted(self)
        batch = self._validated(X, reset=False)
        n_rows = containers.count_rows(batch, "X")
        if self.on_shift != "ignore" and n_rows >= self.min_batch_size:
            options = {"time": self.time, "columns": self.columns}
            split = Split.holdout(Dataset.of_sides((self._X, batch), **options))
            message = describe_shift(split, self.statistic, self._settings())
            if message and self.on_shift == "raise":
                raise SplitError(message)
            if message:
                warn(message)
        return self._passed_through(X)

    def score(
        self, X: Any, y: Any = None, groups: Any = None, sample_weight: Any = None
    ) -> float:
        """Give the p-value of the test rows against the training rows.

        Parameters
        ----------
        X : table
            The test features, with the columns of `fit` in the same order.
        y : array-like, default=None
            The test target. Without it, the features alone are compared.
        groups : array-like, default=None
            Each test row's group, if groups were given to `fit`.
        sample_weight : None
            Accepted for `Pipeline`'s sake. Weights are not used, and draw a warning.

        Returns
        -------
        float
            It also has the attributes ``statistic``, ``threshold`` and ``pvalue``.
        """
        check_is_fitted(self)
        if sample_weight is not None:
            warn("sample_weight is ignored: every row counts once. Leave it out.")
        split = self._split(self._validated(X, reset=False), y, groups)
        verdict = judge_holdout(split, self.statistic, self._settings())
        return _Score.of(verdict.pvalue, float(verdict.observed[0]), verdict.threshold)

    def diagnose(self, X: Any, y: Any = None, groups: Any = None) -> Diagnosis:
        """Run `diagnose_split` on the training rows and these test rows.

        Parameters
        ----------
        X, y, groups
            As for `score`, but the columns of a frame may be in any order.

        Returns
        -------
        Diagnosis
        """
        split, refitter = self._split(X, y, groups), None
        if self.estimator is not None:
            options = self.scoring, self.n_parameters, self.error_score
            refitter = Refitter(self.estimator, split.dataset, *options)
        return diagnose_holdout(
            split,
            self.statistic,
            self._settings(),
            refitter=refitter,
            n_refits=self.n_refits,
            remarks=self._remarks(y),
        )

    def audit(self, X: Any, y: Any = None, groups: Any = None) -> Audit:
        """Run `audit_split` on the training rows and these test rows.

        Parameters
        ----------
        X, y, groups
            As for `diagnose`.

        Returns
        -------
        Audit
        """
        return audit_holdout(
            self._split(X, y, groups),
            self._settings(),
            check_leaks(self.leaks),
            check_tolerance(self.tolerance),
            self._remarks(y),
        )

    def _remarks(self, y: Any) -> tuple[str, ...]:
        return (_WITHOUT_Y,) if y is None and self._y is not None else ()

    def _settings(self, *, is_seeded: bool = True) -> Settings:
        check_choice("statistic", self.statistic, tuple(STATISTICS))
        check_choice("on_shift", self.on_shift, ("ignore", "warn", "raise"))
        check_leaks(self.leaks)
        check_tolerance(self.tolerance)
        check_count("min_batch_size", self.min_batch_size)
        check_draws("n_refits", self.n_refits)
        seed = self.random_state if is_seeded else 0
        return Settings.of(
            self.alpha, self.n_simulations, seed, self.n_jobs, self.verbose
        )

    def _split(self, X: Any, y: Any, groups: Any) -> Split:
        """Put test rows beside the training rows."""
        check_is_fitted(self)
        for name, fitted, given in ("y", self._y, y), ("groups", self._groups, groups):
            if fitted is None and given is not None:
                raise ValueError(
                    f"{name} was not given to fit. Pass it there too, or leave it out "
                    "here."
                )
        dataset = Dataset.of_sides(
            (self._X, X),
            (None if y is None else self._y, y),
            groups=(self._groups, groups),
            time=self.time,
            columns=self.columns,
        )
        return Split.holdout(accepting(dataset, self.accept), self.stratify)

    def _as_table(self, X: Any) -> Any:
        """Check unnamed data as scikit-learn does, whose check fails on frames."""
        if containers.is_frame(X) or callable(self.columns):
            return X
        containers.refuse_dataset(X, "X")
        # Lists become objects, since NumPy would turn mixed rows into text.
        has_text = isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US"
        dtype = object if has_text else None
        checked = check_array(
            X, accept_sparse=True, dtype=dtype, ensure_all_finite=False, allow_nd=True
        )
        # The check drops a mask, and would leave the masked cells as values.
        return X if np.ma.isMaskedArray(X) else checked

    def _validated(self, X: Any, *, reset: bool) -> Any:
        table = seen = self._as_table(X)
        names = containers.column_names(table) or []
        if not all(isinstance(name, str) for name in names):
            # scikit-learn keeps only names that are text, and refuses a mixture.
            seen = np.broadcast_to(0, table.shape)
        validate_data(self, seen, reset=reset, skip_check_array=True)
        return table

    def _passed_through(self, X: Any) -> Any:
        if containers.is_frame(X) and not containers.is_frame(self._X):
            # Later steps were fitted on an array, and `set_output` expects one.
            return np.asarray(X)
        return containers.shallow_copy(self._as_table(X))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_X")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
