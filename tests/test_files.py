"""Choosing columns, the binary formats, conversions between them, and safe output."""

import os
import subprocess
import sys

import laspy
import numpy as np
import plyfile
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from laspy.vlrs.vlrlist import VLRList

from dpc_xp import files

XYZ = np.array([[637012.24, 849028.31, 431.66], [637013.5, 849029.0, 2.0], [637000.01, 849000.99, -5.25]])
ADDED = {"label": np.array([0, -1, 1]), "rho": np.array([0.5, 1.5, 2.5], np.float32)}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_las(name, version="1.4", point_format=6):
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.offsets = [637000, 849000, 0]
    header.add_extra_dims(
        [laspy.ExtraBytesParams("label", "u2", no_data=[9]), laspy.ExtraBytesParams("normal", "3f4")]
    )
    header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr('PROJCS["test"]'))
    las = laspy.LasData(header)
    las.x, las.y, las.z = XYZ.T
    las.classification, las.label, las.normal = [2, 5, 6], [7, 9, 8], np.eye(3)
    if version == "1.4":
        las.vlrs.append(laspy.VLR("copc", 10000, record_data=b"index"))
        las.evlrs = VLRList([laspy.VLR("mine", 1, record_data=b"kept"), laspy.VLR("copc", 10001)])
    las.write(name)
    return files.read(name)


def save_ply(name, **encoding):
    vertices = np.rec.fromarrays([*XYZ.T, np.uint8([7, 9, 8])], names="x,y,z,label")
    faces = np.array([([0, 1, 2],)], [("vertex_indices", "i4", 3)])
    elements = [plyfile.PlyElement.describe(vertices, "vertex"), plyfile.PlyElement.describe(faces, "face")]
    plyfile.PlyData(elements, comments=["mine"], **encoding).write(name)
    return files.read(name)


def save_parquet(name, /, metadata=None, **columns):
    pq.write_table(pa.table(columns, metadata=metadata), name)
    return files.read(name)


def save_npy(name, array=XYZ):
    np.save(name, array)
    return files.read(name)


def save_csv(name):
    np.savetxt(name, XYZ, "%.2f", delimiter=",")
    return files.read(name)


def save_pts(name):
    np.savetxt(name, XYZ, "%.2f", header="3", comments="")
    return files.read(name)


SOURCES = {
    "in.pts": save_pts,
    "in.laz": save_las,
    "in.las": save_las,
    "in.ply": lambda name: save_ply(name, byte_order=">"),
    "in.parquet": lambda name: save_parquet(name, X=XYZ[:, 0], Y=XYZ[:, 1], Z=XYZ[:, 2]),
    "in.npy": save_npy,
    "in.csv": save_csv,
}


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize("output", ["out.csv", "out.parquet", "out.ply", "out.pcd", "out.las", "OUT.LAZ"])
def test_every_format_converts_to_every_other(name, output):
    source = SOURCES[name](name)
    coordinates = files.choose_columns(source, None)
    files.check_output(output, source, coordinates)
    files.write(output, source, ADDED, coordinates)
    again = files.read(output)
    np.testing.assert_allclose(again.numbers(files.choose_columns(again, None)), XYZ, rtol=0, atol=1e-7)
    assert again.numbers(["label", "rho"]).T.tolist() == [[0, -1, 1], [0.5, 1.5, 2.5]]


@pytest.mark.parametrize("name", [name for name in SOURCES if name != "in.csv"])
@pytest.mark.parametrize("kept", [0.1, 0.9])
def test_truncated_file_is_one_line_that_names_it(tmp_path, name, kept):
    if name == "in.las":
        save_las(name, "1.2", 3)
    else:
        SOURCES[name](name)
    data = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(data[: int(kept * len(data))])
    with pytest.raises(ValueError, match=rf"\A{name}: [^\n]+\Z"):
        files.read(name)


def test_las_that_ends_within_its_extended_records_is_refused(tmp_path):
    save_las("in.las")
    (tmp_path / "in.las").write_bytes((tmp_path / "in.las").read_bytes()[:-70])
    with pytest.raises(ValueError, match="ends"):
        files.read("in.las")


