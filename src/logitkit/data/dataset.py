"""What is fitted, wherever it came from."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from logitkit._support.outputs import Place
from logitkit.data.formula.schema import Schema, Term
from logitkit.data.outcome import Outcome
from logitkit.errors import DataError
from logitkit.families import Family
from logitkit.matrix import Source
from logitkit.matrix.sources.parts import Parts

Remark = tuple[str, str]  # A heading and its text, for the summary.


class Provenance(NamedTuple):
    """Where the rows came from, and what was decided on the way."""

    n_dropped: int = 0
    dropped: Mapping[str, int] = {}  # Rows, by reason. A row can have several.
    remarks: Sequence[Remark] = ()
    files: Sequence[Place] = ()  # Which no output may replace.
    frame_kind: str = "polars"  # The library whose frames the user has, and gets back.

    def noting(self, *remarks: Remark) -> Provenance:
        return self._replace(remarks=(*self.remarks, *remarks))


class Grouping(NamedTuple):
    """Rows that belong together, such as clusters or matched sets. Their codes are in `Response.groups`."""

    name: str  # Of its column, or columns.
    n_groups: int


class Observations(ABC):
    """The rows themselves: a table's in memory, a table's in parts, or a matrix's."""

    @abstractmethod
    def source(self, schema: Schema, family: Family) -> Source: ...

    def row_parts(self) -> Parts | None:
        """Of `Rows`, if these are a table's."""
        return None

    def bad_value(self) -> DataError | None:
        """The error for a value that is not finite, where the rows were not checked as they were read."""
        return None


@dataclass(frozen=True, kw_only=True)
class Dataset:
    schema: Schema
    outcome: Outcome
    family: Family
    observations: Observations
    groupings: Mapping[str, Grouping] = field(default_factory=dict)
    provenance: Provenance = field(default=Provenance())

    @cached_property
    def source(self) -> Source:
        return self.observations.source(self.schema, self.family)

    @property
    def fits_intercept(self) -> bool:
        return self.schema.intercept and self.family.fits_intercept

    def with_terms(self, terms: Iterable[Term], *, add_intercept: bool = False) -> Dataset:
        """The same rows, levels and knots."""
        return replace(self, schema=self.schema.with_terms(terms, add_intercept=add_intercept))
