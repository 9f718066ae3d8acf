"""One-line messages that name the file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class FileError(ValueError):
    """`FileError(path, "cause; remedy")`: a file that cannot be used as asked."""

    def __str__(self) -> str:
        path, message = self.args
        return f"{path}: {' '.join(message.splitlines())}"


@contextmanager
def explained(path: Path, failure: str, remedy: str) -> Iterator[None]:
    """Reword whatever a format's library raises: on a damaged file that can be any exception."""
    try:
        yield
    except (FileError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in the LAZ decoder, which is Rust, is no `Exception`.
        if isinstance(error, OSError) and error.errno:
            cause = os.strerror(error.errno)
            raise type(error)(f"{path}: {cause}; check the path, its permissions and its disk") from error
        raise FileError(path, f"{failure} ({str(error) or type(error).__name__}); {remedy}") from error
