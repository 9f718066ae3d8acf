"""The examples in the docs and docstrings run, on generated stand-ins for the files that they name."""

import doctest
import re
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
        "places": X[:, :2] / 20,
        "phi_psi": X[:, :2] / 5,
        "cells": X,
    }.items():
        np.save(name, values)
    files.write("forest.laz", files.read("room.npy"), {}, ["1", "2", "3"])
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
        if "import torch" in example:
            pytest.importorskip("torch")
        exec(compile(example, page.name, "exec"), scope)


def test_commands_in_the_guide(stand_ins):
    commands = "".join(examples(ROOT / "docs/guide.md", "sh")).splitlines()
    assert [cli.main(command.split()[1:]) for command in commands] == [0, 0]
    assert "label" in files.read("trees.laz").columns


@pytest.mark.parametrize("name", ["decision_graph", "DensityPeaks", "AdaptiveDensityPeaks"])
def test_docstring_examples(name):
    example = doctest.DocTestParser().get_doctest(
        getattr(dpc_xp, name).__doc__, {name: getattr(dpc_xp, name)}, name, None, 0
    )
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > failed == 0
