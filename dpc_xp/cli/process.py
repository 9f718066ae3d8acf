"""The command's manners as a process: any console can show what it says, and it tidies up when stopped."""

import atexit
import gc
import io
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn


class Stopped(KeyboardInterrupt):
    """A signal asked the process to end. As after Ctrl-C, unfinished files are removed on the way out."""

    def __init__(self, number: int) -> None:
        self.number = number


def escape_what_the_console_lacks() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def skip_last_collection() -> None:
    """On its way out, Python would spend over a tenth of a second looking for cycles among Numba's objects."""
    atexit.register(gc.freeze)


@contextmanager
def stoppable() -> Iterator[None]:
    """Raise `Stopped` for a signal that would otherwise end the process on the spot."""

    def stop(number: int, _: object) -> NoReturn:
        raise Stopped(number)

    ending = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    may_handle = threading.current_thread() is threading.main_thread()
    handled = [number for number in ending if may_handle and signal.getsignal(number) is signal.SIG_DFL]
    for number in handled:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
