"""The command measures in one true length, says which, and leaves withheld points out."""

import json
import struct
from pathlib import Path

import laspy
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import pytest
from files_support import CLOUD, TRUTH, geo_keys, las_of, refusal, save_table, succeed
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from sklearn.metrics import adjusted_rand_score as ari

import dpc_xp
from dpc_xp.cli.spacing import point_spacing
from dpc_xp.distributed.local import local_client

FOOT = 0.3048
DEGREE_GRID = 1e-9, 1e-9, 1e-4
# Two towns 0.3° of longitude apart at 70° north: 11 km, or 33 km if latitude and longitude are confused.
TOWNS = np.random.default_rng(0).normal(0, 0.004, (300, 2)) + [
    (20 + 0.3 * (row % 2), 70) for row in range(300)
]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def in_degrees(points, latitude=60):
    """Points in metres, put on the globe by PROJ."""
    place = pyproj.Proj(proj="aeqd", lat_0=latitude, lon_0=-122.5, ellps="WGS84")
    return np.column_stack([*place(*points[:, :2].T, inverse=True), points[:, 2]])


def graph_of(name, flags=""):
    """What the command says, and each point's distance to the nearest point of an earlier row."""
    said = succeed(f"{name} -k 3 --rho-column order -o out.parquet --with-graph {flags}")
    return said, pd.read_parquet("out.parquet")["delta"][1:]


def ordered_las(points, **options):
    return las_of(points, extra=[laspy.ExtraBytesParams("order", "f8")], order=-np.arange(300), **options)


TRUE_DELTA = dpc_xp.decision_graph(CLOUD, rho=-np.arange(300.0)).delta[1:]


@pytest.mark.parametrize(
    ("points", "stated", "unit", "metres"),
    [
        (CLOUD, {}, "not stated in the file", 1),
        (CLOUD, {"crs": 32610}, "metre", 1),
        (CLOUD / FOOT, {"crs": 2992}, "foot (0.3048 m)", FOOT),
        (CLOUD / FOOT, {"keys": {1024: 1, 3072: 32610, 3076: 9002}}, "foot (0.3048 m)", FOOT),
        (CLOUD / [FOOT, FOOT, 1], {"crs": "EPSG:2992+5703"}, "foot (0.3048 m); z converted from metre", FOOT),
        (CLOUD / [1, 1, FOOT], {"keys": {3072: 32610, 4099: 9002}}, "metre; z converted from foot", 1),
        (CLOUD / [1, 1, FOOT], {"keys": {3072: 32610, 4096: 8228}}, "metre; z converted from foot", 1),
        (in_degrees(CLOUD), {"crs": 4326}, "metre, converted", 1),
        (in_degrees(CLOUD, -20), {"crs": 4979}, "metre, converted", 1),
        (
            in_degrees(CLOUD / [1, 1, FOOT]),
            {"keys": {1024: 2, 2048: 4269, 4099: 9002}},
            "metre, converted",
            1,
        ),
        (CLOUD + 5000, {"crs": 4326}, "unknown", 1),
    ],
)
def test_a_scan_is_measured_in_one_true_length(points, stated, unit, metres):
    scales = DEGREE_GRID if np.ptp(points[:, 0]) < 1 else (1e-4,) * 3
    las = ordered_las(points, scales=scales, crs=stated.get("crs"), point_format=1 if "keys" in stated else 6)
    if "keys" in stated:
        las.vlrs.append(geo_keys(stated["keys"]))
    las.write("in.las")
    said, delta = graph_of("in.las", "--summary clusters.csv")
    assert said["unit"].startswith(unit)
    assert_allclose(delta * metres, TRUE_DELTA, atol=1e-3)
    spacing = np.median(KDTree(CLOUD).query(CLOUD, 2)[0][:, 1])
    assert float(said["spacing"].split()[0]) * metres == pytest.approx(spacing, rel=0.1)
    # Rows and the summary stay in the file's own coordinates.
    rows, summary = pd.read_parquet("out.parquet"), pd.read_csv("clusters.csv")
    assert_allclose(
        summary[["centroid_x", "centroid_y", "centroid_z"]], rows.groupby("label")[list("xyz")].mean()
    )


def test_a_scan_in_degrees_is_in_metres_without_its_heights_too():
    las_of(in_degrees(CLOUD), scales=DEGREE_GRID, crs=4326).write("in.las")
    succeed("in.las --columns x y --max-gap 3 -o labels.npy")
    assert ari(TRUTH, np.load("labels.npy")) == 1


