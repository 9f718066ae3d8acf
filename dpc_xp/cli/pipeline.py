"""From the inputs to the outputs: the same steps for one file or many, in one process or on Dask."""

import argparse
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import array_api_compat as compat
import numpy as np

from .. import files
from ..arrays import Array, HostArray, to_host
from ..spaces.indexed.build import workers_for
from . import ground, outputs, report, selection
from .choice import model_for, resources
from .messages import in_flags
from .ruler import Ruler, ruler_for
from .runners import Arrays, Read, Runner, ThreadRunner
from .selection import Outline, WholeCloud
from .spacing import point_spacing
from .table import cluster_table


def run(args: argparse.Namespace) -> None:
    outputs.check_distinct(args.inputs)
    with _runner(args) as runner, outputs.prepared(args, runner) as labelled:
        cloud = _read_cloud(args, runner, labelled)
        ruler = ruler_for(args, cloud.outlines)
        model = model_for(args, ruler.options)
        X = ruler.measured(cloud.arrays.pop("X"))
        spacing = _spacing(X, cloud, model.metric, runner)

        with in_flags(args, cloud.sizes):
            X = runner.for_fit(X)
            started = time.perf_counter()
            labels = runner.from_fit(model.fit(X, **cloud.for_fit(args)).labels_)
            seconds = time.perf_counter() - started
            results = {"label": labels}
            if args.with_graph:
                results |= {"rho": runner.from_fit(model.rho_), "delta": runner.from_fit(model.delta_)}

        if labelled:
            by_file = (runner.split(column, cloud.sizes) for column in ruler.in_unit(results).values())
            runner.each(_write, cloud.outlines, labelled, *by_file, names=list(results), read=runner.read)
        if args.summary:
            table = cluster_table(model.clusters_, labels, cloud, ruler, args, runner)
            files.write_table(args.summary, table)
        if args.plot:
            _save_picture(args.plot, model, cloud, ruler)
        counts = to_host(np.bincount(labels + 1, minlength=model.n_clusters_ + 1))
        device = f"cuda:{X.device.id}" if compat.is_cupy_array(X) else "cpu"
        report.print_lines(
            report.describe_input(cloud, ruler, spacing)
            | report.describe_fit(model, args, ruler, counts[1:], int(counts[0]) - cloud.left_out.total())
            | {"device": device, "time": f"{seconds:.2f} s"}
        )


@contextmanager
def _runner(args: argparse.Namespace) -> Iterator[Runner]:
    with in_flags(args):
        workers = workers_for(np.empty(0), resources(args))
    if not args.scheduler:
        yield ThreadRunner(workers, args.device)
        return
    try:
        with import_module("dpc_xp.cli.dask_runner").connected(args.scheduler) as runner:
            yield runner
    finally:
        files.discard_unfinished(outputs.labelled_files(args))


def _read_cloud(args: argparse.Namespace, runner: Runner, labelled: list[Path]) -> WholeCloud:
    nothing = [None] * len(args.inputs)
    heights = ground.heights_by_file(args, runner) if selection.names_height(args) else nothing
    return WholeCloud(
        *runner.gather(_select, args.inputs, heights, labelled or nothing, args=args, read=runner.read)
    )


def _select(
    path: Path, height: HostArray | None, output: Path | None, args: argparse.Namespace, read: Read
) -> tuple[Outline, Arrays]:
    source = read(path)
    outline, arrays = selection.select(source, height, args)
    if args.metric == "precomputed" and len(outline.columns) == 1 < len(source):
        outline, arrays = _as_condensed(outline, arrays, output)
    if output:
        added = ["label", "rho", "delta"] if args.with_graph else ["label"]
        files.check_output(output, source, outline.columns, added)
    return outline, arrays


def _as_condensed(outline: Outline, arrays: Arrays, output: Path | None) -> tuple[Outline, Arrays]:
    """The file has a row for each pair of points, so its rows are not those that get labels."""
    if output and output.suffix.lower() != ".npy":
        raise ValueError(f"{output}: a condensed matrix has no rows to label; write to a .npy file")
    if outline.left_out.total():
        raise ValueError(f"{outline.path}: a condensed matrix has no rows to leave out; save a square one")
    points = (1 + math.isqrt(1 + 8 * outline.rows)) // 2
    return replace(outline, rows=points), arrays | {"X": arrays["X"][:, 0], "where": np.ones(points, bool)}


def _spacing(X: Array, cloud: WholeCloud, metric: str, runner: Runner) -> float | None:
    """The median of the files' own."""
    if metric in ("cosine", "precomputed"):
        return None
    by_file = (runner.split(x, cloud.sizes) for x in (X, cloud.arrays["where"]))
    found = list(filter(None, runner.each(_spacing_of_file, *by_file, metric=metric)))
    return float(np.median(found)) if found else None


def _spacing_of_file(X: HostArray, where: HostArray, metric: str) -> float | None:
    return point_spacing(X if where.all() else X[where], metric)


def _write(outline: Outline, output: Path, *results: HostArray, names: list[str], read: Read) -> None:
    added = dict(zip(names, results, strict=True))
    # Labels alone need no second reading of the input.
    source = files.PointFile(outline.path, added) if output.suffix.lower() == ".npy" else read(outline.path)
    files.write(output, source, added, outline.columns)


def _save_picture(path: Path, model: Any, cloud: WholeCloud, ruler: Ruler) -> None:
    outline, as_scan = cloud.outlines[0], dict[str, Any]()
    names = ruler.in_order(outline.columns)
    directions = "".join(axis.direction for axis in ruler.in_order(outline.axes))
    if outline.has_heights and directions in ("xy", "xyz") and model.metric != "cosine":
        as_scan["scan"] = True
        if directions == "xy" and ground.HEIGHT in cloud.arrays:
            names, as_scan["heights"] = [*names, ground.HEIGHT], cloud.arrays[ground.HEIGHT]
        elif directions == "xy" and len(cloud.position) == 3:
            names, as_scan["heights"] = [*names, list(cloud.position)[2]], cloud.arrays["position"][:, 2]
    with files.atomic(path) as temporary:
        import_module("dpc_xp.plot").save_overview(model, temporary, names, **as_scan)
