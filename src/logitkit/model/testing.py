"""Intervals, tests and the choice of terms."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import require_choice
from logitkit._support.progress import tracked
from logitkit._support.threads import computing
from logitkit._support.wording import listed
from logitkit.data.formula.schema import Term
from logitkit.errors import DataError, SettingError
from logitkit.fitting.diagnosis.rank import spans
from logitkit.fitting.engine import Fit
from logitkit.fitting.estimation import coefficient_names
from logitkit.fitting.inference import profile, wald
from logitkit.fitting.inference.parallel_lines import slope_differences
from logitkit.fitting.inference.wald import Test
from logitkit.model.core import Core
from logitkit.solvers.objective.derived import fixing_columns, of_columns
from logitkit.solvers.objective.sampling import column_scales


class Testing(Core):
    @cached_property
    def p_values(self) -> Array:
        """From Wald tests; for Firth's method, from penalised likelihood ratios."""
        if self.method != "firth":
            return wald.p_values(self.coef, self.se)
        tests = (self._firth_test([j]) if np.isfinite(self._values[j]) else None for j in self._places)
        return np.array([math.nan if test is None else test.p_value for test in tests])

    @property
    def penalized_loglik(self) -> float:
        """What Firth's method maximises."""
        return self.loglik - (self._rows_for("The penalised log-likelihood").fit.penalty or 0.0)

    def conf_int(self, level: float = 0.95, method: str | None = None) -> Array:
        """A row for each term. `method` is "wald" or "profile"; the latter is the default for Firth's method."""
        method = method or ("profile" if self.method == "firth" else "wald")
        require_choice("method", method, "wald", "profile")
        if method == "wald":
            return wald.interval(self.coef, self.se, level)
        if level not in self._profiles:
            self._profiles[level] = self._profile(wald.normal_quantile(level) ** 2 / 2)
        return self._profiles[level].copy()

    @cached_property
    def _profiles(self) -> dict[float, Array]:
        return {}

    def _constrained(self, columns: Sequence[int]) -> Any:
        study, fit = self._rows_for("A profile likelihood")
        objective = study.objective()
        objective = fixing_columns(objective, fit.dropped)
        return profile.constrained(
            objective, list(columns), fit.coef, fit.separation is not None, self.method == "firth"
        )

    def _profile(self, rise: float) -> Array:
        self._require_errors("A profile interval")
        study, fit = self._rows_for("A profile interval")
        if study.settings.sampling_weights:
            raise SettingError("With sampling weights there is no likelihood to profile. Use method='wald'.")
        optimum = fit.optimum
        limits = np.full((len(fit.coef), 2), np.nan)
        contrasts = None if optimum is None else optimum.objective.coordinates.original(np.eye(len(optimum.x)))
        bend = None
        wanted = [int(j) for j in self._places.ravel() if not np.isnan(self._values[j])]
        with computing():
            for j, side in tracked([(j, side) for j in wanted for side in (-1, 1)], "Profile limits", 2 * len(wanted)):
                found = None
                value = self._values[j]
                if value == side * math.inf:
                    found = value
                elif optimum is not None and contrasts is not None and np.isfinite(value):
                    quick = profile.quick_limit(optimum, contrasts[j], rise, side, bend if side > 0 else None)
                    found, bend = quick or (None, None)
                if found is None:
                    found = self._searched_limit(fit, j, rise, side)
                limits[j, (side + 1) // 2] = found
        return limits[self._places]

    def _searched_limit(self, fit: Fit, j: int, rise: float, side: int) -> float:
        if np.isfinite(self._values[j]) and fit.covariance_root is not None:
            start = self._values[j]
            step = float(np.linalg.norm(fit.covariance_root[j]))
        else:
            start = 0.0
            step = self._unit(j)
        return profile.searched_limit(self._constrained([j]), fit.value + rise, start, side * step)

    def _unit(self, j: int) -> float:
        """A change in a coefficient that moves the log-odds by about one."""
        return 1 / math.sqrt(
            column_scales(self._rows_for("A profile").study.objective())[0][j % self._schema.width] or 1.0
        )

    def _firth_test(self, columns: Sequence[int]) -> Test:
        with computing():
            return Test.of(2 * (self._constrained(columns)(0.0) - self._rows_for("A test").fit.value), len(columns))

    def _columns_of(self, term: Term) -> Array:
        places = (np.arange(self._family.outputs)[:, None] * self._schema.width + np.array(term.columns, int)).ravel()
        return places[~np.isnan(self._values[places])]

    def term_tests(self, test: str | None = None) -> Any:
        """A test of each term that is part of no interaction, as R's `drop1` gives.

        `test` is "lr" (likelihood ratio) or "wald". The latter is the default with robust errors, or without the rows.
        """
        self._require_errors("A test")
        test = test or ("lr" if self._origin and self._estimates.errors in ("model", None) else "wald")
        require_choice("test", test, "lr", "wald")
        records = []
        terms = self._schema.outermost()
        for term in tracked(terms, "Term tests", len(terms)):
            columns = self._columns_of(term)
            if test == "wald":
                result = Test.of(*wald.joint_test(self._values[columns], self._root[columns]))
            elif self.method == "firth":
                result = self._firth_test(columns.tolist())
            else:
                result = self._against(self._without(term))
            records.append({"term": term.name, "test": test, **result._asdict()})
        return self._frame(records, ["term", "test", *Test._fields])

    def _without(self, term: Term) -> Self:
        return self._refitted(
            self._schema.with_terms(t for t in self._schema.terms if t is not term), "A likelihood-ratio test"
        )

    def _against(self, smaller: Core) -> Test:
        return Test.of(2 * (self.loglik - smaller.loglik), self.n_parameters - smaller.n_parameters)

    def lr_test(self, other: Core) -> Test:
        """The likelihood-ratio test between two models of the same rows, one nested in the other."""
        small, large = sorted([self, other], key=lambda model: model.n_parameters)
        if any(model.method != "ml" or model._estimates.errors not in ("model", None) for model in (small, large)):
            raise SettingError("A likelihood-ratio test needs plain maximum likelihood. Use term_tests or wald_test.")
        first, second = (model._rows_for("A likelihood-ratio test").study for model in (small, large))
        if not np.array_equal(first.rows.positions(), second.rows.positions()):
            raise DataError(
                f"The models use different rows ({small.n_obs:,} and {large.n_obs:,}). Fit both to the same "
                "complete rows."
            )
        if not all(map(np.array_equal, first.response[:2], second.response[:2])):
            raise DataError("The models have different outcomes or weights.")
        # Any log-odds that the smaller model can give, the larger must be able to give too.
        width = small._schema.width
        probe = np.random.default_rng(0).uniform(1, 2, width) * ~np.isnan(small._values[:width])
        probe[0] *= small._schema.intercept
        if first.family.name != second.family.name or first.settings.strata != second.settings.strata:
            raise DataError("The models are of different kinds, or have different strata.")
        if not spans(of_columns(second.objective()), first.objective().source.whole().design, probe):
            raise DataError(f"{small.formula} is not nested in {large.formula}. Compare their aic instead.")
        return Testing._against(large, small)  # type: ignore[arg-type]

    def wald_test(self, contrasts: Any, values: Any = 0.0) -> Test:
        """Test that combinations of the coefficients equal `values`.

        Each is a term's name, a dict from name to multiplier, or a row of multipliers. Give one or a list.
        """
        self._require_errors("A test")
        several = (
            not isinstance(contrasts, str | Mapping)
            and len(contrasts)
            and not isinstance(contrasts[0], int | float | np.number)
        )
        matrix = np.array([self._contrast(each) for each in (contrasts if several else [contrasts])])
        places = self._places.ravel()[used := matrix.any(axis=0)]
        return Test.of(
            *wald.joint_test(matrix[:, used] @ self._values[places] - values, matrix[:, used] @ self._root[places])
        )

    def _contrast(self, contrast: Any) -> Array:
        names = coefficient_names(self._schema, self._family, self.classes)
        names = [names[j] for j in self._places.ravel()]
        if not isinstance(contrast, str | Mapping):
            if np.size(contrast) != len(names):
                raise SettingError(f"A contrast needs {len(names)} multipliers, one for each coefficient.")
            return np.array(contrast, np.float64).ravel()
        parts = {contrast: 1.0} if isinstance(contrast, str) else contrast
        if unknown := [name for name in parts if name not in names]:
            raise SettingError(f"There is no coefficient {unknown[0]!r}. They are {listed(names, 30)}.")
        return np.array([parts.get(name, 0.0) for name in names], np.float64)

    def proportional_odds_test(self) -> Any:
        """Brant's test, overall and for each term. A small p-value says that the effect differs between thresholds."""
        study, fit = self._rows_for("The test of proportional odds")
        if self._family.name != "ordinal" or self._estimates.errors not in ("model", None):
            raise SettingError("This test applies to an ordinal model with ordinary standard errors.")
        with computing():
            found = None if fit.optimum is None or fit.separation else slope_differences(fit.optimum.objective)
        if found is None:
            raise DataError(
                "The data is separated at some threshold, so Brant's test has no value. Merge sparse classes."
            )
        groups = {term.name: self._columns_of(term) for term in study.schema.terms}
        groups = {"Overall": np.concatenate([np.empty(0, int), *groups.values()])} | groups
        tests = {
            name: wald.joint_test(found[0][:, j].ravel(), np.concatenate(found[1][:, j])) for name, j in groups.items()
        }
        return self._frame(
            [{"term": name, **Test.of(*test)._asdict()} for name, test in tests.items()], ["term", *Test._fields]
        )

    def vif(self) -> Any:
        """Each term's generalised variance inflation factor, and its power `1 / (2 df)` for comparing terms."""
        self._require_errors("A variance inflation factor")
        terms = [(term, columns) for term in self._schema.terms if len(columns := self._columns_of(term))]
        terms = [(term, columns) for term, columns in terms if np.isfinite(self._root[columns]).all()]
        every = np.concatenate([np.empty(0, int), *(columns for _, columns in terms)])
        fit = self._origin and self._origin.fit
        root = fit.covariance_root if fit and fit.covariance_root is not None else self._root
        factors = wald.variance_inflation(root[every], [np.isin(every, columns) for _, columns in terms])
        records = [
            {"term": term.name, "vif": factor, "df": len(columns), "scaled": factor ** (0.5 / len(columns))}
            for (term, columns), factor in zip(terms, factors, strict=True)
        ]
        return self._frame(records, ["term", "vif", "df", "scaled"])
