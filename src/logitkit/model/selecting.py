"""Stepwise choice of terms."""

from collections.abc import Sequence
from typing import Self

from logitkit._support.checks import require_choice
from logitkit._support.progress import tracked
from logitkit._support.wording import listed
from logitkit.errors import SettingError
from logitkit.model.core import Core


class Selecting(Core):
    def select(self, criterion: str = "aic", keep: Sequence[str] = ()) -> Self:
        """The model that stepwise selection from this one reaches, on the same rows, by "aic" or "bic".

        Terms in `keep` stay, and so do those within an interaction that stays.
        """
        require_choice("criterion", criterion, "aic", "bic")
        if self.method != "ml" or self._rows_for("Selection").study.settings.sampling_weights:
            raise SettingError("Selection needs plain maximum likelihood, without sampling weights.")
        every = self._schema.terms
        keep = [keep] if isinstance(keep, str) else keep
        if unknown := set(keep) - {term.name for term in every}:
            raise SettingError(
                f"There is no term {min(unknown)!r}. They are {listed((term.name for term in every), 30)}."
            )
        best = self
        for _ in tracked(range(10 * len(every)), "Selection"):
            now = {term.name for term in best._schema.terms}
            moves = [term.name for term in best._schema.outermost() if term.name not in keep]
            moves += [term.name for term in every if {t.name for t in self._schema.within(term)} - now == {term.name}]
            schemas = (self._schema.with_terms(t for t in every if t.name in now ^ {move}) for move in moves)
            tried = (self._refitted(schema, "Selection") for schema in schemas if schema.terms or schema.intercept)
            rival = min(tried, key=lambda model: getattr(model, criterion), default=best)
            if getattr(rival, criterion) > getattr(best, criterion) - 1e-9:
                break
            best = rival
        if gone := [term.name for term in every if term.name not in {t.name for t in best._schema.terms}]:
            remark = f"by {criterion.upper()}, without {listed(gone, 30)}; p-values do not allow for that"
            best._provenance = best._provenance._replace(remarks=[*best._provenance.remarks, ("Selected", remark)])
        return best
