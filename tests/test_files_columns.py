"""Which columns are clustered when the user does not say."""

import json
import re
import struct

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import pytest
from files_support import CLOUD, save_table
from numpy.testing import assert_allclose, assert_array_equal

from dpc_xp import files

RANDOM = np.random.default_rng(0)
ROWS = np.arange(300)
COLOURS = RANDOM.integers(0, 256, (300, 3))
WIDE = RANDOM.normal(size=(300, 20)).astype(np.float32)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def text(header, *columns, name="in.csv"):
    save_table(name, header, np.column_stack(columns))
    return files.read(name)


def named(header):
    return text(header, RANDOM.random((300, header.count(",") + 1)))


def parquet(stated=None, **columns):
    pq.write_table(pa.table(columns, metadata=stated), "in.parquet")
    return files.read("in.parquet")


def chosen(source, requested=None, **options):
    return source.numbers(files.choose_columns(source, requested, **options))


def geo(encoding="WKB", **more):
    return {
        "geo": json.dumps({"primary_column": "shape", "columns": {"shape": {"encoding": encoding, **more}}})
    }


def wkb(points, code, order="<"):
    return [struct.pack(f"{order}BI{len(point)}d", order == "<", code, *point) for point in points]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("frame,x [nm],y [nm],z [nm],intensity [photon]", "x [nm],y [nm],z [nm]"),
        ("size,Y (m),X (m)", "X (m),Y (m)"),
        ("x_um,y_um,z_score", "x_um,y_um"),
        ("Position X,Position Y,Position Z,volume", "Position X,Position Y,Position Z"),
        ("xcoord,ycoord,dbh", "xcoord,ycoord"),
        ("x_centroid,y_centroid,x_error,y_error", "x_centroid,y_centroid"),
        ("Northing,Easting,Elevation,code", "Easting,Northing,Elevation"),
        ("decimalLatitude,decimalLongitude,year", "decimalLatitude,decimalLongitude"),
        ("lng,lat,altitude,lat_error,lng_error", "lng,lat"),
        ("X,x,y", "x,y"),
        ("lon,lat,x,y", "x,y"),
        ("x [px],y [px],x,y", "x,y"),
        ("acc_x,acc_y,gyro_x,gyro_y", "acc_x,acc_y,gyro_x,gyro_y"),
        ("x[0],y[0],x[1],y[1]", "x[0],y[0],x[1],y[1]"),
        ("ID,refractive index", "ID,refractive index"),
    ],
)
def test_positions_are_found_by_name(header, expected):
    assert files.choose_columns(named(header), None) == expected.split(",")


def test_haversine_prefers_longitude_and_latitude_and_takes_no_height():
    assert files.choose_columns(named("x,y,lon,lat"), None, metric="haversine") == ["lon", "lat"]
    assert files.choose_columns(named("x,y,z"), None, metric="haversine") == ["x", "y"]


def test_an_axis_can_be_given_by_its_letter():
    assert files.choose_columns(named("x [nm],y [nm],z [nm]"), None, exclude=["z"]) == ["x [nm]", "y [nm]"]


@pytest.mark.parametrize(
    "header", ["pickup_lon,pickup_lat,dropoff_lon,dropoff_lat", "x [nm],y [nm],x [px],y [px]"]
)
def test_rival_positions_are_refused(header):
    with pytest.raises(ValueError, match=r"could be the position.*--columns"):
        files.choose_columns(named(header), None)


@pytest.mark.parametrize("name", ["id", "ID", "tree_id", "userId", "OBJECTID", "index"])
def test_ids_are_left_out(name):
    assert files.choose_columns(text(f"{name},a,b,c", COLOURS[:, 0], CLOUD), None) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", ROWS + 1),
        ("n", RANDOM.permutation(300)),
        ("stamp", np.cumsum(COLOURS[:, 0] + 1)),
        ("s", ROWS * 0.002),
        ("time (s)", np.sort(CLOUD[:, 0])),
        ("frame", ROWS // 20),
        ("Sample No", RANDOM.permutation(9000)[:300]),
    ],
)
def test_columns_that_count_rows_are_refused(name, values):
    source = text(f"{name},a,b,c", values, CLOUD)
    with pytest.raises(
        ValueError, match=f"column '{re.escape(name)}' looks like a row number.*--columns a b c$"
    ):
        files.choose_columns(source, None)
    assert files.choose_columns(source, [name, "a"]) == [name, "a"]


