"""Several files as one cloud, and heights above their ground: in one process and on Dask."""

import os
from pathlib import Path

import dask
import laspy
import numpy as np
import pandas as pd
import pytest
from files_support import CLOUD, command, las_of, refusal, save_table, succeed
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import ConvexHull, KDTree

from dpc_xp import AdaptiveDensityPeaks, DensityPeaks, files, gap_clusters
from dpc_xp.distributed.local import local_client

TILES = "west.laz middle.las east.laz"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with local_client(1, local_directory=tmp_path_factory.mktemp("dask")) as client:
        yield client.scheduler.address


@pytest.fixture(params=["here", "dask"])
def on(request):
    """The flags that say where to run."""
    with dask.config.set({"dpc_xp.part_rows": 800}):
        yield f"--scheduler {request.getfixturevalue('address')}" if request.param == "dask" else ""


@pytest.fixture
def forest():
    """Five crowns on a slope, in tiles whose seams cut two. The middle tile has no ground that counts."""
    random = np.random.default_rng(0)
    offsets = random.uniform(-2.5, 2.5, (1000, 2))
    stems = np.array([[4, 5], [12, 5], [20, 5], [28, 5], [36, 5]])[np.arange(1000) % 5]
    xy = np.vstack([stems + offsets, random.uniform([0, 0], [40, 10], (400, 2))])
    above = np.append(12 - np.hypot(*offsets.T), np.zeros(400))
    xyz = np.column_stack([xy + np.array([885_000, 5_629_000]), 300 + 0.3 * xy[:, 0] + above])
    tile, is_ground = np.digitize(xy[:, 0], [12, 28]), above == 0
    fields = {"classification": np.where(is_ground, 2, 1), "withheld": is_ground & (tile == 1)}
    for at, name in enumerate(TILES.split()):
        las_of(xyz[tile == at], **{key: x[tile == at] for key, x in fields.items()}).write(name)
    tiles = [laspy.read(name) for name in TILES.split()]
    xyz, in_use = np.vstack([las.xyz for las in tiles]), ~joined(TILES.split(), "withheld").astype(bool)
    ground = xyz[(joined(TILES.split(), "classification") == 2) & in_use]
    height = (xyz[:, 2] - ground[KDTree(ground[:, :2]).query(xyz[:, :2])[1], 2]).round(9)
    return xyz, height, in_use


def joined(paths, name):
    return np.concatenate([files.read(path).numbers([name], finite=False)[:, 0] for path in paths])


def written(name):
    return joined([Path("out", tile) for tile in TILES.split()], name)


def test_tiles_become_labelled_tiles_and_a_table_of_trees(forest, on):
    xyz, height, in_use = forest
    flags = "--where height>4 --rho-column z --min-delta 4 --assign nearest"
    said = succeed(f"{TILES} {flags} -o out --summary out/trees.csv {on}")
    tall = in_use & (height > 4)
    model = DensityPeaks(min_delta=4, assign="nearest").fit(xyz[:, :2], rho=xyz[:, 2], where=tall)
    assert (said["points"], said["columns"], said["clusters"][:2]) == ("1,400 in 3 files", "x, y", "5,")
    assert_array_equal(written("label"), model.labels_)
    trees = pd.read_csv("out/trees.csv")
    assert_array_equal(trees["center"], model.center_indices_)
    assert_allclose(trees[["center_x", "center_y", "center_z"]], xyz[trees["center"]], rtol=1e-14)
    assert_allclose(trees["height"], height[trees["center"]])
    crowns = [xyz[model.labels_ == label, :2] - xyz[0, :2] for label in range(5)]
    assert_allclose(trees["area"], [ConvexHull(crown).volume for crown in crowns])


def test_height_is_a_column_wherever_one_is_named(forest, on):
    xyz, height, in_use = forest
    said = succeed(f"{TILES} --rho-column Height -k 5 -o out --with-graph {on}")
    assert said["columns"] == "x, y"
    assert_array_equal(written("rho")[in_use], height[in_use])
    succeed(f"{TILES} --columns x y height --weight-column height --max-gap 1 --min-samples 60 -o out {on}")
    X = np.column_stack([xyz[:, :2], height])
    assert_array_equal(
        written("label"), gap_clusters(X, 1, min_samples=60, sample_weight=height, where=in_use).labels
    )
    assert "height" not in files.read("out/west.laz").columns


def test_a_summary_has_heights_that_nothing_else_asked_for(forest, on):
    xyz, height, _ = forest
    succeed(f"{TILES} --where classification!=2 --max-gap 1.5 --summary trees.csv {on}")
    trees = pd.read_csv("trees.csv")
    assert trees["size"].tolist() == [200] * 5
    assert_allclose(trees["center_z"], xyz[trees["center"], 2])
    assert_allclose(trees["height"], height[trees["center"]])


def test_the_method_is_chosen_alike_everywhere(forest, on):
    xyz, height, in_use = forest
    assert succeed(f"{TILES} --where height>4 -o out {on}")["method"] == "adaptive"
    assert_array_equal(written("label"), AdaptiveDensityPeaks().fit_predict(xyz, where=in_use & (height > 4)))


def test_no_row_of_any_file_takes_part(forest, on):
    assert succeed(f"{TILES} --where height>99 -o out --summary s.csv {on}")["clusters"] == "0"
    assert (written("label") == -1).all()
    assert {"center_x", "height", "area"} <= set(table := pd.read_csv("s.csv"))
    assert table.empty


