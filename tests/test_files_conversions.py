"""Values arrive in another format as what they meant; Parquet and PLY keep what their readers rely on."""

import datetime
import json
import struct
from pathlib import Path

import laspy
import numpy as np
import pandas as pd
import plyfile
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from files_support import las_of
from numpy.testing import assert_array_equal

from dpc_xp import files

XYZ = {"x": [1.0, 2.0, 4.0], "y": [0.0, 1.0, 0.5], "z": [3.0, 2.0, 1.0]}
ADDED = {"label": np.array([0, -1, 1])}
SPARK = b"org.apache.spark.sql.parquet.row.metadata"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def convert(name, output):
    source = files.read(name)
    coordinates = files.choose_columns(source, None)
    files.check_output(output, source, coordinates)
    files.write(output, source, ADDED, coordinates)


def table_as_las(**columns):
    pq.write_table(pa.table(XYZ | columns), "in.parquet")
    convert("in.parquet", "out.las")
    return laspy.read("out.las")


def test_no_data_arrives_as_missing():
    height = laspy.ExtraBytesParams("height", "i2", scales=[0.01], offsets=[0], no_data=[-9999])
    rough = laspy.ExtraBytesParams("rough", "f4", no_data=[-9999.9])
    tree = laspy.ExtraBytesParams("tree", "u8", no_data=[0])
    las = las_of(np.eye(3), extra=[height, rough, tree], rough=[1, -9999.9, 2], tree=[5, 0, 6])
    las.points.array["height"] = [57, -9999, 115]
    las.write("in.las")
    for output in "out.parquet", "out.csv", "out.ply":
        convert("in.las", output)
    table = pq.read_table("out.parquet", columns=["height", "rough", "tree"])
    assert table.to_pydict() == {"height": [0.57, None, 1.15], "rough": [1, None, 2], "tree": [5, None, 6]}
    assert Path("out.csv").read_text().splitlines()[2].endswith(",,,,-1")
    assert_array_equal(plyfile.PlyData.read("out.ply")["vertex"]["tree"], [5, np.nan, 6])


def test_integers_with_a_null_stay_exact():
    columns = {
        "big": [2**53 + 1, None, -9999],
        "small": pa.array([255, None, 0], pa.uint8()),
        "real": [0.5, None, 1],
    }
    assert table_as_las(**columns).big[0] == 2**53 + 1
    convert("out.las", "back.parquet")
    assert pq.read_table("back.parquet", columns=list(columns)).to_pydict() == pa.table(columns).to_pydict()
    with pytest.raises(ValueError, match="too large for PLY"):
        files.check_output("out.ply", files.read("in.parquet"))


@pytest.mark.parametrize(
    ("names", "kind", "factor"),
    [("red green blue", "u1", 256), ("R G B", "i8", 256), ("Red Green Blue", "f8", 256), ("r g b", "u2", 1)],
)
def test_colour_has_16_bits_in_las(names, kind, factor):
    las = table_as_las(**dict.fromkeys(names.split(), np.array([0, 100, 255], kind)))
    assert [las.red.tolist(), las.blue.tolist()] == [[0, 100 * factor, 255 * factor]] * 2
    assert list(las.point_format.extra_dimension_names) == ["label"]


def test_a_lone_r_is_no_colour():
    las = table_as_las(r=[1, 2, 3])
    assert (las.point_format.id, las.r.tolist()) == (6, [1, 2, 3])


def test_standard_fields_are_found_in_any_spelling():
    las = table_as_las(
        Classification=[2.0, 5.0, 6.0],
        scalar_Intensity=[7, 8, 9],
        ReturnNumber=[1, 2, 3],
        GpsTime=[0.5, 1.5, 2.5],
        ScanAngleRank=[-9, 0, 30],
    )
    assert list(las.point_format.extra_dimension_names) == ["label"]
    assert_array_equal([las.classification, las.intensity], [[2, 5, 6], [7, 8, 9]])
    assert_array_equal([las.return_number, las.number_of_returns], [[1, 2, 3]] * 2)
    assert_array_equal([las.gps_time, las.scan_angle], [[0.5, 1.5, 2.5], [-1500, 0, 5000]])


def test_points_are_first_returns_unless_the_table_says_otherwise():
    las = table_as_las()
    assert_array_equal([las.return_number, las.number_of_returns], np.ones((2, 3)))
    assert las.header.number_of_points_by_return[0] == 3


def test_extra_bytes_get_names_that_pdal_takes():
    names = ["2nd", "height(m)", "height m", "φ", "where", "Intensity", "label", "a" * 40, "a" * 41]
    las = table_as_las(**{name: [0.5, 1.5, at] for at, name in enumerate(names)})
    expected = ["column_2nd", "height_m", "height_m_1", "column", "column_where", "Intensity_1", "label_1"]
    expected += ["a" * 28, "a" * 28 + "_1"]
    assert list(las.point_format.extra_dimension_names) == [*expected, "label"]
    assert [las[name][2] for name in expected] == list(range(len(names)))


def test_too_many_columns_for_las_are_refused_before_the_work():
    las = table_as_las(**{f"c{at}": [0.5, 1, 2] for at in range(340)})
    assert las.label.tolist() == [0, -1, 1]
    with pytest.raises(ValueError, match="holds 341 columns beside its own fields, not 343"):
        files.check_output("out.las", files.read("in.parquet"), added=["label", "rho", "delta"])


def test_columns_that_parquet_cannot_hold_are_refused_before_the_work():
    np.save("in.npy", np.zeros(3, [("x", "f8"), ("y", "f8"), ("wave", "c16")]))
    with pytest.raises(ValueError, match="cannot hold the columns"):
        files.check_output("out.parquet", files.read("in.npy"))


