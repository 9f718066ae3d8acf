"""PCD in its three encodings, as PCL and others write it, and as they need it written."""

import struct
import tracemalloc
from pathlib import Path

import laspy
import lzf
import numpy as np
import plyfile
import pyarrow.parquet as pq
import pytest
from files_support import las_of, patch, replace_bytes, save_table
from numpy.testing import assert_allclose, assert_array_equal

from dpc_xp import files

ENCODINGS = "ascii", "binary", "binary_compressed"
LABELS = np.array([0, -1, 1, 1])
# As floats, the first is a signalling NaN and the second is subnormal.
COLOURS = np.uint32([0xFF8A0102, 0x00010203, 0xFFFFFFFF, 0xFF102030])
RED_GREEN_BLUE = [[138, 1, 2], [1, 2, 3], [255, 255, 255], [16, 32, 48]]
XYZ = np.float32([[0.1, 2, -3], [np.nan] * 3, [1e-12, 5, 6], [7, 8, 9.25]])
POSITION = dict(zip("xyz", XYZ.T, strict=True))
FIELDS = POSITION | {
    "_": np.zeros((4, 4), np.uint8),
    "rgb": COLOURS.view(np.float32),
    "histogram": np.arange(12, dtype=np.float32).reshape(4, 3),
    "stamp": np.uint64([2**63 + 5, 1, 2, 3]),
    "time": np.array([1 / 3, 1e300, -0.5, 0]),
    "label": np.uint32([7, 0, 8, 9]),
}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def body_of(encoding, fields):
    if encoding == "ascii":
        rows = zip(*(values.reshape(4, -1).tolist() for values in fields.values()), strict=True)
        return "".join(" ".join(str(x) for part in row for x in part) + "\n" for row in rows).encode()
    if encoding == "binary":
        return b"".join(values[row : row + 1].tobytes() for row in range(4) for values in fields.values())
    plain = b"".join(values.tobytes() for values in fields.values())
    packed = lzf.compress(plain, 1000)
    return struct.pack("<II", len(packed), len(plain)) + packed


