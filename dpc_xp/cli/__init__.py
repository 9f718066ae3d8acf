"""The `dpc-xp` command. `pipeline` has its steps in order."""

import signal
import sys

from . import process
from .arguments import parse


def main(argv: list[str] | None = None) -> int:
    process.escape_what_the_console_lacks()
    process.skip_last_collection()
    args = parse(argv)
    try:
        with process.stoppable():
            from . import demo, pipeline  # Only now, since they load NumPy and the library.

            (demo if args.demo else pipeline).run(args)
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        print(f"dpc-xp: {' '.join(str(error).split()) or 'out of memory'}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as stop:
        print("dpc-xp: interrupted", file=sys.stderr)
        return 128 + (stop.number if isinstance(stop, process.Stopped) else signal.SIGINT)
    return 0
