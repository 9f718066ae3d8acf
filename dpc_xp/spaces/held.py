"""The answers that need no search, for any space whose columns are plain arrays on one device."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np

from ..arrays import (
    Array,
    HostArray,
    arange,
    asarray,
    cast,
    count_by,
    flat,
    full,
    indices_of,
    namespace,
    scatter,
    take,
)
from ..arrays.devices import Origin
from ..arrays.fixed_point import by_group, exact_totals
from ..arrays.workers import Workers
from ..geometry.metrics import Metric
from . import inputs
from .clouds import Clouds
from .indexed import quantile
from .lists import HeldLists
from .protocol import NeighbourLists, Reader


@dataclass(eq=False)
class HeldSpace:
    """`Space` describes the attributes, and the questions."""

    X: Array
    origin: Origin
    clouds: Clouds
    row: Array
    point_of_row: Array
    weight: Array
    copies: Array | None
    weights_given: bool = False
    given_rho: Array | None = None
    taking_part: Array | None = None
    metric: Metric = field(init=False)
    workers: Workers = field(init=False)
    _density_lists: HeldLists | None = field(default=None, init=False)

    @property
    def size(self) -> int:
        return self.row.shape[0]

    @property
    def points(self) -> Array:
        return arange(self.size, self.row)

    def keep_rows(self) -> None:
        self.X = namespace(self.X).asarray(self.X, copy=True)

    def sample(self, share: HostArray) -> Array:
        xp, row = namespace(self.row), self.clouds.within(self.row, self.X.shape[0])
        if self.taking_part is not None:  # The same points are drawn as if the other rows were not there.
            by_cloud = xp.reshape(cast(self.taking_part, xp.int32), (self.clouds.count, -1))
            row = flat(xp.cumulative_sum(by_cloud, axis=1))[self.row] - 1
        sample = self.listed(quantile.in_sample(row, self.clouds.spread(share, self.weight)))
        return sample[self.clouds.subset(sample).order(self.row[sample])]

    def per_point(self, values: Any, name: str = "values") -> Array:
        return self.at_rows(inputs.per_row(name, values, self.X, self.origin.shape))

    def at_rows(self, values: Array) -> Array:
        if np.all(self.clouds.empty):
            return full(self.size, 0, values)
        column, copies = values[self.row], self.copies
        if copies is None or not np.any(self.clouds.empty):
            return column
        return namespace(column).where(copies > 0, column, asarray(0, column))

    def listed(self, marked: Array) -> Array:
        return indices_of(marked)

    def reader(self, points: Array) -> Reader:
        return partial(self.workers.gather, indices=asarray(points, self.row))

    def numbered(self, points: Array) -> Array:
        return scatter(
            "set", full(self.size, -1, self.row), asarray(points, self.row), arange(points.shape[0], self.row)
        )

    def rows_by_label(self, label: Array, count: int) -> Array:
        return count_rows(label, count, self.copies)

    def by_label(self, how: Literal["add", "max"], values: Array, label: Array, count: int) -> Array:
        return by_group(how, values, label, count)

    def look_up(self, table: Array, label: Array) -> Array:
        return self.workers.gather(table, label)

    def as_table(self, values: Array) -> Array:
        return values

    def on_tables(self, step: Callable[..., Sequence[Array]], *tables: Array) -> Sequence[Array]:
        return step(*tables)

    def local(self) -> Self:
        return self

    def lengths_to(self, others: Array) -> Array:
        width = math.prod(others.shape[:-1]) * self._coordinates.shape[0]
        return self.workers.each(
            lambda part: lengths_between(self.metric, self._coordinates, part, others[..., part]),
            self.size,
            width,
        )

    def coordinate(self, axis: int) -> Array:
        return self._coordinates[axis, : self.size]

    def locate(self, points: Array) -> Array:
        self.metric.check_unchanged()
        return take(self._coordinates, asarray(points, self.row))

    @property
    def _coordinates(self) -> Array:
        """As `(axes, points)`, perhaps padded."""
        raise NotImplementedError

    def _lists_for_parents(self, known: NeighbourLists | None) -> HeldLists | None:
        """Return the given lists, or else hand over those that were kept from the density."""
        lists, self._density_lists = known or self._density_lists, None
        assert isinstance(lists, HeldLists | None)
        return lists

    def _merged_into(self, kept: Array, stand_in: Array, **changes: Any) -> Self:
        """Return the space of the points `kept`, in that order, with the rows and weights that each stands for."""
        size = kept.shape[0]
        new_point = scatter("set", full(self.size + 1, -1, kept), kept, arange(size, kept))[stand_in]
        point_of_row = namespace(kept).concat([new_point, full(1, -1, new_point)])[self.point_of_row]
        weight, copies = (
            exact_totals(self.weight, new_point + 1, size + 1)[1:],
            count_rows(point_of_row, size),
        )
        return replace(
            self, row=self.row[kept], point_of_row=point_of_row, weight=weight, copies=copies, **changes
        )


def lengths_between(metric: Metric, coordinates: Array, own: slice | Array, others: Array) -> Array:
    """Return the lengths from some points to their entries of `others`."""
    here = coordinates[:, own] if isinstance(own, slice) else take(coordinates, own)
    return metric.length(here if others.ndim == 1 else here[:, None, :], take(coordinates, others))


def count_rows(label: Array, count: int, copies: Array | None = None) -> Array:
    if copies is None:
        return count_by(label + 1, count + 1)[1:]
    return scatter("add", full(count + 1, 0, label), label + 1, copies)[1:]
