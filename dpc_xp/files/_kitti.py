"""Lidar frames as bare float32 records: KITTI's .bin, and nuScenes' .pcd.bin.

Nothing in such a file says what it holds, and other layouts have the same extension, so the numbers are judged.
"""

import re
from pathlib import Path

import numpy as np

from ._errors import FileError
from ._point_file import Array, PointFile

_KITTI = "x", "y", "z", "reflectance"
_NUSCENES = "x", "y", "z", "intensity", "ring"
_REMEDY = "check that it is whole; name a nuScenes frame .pcd.bin, and save any other layout as .npy"
_WIDTHS = range(3, 19)
_FEWEST_JUDGED, _MOST_JUDGED = 1000, 20_000  # Numbers.


def read(path: Path) -> PointFile:
    names = _NUSCENES if path.name.lower().endswith(".pcd.bin") else _KITTI
    data = path.read_bytes()
    if data.startswith(b"CCB"):
        raise FileError(path, "is in CloudCompare's own format; save it from there as .ply or .las")
    if problem := _misfit(data, len(names)):
        raise FileError(path, f"is not {', '.join(names)} in float32: {problem}; {_REMEDY}")
    records = np.frombuffer(data, "<f4").reshape(-1, len(names))
    return PointFile(path, dict(zip(names, records.T, strict=True)))


def _misfit(data: bytes, width: int) -> str | None:
    """Why `data` cannot be records of `width` numbers."""
    sample = np.frombuffer(data, "<f4", len(data) // 4)
    sample = sample[max(0, len(sample) - _MOST_JUDGED) // 2 :][:_MOST_JUDGED]  # Frames may start with blanks.
    if _is_another_type(sample):
        return "its bytes look like text or another type of number"
    if (likely := _likely_width(sample, width)) != width:
        return f"it seems to have {likely} numbers a point"
    if len(data) % (4 * width):
        return f"its {len(data):,} bytes are no multiple of {4 * width}"
    return None


def _is_another_type(sample: Array) -> bool:
    """Taken for float32, integers and the halves of float64 give sizes that no scan has."""
    sizes = np.abs(sample[np.isfinite(sample)])
    absurd = (sizes > 1e12) | ((sizes > 0) & (sizes < 1e-20))
    is_text = re.fullmatch(rb"[ -~\s]+", sample.tobytes())
    return bool(is_text or absurd.sum() > 0.02 * len(sample))


def _likely_width(sample: Array, expected: int) -> int:
    """Numbers differ least from those of their own column, one record on, even if the points are shuffled."""
    if len(sample) < _FEWEST_JUDGED:
        return expected
    ranks = np.unique(sample, return_inverse=True)[1]
    # A multiple may fit better by right, where lasers fire in turn.
    rivals = [width for width in _WIDTHS if width % expected]
    change = {width: np.abs(ranks[width:] - ranks[:-width]).mean() for width in [expected, *rivals]}
    better = [width for width in rivals if change[width] < 0.85 * change[expected]]
    best = min(better, key=change.__getitem__, default=expected)
    return next((width for width in better if best % width == 0), expected)
