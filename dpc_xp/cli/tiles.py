"""`--scheduler`: many files as one cloud on Dask. The workers read and write them."""

import argparse
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from .. import files
from ..arrays import HostArray
from . import report, selection
from .arguments import model_for
from .ruler import ruler_for
from .spacing import point_spacing

try:
    import dask.array as da
    from distributed import Client, KilledWorker
except ModuleNotFoundError as error:
    remedy = 'run `pip install ".[dask]"` in a clone of dpc_xp'
    raise ImportError(f"--scheduler needs {error.name}; {remedy}") from error

from ..distributed.local import local_client
from ..spaces.dask.tasks import Tasks, each, fetch, keep_items

FORMATS = ".las", ".laz", ".parquet"


def run(args: argparse.Namespace) -> None:
    # A worker's current folder is not ours.
    inputs, folder = [path.absolute() for path in args.inputs], args.output and args.output.absolute()
    _check_formats(inputs)
    outputs = _outputs(inputs, folder) if folder else []
    try:
        with local_client() if args.scheduler == "local" else Client(args.scheduler):
            _cluster(args, inputs, outputs)
    except KilledWorker as error:
        raise MemoryError(
            "workers kept dying, most likely for lack of memory; give them more, split the largest files, "
            "or lower DASK_DPC_XP__PART_ROWS"
        ) from error
    finally:
        files.discard_unfinished(outputs)


def _check_formats(inputs: list[Path]) -> None:
    for path in inputs:
        if path.suffix.lower() not in FORMATS:
            raise ValueError(f"{path}: --scheduler takes {', '.join(FORMATS)} files; convert it")


def _outputs(inputs: list[Path], folder: Path) -> list[Path]:
    outputs = [folder / files.plain_laz_name(path.name) for path in inputs]
    # Some file systems ignore case.
    name, count = Counter(path.name.casefold() for path in outputs).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} inputs would be written as {name}, so they would clash; rename them")
    return outputs


def _cluster(args: argparse.Namespace, inputs: list[Path], outputs: list[Path]) -> None:
    started = time.perf_counter()
    named = selection.named_columns(args)
    read = each(_read, inputs, outputs or [None] * len(inputs), args=args, inputs=inputs)
    described, coordinates, *others = keep_items(read, 2 + len(named))
    outlines = fetch(described)
    ruler = ruler_for(args, outlines)
    columns, sizes = [outline.columns for outline in outlines], [outline.used for outline in outlines]
    X = _joined(coordinates, [(size, len(columns[0])) for size in sizes], [own.dtype for own in outlines])
    X = ruler.measured(X)
    per_row = {
        argument: _joined(values, [(size,) for size in sizes], [np.float64] * len(sizes))
        for argument, values in zip(named, others, strict=True)
    }
    model = model_for(args, ruler.options)
    spacings = [
        found for found in fetch(each(point_spacing, X.to_delayed().ravel(), metric=model.metric)) if found
    ]
    model.fit(X, **per_row)

    added = {"label": model.labels_.persist()}
    added |= {"rho": model.rho_, "delta": model.delta_} if args.with_graph else {}
    if outputs:
        chunks = (_by_file(array, sizes) for array in ruler.in_unit(added).values())
        fetch(each(_write, inputs, outputs, columns, *chunks, names=list(added)))
    counts = da.bincount(added["label"] + 1, minlength=model.n_clusters_ + 1).compute()
    rows = sum(outline.rows for outline in outlines)
    spacing = float(np.median(spacings)) if spacings else None
    report.print_lines(
        report.describe_input(rows, rows - sum(sizes), columns[0], ruler, spacing, len(inputs))
        | report.describe_fit(model, args, ruler, counts[1:], int(counts[0]))
        | {"time": f"{time.perf_counter() - started:.2f} s"}
    )


def _joined(blocks: Tasks, shapes: list[Any], dtypes: Any) -> da.Array:
    """Return an array with one chunk for each file that has rows in it."""
    parts = zip(blocks, shapes, dtypes, strict=True)
    return da.concatenate([da.from_delayed(block, shape, dtype) for block, shape, dtype in parts if shape[0]])


def _by_file(array: da.Array, sizes: list[int]) -> Tasks:
    chunks = iter(array.to_delayed())
    return [next(chunks) if size else np.empty(0, array.dtype) for size in sizes]


def _read(path: Path, output: Path | None, args: argparse.Namespace, inputs: list[Path]) -> list[Any]:
    """Return a file's outline, its coordinates, and its other named columns."""
    source = files.read(path)
    outline, X, per_row = selection.select(source, args)
    if output:
        if output.parent.is_file():
            raise ValueError(f"{output.parent}: is a file, but with --scheduler -o names a folder")
        output.parent.mkdir(parents=True, exist_ok=True)
        files.check_writable(output, inputs)
        files.check_output(output, source, outline.columns, selection.added_columns(args))
    return [outline, X, *(values.astype(np.float64) for values in per_row.values())]


def _write(path: Path, output: Path, columns: list[str], *results: HostArray, names: list[str]) -> None:
    source = files.read(path)
    added = selection.for_every_row(
        dict(zip(names, results, strict=True)), selection.rows_taking_part(source)
    )
    files.write(output, source, added, columns)
