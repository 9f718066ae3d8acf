"""The answers that need no distances, for any space whose columns are plain arrays on one device."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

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
)
from ..arrays.devices import Origin
from ..arrays.fixed_point import by_group
from ..arrays.workers import Workers
from . import inputs
from .clouds import Clouds
from .indexed import quantile
from .protocol import Reader


class HeldSpace:
    """`Space` describes the attributes, and the questions."""

    X: Array
    origin: Origin
    clouds: Clouds
    workers: Workers
    size: int
    row: Array
    point_of_row: Array
    weight: Array
    copies: Array | None
    taking_part: Array | None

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


def count_rows(label: Array, count: int, copies: Array | None = None) -> Array:
    if copies is None:
        return count_by(label + 1, count + 1)[1:]
    return scatter("add", full(count + 1, 0, label), label + 1, copies)[1:]