def test_degrees_that_cannot_be_converted_are_refused():
    las_of(in_degrees(CLOUD * [1e4, 1e4, 1]), scales=(1e-7, 1e-7, 1e-3), crs=4326).write("wide.las")
    assert "degrees beside heights" in refusal("wide.las")
    assert succeed("wide.las --metric haversine")["clusters"].startswith("3,")
    las_of(in_degrees(CLOUD), scales=DEGREE_GRID).write("unstated.las")
    assert "look like degrees" in refusal("unstated.las")
    assert succeed("unstated.las --columns x y z")["unit"] == "not stated in the file"


def test_units_in_the_names_of_columns():
    table = np.column_stack([CLOUD * [1, 1, 1000], -np.arange(300)])
    save_table("in.csv", "x [µm],y [um],z [nm],order", table)
    said, delta = graph_of("in.csv")
    assert said["unit"] == "micrometre (1e-06 m); z [nm] converted from nanometre"
    assert_allclose(delta, TRUE_DELTA)
    save_table("in.csv", "x [px],y [px],z [nm],order", table)
    assert "the unit of 'x [px]' is the pixel, but that of 'z [nm]' is the nanometre" in refusal("in.csv")


@pytest.mark.parametrize("header", ["x,y", "y,x", "longitude,latitude", "Lat,Lon", "gps_lng,gps_lat", "b,a"])
@pytest.mark.parametrize("explicit", [False, True])
def test_haversine_finds_the_latitude_by_name(header, explicit):
    table = TOWNS if header in ("x,y", "longitude,latitude", "gps_lng,gps_lat") else TOWNS[:, ::-1]
    save_table("in.csv", header, table)
    flags = (
        f"--metric haversine --degrees --max-gap {15 / 6371} --summary s.csv"
        + f" --columns {header}" * explicit
    )
    assert succeed(f"in.csv {flags}")["clusters"] == "1, of sizes 300"
    centroid = pd.read_csv("s.csv")[[f"centroid_{name}" for name in header.split(",")]]
    assert_allclose(centroid, [table.mean(axis=0)], atol=0.01)


def test_haversine_refuses_what_is_not_in_radians():
    save_table("in.csv", "lat,lon", TOWNS[:, ::-1] - [69, -80])
    assert "give --degrees" in refusal("in.csv --metric haversine")
    las_of(crs=32610).write("in.las")
    assert "takes angles" in refusal("in.las --metric haversine --degrees")


def test_longitude_and_latitude_lie_on_a_sphere_by_default():
    across_the_date_line = np.column_stack([(TOWNS[:, 0] - 20.15) % 360 - 180, TOWNS[:, 1]])
    shapes = [struct.pack("<BI2d", 1, 1, *place) for place in across_the_date_line]
    stated = {"geo": json.dumps({"primary_column": "at", "columns": {"at": {"encoding": "WKB"}}})}
    pq.write_table(pa.table({"at": shapes}, metadata=stated), "in.parquet")
    save_table("in.csv", "lon,lat", across_the_date_line)
    for name in "in.csv", "in.parquet":
        said = succeed(f"{name} --max-gap 0.15")
        assert (said["clusters"][0], said["unit"]) == ("1", "degree of a great circle (111 km on the Earth)")
        assert succeed(f"{name} --max-gap 0.15 --metric euclidean")["clusters"][0] == "2"
        said = succeed(f"{name} --dc 0.01 --min-delta 0.05 -o out.parquet --with-graph --summary s.csv")
        assert said["dc"] == "0.01"
        centres = pd.read_csv("s.csv")
        assert centres["delta"].min() == pytest.approx(0.3 * np.cos(np.radians(70)), rel=0.15)
        assert_allclose(pd.read_parquet("out.parquet")["delta"][centres["center"]], centres["delta"])


def test_two_latitudes_are_no_place():
    save_table("in.csv", "start_lat,end_lat", CLOUD[:, :2])
    assert succeed("in.csv")["clusters"].startswith("3,")


def test_plumeds_periods_are_used():
    angles = (np.random.default_rng(0).normal(np.pi, 0.2, (300, 1)) + np.pi) % (2 * np.pi) - np.pi
    header = "#! FIELDS time phi\n#! SET min_phi -pi\n#! SET max_phi pi"
    save_table("COLVAR", header, np.column_stack([np.arange(300), angles]), " ")
    said = succeed("COLVAR --max-gap 1")
    assert (said["period"], said["clusters"]) == ("6.28319", "1, of sizes 300")
    assert succeed("COLVAR --max-gap 1 --period none")["clusters"][0] == "2"
    save_table("OPEN", "#! FIELDS time phi", np.column_stack([np.arange(300), angles]), " ")
    assert "states other periods" in refusal("COLVAR OPEN")


