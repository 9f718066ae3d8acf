"""`dpc-xp --max-gap` against PDAL's `filters.cluster`, from LAZ tiles to labelled LAZ. `pdal` must be on the PATH.

python benchmarks/against_pdal.py GAP TILE [TILE ...]
"""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from measure import timed

if __name__ == "__main__":
    gap, *tiles = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        writer = {
            "filename": f"{folder}/pdal.laz",
            "extra_dims": "all",
            "minor_version": 4,
            "forward": "scale,offset",
        }
        stages = [*tiles, {"type": "filters.merge"}, {"type": "filters.cluster", "tolerance": gap}, writer]
        Path(folder, "pipeline.json").write_text(json.dumps(stages))
        commands = (
            [sys.executable, "-m", "dpc_xp", *tiles, "--max-gap", gap, "-o", f"{folder}/out/"],
            ["pdal", "pipeline", f"{folder}/pipeline.json"],
        )
        runs = [partial(subprocess.run, command, check=True, capture_output=True) for command in commands]
        ours, theirs = map(min, zip(*([timed(run) for run in runs] for _ in range(4)), strict=True))
    print(f"dpc-xp {ours:.2f} s, PDAL {theirs:.2f} s: a ratio of {ours / theirs:.2f}")
