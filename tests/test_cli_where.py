"""Which rows take part: --where, --skip-missing, and what the others may hold."""

import datetime
import shlex
from decimal import Decimal
from pathlib import Path

import laspy
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from files_support import CLOUD, TRUTH, command, las_of, refusal, save_table, succeed
from numpy.testing import assert_array_equal

import dpc_xp
from dpc_xp import files
from dpc_xp.cli.conditions import parse_condition
from dpc_xp.cli.row_filter import RowFilter

BIG = 2**53


class Quoted(str):
    """A command line that is split as a shell would."""

    def split(self):
        return shlex.split(self)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows_meeting(name, condition):
    source = files.read(name)
    met = RowFilter(*parse_condition(condition)).met_in(source, np.ones(len(source), bool))
    return np.flatnonzero(met).tolist()


COLUMNS = {
    "id": pa.array([BIG, BIG + 1, BIG + 2, None]),
    "n": pa.array([-1, 0, 2, None], pa.int8()),
    "x [nm]": pa.array([0.1, 0.2, 0.3, None], pa.float32()),
    "tree kind": pa.array(["oak", "ash", "oak and ash", None]),
    "code": pa.array(["7", "07", "7a", None]),
    "a<b": pa.array([1, 2, 3, None]),
    "day": pa.array([datetime.date(2024, 5, day) for day in (1, 2, 3)] + [None]),
    "alive": pa.array([True, False, True, None]),
    "price": pa.array([Decimal("0.10"), Decimal("0.70"), Decimal("1.10"), None]),
}


@pytest.mark.parametrize("name", ["in.parquet", "in.csv"])
@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        (f"id == {BIG + 1}", [1]),
        (f"id != {BIG + 1}", [0, 2]),
        (f"id > {BIG}", [1, 2]),
        (f"id <= {BIG}.5", [0]),
        ("n>=-0.5", [1, 2]),
        ("n < 0.5", [0, 1]),
        ("n == 0.5", []),
        ("N != 0", [0, 2]),
        ("n < 1000", [0, 1, 2]),
        ("n > -inf", [0, 1, 2]),
        ("2 > 0", [2]),
        ("x [nm] == 0.1", [0]),
        ("x [nm] <= 0.2", [0, 1]),
        ("x [nm]!=.3", [0, 1]),
        ("x [nm] < 1e60", [0, 1, 2]),
        ("tree kind == oak", [0]),
        ("tree kind != 'oak'", [1, 2]),
        ('tree kind == "oak and ash"', [2]),
        ("code == 7a", [2]),
        ("code == 7", [0]),
        ("code == '07'", [1]),
        ("'a<b' < 3", [0, 1]),
        ("day >= 2024-05-02", [1, 2]),
        ("day != 2024-05-02", [0, 2]),
        ("alive == true", [0, 2]),
        ("price <= 0.7", [0, 1]),
    ],
)
def test_conditions_on_tables(name, condition, rows):
    pq.write_table(pa.table(COLUMNS), "in.parquet")
    files.write("in.csv", files.read("in.parquet"), {}, ())
    assert rows_meeting(name, condition) == rows


def test_conditions_on_other_kinds_of_column():
    kinds = pa.array(["a", "b", None]).dictionary_encode()
    pq.write_table(pa.table({"kind": kinds, "v": [[1.0, 2], [3, 4], [5, None]]}), "in.parquet")
    assert rows_meeting("in.parquet", "kind != a") == rows_meeting("in.parquet", "v[2] > 2") == [1]
    np.save("in.npy", np.array([(2**64 - 1, b"a"), (2**64 - 2, b"b")], [("id", "u8"), ("kind", "S1")]))
    assert rows_meeting("in.npy", f"id < {2**64 - 1}") == rows_meeting("in.npy", "kind == b") == [1]
    Path("in.csv").write_text("x;y\n1,5;2\n2,5;3\nNA;4\n")
    assert rows_meeting("in.csv", "x != 1.5") == [1]


def test_conditions_on_las():
    points = np.array([[0, 0, 0], [1, 1, 2.3], [2, 2, 2.31]])
    extra = laspy.ExtraBytesParams("tree", "i4", no_data=[-1])
    fields = {"classification": [2, 5, 5], "synthetic": [0, 0, 1], "tree": [-1, 4, 5]}
    las_of(points, scales=(0.01,) * 3, extra=[extra], **fields).write("in.las")
    assert laspy.read("in.las").z[1] > 2.3  # By rounding.
    assert rows_meeting("in.las", "z <= 2.3") == [0, 1]
    assert rows_meeting("in.las", "Classification != 2") == [1, 2]
    assert rows_meeting("in.las", "synthetic == 1") == rows_meeting("in.las", "tree != 4") == [2]