def save_pcd(encoding, fields=FIELDS, newline="\n", body=None):
    """A frame of 2 by 2. In ASCII a colour is an integer, as PCL writes it."""
    if encoding == "ascii" and fields is FIELDS:
        fields = FIELDS | {"rgb": COLOURS}
    lines = [
        "# from Zürich",
        "VERSION 0.7",
        "FIELDS " + " ".join(fields),
        "SIZE " + " ".join(str(values.itemsize) for values in fields.values()),
        "TYPE " + " ".join(values.dtype.kind.upper() for values in fields.values()),
        "COUNT " + " ".join(str(values.size // 4) for values in fields.values()),
        *["WIDTH 2", "HEIGHT 2", "VIEWPOINT 1 2 3.5 0 1 0 0", "POINTS 4", f"DATA {encoding}", ""],
    ]
    body = body_of(encoding, fields) if body is None else body
    body = body.replace(b"\n", newline.encode()) if encoding == "ascii" else body
    Path("in.pcd").write_bytes(newline.join(lines).encode() + body)


def convert(name, output, labels=LABELS):
    source = files.read(name)
    coordinates = files.choose_columns(source, None)
    files.check_output(output, source, coordinates)
    files.write(output, source, {"label": labels}, coordinates)
    return files.read(output)


def header_of(name):
    lines = Path(name).read_bytes().split(b"\n")[:11]
    return dict(line.decode().split(" ", 1) for line in lines)


def assert_is_the_frame(source, label="label"):
    assert files.choose_columns(source, None) == ["x", "y", "z"]
    assert_array_equal(source.numbers("xyz", finite=False), XYZ, strict=True)
    assert source.numbers(["red", "green", "blue"]).tolist() == RED_GREEN_BLUE
    for name, expected in {
        "histogram": "histogram",
        "stamp": "stamp",
        "time": "time",
        label: "label",
    }.items():
        assert_array_equal(source.columns[name], FIELDS[expected], strict=True)
    assert "_" not in source.columns


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(("newline", "padding"), [("\n", b""), ("\r\n", b"\r\n"), ("\n", bytes(4000))])
def test_every_kind_of_field_is_read(encoding, newline, padding):
    save_pcd(encoding, newline=newline)
    Path("in.pcd").write_bytes(Path("in.pcd").read_bytes() + padding)
    source = files.read("in.pcd")
    assert_is_the_frame(source)
    assert source.marks_missing
    with pytest.raises(ValueError, match="data row 2, column 'x': the value is missing"):
        source.numbers("xyz")


def test_compressed_data_may_leave_out_the_padding():
    body = body_of("binary_compressed", {name: values for name, values in FIELDS.items() if name != "_"})
    save_pcd("binary_compressed", body=body)
    assert_is_the_frame(files.read("in.pcd"))


def test_binary_data_may_start_with_a_line_feed():
    x = np.frombuffer(b"\n\r A" * 4, "<f4")
    save_pcd("binary", {"x": x})
    assert_array_equal(files.read("in.pcd").columns["x"], x)


def test_old_header_and_loose_text():
    text = "# .PCD v.5\n\nCOLUMNS x y  rgb\nPOINTS 2\nDATA ascii\n 1\t2.5  1.267366e-38 \n\n-nan NaN 0"
    Path("in.pcd").write_text(text)
    source = files.read("in.pcd")
    assert_array_equal(
        source.numbers(["x", "y", "red", "blue"], finite=False), [[1, 2.5, 138, 2], [np.nan, np.nan, 0, 0]]
    )
    convert("in.pcd", "out.pcd", LABELS[:2])
    assert header_of("out.pcd").items() >= {"WIDTH": "2", "HEIGHT": "1", "VIEWPOINT": "0 0 0 1 0 0 0"}.items()


def test_integers_may_be_spelled_as_floats():
    save_pcd("ascii", {"ring": np.zeros(4, np.uint8)}, body=b"1.00\n2e1\n3\n255\n")
    assert_array_equal(files.read("in.pcd").columns["ring"], np.uint8([1, 20, 3, 255]), strict=True)


@pytest.mark.parametrize(("colours", "alpha"), [(COLOURS, [255, 0, 255, 255]), (COLOURS & 0xFFFFFF, [])])
def test_alpha_is_a_column_if_it_was_set(colours, alpha):
    save_pcd("binary", POSITION | {"rgba": colours})
    assert list(files.read("in.pcd").columns.get("alpha", [])) == alpha


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_frame_is_written_as_it_was_with_a_label_that_pcl_finds(encoding):
    save_pcd(encoding)
    again = convert("in.pcd", "out.pcd")
    assert_is_the_frame(again, label="label_1")
    assert_array_equal(again.columns["label"], LABELS)
    assert_array_equal(again.fields["rgb"].view(np.uint32), COLOURS)
    assert header_of("out.pcd") == header_of("in.pcd") | {
        "FIELDS": "x y z rgb histogram stamp time label_1 label",
        "SIZE": "4 4 4 4 4 8 8 4 4",
        "TYPE": f"F F F {'U' if encoding == 'ascii' else 'F'} F U F U U",
        "COUNT": "1 1 1 1 3 1 1 1 1",
    }
    assert_array_equal(convert("out.pcd", "twice.pcd").columns["label_2"], LABELS)


def test_data_that_do_not_compress_are_written_compressed():
    noise = np.random.default_rng(0).integers(0, 256, (4, 200), np.uint8)
    save_pcd("binary_compressed", POSITION | {"noise": noise})
    assert_array_equal(convert("in.pcd", "out.pcd").columns["noise"], noise)


@pytest.mark.parametrize("output", ["out.csv", "out.xyz", "out.parquet", "out.ply"])
def test_holes_and_colours_arrive_in_other_formats_and_come_back(output):
    save_pcd("binary", POSITION | {"rgb": FIELDS["rgb"]})
    there = convert("in.pcd", output)
    for again in there, convert(output, "back.pcd"):
        assert_allclose(again.numbers("xyz", finite=False), XYZ, rtol=1e-7)
        assert again.numbers(["red", "green", "blue"]).tolist() == RED_GREEN_BLUE
        assert again.numbers(["label"])[:, 0].tolist() == LABELS.tolist()
    assert header_of("back.pcd")["FIELDS"] == "x y z label_1 rgb label"
    assert header_of("back.pcd")["SIZE"] == "4 4 4 4 4 4"


def test_a_field_of_several_numbers_is_a_list_or_several_columns():
    save_pcd("binary", POSITION | {"histogram": FIELDS["histogram"]})
    convert("in.pcd", "out.parquet")
    assert pq.read_table("out.parquet")["histogram"][1].as_py() == [3, 4, 5]
    assert convert("in.pcd", "out.csv").numbers(["histogram[2]"])[:, 0].tolist() == [1, 4, 7, 10]
    convert("in.pcd", "out.ply")
    assert plyfile.PlyData.read("out.ply")["vertex"]["histogram[3]"].tolist() == [2, 5, 8, 11]


def test_las_is_refused_for_holes_and_else_gets_the_colours():
    save_pcd("binary")
    with pytest.raises(
        ValueError, match=r"missing or infinite coordinate \(1 in in.pcd, first data row 2\); write"
    ):
        files.check_output("out.laz", files.read("in.pcd"), "xyz")
    save_pcd("binary", dict.fromkeys("xyz", np.arange(4.0)) | {"rgb": FIELDS["rgb"]})
    convert("in.pcd", "out.laz")
    assert laspy.read("out.laz").red.tolist() == [138 * 256, 256, 255 * 256, 16 * 256]


@pytest.mark.parametrize(
    ("names", "origin", "step", "size"),
    [
        ("x,y", 0, 10.123, 4),
        ("x,y", 5_000_000, 10.123, 8),  # A map.
        ("x,y", 0, 10_000.123, 8),  # Far from the origin, though not for its extent.
        ("x,y", 50, 0.000123, 8),  # Small for its distance from the origin.
        ("lon,lat", 0, 10.123, 8),
    ],
)
def test_coordinates_are_float32_unless_that_would_move_them(names, origin, step, size):
    xy = origin + step * np.arange(8).reshape(4, 2)
    save_table("in.csv", names, xy)
    again = convert("in.csv", "out.pcd")
    assert header_of("out.pcd")["SIZE"].split()[:3] == [str(size)] * 3
    assert_allclose(again.numbers("xy"), xy, rtol=1e-7 if size == 4 else 1e-12)


def test_las_keeps_its_deep_colours_and_gains_what_pcl_looks_for():
    deep = np.array(RED_GREEN_BLUE).T * 256 + 3
    las = las_of(
        np.eye(4, 3), point_format=7, intensity=[1, 2, 3, 65535], red=deep[0], green=deep[1], blue=deep[2]
    )
    las.write("in.las")
    again = convert("in.las", "out.pcd")
    assert_array_equal(again.numbers(["red", "green", "blue"]).T, deep)
    assert_array_equal(again.columns["rgb"], COLOURS | 0xFF000000)
    assert_array_equal(again.columns["intensity"], np.float32([1, 2, 3, 65535]), strict=True)


def test_columns_of_a_table_keep_their_values():
    Path("in.csv").write_text(f"x,y,tree no,_,big,gaps\n1,2,3,4,{2**60 + 1},\n5,6,7,8,0,9\n")
    columns = convert("in.csv", "out.pcd", LABELS[:2]).columns
    assert list(columns) == ["x", "y", "z", "tree_no", "__1", "big", "gaps", "label"]
    assert (columns["tree_no"].dtype, columns["big"].tolist()) == (np.int32, [2**60 + 1, 0])
    assert_array_equal(columns["gaps"], [np.nan, 9])


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_file_cut_anywhere_is_refused(encoding):
    save_pcd(encoding)
    whole = Path("in.pcd").read_bytes()
    for size in range(1, len(whole.rstrip(b"\n")), 3):
        Path("in.pcd").write_bytes(whole[:size])
        with pytest.raises(ValueError, match=r"\Ain.pcd: (ends |data row 4.* cells)[^\n]+\Z"):
            files.read("in.pcd")


@pytest.mark.parametrize(
    ("encoding", "old", "new", "message"),
    [
        ("binary", b"VERSION", b"ply", "'ply' in place of a PCD keyword"),
        ("binary", b"DATA binary", b"DATA zipped", "'zipped' is none of ascii"),
        ("binary", b"POINTS 4", b"POINTS 5", "WIDTH 2 times HEIGHT 2 is not POINTS 5"),
        ("binary", b"WIDTH 2", b"WIDTH -2", "WIDTH '-2' is not a whole number"),
        ("binary", b"SIZE 4 4", b"SIZE 4", "SIZE has 8 entries for 9 FIELDS"),
        ("binary", b"SIZE 4", b"SIZE 3", "'x' cannot have TYPE F, SIZE 3"),
        ("binary", b"FIELDS", b"#", "names no FIELDS"),
        ("binary", b"8 8 4", b"8 4 4", "holds more than its header says"),
        ("binary_compressed", b"8 8 4", b"8 4 4", "stand for 208 bytes, but 4 points take 176"),
        ("ascii", b"9.25", b"9.2o", "data row 4, column 'z': '9.2o' is not a number"),
        ("ascii", b" 9\n", b" -9\n", "data row 4, column 'label': '-9' does not fit"),
        ("ascii", b" 9.25", b"", "data row 4, .* should have 14 cells"),
        ("ascii", b" 9\n", b" 9\n1\n", "holds more than its header says"),
    ],
)
def test_damage_is_named(encoding, old, new, message):
    save_pcd(encoding)
    replace_bytes("in.pcd", old, new)
    with pytest.raises(ValueError, match=message):
        files.read("in.pcd")


@pytest.mark.parametrize("packed", [b"\xff\xff\xff", b"\x00a", b"\x00a\xe0\xff\x00"])
def test_damaged_compression_is_named(packed):
    save_pcd("binary_compressed", POSITION, body=struct.pack("<II", len(packed), 48) + packed)
    with pytest.raises(ValueError, match="compressed data are damaged"):
        files.read("in.pcd")


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_huge_claim_takes_no_memory(encoding):
    save_pcd(encoding, {"x": XYZ[:, 0]})
    files.read("in.pcd")  # Imports take memory too.
    replace_bytes("in.pcd", b"COUNT 1", b"COUNT 250000000")
    if encoding == "binary_compressed":
        patch("in.pcd", Path("in.pcd").read_bytes().index(b"compressed\n") + 15, "<I", 4_000_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"ends sooner|damaged"):
            files.read("in.pcd")
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()


def test_a_frame_of_no_points_is_named():
    Path("in.pcd").write_text("FIELDS x y z\nWIDTH 0\nHEIGHT 1\nPOINTS 0\nDATA binary\n")
    with pytest.raises(ValueError, match="holds no points"):
        files.read("in.pcd")