def test_choice_of_columns():
    cloud = save_las("in.las")
    assert files.choose_columns(cloud, None, exclude=["Z"]) == ["x", "y"]
    assert files.choose_columns(cloud, ["2", "Intensity"]) == ["y", "intensity"]
    with pytest.raises(ValueError, match="no column 'height'; choose from x, y, z"):
        files.choose_columns(cloud, ["height"])
    with pytest.raises(ValueError, match="twice"):
        files.choose_columns(cloud, ["x", "1"])

    pandas = {"pandas": '{"index_columns": ["key"]}'}
    table = save_parquet("in.parquet", pandas, key=[4], rho=[1.0], w=[2], name=["oak"], alive=[True])
    assert files.choose_columns(table, None) == ["rho", "w"]
    assert files.choose_columns(table, None, exclude=["w"]) == ["rho"]
    with pytest.raises(ValueError, match="no numeric columns"):
        files.choose_columns(table, None, exclude=["w", "rho"])


@pytest.mark.parametrize(("stored", "expected"), [("f4", "f4"), (">f4", "f4"), ("f8", "f8"), ("i4", "f8")])
def test_numbers_keep_float32(stored, expected):
    source = save_npy("in.npy", np.asfortranarray(XYZ, stored))
    for names in (["1", "2", "3"], ["3", "1"]):
        numbers = source.numbers(names)
        assert numbers.dtype == expected
        assert numbers.flags.c_contiguous
        np.testing.assert_array_equal(numbers, XYZ.astype(stored)[:, [int(name) - 1 for name in names]])


def test_npy_is_not_copied_and_gets_the_labels():
    source = save_npy("in.npy")
    assert np.shares_memory(source.numbers(["1", "2", "3"]), source.columns["1"])
    files.write("OUT.NPY", source, ADDED, [])
    assert np.load("OUT.NPY").tolist() == [0, -1, 1]


@pytest.mark.parametrize("array", [np.zeros((2, 2, 2)), np.zeros((0, 2)), np.array(["a"]), np.array([{}])])
def test_npy_without_points_is_refused(array):
    with pytest.raises(ValueError, match=r"^in\.npy: "):
        save_npy("in.npy", array)


def test_missing_values_are_located():
    with pytest.raises(ValueError, match="data row 2, column 'a': the value is missing"):
        save_parquet("in.parquet", a=[1, None]).numbers(["a"])
    with pytest.raises(ValueError, match="data row 2, column 'label': the value is missing"):
        save_las("in.las").numbers(["x", "label"])


def test_missing_values_are_returned_on_request(tmp_path):
    (tmp_path / "in.csv").write_text("1,2,3,4\n" * 9 + ",NA,inf,nan\n")
    source = files.read("in.csv")
    names = files.choose_columns(source, None)
    np.testing.assert_array_equal(source.numbers(names, finite=False)[-1], [np.nan, np.nan, np.inf, np.nan])
    assert source.numbers(names, np.arange(10) < 9).tolist() == [[1, 2, 3, 4]] * 9


@pytest.mark.parametrize(("version", "point_format"), [("1.2", 3), ("1.4", 6)])
def test_las_keeps_its_attributes_and_records_but_not_a_copc_index(version, point_format):
    source = save_las("in.las", version, point_format)
    files.write("first.laz", source, ADDED, ["x", "y"])
    files.write("out.laz", source, ADDED, ["x", "y"])  # Writing leaves the source as it was.
    before, after = laspy.read("in.las"), laspy.read("out.laz")
    for name in before.point_format.dimension_names:
        np.testing.assert_array_equal(after["label_1" if name == "label" else name], before[name])
    assert after.header.version == "1.4"
    assert after.vlrs.get("WktCoordinateSystemVlr")[0].string == 'PROJCS["test"]'
    assert after.vlrs.get("ExtraBytesVlr")[0].extra_bytes_structs[0].no_data == [9]
    assert not after.vlrs.get_by_id("copc")
    assert [record.record_data for record in after.evlrs or ()] == ([b"kept"] if version == "1.4" else [])