def test_height_needs_ground_or_a_column(forest, on):
    assert "has no column 'height', and it has no ground points" in refusal(
        f"middle.las --where height>2 {on}"
    )
    succeed(f"middle.las -k 2 --summary s.csv {on}")
    assert "height" not in pd.read_csv("s.csv")
    extra = [laspy.ExtraBytesParams("Height", "f4")]
    las_of(extra=extra, Height=np.arange(300), classification=np.full(300, 2)).write("own.las")
    assert succeed(f"own.las --where height>=100 -k 3 {on}")["left out"].startswith("100 points")


def test_the_ground_is_not_searched_unless_height_is_needed(forest, monkeypatch):
    monkeypatch.setattr("dpc_xp.cli.ground.space_for", None)
    succeed(f"{TILES} --max-gap 1 -o out --plot p.png")
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_the_nearest_ground_in_degrees_is_the_nearest_in_metres():
    # At 70° north, the ground that lies further east in degrees is the nearer.
    points = np.array([[20, 70, 10], [20.0002, 70, 1], [20, 70.0001, 5]])
    las_of(points, scales=(1e-7, 1e-7, 0.01), crs=4326, classification=[1, 2, 2]).write("in.las")
    succeed("in.las --rho-column height -k 1 -o out.csv --with-graph")
    assert pd.read_csv("out.csv")["rho"].tolist() == [9, 0, 0]


def test_height_has_the_unit_of_z():
    las_of(crs="EPSG:2992+5703", classification=np.full(300, 2)).write("in.las")
    assert succeed("in.las --columns x y height")["unit"].endswith("height converted from metre")


def test_any_formats_make_one_cloud(on):
    cloud = CLOUD.astype(np.float32)
    save_table("a.csv", "X,Y,Z", cloud[:100])
    pd.DataFrame(cloud[100:150], columns=list("xyz")).to_parquet("b.parquet")
    np.pad(cloud[150:200], [(0, 0), (0, 1)]).tofile("c.bin")
    save_table("d.pts", "50", cloud[200:250], " ")
    las_of(CLOUD[250:]).write("e.copc.laz")
    succeed(f"a.csv b.parquet c.bin d.pts e.copc.laz --max-gap 3 -o out --summary s.csv {on}")
    assert [name for name in pd.read_csv("s.csv") if "center_" in name] == [
        "center_x",
        "center_y",
        "center_z",
    ]
    outputs = sorted(Path("out").iterdir())
    assert [path.name for path in outputs] == ["a.csv", "b.parquet", "c.pcd", "d.ply", "e.laz"]
    assert_array_equal(joined(outputs, "label"), gap_clusters(CLOUD, 3).labels)


@pytest.mark.parametrize(
    ("output", "path"),
    [
        ("new/", "new/in.las"),
        ("new", "new/in.las"),
        ("v1.2/", "v1.2/in.las"),
        ("old.d", "old.d/in.las"),
        ("a.laz", "a.laz"),
    ],
)
def test_one_input_goes_to_a_file_or_a_folder(output, path):
    las_of().write("in.las")
    Path("old.d").mkdir()
    succeed(f"in.las -k 3 -o {output}")
    assert "label" in files.read(path).columns


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a.csv a.csv", "a.csv: is given twice"),
        ("a.csv link.csv", "link.csv: is the same file as"),
        ("a.csv other/A.csv -o out", "would clash"),
        ("a.csv b.csv -o out --summary out/b.csv", "b.csv and --summary would clash"),
        ("a.csv b.csv -o .", "a.csv: is an input"),
        ("a.csv b.csv -o out --summary b.csv", "b.csv: is an input"),
        ("a.csv b.csv -o plain.file", "is a file, but here -o names a folder"),
        ("a.csv b.csv --output all.laz", "with several inputs, --output names a folder"),
        ("a.csv flat.csv -o out/deep", "has the columns x, y, but"),
        ("a.csv missing.laz -o out", "No such file"),
        ("a.csv c.npy -o out --with-graph", ".npy holds only the labels"),
        ("a.csv b.csv --metric precomputed", "takes one input"),
        ("a.csv b.csv --weight-column w -k 2", "--weight-column is negative (-1) in data row 7 of "),
    ],
)
def test_what_cannot_work_is_refused_and_leaves_nothing(line, message, on):
    Path("other").mkdir()
    for name in "a.csv", "other/A.csv", "b.csv":
        weight = np.where(np.arange(300) == 6, -1 if name == "b.csv" else 1, 1)
        save_table(name, "x,y,z,w", np.column_stack([CLOUD, weight]))
    save_table("flat.csv", "x,y", CLOUD[:, :2])
    os.link("a.csv", "link.csv")
    Path("plain.file").touch()
    before = sorted(Path().rglob("*"))
    status, _, error = command(f"{line} {on}")
    assert status in (1, 2)
    assert message in error
    assert sorted(Path().rglob("*")) == before


def test_a_cluster_of_its_own(forest):
    said = succeed(f"{TILES} --where classification==1 --max-gap 1.5 --scheduler local -o out")
    assert said["clusters"] == "5, of sizes 200, 200, 200, 200, 200"
    assert_array_equal(written("label") < 0, joined(TILES.split(), "classification") == 2)


@pytest.mark.parametrize(
    "flags", ["--plot", "--method similarity", "--variant", "--no-scale", "--device cuda"]
)
def test_what_dask_does_not_take_is_named_as_typed(flags):
    value = {"--plot": "a.png", "--variant": "fknn"}.get(flags, "")
    status, _, error = command(f"a.laz b.laz --scheduler local {flags} {value}")
    assert (status, error) == (2, f"dpc-xp: --scheduler does not go with {flags} (see dpc-xp --help)\n")
