"""A table's rows with their outcomes: in memory, or in parts on disk or on a cluster."""

from dataclasses import dataclass
from functools import partial
from operator import attrgetter

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.dataset import Observations
from logitkit.data.formula.schema import Schema
from logitkit.data.matching import matched_source
from logitkit.data.rows import Rows
from logitkit.families import Family
from logitkit.matrix import Block, Response, Source
from logitkit.matrix.sources.held import Held
from logitkit.matrix.sources.memory import InMemory
from logitkit.matrix.sources.parts import Partitioned, Parts


@dataclass(frozen=True)
class Sample(Observations):
    """Rows in memory, which a model can keep, resample and average over."""

    rows: Rows
    response: Response

    def source(self, schema: Schema, family: Family) -> Source:
        if not family.independent_rows:
            return matched_source(self.rows.design(schema), self.response)
        block = Block(self.rows.design(schema, centred=schema.intercept), self.response)
        return InMemory.split(block, None, family.pass_factor)

    def row_parts(self) -> Parts:
        return Held([self.rows])

    def quantiles(self, name: str, shares: Array) -> Array:
        """Of a column, with its rows repeated as their frequency weights say, and interpolated as NumPy does."""
        values = self.rows.values(name)
        if not len(self.response.repeats):
            return np.quantile(values, shares)
        order = np.argsort(values)
        ends = self.response.repeats[order].cumsum()
        ranks = shares * (ends[-1] - 1)
        lower, upper = (
            values[order[np.searchsorted(ends, rank, "right")]] for rank in (np.floor(ranks), np.ceil(ranks))
        )
        return lower + (upper - lower) * (ranks % 1)

    def take(self, positions: Array) -> Sample:
        return Sample(self.rows.take(positions), self.response.pick(positions))


@dataclass(frozen=True)
class Stream(Observations):
    """A `Sample` in each part. They last only as long as the data is open."""

    samples: Parts

    def source(self, schema: Schema, family: Family) -> Source:
        first = self.samples.only([k == 0 for k in range(len(self.samples.items))])
        centre = first.reduce(partial(_centre, schema))
        return Partitioned(self.samples.map(partial(_block, schema, centre)).persist())

    def row_parts(self) -> Parts:
        return self.samples.map(attrgetter("rows"))


def _centre(schema: Schema, sample: Sample) -> Array:
    return sample.rows.design(schema, centred=schema.intercept, coded=True).centre


def _block(schema: Schema, centre: Array, sample: Sample) -> Block:
    return Block(sample.rows.design(schema, coded=True).recentred(centre), sample.response)
