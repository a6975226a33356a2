"""A fitted model, by term."""

import os
from typing import TYPE_CHECKING, Any

from logitkit._support.outputs import Place, check_output
from logitkit._support.progress import tracked
from logitkit._support.text import Summary, coefficient_table, number
from logitkit._support.wording import counted, listed, printable
from logitkit.data.formula.variables import Factor
from logitkit.model import storage
from logitkit.model.deploying import Deploying
from logitkit.model.effects import Effects
from logitkit.model.evaluating import Evaluating
from logitkit.model.odds import Odds
from logitkit.model.selecting import Selecting
from logitkit.model.text_table import TextTable

if TYPE_CHECKING:
    from logitkit.model.plotting import Plots

_METHODS = {"firth": "Firth's penalised likelihood, with profile intervals and likelihood-ratio p-values"}


class Model(Odds, Effects, Selecting, Evaluating, Deploying):
    """`coef`, `se`, `p_values` and `cov` follow the order of `terms`. Tables come as frames of the kind that was
    fitted."""

    def __repr__(self) -> str:
        formula = printable(self.formula)
        return (
            f"<logitkit.Model {formula if len(formula) < 200 else formula[:200] + '…'}, {counted(self.n_obs, 'row')}>"
        )

    def summary(self, level: float = 0.95) -> Summary:
        """Text in a terminal, and HTML in a notebook."""
        inferring = self._has_inference
        columns = [self.coef, *([self.se, self.p_values, self.conf_int(level)] if inferring else [])]
        if self._family.outputs == 1:
            tables = {"": coefficient_table(self.terms, level, *columns)}
        else:
            against = f" against {self.classes[0]}" if self._family.relative else ""
            tables = {
                f"{name}{against}": coefficient_table(self.terms, level, *(column[k] for column in columns))
                for k, name in enumerate(self.classes[self._family.relative :])
            }
        if self._family.name == "ordinal":
            cuts = zip(self.classes, self.classes[1:], self.thresholds, self.thresholds_se, strict=False)
            rows = [[f"{low} | {high}", number(value), number(se)] for low, high, value, se in cuts]
            tables["logit P(Y <= class) = threshold - x·coef"] = [["Threshold", "Estimate", "Std. error"], *rows]
        measures = [("Log-likelihood", f"{self.loglik:.4f} (null {self.null_loglik:.4f})")]
        if inferring and "Weights" not in dict(self._provenance.remarks):
            measures += [
                ("AIC, BIC", f"{self.aic:.2f}, {self.bic:.2f}"),
                ("McFadden's R²", f"{self.pseudo_r2['mcfadden']:.4f}"),
            ]
        return Summary(self._facts(), tables, measures, self.warnings)

    def odds_table(
        self, level: float = 0.95, method: str | None = None, *, per: Any = None, crude: bool | None = None
    ) -> TextTable:
        """`odds_ratios`, laid out for a paper. It saves as CSV, Markdown or LaTeX."""
        from logitkit.model.reporting import odds_table

        crude = self._origin is not None and self._has_inference if crude is None else crude
        table = odds_table(self._odds_ratios(level, method, per, crude), level)
        table.sources = self._sources
        return table

    @property
    def plot(self) -> "Plots":
        from logitkit.model.plotting import Plots

        return Plots(self)

    def report(self, path: Place, data: Any = None, *, title: str | None = None, per: Any = None) -> None:
        """Write one self-contained HTML file. Performance is measured on `data` if given, or else on the rows
        fitted."""
        from logitkit.model.page import render
        from logitkit.model.reporting import sections

        check_output(path, [data] if isinstance(data, str | os.PathLike) else [])
        with self._writing(path) as temporary:
            parts = list(tracked(sections(self, data, per), "Report"))
            page = render(title or f"Logistic regression of {self.outcome}", self.formula[:2000], self.warnings, parts)
            temporary.write_text(page, "utf-8")

    def save(self, path: Place) -> None:
        """Write a JSON file for `logitkit.load`. It holds no rows of data."""
        with self._writing(path) as temporary:
            temporary.write_text(storage.to_json(self), "utf-8")

    def _facts(self) -> list[tuple[str, str]]:
        outcome = self._outcome
        weights = self._estimates.class_weights
        n_dropped, dropped, remarks = self._provenance
        rows = f"{self.n_obs:,} used"
        if outcome.trials is not None:
            facts = [("Event", f"{outcome.name} out of {outcome.trials}")]
            rows += f", with {counted(weights[1], 'event')} in {counted(sum(weights), 'trial')}"
        elif len(self.classes) == 2:
            facts = [("Event", f"{outcome.name} = {self.classes[1]} (against {self.classes[0]})")]
            rows += f", with {counted(weights[1], 'event')}"
        else:
            counts = (f"{name} ({weight:,.0f})" for name, weight in zip(self.classes, weights, strict=True))
            facts = [("Outcome", f"{outcome.name}, {self._family.name}: {listed(counts, 12)}")]
        reasons = listed((f"{reason} ({count:,})" for reason, count in (dropped or {}).items()), 20)
        facts += [("Rows", rows), ("Dropped", f"{counted(n_dropped, 'row')}: {reasons}" if n_dropped else "none")]
        factors = [] if self._schema.every_level else [v for v in self._schema.used if isinstance(v, Factor)]
        facts.append(("Reference", listed((f"{v.name} = {v.levels[v.reference]}" for v in factors), 30)))
        facts += [("Offset", outcome.offset or ""), ("Method", _METHODS.get(self.method, ""))]
        facts.append(
            ("Errors", "" if self._estimates.errors in ("model", None) else f"robust ({self._estimates.errors})")
        )
        return [(name, text) for name, text in [*facts, *remarks] if text]


def load(path: Place) -> Model:
    """A model that `save` wrote. Loading runs no code."""
    return storage.load(path, Model)
