"""The examples in the docs and docstrings run, on generated stand-ins for the files that they name."""

import doctest
import re
import shlex
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from definition import blobs
from matplotlib import pyplot

import dpc_xp
from dpc_xp import cli, files

ROOT = Path(__file__).parent.parent


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


@pytest.fixture
def stand_ins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = blobs(900, 3)[0]
    for name, values in {
        "room": X / 10,
        "forest": X * [1, 1, 5] + [0, 0, 20],
        "depth": np.vstack(
            [X / 200 + [0, 0, 0.9], [[np.nan] * 3], np.c_[np.tile(X[:, :2], (3, 1)) / 20, np.ones(2700)]]
        ),
        "places": X[:, :2] / 20,
        "phi_psi": X[:, :2] / 5,
        "vectors": X,
    }.items():
        np.save(name, values)
    words = np.random.default_rng(0).integers(0, 30, (900, 12)) + 30 * blobs(900, 3)[1][:, None]
    np.savetxt("texts.txt", words, "word%d")
    np.float32(np.c_[X / 2, X[:, 0]]).tofile("000000.bin")
    for name, east in ("north", 0), ("south", 40):
        tile = dict(zip("xyz", (X * [1, 1, 5] + [east, 0, 20]).T, strict=True))
        tile["classification"] = np.where(tile["z"] < 12, 2, 1)
        files.write(f"{name}.laz", files.PointFile(Path(name), tile), {}, ["x", "y", "z"])
    yield
    pyplot.close("all")


@pytest.mark.filterwarnings("ignore:.*non-interactive")
@pytest.mark.parametrize(
    "page",
    [p for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if examples(p, "python")],
    ids=lambda page: page.name,
)
def test_python_examples(page, stand_ins):
    scope = {"__name__": "__main__"}
    for example in examples(page, "python"):
        heavy = re.findall(r"^(?:import|from) (torch|jax|bertopic|scanpy)\b", example, re.M)
        if all(map(find_spec, heavy)):
            exec(compile(example, page.name, "exec"), scope)


def test_the_forest_survey(stand_ins):
    (command,) = examples(ROOT / "docs/scans.md", "sh")
    assert cli.main(shlex.split(command)[1:]) == 0
    assert "label" in files.read("labelled/south.laz").columns
    assert {"center_x", "height", "area"} <= set(files.read("trees.csv").columns)


@pytest.mark.parametrize(
    "name", ["decision_graph", "gap_clusters", "neighbor_graph", "DensityPeaks", "AdaptiveDensityPeaks"]
)
def test_docstring_examples(name):
    example = doctest.DocTestParser().get_doctest(
        getattr(dpc_xp, name).__doc__, {name: getattr(dpc_xp, name)}, name, None, 0
    )
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > failed == 0