@pytest.mark.parametrize(
    "table",
    [
        np.sort(CLOUD, axis=0),
        np.indices((2, 250)).reshape(2, -1).T,
        np.column_stack([CLOUD, ROWS % 3]),
        RANDOM.integers(0, 256, (300, 6)),
        RANDOM.permutation(10**5)[:600].reshape(300, 2),
        ROWS,
    ],
    ids=["sorted", "a grid", "a class", "pixels", "large integers", "one column"],
)
def test_plain_measurements_are_not_doubted(table):
    assert_allclose(chosen(text("", table)), table.reshape(len(table), -1))


def test_a_distance_matrix_is_taken_whole():
    distances = abs(ROWS[:12, None] - ROWS[:12])
    assert_array_equal(chosen(text(",".join("opqrstuvwxyz"), distances), metric="precomputed"), distances)


@pytest.mark.parametrize(
    "rest",
    [COLOURS, 200 * COLOURS[:, 0], CLOUD / np.linalg.norm(CLOUD, axis=1, keepdims=True)],
    ids=["colours", "intensities", "normals"],
)
def test_unnamed_scan(rest):
    scan = text("", CLOUD, rest, name="in.xyz")
    assert_allclose(chosen(scan), CLOUD)
    assert files.choose_columns(scan, None, exclude=["3"]) == ["1", "2"]
    with pytest.raises(ValueError, match=r"look like x, y and z.*--columns 1 2 3$"):
        chosen(text("", CLOUD, rest, name="in.txt"))


def test_xyz_that_starts_with_point_numbers():
    with pytest.raises(ValueError, match=r"--columns 2 3 4$"):
        chosen(text("", ROWS, CLOUD, name="in.xyz"))


def test_plumed_names_its_columns_and_periods():
    header = "#! FIELDS time phi d\n#! SET min_phi -pi\n#! SET max_phi pi"
    save_table("COLVAR", header, np.column_stack([ROWS * 0.5, CLOUD[:, :2]]), " ")
    source = files.read("COLVAR")
    assert files.choose_columns(source, None) == ["phi", "d"]
    assert source.periods == {"time": None, "phi": 2 * np.pi, "d": None}
    with pytest.raises(ValueError, match=r"bias.*--columns phi$"):
        chosen(text("phi,metad.bias,metad.rct", CLOUD))


@pytest.mark.parametrize(
    "kind", [pa.list_(pa.float32()), pa.large_list(pa.float32()), pa.list_(pa.float32(), 20)], ids=str
)
def test_a_column_of_lists_is_a_vector(kind):
    vectors = pa.chunked_array([pa.array(part.tolist(), kind) for part in (WIDE[:100], WIDE[100:])])
    source = parquet(year=COLOURS[:, 0], v=vectors, tags=[[1] * (row % 5) for row in ROWS])
    for X in chosen(source), chosen(source, ["v"]):
        assert X.dtype == np.float32
        assert_array_equal(X, WIDE)
    assert_array_equal(chosen(source, ["v[2]", "year"]).T, [WIDE[:, 1], COLOURS[:, 0]])


def test_a_field_of_a_structured_array_is_a_vector():
    array = np.zeros(300, [("weight", "f8"), ("xyz", "f8", 3)])
    array["xyz"] = CLOUD
    np.save("in.npy", array)
    assert_array_equal(chosen(files.read("in.npy")), CLOUD)


def test_cosine_prefers_a_vector_to_a_position():
    source = parquet(x=CLOUD[:, 0], y=CLOUD[:, 1], embedding=WIDE.tolist())
    assert_array_equal(chosen(source), CLOUD[:, :2])
    assert_array_equal(chosen(source, metric="cosine"), WIDE)
    source = parquet(geo(), id=[None, *ROWS[1:]], shape=wkb(CLOUD, 1001), embedding=WIDE.tolist())
    assert_array_equal(chosen(source, metric="cosine"), WIDE)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"title": WIDE.tolist(), "body": WIDE.tolist()}, "both 'title' and 'body' hold vectors.*--columns"),
        ({"a": CLOUD[:, 0], "box": CLOUD.tolist()}, "either the lists in column 'box'.*--columns"),
        ({"v": [*WIDE[:-1].tolist(), [1.0]]}, "data row 300, column 'v': holds 1 numbers, not 20"),
        ({"v": [None, *WIDE[1:].tolist()]}, "data row 1, column 'v': holds 0 numbers"),
        ({"v": [[1.0, 2.0], [3.0, None]]}, r"data row 2, column 'v\[2\]': the value is missing"),
    ],
)
def test_doubtful_or_damaged_vectors_are_refused(columns, message):
    with pytest.raises(ValueError, match=message):
        chosen(parquet(**columns))


