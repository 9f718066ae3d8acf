"""The `dpc-xp` command. `pipeline` has its steps in order."""

import argparse
import signal
import sys
import tempfile
from pathlib import Path

import numpy as np

from . import pipeline, process
from .arguments import parse
from .demo import demo_cloud


def main(argv: list[str] | None = None) -> int:
    process.escape_what_the_console_lacks()
    process.skip_last_collection()
    args = parse(argv)
    try:
        with process.stoppable():
            (_run_demo if args.demo else pipeline.run)(args)
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        print(f"dpc-xp: {' '.join(str(error).split()) or 'out of memory'}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as stop:
        print("dpc-xp: interrupted", file=sys.stderr)
        return 128 + (stop.number if isinstance(stop, process.Stopped) else signal.SIGINT)
    return 0


def _run_demo(args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        args.inputs = [Path(folder, "demo.npy")]
        np.save(args.inputs[0], demo_cloud().view([(axis, np.float32) for axis in "xyz"])[:, 0])
        pipeline.run(args)
