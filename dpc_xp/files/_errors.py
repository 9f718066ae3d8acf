"""One-line messages that name the file."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

TABLE_REMEDY = "write .csv or .parquet, or the labels alone to .npy"


class FileError(ValueError):
    """`FileError(path, "cause; remedy")`: a file that cannot be used as asked."""

    def __str__(self) -> str:
        path, message = self.args
        return f"{path}: {' '.join(message.splitlines())}"


def truncated(path: Path, promised: str) -> FileError:
    return FileError(path, f"ends sooner than its header says ({promised}); export or copy it again")


def uncounted(path: Path, promised: str) -> FileError:
    return FileError(
        path, f"holds more than its header says ({promised}); correct the header or export it again"
    )


def system_error(path: Path, error: OSError) -> OSError:
    """What the operating system refused, said of `path`."""
    out_of_space = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    remedy = (
        "free some space or choose another disk" if out_of_space else "check the path and its permissions"
    )
    return type(error)(f"{path}: {os.strerror(error.errno) if error.errno else error}; {remedy}")


@contextmanager
def explained(path: Path, failure: str, remedy: str) -> Iterator[None]:
    """Reword whatever a format's library raises: on a damaged file that can be any exception."""
    try:
        yield
    except (FileError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except MemoryError as error:
        raise MemoryError(f"{path}: {failure} in the memory that is free; split it or free some") from error
    except BaseException as error:  # A panic in the LAZ decoder, which is Rust, is no `Exception`.
        if isinstance(error, OSError) and error.errno:
            raise system_error(path, error) from error
        raise FileError(path, f"{failure} ({str(error) or type(error).__name__}); {remedy}") from error
