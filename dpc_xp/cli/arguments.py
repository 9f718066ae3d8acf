"""The command line's flags.

Help and mistakes must not wait for NumPy, so the library's options are listed here again. A test compares them.
"""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__
from .conditions import parse_condition

RESOURCES = {"engine", "working_memory", "n_threads", "progress"}
"""The options that change no result."""
_SHARED = RESOURCES | {"n_clusters", "n_neighbors", "search", "metric", "period"}
METHODS = {
    "adaptive": _SHARED | {"min_cluster_size", "noise", "max_gap", "min_samples"},
    "classic": _SHARED
    | {"min_cluster_size", "noise", "density", "dc", "neighbor_fraction", "min_rho", "min_delta", "assign"},
    "similarity": _SHARED | {"variant", "scale"},
}
"""Without --method, the first that takes all the given flags is used."""
OPTIONS = sorted(set().union(*METHODS.values()))
"""Each has a flag of the same name."""

_METRICS = "euclidean manhattan chebyshev cosine haversine precomputed l1 l2 cityblock"
WRITTEN = ".npy .csv .tsv .txt .xyz .dat .data .parquet .las .laz .ply .pcd"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


class _Spelled(argparse.Action):
    """Stores a value, and notes in `typed` which of its flag's names was used."""

    def __call__(self, parser: Any, args: argparse.Namespace, values: Any, flag: str | None = None) -> None:
        setattr(args, self.dest, values)
        args.typed = args.typed | {self.dest: flag}


def _period(text: str) -> float | list[float | None]:
    values = [None if value.strip().lower() in ("", "none") else float(value) for value in text.split(",")]
    return values[0] if len(values) == 1 and values[0] is not None else values


def parser() -> argparse.ArgumentParser:
    whole = _Parser(prog="dpc-xp", description="Cluster the points of one file, or of several as one cloud.")
    whole.set_defaults(typed={})
    whole.add_argument(
        "inputs",
        nargs="*",
        metavar="input",
        type=Path,
        help=".las, .laz, .ply, .pcd, .pts, KITTI's .bin, .npy, .parquet, or .csv and other text",
    )
    whole.add_argument("--demo", action="store_true", help="cluster a generated million-point cloud")
    whole.add_argument("--version", action="version", version=__version__)
    _add_outputs(whole.add_argument_group("outputs").add_argument)
    _add_selection(whole.add_argument_group("columns and rows").add_argument)
    _add_methods(whole)
    _add_resources(whole.add_argument_group("resources").add_argument)
    return whole


def _add_outputs(add: Callable[..., object]) -> None:
    add(
        "-o",
        "--output",
        action=_Spelled,
        metavar="PATH",
        help=f"the input's rows with a label column, as one of {WRITTEN}; .npy holds only the labels. "
        "Or a folder, which gets a file for each input",
    )
    add("--with-graph", action="store_true", help="also write rho and delta")
    add(
        "--summary",
        type=Path,
        metavar="FILE",
        help="write a table with one row a cluster, as text or .parquet",
    )
    add("--plot", type=Path, metavar="FILE", help="save an overview picture, such as a .png or .pdf")


def _add_selection(add: Callable[..., object]) -> None:
    add(
        "--columns",
        nargs="+",
        metavar="NAME",
        help="names or numbers from 1 (default: the position, else a vector, else the numeric columns). "
        "LAS with classified ground also has 'height', which is z above that ground",
    )
    add("--weight-column", metavar="NAME", help="each row's weight")
    add(
        "--where",
        action="append",
        default=[],
        type=parse_condition,
        metavar='"NAME OP VALUE"',
        help='cluster only the rows for which this holds, such as "height > 2", and label the rest -1. '
        "OP is one of == != < <= > >=. Repeat it for several conditions",
    )
    add("--skip-missing", action="store_true", help="leave out the rows with a missing or infinite value")


def _add_methods(whole: argparse.ArgumentParser) -> None:
    add = whole.add_argument_group("every method").add_argument
    add("--method", choices=METHODS, help="default: adaptive, unless a flag below belongs to another")
    add("-k", "--n-clusters", action=_Spelled, type=int, metavar="K", help="default: found automatically")
    add("--n-neighbors", type=int, metavar="K", help="how many nearest points a density is taken from")
    add(
        "--search",
        choices=["auto", "exact", "approximate"],
        help="for neighbours in many dimensions (default: auto; for classic, exact)",
    )
    add("--metric", choices=_METRICS.split(), help="how distances are measured (default: euclidean)")
    add(
        "--degrees",
        action="store_true",
        help="latitude and longitude are in degrees; distances stay in radians",
    )
    add(
        "--period",
        type=_period,
        metavar="P[,P...]",
        help="of every axis, or of each, with 'none' for an open one",
    )

    add = whole.add_argument_group("adaptive and classic").add_argument
    add("--min-cluster-size", type=int, metavar="ROWS", help="no cluster has fewer rows than this")
    add(
        "--noise",
        nargs="?",
        const=True,
        choices=["halo", "outliers"],
        help="label noise -1; naming a kind chooses classic",
    )

    add = whole.add_argument_group("adaptive").add_argument
    add(
        "--max-gap",
        type=float,
        metavar="LENGTH",
        help="separate whatever lies further apart than this, in the file's unit",
    )
    add(
        "--min-samples",
        type=int,
        metavar="N",
        help="as in DBSCAN, a point with fewer than this within --max-gap, itself included, connects nothing",
    )

    add = whole.add_argument_group("classic").add_argument
    add(
        "--density", choices=["auto", "gaussian", "cutoff", "knn"], help="how rho is computed (default: auto)"
    )
    add("--dc", type=float, metavar="LENGTH", help="the cutoff distance, or the Gaussian's width")
    add("--neighbor-fraction", type=float, metavar="F", help="set dc to hold this fraction of all pairs")
    add("--rho-column", metavar="NAME", help="take this column, such as z or height, as the density")
    add("--min-rho", type=float, metavar="RHO", help="centres are denser than this")
    add(
        "--min-delta",
        type=float,
        metavar="LENGTH",
        help="centres are further than this from any denser point",
    )
    add(
        "--assign",
        choices=["parent", "nearest"],
        help="a point takes the label of its nearest denser point (the default), or of its nearest centre",
    )

    add = whole.add_argument_group("similarity").add_argument
    add("--variant", choices=["sdpc", "fknn"], help="S-DPC (the default) or FKNN-DPC")
    add(
        "--scale",
        action=argparse.BooleanOptionalAction,
        help="scale each column to [0, 1] first (default: yes)",
    )


