"""Imports point down the table in docs/architecture.md, and each library stays where it belongs."""

import ast
import re
import subprocess
import sys
import tomllib
from collections import Counter
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from importlib.util import resolve_name
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.glob("dpc_xp/**/*.py")
}
NODES = {module: list(ast.walk(ast.parse(path.read_bytes()))) for module, path in FILES.items()}


def imports_of(module):
    package = module if FILES[module].stem == "__init__" else module.rpartition(".")[0]
    for node in NODES[module]:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            named = (f"{source}.{alias.name}" for alias in node.names)
            yield from (name if name in FILES else source for name in named)


IMPORTS = {module: set(imports_of(module)) for module in FILES}


def layer(module):
    return [*module.split("."), "__init__"][1]


def importers_of(library):
    return {
        layer(module) for module, names in IMPORTS.items() if any(x.split(".")[0] == library for x in names)
    }


def test_imports_point_down_the_table():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`.*?) \|", page.split("## Layers")[1].split("\n## ")[0], re.M)
    depth = {name: at for at, row in enumerate(rows) for name in re.findall(r"`(\w+)(?:/|\.py)`", row)}
    assert set(depth) == set(map(layer, FILES))
    for module, names in IMPORTS.items():
        for name in names & FILES.keys():
            assert layer(name) == layer(module) or depth[layer(name)] > depth[layer(module)], (module, name)


def test_no_cycle():
    order = TopologicalSorter(
        {module: names & FILES.keys() for module, names in IMPORTS.items()}
    ).static_order()
    assert set(order) == set(FILES)


def test_methods_know_spaces_by_their_protocol_and_plots_know_results_by_their_public_face():
    for module, names in IMPORTS.items():
        if layer(module) == "methods":
            assert {x for x in names & FILES.keys() if layer(x) in ("spaces", "engines")} <= {
                "dpc_xp.spaces.protocol"
            }
        if layer(module) == "plot":
            private = (
                x for x in NODES[module] if isinstance(x, ast.Attribute) and re.match("_[a-z]", x.attr)
            )
            assert {ast.unparse(x.value) for x in private} <= {"self"}, module


def test_libraries_stay_in_their_layers():
    assert importers_of("sklearn") == {"estimators"}
    assert importers_of("numba") == {"engines"}
    assert importers_of("dask") == {"spaces", "distributed", "cli"}


def test_no_two_classes_share_a_name():
    names = Counter(x.name for nodes in NODES.values() for x in nodes if isinstance(x, ast.ClassDef))
    assert names.most_common(1)[0][1] == 1, names.most_common(3)


def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = (
        x
        for name, own in project["optional-dependencies"].items()
        if name not in ("dev", "bench")
        for x in own
    )
    declared = {re.match(r"[\w-]+", x)[0] for x in [*project["dependencies"], *extras]}
    # CuPy's name depends on CUDA's version. PyTorch is imported only by those who pass its tensors.
    imported = {x.split(".")[0] for names in IMPORTS.values() for x in names} - {"dpc_xp", "cupy", "torch"}
    providers = packages_distributions()
    for name in imported - sys.stdlib_module_names:
        assert declared & {x.replace("_", "-") for x in providers[name]}, name


@pytest.mark.parametrize(
    "code",
    [
        "dpc_xp.decision_graph([[0.0], [1], [5]]).cut().summary()",
        "from dpc_xp.cli import main; assert not main(['points.npy', '-o', 'labels.npy'])",
    ],
    ids=["decision_graph", "command"],
)
def test_slow_libraries_are_loaded_only_when_needed(code, tmp_path):
    np.save(tmp_path / "points.npy", np.random.default_rng(0).random((300, 2)))
    check = "assert not (loaded := {'sklearn', 'scipy', 'dask', 'numba', 'matplotlib'} & set(sys.modules)), loaded"
    subprocess.run([sys.executable, "-c", f"import sys, dpc_xp; {code}; {check}"], check=True, cwd=tmp_path)