def save_int96(**columns):
    pq.write_table(
        pa.table(XYZ | columns), "in.parquet", use_deprecated_int96_timestamps=True, store_schema=False
    )


def test_int96_dates_neither_wrap_nor_lose_digits():
    far = [datetime.datetime(9999, 12, 31), None, datetime.datetime(1, 1, 1)]
    save_int96(far=far, nested=[far, [], None], fine=pa.array([1, -2, 3], pa.timestamp("ns")))
    convert("in.parquet", "out.parquet")
    coarse = pq.read_table("out.parquet", coerce_int96_timestamp_unit="us")
    assert (coarse["far"].to_pylist(), coarse["nested"].to_pylist()) == (far, [far, [], None])
    assert pq.read_table("out.parquet")["fine"].cast(pa.int64()).to_pylist() == [1, -2, 3]
    assert pq.ParquetFile("out.parquet").schema.column(3).physical_type == "INT96"


def test_int96_that_no_timestamp_holds_is_not_copied():
    save_int96(far=[datetime.datetime(9999, 12, 31, 0, 0, 1)] * 3)
    pq.write_table(
        pq.read_table("in.parquet", coerce_int96_timestamp_unit="us"),
        "in.parquet",
        use_deprecated_int96_timestamps=True,
        compression="none",
    )
    content = Path("in.parquet").read_bytes()
    Path("in.parquet").write_bytes(content.replace(struct.pack("<q", 10**9), struct.pack("<q", 10**9 + 1)))
    convert("in.parquet", "labels.npy")
    assert np.load("labels.npy").tolist() == [0, -1, 1]
    with pytest.raises(ValueError, match="column 'far' has nanoseconds"):
        files.check_output("out.csv", files.read("in.parquet"))


def test_copies_of_the_schema_show_the_added_columns():
    fields = [
        {"name": name, "type": "double", "nullable": True, "metadata": {"a": 1}} for name in [*XYZ, "label"]
    ]
    stated = {
        SPARK: json.dumps({"type": "struct", "fields": fields}),
        b"parquet.avro.schema": "{}",
        b"mine": "1",
    }
    pq.write_table(pa.table(XYZ | {"label": [0.5, 1, 2]}, metadata=stated), "in.parquet")
    convert("in.parquet", "out.parquet")
    schema = pq.read_schema("out.parquet")
    fields = json.loads(schema.metadata[SPARK])["fields"]
    assert [field["name"] for field in fields] == schema.names == [*XYZ, "label_1", "label"]
    assert (fields[3]["metadata"], fields[4]["type"]) == ({"a": 1}, "long")
    assert set(schema.metadata) == {SPARK, b"mine"}


def test_pandas_keeps_its_index_when_a_column_is_renamed():
    pd.DataFrame(XYZ | {"label": pd.Categorical(list("aba"))}, index=list("pqr")).to_parquet("in.parquet")
    convert("in.parquet", "out.parquet")
    frame = pd.read_parquet("out.parquet")
    assert frame.loc["q"].to_dict() == {"x": 2, "y": 1, "z": 2, "label_1": "b", "label": -1}


def save_ply(header_edit, text):
    vertices = np.rec.fromarrays(list(XYZ.values()), names="x,y,z")
    faces = np.array([([0, 1, 2],)], [("vertex_indices", "i4", 3)])
    elements = [plyfile.PlyElement.describe(vertices, "vertex"), plyfile.PlyElement.describe(faces, "face")]
    ply = plyfile.PlyData(elements, text=text, comments=["mine"])
    ply.write("in.ply")
    content, end = Path("in.ply").read_bytes(), len(ply.header) + 1
    Path("in.ply").write_bytes(header_edit(content[:end]) + content[end:])


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"\n", b" \n"),
        (b"\n", b"\r\n"),
        (b"\n", b"\r"),
        (b"ply\n", b"ply\r\n"),
        (b"\nelement", b"\n\n  \nelement"),
        (b"ply\n", b"\xef\xbb\xbfply\n"),
        (b"mine", "mine: Höhe, 100%25 φ".encode()),
        (b"mine", b"mine: H\xf6he before end_header"),
    ],
)
def test_ply_headers_as_programs_write_them(old, new, text):
    save_ply(lambda header: header.replace(old, new), text)
    convert("in.ply", "out.ply")
    again = files.read("out.ply")
    assert again.numbers([*XYZ, "label"]).T.tolist() == [*XYZ.values(), [0, -1, 1]]
    assert b"comment " + (new if old == b"mine" else b"mine") + b"\n" in Path("out.ply").read_bytes()


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"face 1", b"face 2000000000", "ends sooner"),
        (b"vertex 3", b"vertex 2000000000", "ends sooner"),
        (b"end_header", b"element nothing 2000000000\nend_header", "ends sooner"),
        (b"face 1", b"face 0", "holds more"),
    ],
)
def test_false_counts_in_ply(old, new, message, text):
    save_ply(lambda header: header.replace(old, new), text)
    with pytest.raises(ValueError, match=message):
        files.read("in.ply")


def test_npy_that_is_not_as_long_as_it_says():
    with open("long.npy", "wb") as file:
        np.save(file, np.eye(3))
        np.save(file, np.eye(3))
    with pytest.raises(ValueError, match="more than its first array"):
        files.read("long.npy")
    with open("short.npy", "wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (10**12, 3)}
        )
    with pytest.raises(ValueError, match="check that it is whole"):
        files.read("short.npy")