@pytest.mark.parametrize(
    ("stated", "shapes", "axes"),
    [
        (geo(), wkb(CLOUD[:, :2], 1), 2),
        (geo(), wkb(CLOUD[:100], 1001, ">") + wkb(CLOUD[100:], 0x80000001), 3),
        (geo("point"), [dict(zip("xyz", point, strict=True)) for point in CLOUD], 3),
        (None, [{"lat": y, "lon": x} for x, y, _ in CLOUD], 2),
    ],
    ids=["WKB", "WKB of mixed dialects", "GeoArrow", "a struct"],
)
def test_points_are_the_position_and_convert(stated, shapes, axes):
    source = parquet(stated, intensity=COLOURS[:, 0], shape=shapes)
    assert_array_equal(chosen(source), CLOUD[:, :axes])
    for output in "out.las", "out.csv":
        files.write(output, source, {"label": ROWS}, files.choose_columns(source, None))
    assert_allclose(chosen(files.read("out.las"))[:, :axes], CLOUD[:, :axes], atol=1e-7)
    assert_array_equal(chosen(files.read("out.csv")), CLOUD[:, :axes])


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([struct.pack("<BII4d", 1, 2, 2, 0, 0, 1, 1)] * 2, "the geometry is not a point"),
        ([*wkb([(1, 2)], 1), struct.pack("<BII4d", 1, 2, 2, 0, 0, 1, 1)], "data row 2.*is not a point"),
        ([*wkb([(1, 2)], 1), None], "data row 2, column 'shape.x': the value is missing"),
    ],
)
def test_other_geometries_are_refused_unless_columns_are_given(shapes, message):
    source = parquet(geo(), area=[1.5, 2.5], depth=[3.0, 1.0], shape=shapes)
    with pytest.raises(ValueError, match=message):
        chosen(source)
    assert chosen(source, ["area"]).tolist() == [[1.5], [2.5]]


@pytest.mark.parametrize(
    ("stated", "shapes"), [(geo(), wkb(CLOUD, 2001)), (None, [{"x": x, "y": y, "m": m} for x, y, m in CLOUD])]
)
@pytest.mark.parametrize("output", ["out.las", "out.csv"])
def test_a_measure_is_neither_a_coordinate_nor_dropped(stated, shapes, output):
    source = parquet(stated, shape=shapes)
    assert_array_equal(chosen(source), CLOUD[:, :2])
    with pytest.raises(ValueError, match="column 'shape'"):
        files.check_output(output, source, files.choose_columns(source, None))


def test_points_as_text(tmp_path):
    lines = ["WKT,height", *(f"POINT Z ({x} {y} {z}),7" for x, y, z in CLOUD)]
    (tmp_path / "in.csv").write_text("\n".join(lines))
    assert_array_equal(chosen(files.read("in.csv")), CLOUD)
    (tmp_path / "in.csv").write_text("\n".join([*lines, "POINT (1 2),7"]))
    with pytest.raises(ValueError, match="data row 301, column 'WKT': is not a point like those"):
        chosen(files.read("in.csv"))


class Wkb(pa.ExtensionType):
    """What makes Arrow write Parquet's own geometry type."""

    def __init__(self):
        super().__init__(pa.binary(), "geoarrow.wkb")

    def __arrow_ext_serialize__(self):
        return b'{"crs": "EPSG:2992"}'

    @classmethod
    def __arrow_ext_deserialize__(cls, storage_type, serialized):
        return cls()


@pytest.mark.skipif(int(pa.__version__.split(".")[0]) < 21, reason="older pyarrow has no geometry type")
def test_parquets_own_geometry_type_keeps_its_coordinate_system():
    shapes = pa.ExtensionArray.from_storage(Wkb(), pa.array(wkb(CLOUD, 1001)))
    pq.write_table(pa.table({"shape": shapes}), "in.parquet", store_schema=False)
    source = files.read("in.parquet")
    assert_array_equal(chosen(source), CLOUD)
    assert source.axis("shape.x").unit.name == "foot"
    files.write("out.parquet", source, {"label": ROWS}, [])
    stated = json.loads(pq.read_schema("out.parquet").metadata[b"geo"])
    assert pyproj.CRS(stated["columns"]["shape"]["crs"]).to_epsg() == 2992


def test_numbers_stored_as_dictionaries_or_views_count():
    cells = [pa.array(column.astype(str)) for column in CLOUD.T]
    source = parquet(a=cells[0].dictionary_encode(), b=cells[1].cast(pa.string_view()), c=CLOUD[:, 2])
    assert_array_equal(chosen(source), CLOUD)
    files.write("out.parquet", source, {"label": ROWS}, [])
    assert pq.read_schema("out.parquet").types[:3] == pq.read_schema("in.parquet").types
