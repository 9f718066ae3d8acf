"""The formats that are only read: PTS, and the bare records of KITTI and nuScenes."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from dpc_xp import files


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_pts(text):
    Path("in.pts").write_bytes(text.encode())
    return files.read("in.pts")


@pytest.mark.parametrize(
    ("rest", "names"),
    [
        ("", ""),
        ("-1035", "intensity"),
        ("97 59 38", "red green blue"),
        ("-1035 97 59 38", "intensity red green blue"),
        ("0.6 0 -0.8", "4 5 6"),
        ("97 59 38 0.5", "4 5 6 7"),
        ("1 2", "4 5"),
    ],
)
def test_pts_columns_get_their_usual_names(rest, names):
    source = read_pts(f"2\n637012.241 849028.312 3 {rest}\n4 5 6.5 {rest}\n")
    assert list(source.columns) == ["x", "y", "z", *names.split()]
    assert files.choose_columns(source, None) == ["x", "y", "z"]
    assert source.numbers(list(source.columns))[0].tolist() == [
        637012.241,
        849028.312,
        3,
        *map(float, rest.split()),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "2\n1 2 3.5\n4 5 6\n1\n7 8 9\n",
        "\ufeff2 \r\n 1\t2  3.5\r\n4 5 6\r\n\r\n0\r\n1\r\n7 8 9",
        "//X Y Z\n3\n1 2 3.5\n4 5 6\n7 8 9\n",
        "3\n1,2,3.5\n4,5,6\n7,8,9\n",
        "1 2 3.5\n4 5 6\n7 8 9\n",
    ],
    ids=["two scans", "windows", "header", "commas", "no count"],
)
def test_pts_dialects(text):
    assert read_pts(text).numbers("xyz").tolist() == [[1, 2, 3.5], [4, 5, 6], [7, 8, 9]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3\n1 2 3\n4 5 6\n", r"ends sooner .*\(3 points after line 1, where 2 follow\)"),
        ("1\n1 2 3\n1\n4 5 6\n7 8 9\n", r"holds more .*\(1 points after line 3, where 2 follow\)"),
        (f"{10**30}\n1 2 3\n", "ends sooner"),
        ("3\n1 2 3\n4 5 6\n7 8", "data row 3, '7 8', should have 3 cells"),
        ("1 2 3\n4\n", "line 2 holds one number"),
        ("2\n1 2 3\nx y z\n4 5 6\n", "counts add up to 2 points, but it has 3 rows"),
        ("0\n", "holds no points"),
    ],
)
def test_damaged_pts_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        read_pts(text)


def frame(width, shuffled=False, n=2400):
    """A spinning lidar whose two lasers fire in turn, with `width - 3` further numbers a point."""
    rng, angle, laser = np.random.default_rng(0), np.linspace(0, 2 * np.pi, n), np.arange(n) % 2
    reach = 8 + 20 * laser + rng.normal(0, 0.05, n)
    columns = [reach * np.cos(angle), reach * np.sin(angle), laser - 1.7, rng.random(n), laser, angle, reach]
    records = np.column_stack(columns[:width]).astype("<f4")
    return rng.permutation(records) if shuffled else records


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(("name", "rest"), [("0.bin", ["reflectance"]), ("0.PCD.bin", ["intensity", "ring"])])
def test_bare_records(name, rest, shuffled):
    records = frame(3 + len(rest), shuffled)
    records.tofile(name)
    source = files.read(name)
    assert list(source.columns) == ["x", "y", "z", *rest]
    assert_array_equal(source.numbers(list(source.columns)), records, strict=True)
    assert not source.marks_missing


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(("name", "width"), [*(("0.bin", width) for width in (3, 5, 6, 7)), ("0.pcd.bin", 4)])
def test_records_of_another_width_are_refused_though_the_size_fits(name, width, shuffled):
    frame(width, shuffled).tofile(name)
    with pytest.raises(ValueError, match=f"seems to have {width} numbers a point"):
        files.read(name)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (frame(4).tobytes()[:-6], "38,394 bytes are no multiple of 16"),
        (b"\0\0", "2 bytes are no multiple of 16"),
        (frame(4).astype("<f8").tobytes(), "another type"),
        (frame(4).astype(">f4").tobytes(), "another type"),
        (np.arange(4000, dtype="<i4").tobytes(), "another type"),
        (b"1.5 2.5 3.5 0.5\n" * 50, "text"),
        (b"CCB2" + bytes(12), "CloudCompare"),
    ],
    ids=["cut", "stub", "float64", "big-endian", "integers", "text", "cloudcompare"],
)
def test_other_bin_files_are_refused(content, message):
    Path("0.bin").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        files.read("0.bin")


@pytest.mark.parametrize("output", ["out.pts", "out.bin"])
def test_they_are_not_written(output):
    with pytest.raises(ValueError, match=r"are read but not written; use one of \.csv .* \.ply \.pcd$"):
        files.check_output(output, read_pts("1\n1 2 3\n"))
