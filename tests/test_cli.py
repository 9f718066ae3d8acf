from dataclasses import fields
from typing import get_args

import numpy as np
import pytest
from definition import blobs, distances
from files_support import command
from numpy.testing import assert_array_equal
from scipy.spatial.distance import squareform
from sklearn.metrics import adjusted_rand_score as ari

import dpc_xp
from dpc_xp import options
from dpc_xp.cli.arguments import METHODS, WRITTEN, parser
from dpc_xp.cli.choice import MODELS
from dpc_xp.cli.demo import demo_cloud
from dpc_xp.files import _formats

X, TRUTH = blobs(600, 3)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("points.npy", X)
    return command


@pytest.mark.parametrize(
    ("flags", "method", "model"),
    [
        ("", "adaptive", dpc_xp.AdaptiveDensityPeaks()),
        ("-k 4 --noise", "adaptive", dpc_xp.AdaptiveDensityPeaks(4, noise=True)),
        (
            "--max-gap 1 --min-cluster-size 5",
            "groups by a gap",
            dpc_xp.AdaptiveDensityPeaks(max_gap=1, min_cluster_size=5),
        ),
        (
            "--dc 1 --min-delta 2 --period none,none,30",
            "classic",
            dpc_xp.DensityPeaks(dc=1, min_delta=2, period=[None, None, 30]),
        ),
        (
            "--max-gap 0.6 --min-samples 4",
            "groups by a gap",
            dpc_xp.AdaptiveDensityPeaks(max_gap=0.6, min_samples=4),
        ),
        ("--max-gap 3 -k 4", "adaptive", dpc_xp.AdaptiveDensityPeaks(4, max_gap=3)),
        ("-k 9 --assign nearest", "classic", dpc_xp.DensityPeaks(9, assign="nearest")),
        ("-k 5 --noise halo", "classic", dpc_xp.DensityPeaks(5, noise="halo")),
        ("--method similarity -k 3", "similarity", dpc_xp.SimilarityDensityPeaks(3)),
    ],
)
def test_flags_choose_the_method_and_reach_it(run, flags, method, model):
    status, said, _ = run(f"points.npy -o labels.npy --device cpu {flags}")
    assert (status, said["method"], said["points"], said["columns"], said["device"]) == (
        0,
        method,
        "600",
        "1, 2, 3",
        "cpu",
    )
    assert ("--max-gap" in said.get("next best", "")) == (not flags)
    assert_array_equal(np.load("labels.npy"), model.fit_predict(X))


def test_a_table_with_a_density_a_summary_and_a_picture(run, tmp_path):
    rows = [f"{x};{y};{-abs(z)};tree {n}".replace(".", ",") for n, (x, y, z) in enumerate(X)]
    (tmp_path / "trees.csv").write_text("\n".join(["x;y;height;name", *rows]))
    status, said, _ = run(
        "trees.csv --rho-column height --min-delta 6 -o out.parquet --with-graph --summary s.csv --plot p.png"
    )
    table = pytest.importorskip("pyarrow.parquet").read_table("out.parquet")
    assert (status, said["columns"], said["density"]) == (0, "x, y", "given")
    assert table.column_names == ["x", "y", "height", "name", "label", "rho", "delta"]
    assert ari(TRUTH, table["label"].to_numpy()) == 1
    assert np.genfromtxt("s.csv", delimiter=",", names=True, deletechars='"')["size"].tolist() == [200] * 3
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_a_condensed_matrix(run):
    np.save("pairs.npy", squareform(distances(X)))
    assert run("pairs.npy --metric precomputed -o labels.npy --plot p.png")[0] == 0
    assert ari(TRUTH, np.load("labels.npy")) == 1


def test_every_flag_has_help():
    assert [action.dest for action in parser()._actions if not action.help] == []
    assert all(suffix in parser().format_help() for suffix in (".pcd", ".pts", ".bin"))


def test_the_flags_are_the_librarys_options():
    assert {name: {option.name for option in fields(model)} for name, model in MODELS.items()} == METHODS
    choices = {action.dest: action.choices for action in parser()._actions}
    for name in "density", "engine", "metric", "search":
        assert tuple(choices[name]) == get_args(getattr(options, f"{name.title()}Name"))
    assert set(WRITTEN.split()) == set(_formats._WRITTEN)


def test_a_gap_pays_for_no_density(run, monkeypatch):
    monkeypatch.setattr("dpc_xp.spaces.indexed.space.IndexedSpace.nearest_denser", None)
    monkeypatch.setattr("dpc_xp.spaces.dense.space.DenseSpace.nearest_denser", None)
    assert run("points.npy --max-gap 1 -o out.csv")[0] == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-k 601", "-k 601 is more than the distinct points of positive weight; ask"),
        ("--n-clusters 601", "--n-clusters 601 is more than"),
        ("-k 2 --min-delta 1.5", "-k 2 and --min-delta 1.5 conflict"),
        ("-k 2 --max-gap 0.01", "more than -k 2; raise one of the two, or --min-cluster-size."),
        ("--density knn --dc 1", "--density knn and --dc 1 conflict"),
        ("--density knn --rho-column 3", "--density knn and --rho-column conflict"),
        ("--weight-column 3", "--weight-column is negative"),
        (
            "--noise outliers",
            "--noise outliers is defined by two thresholds; give --min-rho and --min-delta.",
        ),
        ("--period 1,none", "--period 1,none does not fit the 3 columns of the input"),
        ("--period 2 --metric cosine", "--period 2 conflicts with --metric cosine; leave --period out."),
        ("--min-rho 1e6", "No point is above --min-rho 1000000: rho, the gaussian density, runs"),
    ],
)
def test_the_librarys_errors_speak_in_flags(run, flags, message):
    status, _, err = run(f"points.npy {flags}")
    assert status == 1
    assert message in err
    assert "=" not in err


def test_the_demo_finds_its_seven_shapes(run, monkeypatch):
    monkeypatch.setattr("dpc_xp.cli.demo.demo_cloud", lambda: demo_cloud(100_000))
    assert run("--demo")[1]["clusters"].startswith("7, of sizes")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "input file"),
        ("missing.npy", "missing.npy"),
        ("points.npy -o points.npy", "input"),
        ("points.npy -o nowhere/labels.npy", "nowhere"),
        ("points.npy --plot picture.doc", "picture format"),
        ("points.npy -o a.csv --summary a.csv", "same file"),
        ("points.npy --dc 1 --max-gap 1", "no method takes all of --dc, --max-gap"),
        ("points.npy --method adaptive --dc 1", "does not take --dc"),
        ("points.npy --dc wide", "--dc"),
        ("points.npy --dc -1", "--dc -1 is out of range"),
        ("points.npy --columns 9", "9"),
        ("points.npy --min-samples 3", "--min-samples goes with --max-gap"),
        ("points.npy --no-scale --dc 1", "no method takes all of --dc, --no-scale "),
        ("points.npy --n-threads 0", "--n-threads 0 is too small"),
    ],
)
def test_errors_are_one_line_and_come_before_the_work(run, line, message, monkeypatch):
    monkeypatch.setattr("dpc_xp.spaces.indexed_space", None)
    status, _, err = run(line)
    assert status in (1, 2)
    assert message in err
    assert err.count("\n") == 1
    assert_array_equal(np.load("points.npy"), X)