def test_las_1_0_with_an_accent_in_its_header_is_written(tmp_path):
    save_las("in.las", "1.1", 1)
    data = bytearray((tmp_path / "in.las").read_bytes())
    data[25], data[26] = 0, 0xE9  # The minor version, and the first letter of the system's name.
    (tmp_path / "in.las").write_bytes(data)
    files.write("out.las", files.read("in.las"), ADDED, [])
    assert laspy.read("out.las").label.tolist() == [0, -1, 1]


def test_table_fills_the_las_fields_that_its_values_fit():
    source = save_parquet("in.parquet", a=[1.0, 2, 3], classification=[2, 5, 6], intensity=[0.5, 1, 2])
    files.write("out.las", source, ADDED, ["a"])
    las = laspy.read("out.las")
    assert las.xyz.tolist() == [[1, 0, 0], [2, 0, 0], [3, 0, 0]]
    assert las.classification.tolist() == [2, 5, 6]
    assert las.intensity_1.tolist() == [0.5, 1, 2]


@pytest.mark.parametrize("text", [True, False])
def test_ply_keeps_its_faces_and_encoding(text):
    files.write("out.ply", save_ply("in.ply", text=text), ADDED, [])
    ply = plyfile.PlyData.read("out.ply")
    assert (ply.text, ply.comments) == (text, ["mine"])
    assert ply["face"]["vertex_indices"][0].tolist() == [0, 1, 2]
    assert ply["vertex"]["label_1"].tolist() == [7, 9, 8]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_ply_of_text_without_faces_is_read_and_written_at_once(newline, tmp_path, monkeypatch):
    lines = [
        *("ply", "format ascii 1.0", "element vertex 3", "property float x", "property double y"),
        *("property uchar red", "element face 0", "property list uchar int vertex_indices"),
        *("element camera 1", "property float focal", "end_header"),
        *("0.1 5629000.123456789 255", " nan\t-2e-30  0 ", "3 4 7", "35.5", ""),
    ]
    (tmp_path / "in.ply").write_text(newline.join(lines), newline="")
    with monkeypatch.context() as patch:
        patch.setattr(np, "savetxt", None)  # plyfile calls it for each row.
        files.write("out.ply", files.read("in.ply"), ADDED, [])
    old, new = plyfile.PlyData.read("in.ply"), plyfile.PlyData.read("out.ply")
    for name in "x", "y", "red":
        np.testing.assert_array_equal(new["vertex"][name], old["vertex"][name], strict=True)
    assert new["vertex"]["label"].tolist() == ADDED["label"].tolist()
    assert (new.text, new["face"].count, new["camera"]["focal"].tolist()) == (True, 0, [35.5])


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ("red", "red label rho scalar_label scalar_rho"),
        ("intensity", "scalar_label scalar_rho intensity label rho"),
        ("scalar_label", "scalar_label scalar_rho scalar_label_1 label rho"),
    ],
)
def test_label_is_the_first_scalar_field_for_cloudcompare(own, expected):
    files.write(
        "out.ply", save_parquet("in.parquet", x=XYZ[:, 0], y=XYZ[:, 1], **{own: [4, 5, 6]}), ADDED, []
    )
    vertices = plyfile.PlyData.read("out.ply")["vertex"].data
    assert vertices.dtype.names == (*"xyz", *expected.split())
    assert vertices["scalar_label"].tolist() == vertices["label"].tolist() == [0, -1, 1]


@pytest.mark.parametrize("text", [True, False])
def test_copies_for_cloudcompare_do_not_pile_up(text):
    files.write("once.ply", save_ply("in.ply", text=text), ADDED | {"delta": np.array([1, np.nan, 2])}, [])
    once = files.read("once.ply")
    assert list(once.columns) == [*"xyz", "label_1", "label", "rho", "delta"]
    files.write("twice.ply", once, {"label": np.array([2, 1, 0])}, [])
    vertices = plyfile.PlyData.read("twice.ply")["vertex"].data
    assert vertices.dtype.names == (*"xyz", "label_1", "label_2", "rho", "delta", "label", "scalar_label")
    assert vertices["scalar_label"].tolist() == [2, 1, 0]


