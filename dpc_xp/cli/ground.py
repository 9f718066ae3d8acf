"""`height`: z above the nearest ground point in x and y, among the ground of all the LAS inputs."""

import argparse
import math
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .. import files
from ..arrays import Array, HostArray
from ..spaces import space_for
from .choice import resources
from .messages import in_flags
from .runners import Arrays, Read, Runner

HEIGHT = "height"

_GROUND_CLASS = 2
_DIGITS = 9  # Finer than any survey, and coarser than the rounding of z: 102.3 − 100.3 is 2.


class _Survey(NamedTuple):
    wanting: int  # The rows that need a height.
    x_axis: files.Axis


def is_las(path: Path) -> bool:
    return path.suffix.lower() in (".las", ".laz")


def is_height(name: str) -> bool:
    return name.strip().casefold() == HEIGHT


def lacks_height(source: files.PointFile) -> bool:
    """Whether it is for us to compute."""
    return is_las(source.path) and not any(map(is_height, source.columns))


def with_height(source: files.PointFile, height: HostArray) -> files.PointFile:
    return replace(source, columns={**source.columns, HEIGHT: height})


def heights_by_file(args: argparse.Namespace, runner: Runner) -> list[Array | None]:
    """The height of each row, for every input that lacks them."""
    paths = list(filter(is_las, args.inputs))
    surveys, arrays = runner.gather(_survey, paths, read=runner.read, with_rows=True) if paths else ([], {})
    sizes = [survey.wanting for survey in surveys]
    if not any(sizes):
        return [None] * len(args.inputs)
    if not len(arrays["ground"]):
        which = "it has no" if len(args.inputs) == 1 else "no input has"
        raise ValueError(
            f"{paths[np.flatnonzero(sizes)[0]]}: has no column {HEIGHT!r}, and {which} ground points (class 2) "
            "to measure it from; classify the ground first, or use z"
        )
    heights = _above(arrays["ground"], arrays["rows"], surveys, args, runner)
    found = {
        path: x for path, x, size in zip(paths, runner.split(heights, sizes), sizes, strict=True) if size
    }
    return [found.get(path) for path in args.inputs]


def heights_at(xyz: Array, args: argparse.Namespace, runner: Runner) -> Array | None:
    """The heights of a few points; None without ground."""
    paths = list(filter(is_las, args.inputs))
    surveys, arrays = runner.gather(_survey, paths, read=runner.read, with_rows=False)
    return _above(arrays["ground"], xyz, surveys, args, runner) if len(arrays["ground"]) else None


def _survey(path: Path, read: Read, with_rows: bool) -> tuple[_Survey, Arrays]:
    source = read(path)
    xyz, in_use = source.numbers(list("xyz")), source.rows_in_use()
    is_ground = source.attribute("classification") == _GROUND_CLASS
    ground = xyz[is_ground if in_use is None else is_ground & in_use]
    rows = xyz if with_rows and lacks_height(source) else np.empty((0, 3))
    return _Survey(len(rows), source.axis("x")), {"ground": ground, "rows": rows}


def _above(
    ground: Array, xyz: Array, surveys: list[_Survey], args: argparse.Namespace, runner: Runner
) -> Array:
    if not len(xyz):
        return xyz[:, 2]
    plan, places = ground[:, :2], xyz[:, :2]
    if axis := next((survey.x_axis for survey in surveys if survey.x_axis.geographic), None):
        # Away from the equator, a step in longitude is shorter than one in latitude.
        latitude = float(plan[:, 1].min() + plan[:, 1].max()) / 2 * ((axis.unit or files.DEGREE).radians or 0)
        plan, places = (x * np.array([math.cos(latitude), 1]) for x in (plan, places))
    with in_flags(args), runner.sampling(min(len(ground) / len(xyz), 1)):
        space = space_for(plan, resources(args))
        nearest, _ = space.by_rows().nearest_to(places, HEIGHT)
    below = space.reader(nearest)(space.per_point(ground[:, 2]))
    return runner.from_fit((xyz[:, 2] - below).round(_DIGITS))
