"""The command at its start, on a narrow console, on a full disk, and when it is told to stop."""

import errno
import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from files_support import CLOUD, command, refusal, save_table

import dpc_xp
from dpc_xp import cli, files


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_table("in.csv", "φ,ψ", CLOUD[:, :2])


@pytest.mark.parametrize(
    "line", ["--help", "--version", "in.csv --dc wide", "in.csv --where z=2", "in.csv --dc 1 --max-gap 1"]
)
def test_help_and_mistakes_load_only_the_standard_library(line):
    code = f"""
import sys
at_start = set(sys.modules)
from dpc_xp.cli import main
try:
    main({line.split()})
except SystemExit:
    print({{name.partition(".")[0] for name in set(sys.modules) - at_start}} - sys.stdlib_module_names)
"""
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert said.splitlines()[-1] == "{'dpc_xp'}"


def test_every_public_name_loads_on_demand():
    assert [getattr(dpc_xp, name).__name__ for name in dpc_xp.__all__] == dpc_xp.__all__
    assert set(dpc_xp.__all__) <= set(dir(dpc_xp))


def test_a_console_that_lacks_a_letter(monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", console)
    assert cli.main(["in.csv"]) == 0
    assert rb"columns    \u03c6, \u03c8" in console.buffer.getvalue()


@pytest.mark.parametrize("output", ["out.npy", "out.csv", "out.parquet", "out.las", "out.laz", "out.ply"])
def test_a_full_disk_is_named_and_leaves_the_old_output(output, monkeypatch):
    class SmallDisk(io.FileIO):
        def write(self, data):
            if self.tell() + memoryview(data).nbytes > 1000:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return super().write(data)

    def open_on_small_disk(path, mode="r", *arguments, real_open=Path.open, **options):
        return SmallDisk(path, "w") if mode == "wb" else real_open(path, mode, *arguments, **options)

    Path(output).write_text("old")
    monkeypatch.setattr(Path, "open", open_on_small_disk)
    expected = f"dpc-xp: {output}: {os.strerror(errno.ENOSPC)}; free some space or choose another disk\n"
    assert refusal(f"in.csv -o {output}") == expected
    assert Path(output).read_text() == "old"
    assert sorted(os.listdir()) == ["in.csv", output]


def test_sigterm_leaves_no_part_of_a_file(monkeypatch):
    def write_half(stream, *_):
        stream.write(b"half")
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr("dpc_xp.files._npy.write", write_half)
    assert command("in.csv -o out.npy") == (128 + signal.SIGTERM, {}, "dpc-xp: interrupted\n")
    assert os.listdir() == ["in.csv"]
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


def test_what_a_stopped_worker_left_is_discarded():
    stopped, running = files.atomic("ours.npy"), files.atomic("theirs.npy")
    np.save(stopped.__enter__(), CLOUD)
    with running as temporary:
        np.save(temporary, CLOUD)
        files.discard_unfinished([Path("ours.npy")])
    assert sorted(os.listdir()) == ["in.csv", "theirs.npy"]
