"""--summary: the centre's position and height, and the area of each cluster."""

import numpy as np
import pandas as pd
import pyproj
import pytest
from files_support import CLOUD, TRUTH, las_of, save_table, succeed
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import ConvexHull

from dpc_xp.cli.hulls import convex_hulls

RELEASED = ["label", "center", "size", "weight", "rho", "delta"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def areas(xy, label):
    return [ConvexHull(xy[label == own]).volume for own in range(label.max() + 1)]


@pytest.mark.parametrize("shape", ["blob", "grid", "circle"])
def test_hulls_at_survey_coordinates(shape):
    random = np.random.default_rng(0)
    xy, label = random.normal(size=(6000, 2)), random.integers(-1, 100, 6000)
    xy = {"blob": xy, "grid": xy.round(), "circle": xy / np.hypot(*xy.T)[:, None]}[shape]
    far = xy + np.array([885_000, 5_629_000])
    hulls = convex_hulls(far, label, 100)
    assert_allclose(hulls.area, areas(far - [885_000, 5_629_000], label), rtol=1e-12)
    assert_allclose(convex_hulls(far[hulls.corners], label[hulls.corners], 100).area, hulls.area, rtol=1e-12)
    assert (len(hulls.corners) < 2000) == (shape != "circle")


def test_flat_hulls_have_no_area_but_keep_their_ends():
    xy = np.array([[0, 1], [0, 0], [0, 3], [0, 2], [5, 5], [1, 1], [2, 2], [3, 3], [9, 9]], float)
    hulls = convex_hulls(xy, np.array([0, 0, 0, 0, 1, 3, 3, 3, -1]), 5)
    assert (hulls.area.tolist(), hulls.corners.tolist()) == ([0] * 5, [1, 2, 4, 5, 7])


def test_a_scan_clustered_in_plan_has_its_centres_z():
    las = las_of(withheld=np.arange(300) < 20)
    las.write("in.las")
    succeed("in.las --rho-column z -k 3 -o labels.npy --summary s.csv")
    table, labels = pd.read_csv("s.csv"), np.load("labels.npy")
    boxes = [f"{figure}_{axis}" for figure in ("centroid", "low", "high") for axis in "xy"]
    assert list(table) == [*RELEASED, *boxes, "center_x", "center_y", "center_z", "area"]
    assert_allclose(table[["center_x", "center_y", "center_z"]], las.xyz[table["center"]])
    assert_allclose(table["area"], areas(las.xyz[:, :2], labels))


def test_a_tables_own_height_and_rows_without_weight():
    weight = np.arange(300) < 150
    save_table("in.csv", "Y,X,Z,Height,w", np.column_stack([CLOUD, np.arange(300) / 10, weight]))
    succeed("in.csv -k 3 --weight-column w -o labels.npy --summary s.csv")
    table = pd.read_csv("s.csv")
    assert_allclose(table[["center_y", "center_x", "center_z"]], CLOUD[table["center"]])
    assert_allclose(table["height"], table["center"] / 10)
    assert_allclose(table["area"], areas(CLOUD[weight, :2], np.load("labels.npy")[weight]))


def test_the_area_of_a_scan_in_degrees_is_in_square_metres():
    place = pyproj.Proj(proj="aeqd", lat_0=60, lon_0=10, ellps="WGS84")
    points = np.column_stack([*place(*CLOUD[:, :2].T, inverse=True), CLOUD[:, 2]])
    las_of(points, scales=(1e-9, 1e-9, 1e-4), crs=4326).write("in.las")
    succeed("in.las --max-gap 3 --summary s.csv")
    table = pd.read_csv("s.csv")
    assert_allclose(table["area"], np.array(areas(CLOUD[:, :2], TRUTH))[TRUTH[table["center"]]], rtol=1e-4)
    assert_allclose(table["center_x"], points[table["center"], 0], atol=1e-9, rtol=0)


@pytest.mark.parametrize(("header", "flags"), [("a,b", ""), ("lon,lat", ""), ("x,y", "--period 40")])
def test_what_is_no_plane_has_no_area(header, flags):
    save_table("in.csv", header, CLOUD[:, :2])
    succeed(f"in.csv -k 3 --summary s.csv {flags}")
    table = pd.read_csv("s.csv")
    assert "area" not in table
    assert list(table)[-2:] == (["center_a", "center_b"] if header == "a,b" else ["center_x", "center_y"])
    assert_array_equal(table.iloc[:, -2:], pd.read_csv("in.csv").iloc[table["center"]])
