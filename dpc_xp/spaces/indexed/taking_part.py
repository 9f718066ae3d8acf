"""Rows that take no part. The space is built from the others alone, and then learns their places in the input."""

from dataclasses import replace
from typing import Any

from ...arrays import Array, arange, asarray, cast, flat, full, namespace, scatter, to_host
from ...arrays.devices import move
from .. import inputs
from ..protocol import LocalSpace


def mask_of(where: Any, X: Array, shape: tuple[int, ...]) -> Array | None:
    """Return the flat mask of the rows that take part, beside `X`; or None if all do."""
    if where is None:
        return None
    mask = inputs.as_mask(where)
    inputs.check_one_a_row("where", tuple(mask.shape), shape)
    return None if bool(namespace(mask).all(mask)) else flat(move(mask, X))


def placeholders(taking_part: Array, n_clouds: int) -> Array:
    """Mark the first row of each cloud in which none takes part. As one point, it spares all special cases."""
    xp = namespace(taking_part)
    by_cloud = xp.reshape(taking_part, (n_clouds, -1))
    return flat(~xp.any(by_cloud, axis=1)[:, None] & (arange(by_cloud.shape[1], by_cloud) == 0))


def among_all_rows(space: Any, X: Array, taking_part: Array, rows: Array) -> LocalSpace:
    """`space`, a dataclass, holds the given `rows` of `X`: those that take part, and placeholders."""
    xp, row = namespace(rows), rows[space.row]
    point_of_row = scatter("set", full(X.shape[0], -1, space.point_of_row), rows, space.point_of_row)
    empty = ~to_host(xp.any(xp.reshape(taking_part, (space.clouds.count, -1)), axis=1))
    space = replace(space, X=X, taking_part=taking_part, row=row, point_of_row=point_of_row)
    if not empty.any():
        return space
    copies = cast(taking_part[row], row.dtype) * (1 if space.copies is None else space.copies)
    point_of_row = xp.where(taking_part, point_of_row, asarray(-1, point_of_row))
    return replace(space, clouds=replace(space.clouds, empty=empty), copies=copies, point_of_row=point_of_row)
