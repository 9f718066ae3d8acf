"""Which file each input is written to, and whatever would keep a result from being written."""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

from .. import files
from .runners import Runner

_WRITTEN_AS = {".bin": ".pcd", ".pts": ".ply", "": ".csv"}
"""For the formats that are only read: one that holds the same columns."""


def labelled_files(args: argparse.Namespace) -> list[Path]:
    """One for each input, or none."""
    if args.output is None:
        return []
    if not args.into_folder:
        return [args.output]
    names = (Path(files.plain_laz_name(path.name)) for path in args.inputs)
    return [args.output / x.with_suffix(_WRITTEN_AS.get(x.suffix.lower(), x.suffix)) for x in names]


@contextmanager
def prepared(args: argparse.Namespace, runner: Runner) -> Iterator[list[Path]]:
    """Check every output, and yield the labelled files. If the work fails, a folder made for it goes again."""
    outputs = labelled_files(args)
    _check_clashes(args, outputs)
    new = (
        [x for x in (args.output, *args.output.parents) if not os.path.exists(x)] if args.into_folder else []
    )
    try:
        # As a step, since only the workers of a cluster need see these files.
        runner.each(_prepare, [args], outputs=outputs)
        for path in filter(None, (args.summary, args.plot)):
            files.check_writable(path, args.inputs)
        if args.summary:
            files.check_table_output(args.summary)
        if args.plot:
            import_module("dpc_xp.plot").check_picture_format(args.plot)
        yield outputs
    except BaseException:
        for folder in new:
            with suppress(OSError):
                folder.rmdir()
        raise


def _check_clashes(args: argparse.Namespace, outputs: list[Path]) -> None:
    causes = [f"-o for {path}" for path in args.inputs] if args.into_folder else [args.typed.get("output")]
    planned = list(zip(causes, outputs, strict=False))
    planned += [(flag, path) for flag, path in (("--summary", args.summary), ("--plot", args.plot)) if path]
    seen: dict[str, str] = {}
    for cause, path in planned:
        place = os.path.realpath(path).casefold()  # Some file systems ignore case.
        if place in seen:
            raise ValueError(f"{seen[place]} and {cause} would clash in the same file, {path}; rename one")
        seen[place] = cause
    if args.with_graph and (bare := [path for path in outputs if path.suffix.lower() == ".npy"]):
        raise ValueError(f"{bare[0]}: .npy holds only the labels; leave --with-graph out, or write a table")


def check_distinct(inputs: list[Path]) -> None:
    seen: dict[object, Path] = {}
    for path in inputs:
        if (identity := _identity(path)) in seen:
            again = "is given twice" if seen[identity] == path else f"is the same file as {seen[identity]}"
            raise ValueError(f"{path}: {again}, so its points would count twice; give each file once")
        seen[identity] = path


def _identity(path: Path) -> object:
    """The same for every name of a file, links included."""
    with suppress(OSError):
        if (status := path.stat()).st_ino:
            return status.st_dev, status.st_ino
    return os.path.realpath(path)


def _prepare(args: argparse.Namespace, outputs: list[Path]) -> None:
    if args.into_folder:
        try:
            args.output.mkdir(parents=True, exist_ok=True)
        except FileExistsError:
            raise ValueError(
                f"{args.output}: is a file, but here -o names a folder; choose another"
            ) from None
        except OSError as error:
            problem = f"cannot make this folder ({error.strerror}); choose another"
            raise type(error)(f"{args.output}: {problem}") from error
    inputs = {_identity(path): path for path in args.inputs}
    for output in outputs:
        files.check_writable(output, [inputs[same]] if (same := _identity(output)) in inputs else [])
