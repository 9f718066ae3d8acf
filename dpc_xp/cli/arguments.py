"""The command line's flags, and the model that they describe."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any, NoReturn, get_args

from .. import __version__
from ..models import AdaptiveModel, ClassicModel, SimilarityModel
from ..options import DensityName, EngineName, MetricName

METHODS = {"adaptive": AdaptiveModel, "classic": ClassicModel, "similarity": SimilarityModel}
"""Without --method, the first that takes all the given flags is used."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def _period(text: str) -> float | list[float | None]:
    values = [None if value.strip().lower() in ("", "none") else float(value) for value in text.split(",")]
    return values[0] if len(values) == 1 and values[0] is not None else values


def parser() -> argparse.ArgumentParser:
    whole = _Parser(prog="dpc-xp", description="Cluster the points of a file by their density peaks.")
    whole.add_argument(
        "inputs",
        nargs="*",
        metavar="input",
        type=Path,
        help=".npy, .csv and other text, .parquet, .las, .laz or .ply",
    )
    whole.add_argument("--demo", action="store_true", help="cluster a generated million-point cloud")
    whole.add_argument("--version", action="version", version=__version__)

    add = whole.add_argument_group("files").add_argument
    add(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="the input's rows with a label column; .npy holds only the labels",
    )
    add(
        "--columns",
        nargs="+",
        metavar="NAME",
        help="names or numbers from 1 (default: the position, else a vector, else the numeric columns)",
    )
    add("--weight-column", metavar="NAME", help="each row's weight")
    add("--with-graph", action="store_true", help="also write rho and delta")
    add("--summary", type=Path, metavar="FILE", help="write a table with one row a cluster")
    add("--plot", type=Path, metavar="FILE", help="save an overview picture, such as a .png or .pdf")

    add = whole.add_argument_group("every method").add_argument
    add("--method", choices=METHODS, help="default: adaptive, unless a flag below belongs to another")
    add("-k", "--n-clusters", type=int, metavar="K", help="default: found automatically")
    add("--n-neighbors", type=int, metavar="K")
    add("--metric", choices=get_args(MetricName))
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
    add("--min-cluster-size", type=int, metavar="ROWS")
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

    add = whole.add_argument_group("classic").add_argument
    add("--density", choices=get_args(DensityName))
    add("--dc", type=float, metavar="LENGTH", help="the cutoff distance, or the Gaussian's width")
    add("--neighbor-fraction", type=float, metavar="F", help="set dc to hold this fraction of all pairs")
    add("--rho-column", metavar="NAME", help="take this column, such as z, as the density")
    add("--min-rho", type=float, metavar="RHO", help="centres are denser than this")
    add(
        "--min-delta",
        type=float,
        metavar="LENGTH",
        help="centres are further than this from any denser point",
    )

    add = whole.add_argument_group("similarity").add_argument
    add("--variant", choices=["sdpc", "fknn"])
    add(
        "--scale",
        action=argparse.BooleanOptionalAction,
        help="scale each column to [0, 1] first (default: yes)",
    )

    add = whole.add_argument_group("resources").add_argument
    add("--device", choices=["auto", "cpu", "cuda"], default="auto", help="default: a GPU if one works")
    add(
        "--scheduler",
        metavar="ADDRESS",
        help="of a Dask cluster, or 'local': cluster many files as one cloud, by classic; -o is then a folder",
    )
    add("--engine", choices=get_args(EngineName))
    add("--working-memory", type=float, metavar="MIB")
    add("--n-threads", type=int, metavar="N")
    add("--progress", action=argparse.BooleanOptionalAction, help="default: on long steps in a terminal")
    return whole


def parse(argv: list[str] | None) -> argparse.Namespace:
    flags = parser()
    args = flags.parse_args(argv)
    if args.demo == bool(args.inputs):
        flags.error("give either an input file, before the other flags, or --demo")
    _check_scheduler(flags, args)
    if args.degrees and args.metric != "haversine":
        flags.error("--degrees goes with --metric haversine")
    if args.with_graph and (args.output is None or args.output.suffix.lower() == ".npy"):
        flags.error("--with-graph needs -o with a table or a point cloud; .npy holds only the labels")
    if args.columns:
        args.columns = [name.strip() for names in args.columns for name in names.split(",") if name.strip()]
    fitting = [method for method in METHODS if not _foreign_flags(args, method)]
    if args.method not in (None, *fitting):
        flags.error(f"--method {args.method} does not take {' or '.join(_foreign_flags(args, args.method))}")
    if not fitting:
        clashing = {flag for method in METHODS for flag in _foreign_flags(args, method)}
        flags.error(f"no method takes all of {', '.join(sorted(clashing))}")
    args.method = args.method or fitting[0]
    return args


def _check_scheduler(flags: argparse.ArgumentParser, args: argparse.Namespace) -> None:
    if not args.scheduler:
        if len(args.inputs) > 1:
            flags.error("several inputs need --scheduler, such as --scheduler local")
        return
    args.method = args.method or "classic"
    unfit = {"--demo": args.demo, "--summary": args.summary, "--plot": args.plot}
    unfit |= {f"--method {args.method}": args.method != "classic", "--device cuda": args.device == "cuda"}
    if given := [flag for flag, value in unfit.items() if value]:
        flags.error(f"--scheduler does not go with {' or '.join(given)}")


def model_for(args: argparse.Namespace, instead: dict[str, Any]) -> Any:
    """The model that the flags describe, but for the options that the input gives `instead`."""
    options = _given_options(args) | instead
    if args.method == "classic" and args.noise is True:
        options["noise"] = "halo"
    return METHODS[args.method](**options)


def _given_options(args: argparse.Namespace) -> dict[str, Any]:
    names = {option.name for model in METHODS.values() for option in fields(model)}
    return {name: getattr(args, name) for name in sorted(names) if getattr(args, name, None) is not None}


def _foreign_flags(args: argparse.Namespace, method: str) -> list[str]:
    foreign = [name for name in _given_options(args) if not hasattr(METHODS[method], name)]
    foreign += ["rho_column"] * (args.rho_column is not None and method != "classic")
    foreign += ["weight_column"] * (args.weight_column is not None and method == "similarity")
    foreign += [f"noise {args.noise}"] * (isinstance(args.noise, str) and method == "adaptive")
    return [f"--{name.replace('_', '-')}" for name in foreign]