def test_a_scalar_label_of_other_values_is_a_column():
    vertices = np.rec.fromarrays([*XYZ.T, [1.0, 2, 3], [1.0, 2, 4]], names="x,y,z,label,scalar_label")
    plyfile.PlyData([plyfile.PlyElement.describe(vertices, "vertex")]).write("in.ply")
    assert files.read("in.ply").columns["scalar_label"].tolist() == [1, 2, 4]


def test_parquet_keeps_its_types_and_metadata():
    source = save_parquet("in.parquet", {"geo": "{}"}, x=XYZ[:, 0], label=list("abc"), tags=[[1], [], None])
    files.write("out.parquet", source, ADDED, ["x"])
    table = pq.read_table("out.parquet")
    assert table.schema.metadata == {b"geo": b"{}"}
    assert table.column_names == ["x", "label_1", "tags", "label", "rho"]
    assert table["tags"].to_pylist() == [[1], [], None]


@pytest.mark.parametrize(
    ("output", "columns", "message"),
    [
        ("out.xlsx", {"a": [1]}, "unsupported extension"),
        ("out.las", {"a": [1], "name": ["oak"]}, "column 'name'"),
        ("out.ply", {"a": [1], "id": [2**53 + 1]}, "too large for PLY"),
        ("out.ply", dict.fromkeys("abcd", (1,)), "three coordinates, not 4"),
        ("out.csv", {"x": [1], "y": [1], "tags": [[1, 2]]}, "column 'tags'"),
    ],
)
def test_impossible_output_is_refused_before_the_work(output, columns, message):
    source = save_parquet("in.parquet", **columns)
    with pytest.raises(ValueError, match=message):
        files.check_output(output, source, files.choose_columns(source, None))


def test_summary_table(tmp_path):
    files.write_table("summary.tsv", ADDED)
    assert (tmp_path / "summary.tsv").read_text() == "label\trho\n0\t0.5\n-1\t1.5\n1\t2.5\n"
    files.write_table("summary.parquet", {"size": np.zeros(0, int)})
    assert pq.read_table("summary.parquet").to_pydict() == {"size": []}
    with pytest.raises(ValueError, match="unsupported extension"):
        files.check_table_output("summary.las")


def test_inputs_folders_and_missing_paths_are_refused(tmp_path):
    source = save_npy("in.npy")
    os.symlink("in.npy", "soft.npy")
    os.link("in.npy", "hard.npy")
    for name in ("in.npy", "soft.npy", "hard.npy"):
        with pytest.raises(ValueError, match="never overwritten"):
            files.write(name, source, ADDED, [])
    with pytest.raises(ValueError, match="is a folder"):
        files.check_writable(tmp_path, [])
    with pytest.raises(FileNotFoundError, match="cannot write in"):
        files.check_writable("nowhere/out.csv", [])
    with pytest.raises(FileNotFoundError, match=r"^nothing\.csv: No such file"):
        files.read("nothing.csv")


def test_atomic_replaces_only_on_success(tmp_path):
    plain, plot = tmp_path / "plain", tmp_path / "plot.png"
    plain.touch()
    with files.atomic(plot) as temporary:
        assert temporary.suffix == ".png"
        temporary.write_text("first")
    assert plot.stat().st_mode == plain.stat().st_mode
    with pytest.raises(KeyboardInterrupt), files.atomic(plot) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert plot.read_text() == "first"
    assert sorted(tmp_path.iterdir()) == [plain, plot]


def test_npy_needs_no_format_library_and_the_rest_say_how_to_get_theirs():
    save_npy("in.npy")
    script = f"""
import sys
sys.path[:] = {sys.path!r}
sys.modules.update(dict.fromkeys(["pyarrow", "pyproj", "laspy", "lazrs", "plyfile", "lzf"]))
from dpc_xp import files
source = files.read("in.npy")
files.write("out.npy", source, dict(label=source.numbers(["1"])), [])
files.check_output("out.laz", source)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert result.stderr.splitlines()[-1] == (
        'ImportError: out.laz: .laz files need laspy; run `pip install ".[cli]"` in a clone of dpc_xp'
    )
