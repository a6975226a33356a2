"""A fitted model: short methods over the plain functions in this package."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

from logitkit._support.arrays import Array
from logitkit._support.checks import require, require_threshold
from logitkit._support.outputs import Place, check_output, replacing
from logitkit._support.text import Summary
from logitkit._support.wording import counted, printable
from logitkit.data.files.listing import matching_files
from logitkit.data.inputs import is_path
from logitkit.errors import SettingError
from logitkit.fitting import selection
from logitkit.fitting.inference.wald import Test
from logitkit.fitting.result import Result
from logitkit.matrix.sources.cluster import is_dask
from logitkit.metrics import Evaluation
from logitkit.model import diagnostics, effects, explanations, hypotheses, intervals, lazy, performance, predictions
from logitkit.model.export.onnx import to_onnx
from logitkit.model.export.single import quick_scorer
from logitkit.model.figures import Plots
from logitkit.model.odds.coefficients import odds_ratios
from logitkit.model.odds.comparisons import comparisons
from logitkit.model.odds.table import odds_table
from logitkit.model.odds.units import Units
from logitkit.model.records import captioned
from logitkit.model.report import report_page
from logitkit.model.summary import summarise
from logitkit.model.text_table import TextTable
from logitkit.solvers import History

_MOST_SHOWN = 200  # Characters of the formula, in a repr.


class Model:
    """A fitted logistic regression, as `logitkit.fit` and `logitkit.load` return it.

    `coef`, `se`, `p_values` and `cov` follow the order of `terms`. Tables come as frames of the kind that was fitted.

    Parameters
    ----------
    result : Result
        What the fit found. Its rows are kept only if they are in memory.
    """

    def __init__(self, result: Result) -> None:
        self._result = result if result.has_rows else intervals.for_keeping(result)
        self._threshold = 0.5

    def __getstate__(self) -> dict[str, Any]:
        return {"_result": intervals.for_keeping(self._result), "_threshold": self._threshold}

    def __repr__(self) -> str:
        formula = printable(self.formula)
        formula = formula if len(formula) < _MOST_SHOWN else formula[:_MOST_SHOWN] + "…"
        return f"<logitkit.Model {formula}, {counted(self.n_obs, 'row')}>"

    # What was fitted.

    @property
    def formula(self) -> str:
        """The formula, with every term written out."""
        return self._result.formula

    @property
    def outcome(self) -> str:
        """The outcome's name."""
        return self._result.outcome.name

    @property
    def classes(self) -> list[Any]:
        """The outcome's values. Of two, the second is the event."""
        return list(self._result.outcome.classes)

    @property
    def method(self) -> str:
        """The name of the method, such as "ml"."""
        return self._result.method.name

    @property
    def n_obs(self) -> int:
        """The rows used, with their repeats."""
        return self._result.n_obs

    @property
    def n_dropped(self) -> int:
        """The rows that could not be used."""
        return self._result.provenance.n_dropped

    @property
    def warnings(self) -> list[str]:
        """The text of each warning about the fit."""
        return list(map(str, self._result.warnings))

    @property
    def history(self) -> History | None:
        """The solver's progress; None in a loaded model."""
        return self._result.history

    # Estimates.

    @property
    def terms(self) -> list[str]:
        """The names of the coefficients."""
        return list(self._result.terms)

    @property
    def coef(self) -> Array:
        """The estimates: ±inf if infinite, NaN if not estimable. With several classes, a row for each but the first."""
        return self._result.estimates[self._result.reported]

    @property
    def se(self) -> Array:
        """The standard errors: NaN for an estimate that is not finite or rests on one cluster, and under a penalty."""
        return self._result.se[self._result.reported]

    @property
    def coef_df(self) -> Array:
        """The degrees of freedom of each estimate's t distribution: inf for the normal, as without clusters."""
        return self._result.df[self._result.reported]

    @property
    def cov(self) -> Array:
        """The covariance of the estimates; with several classes, of `coef.ravel()`."""
        root = self._result.root[self._result.reported.ravel()]
        return root @ root.T

    @property
    def p_values(self) -> Array:
        """From Wald tests; for Firth's method, from penalised likelihood ratios."""
        return intervals.p_values(self._result)

    @property
    def thresholds(self) -> Array:
        """Of an ordinal model, in `logit P(Y <= class j) = thresholds[j] - x @ coef`."""
        return intervals.thresholds(self._result).estimate

    @property
    def thresholds_se(self) -> Array:
        """The standard errors of `thresholds`."""
        return intervals.thresholds(self._result).se

    def conf_int(self, level: float = 0.95, method: str | None = None) -> Array:
        """Give confidence limits for the coefficients.

        Parameters
        ----------
        level : float, default 0.95
            The confidence level.
        method : {"wald", "profile"}, optional
            By default "profile" for Firth's method, and otherwise "wald".

        Returns
        -------
        ndarray
            The shape of `coef`, with a last axis for the lower and the upper limit.
        """
        return intervals.conf_int(self._result, level, method)

    def summary(self, level: float = 0.95) -> Summary:
        """Describe the rows used, the coefficients and the fit.

        Parameters
        ----------
        level : float, default 0.95
            The confidence level.

        Returns
        -------
        Summary
            Text in a terminal, and HTML in a notebook.
        """
        return summarise(self._result, level)

    # How well it fits.

    @property
    def loglik(self) -> float:
        """The log-likelihood at the estimates."""
        return self._result.logliks.fitted

    @property
    def null_loglik(self) -> float:
        """The log-likelihood with no predictors."""
        return self._result.logliks.null

    @property
    def penalized_loglik(self) -> float:
        """The log-likelihood less the penalty, which is what Firth's method maximises."""
        return self.loglik - (self._result.training_for("The penalised log-likelihood").fit.penalty or 0.0)

    @property
    def deviance(self) -> float:
        """Twice the log-likelihood's distance from a perfect fit's."""
        return 2 * (self._result.logliks.saturated - self.loglik)

    @property
    def null_deviance(self) -> float:
        """The deviance with no predictors."""
        return 2 * (self._result.logliks.saturated - self.null_loglik)

    @property
    def n_parameters(self) -> int:
        """The coefficients and thresholds that are not aliased; in a penalised model, not zero."""
        return self._result.n_parameters

    @property
    def df_resid(self) -> int:
        """`n_obs` less `n_parameters`."""
        return self.n_obs - self.n_parameters

    @property
    def aic(self) -> float:
        """Akaike's information criterion; NaN for a fractional outcome."""
        return self._result.aic

    @property
    def bic(self) -> float:
        """Schwarz's Bayesian information criterion; NaN where `aic` is."""
        return self._result.bic

    @property
    def pseudo_r2(self) -> dict[str, float]:
        """Under the keys "mcfadden", "cox_snell" and "nagelkerke"."""
        return diagnostics.pseudo_r2(self._result)

    def vif(self) -> Any:
        """Measure how much each term overlaps with the others.

        Returns
        -------
        frame
            Each `term`, its generalised variance inflation factor `vif`, its `df`, and `scaled`, which is `vif` to
            the power `1 / (2 df)`, for comparing terms.
        """
        return diagnostics.vif(self._result)

    def influence(self) -> Any:
        """Measure how much each row moves a binary model.

        Returns
        -------
        frame
            For each row used, its position `row` in the data, `fitted`, `residual`, `pearson_residual`,
            `deviance_residual`, `leverage` and `cooks_distance`. With frequency weights, those of one repeat.
        """
        return captioned(self._result, diagnostics.influence(self._result))

    # Effects.

    def odds_ratios(
        self, level: float = 0.95, method: str | None = None, *, per: Units = None, crude: bool = False
    ) -> Any:
        """Give an odds ratio for each coefficient, grouped by variable, with the reference levels.

        In a curve or an interaction a coefficient is no effect by itself: `odds_table` compares stated values.

        Parameters
        ----------
        level : float, default 0.95
            The confidence level.
        method : {"wald", "profile"}, optional
            As for `conf_int`.
        per : dict or "sd", optional
            Units for numeric variables, as in `{"age": 10, "weight": "sd"}`. "sd" alone applies to all.
        crude : bool, default False
            Whether to add the odds ratio from each variable alone, on the same rows.

        Returns
        -------
        frame
            `variable`, `level`, `term`, `events`, `total`, `odds_ratio`, `lower`, `upper` and `p_value`. An ordinal
            model's events are its highest class. Under a penalty, `dropped` marks the terms that it removed.
        """
        return odds_ratios(self._result, level, method, per, crude)

    def odds_table(
        self, level: float = 0.95, method: str | None = None, *, per: Units = None, crude: bool | None = None
    ) -> TextTable:
        """Lay out the odds ratios for a paper, each as a comparison of stated values.

        A variable in an interaction is compared at each level or quartile of its partners, and a curved one at its
        10th, 25th, 75th and 90th percentiles against its median.

        Parameters
        ----------
        level : float, default 0.95
            The confidence level.
        method : {"wald", "profile"}, optional
            As for `conf_int`.
        per : dict or "sd", optional
            As for `odds_ratios`.
        crude : bool, optional
            Whether to show crude odds ratios; by default, where the model can give them.

        Returns
        -------
        TextTable
            It saves as CSV, Markdown or LaTeX.
        """
        result = self._result
        crude = result.has_rows and result.method.has_inference if crude is None else crude
        return odds_table(result, comparisons(result, level=level, method=method, per=per, crude=crude), level, method)

    def marginal_effects(self, level: float = 0.95) -> Any:
        """Give each variable's average effect on the risk, through all its interactions and transforms.

        Parameters
        ----------
        level : float, default 0.95
            The confidence level.

        Returns
        -------
        frame
            `variable`, `level`, `term`, `type`, `estimate`, `se`, `lower`, `upper` and `p_value`. The type "slope" is
            per unit of the column, and "difference" is from the reference level, or from 0 to 1.
        """
        return effects.marginal_effects(self._result, level)

    def adjusted_risks(self, variable: str | None = None, at: Sequence[Any] | None = None, level: float = 0.95) -> Any:
        """Give the mean risk if every row had each value of a column.

        Parameters
        ----------
        variable : str, optional
            A column of the model; by default each in turn.
        at : list, optional
            Its values; by default its levels, or its quartiles.
        level : float, default 0.95
            The confidence level.

        Returns
        -------
        frame
            `variable`, `level`, `risk`, `se`, `lower` and `upper`.
        """
        return effects.adjusted_risks(self._result, variable, at, level)

    # Tests, and the choice of terms.

    def term_tests(self, test: str | None = None) -> Any:
        """Test each term that is part of no interaction, as R's `drop1` does.

        Parameters
        ----------
        test : {"lr", "wald"}, optional
            By default a likelihood ratio, but Wald's test with robust errors or without the rows.

        Returns
        -------
        frame
            `term`, `test`, `statistic`, `df` and `p_value`. Where the statistic is F, also `denominator_df`.
        """
        return hypotheses.term_tests(self._result, test)

    def lr_test(self, other: Model) -> Test:
        """Compare two models of the same rows by their likelihood ratio.

        Parameters
        ----------
        other : Model
            One that is nested in this one, or that this one is nested in.

        Returns
        -------
        Test
            Its `statistic`, `df` and `p_value`.
        """
        require(isinstance(other, Model), "other", "a fitted model", other)
        return hypotheses.lr_test(self._result, other._result)

    def wald_test(self, contrasts: Any, values: Any = 0.0) -> Test:
        """Test that combinations of the coefficients equal some values.

        Parameters
        ----------
        contrasts : str, dict, row of numbers, or a list of those
            Each is a term's name, a dict from name to multiplier, or a multiplier for every coefficient.
        values : float or list, default 0
            What each combination is tested against.

        Returns
        -------
        Test
            Its `statistic`, `df` and `p_value`.
        """
        return hypotheses.wald_test(self._result, contrasts, values)

    def proportional_odds_test(self) -> Any:
        """Test an ordinal model by Brant's method, overall and for each term.

        Returns
        -------
        frame
            `term`, `statistic`, `df` and `p_value`. A small one says that the effect differs between thresholds.
        """
        return hypotheses.proportional_odds_test(self._result)

    def select(self, criterion: str = "aic", keep: Sequence[str] = ()) -> Self:
        """Choose terms by stepwise selection from this model, on the same rows.

        Parameters
        ----------
        criterion : {"aic", "bic"}, default "aic"
            What each step must lower.
        keep : list of str, optional
            Terms that stay. So do those within an interaction that stays.

        Returns
        -------
        Model
            The one reached. Its p-values do not allow for the selection, but its `evaluate` selects again.
        """
        return type(self)(selection.select(self._result, criterion, keep))

    @property
    def labels(self) -> dict[str, str]:
        """What an SPSS, Stata or SAS file says that each column is. Tables show these in place of the names."""
        return self._result.labels

    # Predictions.

    @property
    def threshold(self) -> float:
        """The probability above which a row is called an event. It can be set, and is saved with the model."""
        return self._threshold

    @threshold.setter
    def threshold(self, value: float) -> None:
        self._threshold = self._checked_threshold(value)

    def _threshold_or(self, given: float | None) -> float:
        return self._threshold if given is None else self._checked_threshold(given)

    def _checked_threshold(self, given: float) -> float:
        require_threshold(given)
        if self._result.family.classes > 2:
            raise SettingError("threshold applies to two classes. Of several, the likeliest is predicted.")
        return float(given)

    def predict(
        self,
        data: Any = None,
        *,
        kind: str = "probability",
        interval: bool = False,
        level: float = 0.95,
        unseen: str = "error",
        **reading: Any,
    ) -> Any:
        """Give each row's probability of the event, or of each of several classes.

        Parameters
        ----------
        data : frame, dict of columns or path, optional
            By default the rows fitted.
        kind : {"probability", "log-odds", "odds"}, default "probability"
            The scale of the result.
        interval : bool, default False
            Whether to add confidence limits, for a binary model.
        level : float, default 0.95
            The confidence level.
        unseen : {"error", "missing", "reference"}, default "error"
            What a level that the fit did not see counts as.
        **reading
            How to read a file: `sheet`, `encoding`, `separator`, `decimal`, `header` and `skip_rows`, as in `fit`.

        Returns
        -------
        ndarray or frame
            In the order of the rows, with NaN where a value is missing. With `interval`, a frame of the prediction,
            `lower`, `upper` and `se_log_odds`. For a Dask frame, a lazy Series or frame with its index.
        """
        if is_dask(data):
            each = partial(
                self._for_workers().predict, kind=kind, interval=interval, level=level, unseen=unseen, **reading
            )
            return lazy.by_partition(each, data, kind.replace("-", "_"), self.classes)
        new = predictions.new_data(data, reading, unseen)
        return predictions.predict(self._result, new, kind=kind, interval=interval, level=level)

    def _for_workers(self) -> Model:
        twin = object.__new__(Model)
        twin._result = replace(self._result, training=None)
        twin._threshold = self._threshold
        return twin

    def predict_class(
        self, data: Any = None, threshold: float | None = None, *, unseen: str = "error", **reading: Any
    ) -> Any:
        """Give the event where its probability is above a threshold; of several classes, the likeliest.

        Parameters
        ----------
        data : frame, dict of columns or path, optional
            By default the rows fitted.
        threshold : float, optional
            By default the model's.
        unseen : {"error", "missing", "reference"}, default "error"
            What a level that the fit did not see counts as.
        **reading
            How to read a file: `sheet`, `encoding`, `separator`, `decimal`, `header` and `skip_rows`, as in `fit`.

        Returns
        -------
        ndarray
            One of `classes` for each row, or None where a value is missing.
        """
        if is_dask(data):
            each = partial(self._for_workers().predict_class, threshold=threshold, unseen=unseen, **reading)
            return lazy.by_partition(each, data, "predicted", ())
        p = self.predict(data, unseen=unseen, **reading)
        return predictions.as_classes(self.classes, self._threshold_or(threshold), p)

    @cached_property
    def _score_quickly(self) -> Callable[[Mapping[str, Any]], float | None]:
        return quick_scorer(self._result)

    def predict_one(self, row: Mapping[str, Any], unseen: str = "error") -> Any:
        """Give what `predict` gives for one row, in microseconds for a binary model.

        Parameters
        ----------
        row : dict
            From column to value.
        unseen : {"error", "missing", "reference"}, default "error"
            What a level that the fit did not see counts as.

        Returns
        -------
        float or ndarray
            The probability of the event, or of each of several classes.
        """
        if (quick := self._score_quickly(row)) is not None:
            return quick
        found = self.predict(predictions.as_columns(row), unseen=unseen)[0]
        return found if found.ndim else float(found)

    def explain(self, row: Any, unseen: str = "error", **reading: Any) -> Any:
        """Split the log-odds of one row, or of many, into a baseline and a share for each term.

        Parameters
        ----------
        row : dict, frame or path
            From column to value; or many rows, as for `predict`.
        unseen : {"error", "missing", "reference"}, default "error"
            What a level that the fit did not see counts as.
        **reading
            How to read a file, as in `predict`.

        Returns
        -------
        frame
            For one row, `term` and `log_odds`, which add up to the row's. For many, a row for each, with a column for
            the baseline and for each term, and NaN where there is no prediction. The baseline is the average row's; in
            an estimator's `model_`, which has no means, it is that of a row of zeros.
        """
        new = predictions.new_data(row, reading, unseen)
        if new is None or (explanations.is_one_row(row) and not reading):
            return explanations.explain_row(self._result, row, unseen)
        return explanations.explain_rows(self._result, new)

    def evaluate(
        self,
        data: Any = None,
        *,
        threshold: float | None = None,
        weights: str | None = None,
        folds: int | None = None,
        bootstrap: int | None = None,
        random_state: int = 0,
        unseen: str = "error",
        **reading: Any,
    ) -> Evaluation:
        """Measure how well the model predicts.

        Folds and resamples keep clusters together, and repeat any selection of terms or tuning of a penalty.

        Parameters
        ----------
        data : frame, dict of columns or path, optional
            Rows whose outcome is known; by default the rows fitted.
        threshold : float, optional
            By default the model's.
        weights : str, optional
            A column of `data`; by default the one that the fit used, if that is there.
        folds : int, optional
            Cross-validate with so many folds.
        bootstrap : int, optional
            Correct for optimism with so many resamples.
        random_state : int, default 0
            Seeds the folds or the resamples.
        unseen : {"error", "missing", "reference"}, default "error"
            What a level that the fit did not see counts as.
        **reading
            How to read a file: `sheet`, `encoding`, `separator`, `decimal`, `header` and `skip_rows`, as in `fit`.

        Returns
        -------
        Evaluation
            Every measure, and which rows it comes from.
        """
        return performance.evaluate(
            self._result,
            predictions.new_data(data, reading, unseen),
            threshold=self._threshold_or(threshold),
            weights=weights,
            folds=folds,
            bootstrap=bootstrap,
            random_state=random_state,
        )

    # Figures and files.

    @property
    def plot(self) -> Plots:
        """The model's figures, such as `model.plot.forest()`."""
        return Plots(self._result, self._threshold)

    def report(
        self, path: Place, data: Any = None, *, title: str | None = None, per: Units = None, unseen: str = "error"
    ) -> None:
        """Write one self-contained HTML file.

        Parameters
        ----------
        path : path
            Where to write it.
        data : frame, dict of columns or path, optional
            Rows on which to measure performance; by default the rows fitted.
        title : str, optional
            By default it names the outcome.
        per : dict or "sd", optional
            As for `odds_ratios`.
        unseen : {"error", "missing", "reference"}, default "error"
            What a level that the fit did not see counts as.
        """
        new = predictions.new_data(data, {}, unseen)
        check_output(path, [*self._result.provenance.files, *(matching_files(data) if is_path(data) else ())])
        self._write(path, report_page(self._result, new, threshold=self._threshold, title=title, per=per).encode())

    def save(self, path: Place) -> None:
        """Write a JSON file for `logitkit.load`. It holds no rows of data, and every later release opens it.

        Parameters
        ----------
        path : path
            Where to write it.
        """
        from logitkit.model import file

        self._write(path, file.to_json(self._result, self._threshold).encode())

    def to_sql(self, event: Any = None, dialect: str | None = None) -> str:
        """Write the model as one SQL expression over the raw columns.

        Parameters
        ----------
        event : optional
            The class whose probability is wanted. Of two, by default the event.
        dialect : {"sqlite", "duckdb", "postgres", "mysql", "mariadb", "sqlserver", "bigquery", "snowflake", "spark"}
            By default a longer expression that runs in each of the first three.

        Returns
        -------
        str
            An expression that is NULL for a missing or unreadable value, or an unseen level.
        """
        from logitkit.model.export.sql.expression import to_sql

        return to_sql(self._result, event, dialect)

    def to_onnx(self, path: Place | None = None) -> Any:
        """Write the model as an ONNX graph, in which each column is an input vector of doubles or strings.

        Parameters
        ----------
        path : path, optional
            A file to write it to as well.

        Returns
        -------
        onnx.ModelProto
            Its output is `probability`.
        """
        graph = to_onnx(self._result)
        if path is not None:
            self._write(path, graph.SerializeToString())
        return graph

    def _write(self, path: Place, content: bytes) -> None:
        check_output(path, self._result.provenance.files)
        with replacing(path) as temporary:
            temporary.write_bytes(content)


def load(path: Place) -> Model:
    """Open a model file. Loading runs no code.

    Parameters
    ----------
    path : path
        A file that `Model.save` wrote.

    Returns
    -------
    Model
        It predicts as the saved one did, and has no rows.
    """
    from logitkit.model import file

    result, threshold = file.load(path)
    model = Model(result)
    model._threshold = threshold
    return model
