"""The CUDA translator refuses, by name and line, what would mean something else in C++."""

import importlib.util
import shutil
import subprocess
from importlib.resources import files
from pathlib import Path

import pytest
from conftest import unavailable

from dpc_xp.engines.translate import TranslationError, translate


def translated(tmp_path, body):
    path = tmp_path / "sample.py"
    path.write_text("def sample(x, n: int):\n" + "".join(f"    {line}\n" for line in body), encoding="utf-8")
    spec = importlib.util.spec_from_file_location("sample", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return translate("sample", {"sample": module.sample})


@pytest.mark.parametrize(
    "body",
    [
        ["return x / 2"],
        ["return x**2"],
        ["return x // 2"],
        ["return ~(x < 1)"],
        ["return x and n"],
        ["return 0 < x < 1"],
        ["return x[-1]"],
        ["return x.shape"],
        ["return round(x)"],
        ["return 'text'"],
        ["x = x + 1"],
        ["t = 0", "t = t + x * 0.5"],
        ["t = n + 1", "t = x"],
        ["t = n", "t += 1"],
        ["if n:", "    t = 1", "return t"],
        ["for i in range(0, n):", "    i = i + 1"],
        ["for i in range(0, n, 2): pass"],
    ],
    ids=" ".join,
)
def test_refusals(tmp_path, body):
    with pytest.raises(TranslationError, match=rf"sample\.py, line {len(body) + 1}, in sample: `"):
        translated(tmp_path, body)


def run_in_cpp(tmp_path, body, arguments):
    if not shutil.which("g++"):
        unavailable("needs g++", "g++")
    header = files("dpc_xp.engines").joinpath("warp.cuh").read_text(encoding="utf-8")
    source = f'#include "cuda_on_cpu.hpp"\nusing real = double;\n{header}{translated(tmp_path, body)}'
    source += f"\nvoid run_thread() {{}}\nint main() {{ return sample({arguments}); }}"
    command = ["g++", "-std=c++17", f"-I{Path(__file__).parent}", "-xc++", "-", "-o", tmp_path / "sample"]
    built = subprocess.run(command, input=source, text=True, capture_output=True)
    return built.stderr if built.returncode else subprocess.run([tmp_path / "sample"]).returncode


def test_division_and_loops_keep_pythons_meaning(tmp_path):
    body = ["t = 3", "for i in range(0, t):", "    t = t + 1", "return t * 10 + n % 4 - n // 4"]
    assert run_in_cpp(tmp_path, body, "0, -7") == 60 + -7 % 4 - -7 // 4


def test_the_compiler_refuses_a_change_of_type_that_annotations_do_not_show(tmp_path):
    assert "line 3, in sample: t changes type" in run_in_cpp(
        tmp_path, ["t = x", "t = t * 0.5", "return t"], "1, 1"
    )
