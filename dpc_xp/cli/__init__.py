"""The `dpc-xp` command."""

import argparse
import math
import signal
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

import array_api_compat as compat
import numpy as np

from .. import files
from ..arrays import to_host
from ..arrays.devices import to_device
from . import process, report, selection
from .arguments import model_for, parse
from .demo import demo_cloud
from .ruler import ruler_for
from .spacing import point_spacing


def main(argv: list[str] | None = None) -> int:
    process.escape_what_the_console_lacks()
    args = parse(argv)
    try:
        with process.stoppable():
            if args.demo:
                _run_demo(args)
            elif args.scheduler:
                import_module("dpc_xp.cli.tiles").run(args)
            else:
                _run(args, args.inputs[0])
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        print(f"dpc-xp: {' '.join(str(error).split()) or 'out of memory'}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as stop:
        print("dpc-xp: interrupted", file=sys.stderr)
        return 128 + (stop.number if isinstance(stop, process.Stopped) else signal.SIGINT)
    return 0


def _run_demo(args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "demo.npy")
        np.save(path, demo_cloud().view([(axis, np.float32) for axis in "xyz"])[:, 0])
        _run(args, path)


def _run(args: argparse.Namespace, path: Path) -> None:
    _check_outputs(args, path)
    source = files.read(path)
    outline, X, per_row = selection.select(source, args)
    columns, rows = outline.columns, selection.rows_taking_part(source)
    ruler = ruler_for(args, [outline])
    X = ruler.measured(X)
    if args.metric == "precomputed" and len(columns) == 1 < len(X):  # A condensed matrix.
        if args.output and args.output.suffix.lower() != ".npy":
            raise ValueError(f"{args.output}: a condensed matrix has no rows to label; write to a .npy file")
        X = X[:, 0]
        source = files.PointFile(path, {"row": np.arange((1 + math.isqrt(1 + 8 * len(X))) // 2)})
    if args.output:
        files.check_output(args.output, source, columns, selection.added_columns(args))
    model = model_for(args, ruler.options)
    spacing = point_spacing(X, model.metric)
    X = to_device(X, args.device)

    started = time.perf_counter()
    labels = to_host(model.fit(X, **per_row).labels_)
    seconds = time.perf_counter() - started

    if args.output:
        graph = {"rho": to_host(model.rho_), "delta": to_host(model.delta_)} if args.with_graph else {}
        added = selection.for_every_row(ruler.in_unit({"label": labels} | graph), rows)
        files.write(args.output, source, added, columns)
    if args.summary:
        files.write_table(args.summary, report.cluster_table(model, columns, ruler, rows))
    if args.plot:
        with files.atomic(args.plot) as temporary:
            import_module("dpc_xp.plot").save_overview(model, temporary, columns)
    counts = np.bincount(labels + 1, minlength=model.n_clusters_ + 1)
    report.print_lines(
        report.describe_input(len(source), outline.rows - outline.used, columns, ruler, spacing)
        | report.describe_fit(model, args, ruler, counts[1:], int(counts[0]))
        | {"device": f"cuda:{X.device.id}" if compat.is_cupy_array(X) else "cpu", "time": f"{seconds:.2f} s"}
    )


def _check_outputs(args: argparse.Namespace, path: Path) -> None:
    """Find out before the work whatever would keep a result from being written."""
    outputs = [output for output in (args.output, args.summary, args.plot) if output]
    if len({output.resolve() for output in outputs}) < len(outputs):
        raise ValueError("-o, --summary and --plot name the same file; give each its own")
    for output in outputs:
        files.check_writable(output, [path])
    if args.summary:
        files.check_table_output(args.summary)
    if args.plot:
        import_module("dpc_xp.plot").check_picture_format(args.plot)
