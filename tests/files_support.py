"""What the tests of files and of the command share: a cloud, LAS files of it, and running the command."""

import io
import struct
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import laspy
import numpy as np
import pyproj

from dpc_xp import cli

TRUTH = np.arange(300) % 3
CLOUD = np.array([[0, 0, 0], [14, 0, 0], [7, 12, 1]])[TRUTH] + np.random.default_rng(0).normal(size=(300, 3))


def command(line):
    """Run `dpc-xp`. Return its exit status, what it said under each heading, and its errors."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        try:
            status = cli.main(line.split())
        except SystemExit as stop:
            status = stop.code
    return status, {text[:10].strip(): text[11:] for text in out.getvalue().splitlines()}, err.getvalue()


def succeed(line):
    status, said, error = command(line)
    assert status == 0, error
    return said


def refusal(line):
    status, _, error = command(line)
    assert (status, error.count("\n")) == (1, 1)
    return error


def save_table(name, header, table, delimiter=","):
    np.savetxt(name, table, "%.12g", delimiter, header=header, comments="", encoding="utf-8")


def las_of(points=CLOUD, version="1.4", point_format=6, scales=(1e-4,) * 3, crs=None, extra=(), **fields):
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.scales, header.offsets = np.array(scales), points.min(axis=0).round()
    header.add_extra_dims(list(extra))
    if crs:
        header.add_crs(pyproj.CRS(crs))
    las = laspy.LasData(header)
    las.x, las.y, las.z = points.T
    for name, values in fields.items():
        las[name] = values
    return las


def geo_keys(keys, spare=0):
    """A GeoTIFF key directory, followed by `spare` entries of zeros that it does not count."""
    entries = [1, 1, 0, len(keys), *(word for key, value in keys.items() for word in (key, 0, 1, value))]
    return laspy.VLR(
        "LASF_Projection", 34735, record_data=np.array(entries + [0] * 4 * spare, "<u2").tobytes()
    )


def patch(name, at, layout, *values):
    content = bytearray(Path(name).read_bytes())
    struct.pack_into(layout, content, at, *values)
    Path(name).write_bytes(content)


def replace_bytes(name, old, new):
    content = Path(name).read_bytes()
    assert old in content
    Path(name).write_bytes(content.replace(old, new))
