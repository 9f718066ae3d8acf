"""Outputs that appear whole or not at all, and never in place of an input."""

import os
import secrets
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ._errors import FileError, explained


def check_writable(path: str | Path, inputs: Sequence[str | Path] = ()) -> None:
    """Refuse, before the work starts, an output that cannot be written or that is one of `inputs`."""
    path = Path(path)
    if path.exists():
        if not path.is_file():
            kind = "a folder" if path.is_dir() else "not a regular file"
            raise FileError(path, f"is {kind}; give the name of a file to write")
        if any(Path(other).exists() and path.samefile(other) for other in inputs):
            raise FileError(path, "is an input, which is never overwritten; choose another name")
        if not os.access(path, os.W_OK):
            raise PermissionError(f"{path}: is read-only; choose another name")
    folder = Path(os.path.realpath(path)).parent
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        message = f"{path}: cannot write in {folder} ({error.strerror}); choose an existing, writable folder"
        raise type(error)(message) from error


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` if the block succeeds."""
    target = Path(os.path.realpath(path))  # Write through a link, as `open` would.
    # Not `mkstemp`: its files are private to their owner.
    temporary = target.with_name(f"{_temporary_prefix(target)}{secrets.token_hex(8)}{Path(path).suffix}")
    try:
        with explained(Path(path), "cannot be written", "choose another format"):
            yield temporary
            if target.exists():
                shutil.copymode(target, temporary)
            temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def discard_unfinished(paths: Sequence[Path]) -> None:
    """Remove what other processes had written towards `paths` when they were stopped."""
    targets = [Path(os.path.realpath(path)) for path in paths]
    prefixes = tuple(map(_temporary_prefix, targets))
    for folder in {target.parent for target in targets}:
        for temporary in folder.glob(".dpc-xp-*"):
            if temporary.name.startswith(prefixes):
                temporary.unlink(missing_ok=True)


def _temporary_prefix(target: Path) -> str:
    return f".dpc-xp-{zlib.crc32(os.fsencode(target.name)):08x}-"