def _add_resources(add: Callable[..., object]) -> None:
    add("--device", choices=["auto", "cpu", "cuda"], default="auto", help="default: a GPU if one works")
    add(
        "--scheduler",
        metavar="ADDRESS",
        help="of a Dask cluster, or 'local' to start one: for files that together do not fit in memory",
    )
    add(
        "--engine",
        choices=["auto", "portable", "compiled"],
        help="default: compiled, except for small inputs",
    )
    add("--working-memory", type=float, metavar="MIB", help="for temporaries (default: 512 on a CPU)")
    add("--n-threads", type=int, metavar="N", help="default: one for each core")
    add("--progress", action=argparse.BooleanOptionalAction, help="default: on long steps in a terminal")


def parse(argv: list[str] | None) -> argparse.Namespace:
    flags = parser()
    args = flags.parse_args(argv)
    if args.demo == bool(args.inputs):
        flags.error("give either input files, before the other flags, or --demo")
    if args.degrees and args.metric != "haversine":
        flags.error("--degrees goes with --metric haversine")
    if args.min_samples is not None and args.max_gap is None:
        flags.error("--min-samples goes with --max-gap, the distance within which it counts")
    if args.metric == "precomputed" and len(args.inputs) > 1:
        flags.error("--metric precomputed takes one input, which holds all the distances")
    if args.columns:
        args.columns = [name.strip() for names in args.columns for name in names.split(",") if name.strip()]
    _settle_output(flags, args)
    _settle_method(flags, args)
    return args


def _settle_output(flags: argparse.ArgumentParser, args: argparse.Namespace) -> None:
    """Tell a file from a folder. `Path` would drop the slash that says so."""
    text, args.output = args.output, Path(args.output) if args.output else None
    is_folder = bool(text) and (text.endswith(("/", os.sep)) or os.path.isdir(text) or not args.output.suffix)
    args.into_folder = bool(text) and (is_folder or len(args.inputs) > 1)
    if args.into_folder and not is_folder and args.output.suffix.lower() in WRITTEN.split():
        remedy = "give a name like out/"
        flags.error(f"with several inputs, {flag_for('output', args)} names a folder, not {text}; {remedy}")
    if args.with_graph and (not text or (not args.into_folder and args.output.suffix.lower() == ".npy")):
        flags.error("--with-graph needs -o with a table or a point cloud; .npy holds only the labels")
    if args.scheduler:  # A worker's current folder is not ours.
        args.inputs, args.output = (
            [path.absolute() for path in args.inputs],
            args.output and args.output.absolute(),
        )


def _settle_method(flags: argparse.ArgumentParser, args: argparse.Namespace) -> None:
    fitting = [method for method in METHODS if not _foreign_flags(args, method)]
    if args.method not in (None, *fitting):
        flags.error(f"--method {args.method} does not take {' or '.join(_foreign_flags(args, args.method))}")
    if not fitting:
        clashing = {flag for method in METHODS for flag in _foreign_flags(args, method)}
        flags.error(f"no method takes all of {', '.join(sorted(clashing))}")
    if args.scheduler:
        unfit = {"--demo": args.demo, "--plot": args.plot, "--device cuda": args.device == "cuda"}
        unfit |= {"--method similarity": args.method == "similarity"}
        unfit |= {flag_for(name, args): getattr(args, name) is not None for name in ("variant", "scale")}
        unfit |= {"--metric precomputed": args.metric == "precomputed"}
        if given := [flag for flag, value in unfit.items() if value]:
            flags.error(f"--scheduler does not go with {' or '.join(given)}")
    args.method = args.method or fitting[0]


def flag_for(name: str, args: argparse.Namespace) -> str:
    """The flag that sets an option, as the user spelled it."""
    is_negated = name in ("scale", "progress") and getattr(args, name) is False
    return args.typed.get(name) or f"--{'no-' * is_negated}{name.replace('_', '-')}"


def given_options(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in OPTIONS if getattr(args, name) is not None}


def _foreign_flags(args: argparse.Namespace, method: str) -> list[str]:
    foreign = [name for name in given_options(args) if name not in METHODS[method]]
    foreign += ["rho_column"] * (args.rho_column is not None and method != "classic")
    foreign += ["weight_column"] * (args.weight_column is not None and method == "similarity")
    foreign += [f"noise {args.noise}"] * (isinstance(args.noise, str) and method == "adaptive")
    return [flag_for(name, args) for name in foreign]
