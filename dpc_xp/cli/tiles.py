"""`--scheduler`: many files as one cloud on Dask. The workers read and write them."""

import argparse
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from .. import files
from ..arrays import HostArray
from . import report
from .arguments import estimator_for

try:
    import dask.array as da
    from distributed import Client, KilledWorker
except ModuleNotFoundError as error:
    remedy = 'run `pip install ".[dask]"` in a clone of dpc_xp'
    raise ImportError(f"--scheduler needs {error.name}; {remedy}") from error

from ..distributed.local import local_client
from ..distributed.tasks import Tasks, each, fetch, keep_items

FORMATS = ".las", ".laz", ".parquet"


def run(args: argparse.Namespace) -> None:
    # A worker's current folder is not ours.
    inputs, folder = [path.absolute() for path in args.inputs], args.output and args.output.absolute()
    _check_names(inputs, folder)
    try:
        with local_client() if args.scheduler == "local" else Client(args.scheduler):
            _cluster(args, inputs, folder)
    except KilledWorker as error:
        raise MemoryError(
            "workers kept dying, most likely for lack of memory; give them more, split the largest files, "
            "or lower DASK_DPC_XP__PART_ROWS"
        ) from error


def _check_names(inputs: list[Path], folder: Path | None) -> None:
    for path in inputs:
        if path.suffix.lower() not in FORMATS:
            raise ValueError(f"{path}: --scheduler takes {', '.join(FORMATS)} files; convert it")
    # Some file systems ignore case.
    name, count = Counter(path.name.casefold() for path in inputs).most_common(1)[0]
    if folder and count > 1:
        raise ValueError(f"{count} inputs are named {name}, so their outputs would clash; rename them")


def _cluster(args: argparse.Namespace, inputs: list[Path], folder: Path | None) -> None:
    started = time.perf_counter()
    named = {"sample_weight": args.weight_column, "rho": args.rho_column}
    named = {argument: name for argument, name in named.items() if name is not None}
    read = each(_read, inputs, args=args, others=list(named.values()), folder=folder, inputs=inputs)
    layouts, *blocks = keep_items(read, 2 + len(named))
    sizes, columns, dtypes = zip(*fetch(layouts), strict=True)
    for path, own in zip(inputs, columns, strict=True):
        if [name.casefold() for name in own] != [name.casefold() for name in columns[0]]:
            raise ValueError(
                f"{path}: has the columns {', '.join(own)}, but {inputs[0]} has {', '.join(columns[0])}; "
                "choose the same ones with --columns"
            )
    X = _joined(blocks[0], [(size, len(columns[0])) for size in sizes], dtypes)
    per_row = {
        argument: _joined(values, [(size,) for size in sizes], [np.float64] * len(sizes))
        for argument, values in zip(named, blocks[1:], strict=True)
    }
    model = estimator_for(args).fit(np.radians(X) if args.degrees else X, **per_row)

    added = {"label": model.labels_.persist()}
    added |= {"rho": model.rho_, "delta": model.delta_} if args.with_graph else {}
    if folder:
        chunks = (array.to_delayed() for array in added.values())
        fetch(each(_write, inputs, columns, *chunks, names=list(added), folder=folder))
    counts = da.bincount(added["label"] + 1, minlength=model.n_clusters_ + 1).compute()
    report.print_lines(
        {"points": f"{sum(sizes):,} in {len(inputs):,} files", "columns": report.describe_columns(columns[0])}
        | report.describe_fit(model, args, counts[1:], int(counts[0]))
        | {"time": f"{time.perf_counter() - started:.2f} s"}
    )


def _joined(blocks: Tasks, shapes: list[Any], dtypes: Any) -> da.Array:
    """Return an array with one chunk a file."""
    return da.concatenate([da.from_delayed(*block) for block in zip(blocks, shapes, dtypes, strict=True)])


def _read(
    path: Path, args: argparse.Namespace, others: list[str], folder: Path | None, inputs: list[Path]
) -> list[Any]:
    """Return a file's size, columns and type; its coordinates; and its other named columns."""
    source = files.read(path)
    columns = source.coordinate_columns(args.columns, exclude=others)
    if folder:
        if folder.is_file():
            raise ValueError(f"{folder}: is a file, but with --scheduler -o names a folder")
        folder.mkdir(parents=True, exist_ok=True)
        files.check_writable(folder / path.name, inputs)
        files.check_output(folder / path.name, source, columns)
    X = source.numbers(columns)
    values = (source.numbers([name])[:, 0].astype(np.float64) for name in others)
    return [(len(X), columns, X.dtype), X, *values]


def _write(path: Path, columns: list[str], *added: HostArray, names: list[str], folder: Path) -> None:
    files.write(folder / path.name, files.read(path), dict(zip(names, added, strict=True)), columns)