@pytest.mark.parametrize(
    ("flags", "note"),
    [
        ("--max-gap 0.05", "nearly every cluster is a single point; compare --max-gap with the unit"),
        ("--max-gap 0.05 --min-cluster-size 5", "nearly every point is noise; compare --max-gap"),
        ("--min-delta 0.01", "nearly every cluster is a single point; compare --min-delta"),
        ("--max-gap 30", "one cluster holds all the points; to split it, try a smaller --max-gap"),
        ("--max-gap 3", ""),
        ("-k 1", ""),
    ],
)
def test_results_that_say_little_are_pointed_out(flags, note):
    np.save("in.npy", CLOUD)
    said = succeed(f"in.npy {flags}").get("note", "")
    assert said.startswith(note)
    assert bool(said) == bool(note)


@pytest.mark.parametrize("dimensions", [1, 2, 3])
@pytest.mark.parametrize("copies", [1, 5])
def test_spacing_of_a_large_cloud(dimensions, copies):
    points = np.random.default_rng(1).normal(1e6, 1, (60_000, dimensions))
    expected = np.median(KDTree(points).query(points, 2)[0][:, 1])
    assert point_spacing(np.repeat(points, copies, axis=0), None) == pytest.approx(expected, rel=0.25)


def test_spacing_of_a_few_points_repeated():
    assert point_spacing(np.tile([[0.0], [2.0]], (50_000, 1)), None) == 2
    assert point_spacing(np.ones((5, 2)), None) is None


BRIDGE = np.linspace([0, 0, 0], [14, 0, 0], 60)
WITH_BRIDGE, WITHHELD = np.vstack([BRIDGE, CLOUD]), np.arange(360) < 60


@pytest.mark.parametrize("point_format", [1, 6])
def test_withheld_points_take_no_part(point_format):
    weight = laspy.ExtraBytesParams("weight", "f4")
    weights = np.where(WITHHELD, np.nan, 1)
    las = las_of(WITH_BRIDGE, point_format=point_format, extra=[weight], withheld=WITHHELD, weight=weights)
    las.write("in.las")
    said = succeed(
        "in.las -k 3 --dc 1 --weight-column weight -o out.las --with-graph --summary s.csv --plot p.png"
    )
    assert (said["points"], said["left out"]) == ("360", "60 points, labelled -1: 60 withheld")
    alone, out = dpc_xp.DensityPeaks(3, dc=1).fit(las.xyz[60:]), laspy.read("out.las")
    assert_array_equal(out.label, [-1] * 60 + alone.labels_.tolist())
    assert_allclose([out.rho, out.delta], np.hstack([np.full((2, 60), np.nan), [alone.rho_, alone.delta_]]))
    assert_array_equal(pd.read_csv("s.csv")["center"], alone.center_indices_ + 60)


def test_tiles_give_the_result_of_one_file(tmp_path):
    points, options = in_degrees(WITH_BRIDGE), {"scales": DEGREE_GRID, "crs": 4326}
    las_of(points, withheld=WITHHELD, **options).write("whole.las")
    tiles = {"a.laz": slice(0, 30), "b.copc.laz": slice(30, 200), "c.las": slice(200, 360)}
    for name, rows in tiles.items():
        las_of(points[rows], withheld=WITHHELD[rows], **options).write(name)
    las_of(crs=2992).write("feet.las")
    flags = "--dc 1 --min-delta 4 --with-graph"
    succeed(f"whole.las {flags} -o labelled.las")
    with local_client(1, local_directory=tmp_path) as client:
        flags += f" --scheduler {client.scheduler.address} -o out"
        said = succeed(f"{' '.join(tiles)} {flags}")
        pd.DataFrame(TOWNS, columns=["lon", "lat"]).to_parquet("places.parquet")
        places = succeed(f"places.parquet --min-delta 0.15 --scheduler {client.scheduler.address}")
        assert places["clusters"] == "1, of sizes 300"
        assert "the unit of x is the foot" in refusal(f"c.las feet.las {flags}")
    assert (said["points"], said["left out"][:2], said["unit"][:5]) == ("360 in 3 files", "60", "metre")
    outputs = sorted(Path("out").iterdir())
    assert [path.name for path in outputs] == ["a.laz", "b.laz", "c.las"]
    for name in "label", "rho", "delta":
        joined = np.concatenate([laspy.read(path)[name] for path in outputs])
        assert_allclose(joined, laspy.read("labelled.las")[name], rtol=1e-6)
