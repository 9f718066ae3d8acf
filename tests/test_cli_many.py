"""Several files as one cloud, in one process and on Dask."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from test_dask import blobs

from dpc_xp import DensityPeaks, files
from dpc_xp.cli import main
from dpc_xp.distributed.local import local_client


def write_tiles(folder, X, suffix):
    paths = [folder / f"tile{at}{suffix}" for at in range(3)]
    for path, rows in zip(paths, np.array_split(X, 3), strict=True):
        files.write(path, files.PointFile(Path(), dict(zip("xyz", rows.T, strict=True))), {}, ())
    return paths


def columns_of(paths, *names):
    return np.concatenate([files.read(path).numbers(names) for path in paths])


def test_command_on_its_own_cluster(tmp_path, capsys):
    tiles = write_tiles(tmp_path, blobs(900, 3), ".laz")
    assert main([*map(str, tiles), "--min-delta", "2", "--scheduler", "local", "-o", f"{tmp_path}/out"]) == 0
    expected = DensityPeaks(min_delta=2).fit(columns_of(tiles, *"xyz"))
    assert_array_equal(columns_of(sorted((tmp_path / "out").iterdir()), "label")[:, 0], expected.labels_)
    assert f"clusters   {expected.n_clusters_}, of sizes" in capsys.readouterr().out


def test_command_at_an_address(tmp_path, capsys):
    tiles = write_tiles(tmp_path, X := blobs(900, 3), ".parquet")
    (tmp_path / "other").mkdir()
    files.write_table(tmp_path / "other" / "flat.parquet", {"x": X[:, 0], "y": X[:, 1]})
    with local_client(1, local_directory=tmp_path) as client:

        def run(*arguments):
            return main([*map(str, arguments), "--scheduler", client.scheduler.address])

        assert run(*tiles, "--rho-column", "z", "-k", "3", "--with-graph", "-o", tmp_path / "out") == 0
        expected = DensityPeaks(3).fit(X[:, :2], rho=X[:, 2])
        found = columns_of(sorted((tmp_path / "out").iterdir()), "label", "rho", "delta")
        assert_array_equal(found.T, [expected.labels_, expected.rho_, expected.delta_])
        for arguments, message in [
            (["-o", tmp_path], "is an input"),
            (["-o", tiles[0]], "names a folder"),
            ([tmp_path / "other" / "TILE0.parquet", "-o", tmp_path / "out"], "would clash"),
            ([tmp_path / "other" / "flat.parquet"], "has the columns x, y, but"),
            ([tmp_path / "missing.laz"], "No such file"),
            ([tmp_path / "points.csv"], "convert it"),
        ]:
            assert run(*tiles, *arguments) == 1
            assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    "flags", ["", "--scheduler local --method adaptive", "--scheduler local --plot a.png"]
)
def test_command_refuses(flags, capsys):
    with pytest.raises(SystemExit):
        main(["a.laz", "b.laz", *flags.split()])
    assert "--scheduler" in capsys.readouterr().err