@pytest.mark.parametrize(
    ("condition", "remedy"),
    [
        ("z", "put the whole condition in quotes"),
        ("z = 2", "write =="),
        ("z => 2", "write >="),
        ("z <> 2", "write !="),
        ("z >", "lacks a value"),
        ("> 2", "lacks a column"),
        ("z > 2 and x < 1", "--where once for each"),
        ("1 < z < 2", "--where once for each"),
        ("kind == a or kind == b", "all conditions must hold"),
        ("kind == 'oak", "add the closing one"),
        ("kind == oak'", "add the opening one"),
        ("2 < z", "write the column first"),
        ("z > 2m", "without a unit"),
        ("z != nan", "--skip-missing"),
        ("z == 2,3", "column 'z' holds numbers"),
        ("kind > 2", "column 'kind' holds text"),
        ("depth > 2", "choose from x, y, z, kind"),
        ("z == open('ran', 'w')", "holds numbers"),
    ],
)
def test_a_wrong_condition_gets_its_remedy(condition, remedy):
    pd.DataFrame(CLOUD, columns=list("xyz")).assign(kind="oak").to_parquet("in.parquet")
    status, _, error = command(Quoted(f"in.parquet --where {shlex.quote(condition)}"))
    assert status in (1, 2)
    assert remedy in error
    assert error.count("\n") == 1
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "flags", ["", "--max-gap 0.7 --min-samples 3", "-k 3 --dc 1 --weight-column w", "--method similarity"]
)
def test_the_rest_get_the_result_that_they_would_get_alone(flags):
    table = pd.DataFrame(CLOUD, columns=list("xyz")).assign(w=1.0 + TRUTH, ok=np.arange(300) % 5)
    table.loc[table.ok == 0, ["x", "y", "w"]] = [np.nan, 1e300, -1]
    table.loc[[1, 6], "x"] = [np.nan, np.inf]
    kept = (table.ok > 0) & (table.ok != 4) & np.isfinite(table.x)
    table.to_csv("all.csv", index=False)
    table[kept].to_csv("some.csv", index=False)
    alone = succeed(f"some.csv {flags} -o some.parquet --with-graph")
    said = succeed(f"all.csv {flags} --where ok>0 --where ok!=4 --skip-missing -o all.parquet --with-graph")
    assert (
        said["left out"]
        == '122 points, labelled -1: 60 not "ok > 0", 60 not "ok != 4", 2 with a missing value'
    )
    for line in "columns", "spacing", "clusters", "noise":
        assert said.get(line) == alone.get(line)
    found, expected = (
        pd.read_parquet(f"{name}.parquet")[["label", "rho", "delta"]] for name in ("all", "some")
    )
    assert_array_equal(found[kept], expected)
    assert_array_equal(found[~kept], [[-1, np.nan, np.nan]] * 122)


def test_rows_that_are_left_out_do_not_change_the_unit():
    towns = np.column_stack([CLOUD[:, :2] / 100 + [20, 60], np.ones(300)])
    save_table("in.csv", "lon,lat,fix", np.vstack([towns, [[-9999, -9999, 0]]]))
    assert succeed("in.csv --where fix==1")["unit"].startswith("degree of a great circle")


def test_a_missing_value_is_refused_with_the_flag_that_skips_it():
    save_table("in.csv", "x,y,z", np.where(np.arange(900).reshape(300, 3) == 49, np.nan, CLOUD))
    error = refusal("in.csv --where x>-99")
    assert "data row 17, column 'y': the value is missing; " in error
    assert "--skip-missing" in error


def test_a_pcd_frame_skips_its_rays_without_a_return():
    frame = np.where((np.arange(300) % 10 == 0)[:, None], np.nan, CLOUD).astype(np.float32)
    header = (
        "VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH 30\nHEIGHT 10\nPOINTS 300\n"
    )
    Path("in.pcd").write_bytes(f"{header}DATA binary\n".encode() + frame.tobytes())
    said = succeed("in.pcd --where z<99 --max-gap 3 -o out.pcd")
    assert said["left out"] == "30 points, labelled -1: 30 without a return"
    expected = dpc_xp.gap_clusters(frame, 3, where=~np.isnan(frame[:, 0])).labels
    assert_array_equal(files.read("out.pcd").attribute("label"), expected)


@pytest.mark.parametrize(
    "flags", ["", "-k 3", "--max-gap 1", "--min-delta 2 --rho-column z", "--variant fknn"]
)
def test_no_row_takes_part(flags):
    las_of(withheld=np.arange(300) < 100, classification=np.full(300, 2)).write("in.las")
    succeed(f"in.las {flags} --summary full.csv")
    said = succeed(f"in.las {flags} --where z>99 -o out.las --with-graph --summary s.csv --plot p.png")
    assert (said["clusters"], said["note"]) == ("0", "no row takes part, so every label is -1")
    assert said["left out"] == '300 points, labelled -1: 100 withheld, 200 not "z > 99"'
    assert_array_equal(laspy.read("out.las").label, np.full(300, -1))
    assert Path("s.csv").read_text().splitlines() == Path("full.csv").read_text().splitlines()[:1]


@pytest.mark.parametrize(
    ("header", "condition", "columns"),
    [
        ("x,y,z", "z>0", "x, y, z"),
        ("x,y,z", "z==1", "x, y, z"),
        ("a,b,c", "c!=0", "a, b, c"),
        ("a,b,c", "c==1", "a, b"),
    ],
)
def test_a_tested_column_stays_unless_it_is_held_constant(header, condition, columns):
    save_table("in.csv", header, np.column_stack([CLOUD[:, :2], TRUTH]))
    assert succeed(f"in.csv --where {condition}")["columns"] == columns


def test_a_row_that_is_left_out_may_hold_text():
    Path("t.csv").write_text("x,y,ok\n0,0,1\nerr,4,0\n0,1,1\n9,9,1\n")
    succeed("t.csv --where ok==1 --max-gap 2 -o l.npy")
    assert np.load("l.npy").tolist() == [0, -1, 0, 1]
