"""Delimited text as people save it: the clean file's result, or a message that names the cause."""

import csv

import numpy as np
import pyarrow.parquet as pq
import pytest

from dpc_xp import files

POINTS = [[1.5, -2.0], [3.25, 4.0], [5.0, 6.5]]
CLEAN = "x,y\n1.5,-2\n3.25,4\n5,6.5\n"
BARE = CLEAN.removeprefix("x,y\n")


@pytest.fixture
def read(tmp_path):
    def read(text, name="points.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return files.read(tmp_path / name)

    return read


def points(source):
    return source.numbers(files.choose_columns(source, None)).tolist()


def labelled(source, name, **more):
    path = source.path.with_name(name)
    files.write(path, source, {"label": np.arange(len(source)) - 1, **more}, [])
    return path


SAME_POINTS = {
    "clean": CLEAN,
    "no header": BARE,
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas between spaces": "1,5 -2,0\n3,25 4,0\n5 6,5",
    "quoted decimal commas": 'x,y\n"1,5",-2\n"3,25",4\n5,"6,5"',
    "byte-order mark": "\ufeff" + BARE,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "padded commas": CLEAN.replace(",", " , "),
    "ragged spaces": "  x    y\n 1.5  -2 \n3.25\t4\n5 6.5",
    "ragged tabs": "1.5\t\t-2\n3.25\t4\n5\t6.5\t\n",
    "a row of spaces among tabs": "1.5\t-2\n3.25 4\n5\t6.5",
    "ragged tabs below a title": "Survey of 2024\nx\ty\n1.5\t\t-2\n3.25\t4\n5\t6.5",
    "thousands of comments": "# 1,2,3 of 4\n\n" * 2000 + CLEAN,
    "thousands of comments below the header": "x,y\n" + "#1\n" * 2000 + BARE,
    "PLUMED": "#! FIELDS a b\n#! SET min_a 0\n 1.5 -2\n#! FIELDS a b\n 3.25 4\n 5 6.5",
    "a category called average": "x,y,size\n1.5,-2,average\n3.25,4,big\n5,6.5,average",
    "padded quotes": '"a", "b", "note"\n "1.5", "-2", "c, ""d"""\n"3.25", "4", "e, f"\n"5", "6.5", ""',
    "blank lines": "\n" + CLEAN.replace("\n", "\n  \n\n"),
    "title": "Survey 2024\n\n" + CLEAN,
    "title without header": "Survey of 2024\n" + BARE,
    "spreadsheet title": "Survey,\n,\n" + BARE + ",\n,\n",
    "comments": "# by me, today\nx,y\n1.5,-2\n#9,9\n3.25,4\n% more\n5,6.5",
    "trailing delimiters": "x,y\n" + BARE.replace("\n", ",\n"),
    "pandas index": ",a,b\n0,1.5,-2\n1,3.25,4\n2,5,6.5",
    "pandas without names": ",0,1\n0,1.5,-2\n1,3.25,4\n2,5,6.5",
    "R row numbers": '"a" "b"\n"1" 1.5 -2\n"2" 3.25 4\n"3" 5 6.5',
    "text that looks like comments": "#f00,1.5,-2\n#0f0,3.25,4\n# a note\n#00f,5,6.5",
    "awkward text": 'a,b,note\n1.5,-2,"two\n\n# lines"\n3.25,4,"a, ""b"""\n5,6.5,nul\0',
    "lists in text": "1.5;-2;a,b,c,d,e\n3.25;4;f,g,h,i,j\n5;6.5;k,l,m,n,o",
    "lists of numbers under a header": "a,b,ids\n1.5,-2,1;2;3;4\n3.25,4,5;6;7;8\n5,6.5,9;8;7;6",
    "spaced lists under a header": "x,y,ids\n1.5,-2,1 2 3 4\n3.25,4,5 6 7 8\n5,6.5,9 8 7 6",
    "lists of any length": "1.5,-2,1|2|3|4|5\n3.25,4,5|6|7\n5,6.5,9|8|7|6",
    "quoted lists": '1.5,-2,"1;2;3;4"\n3.25,4,"5;6;7;8"\n5,6.5,"9;8;7;6"',
    "numbers in text": "1.5,-2,plot 1\n3.25,4,plot 2\n5,6.5,plot 3",
    "decimal commas with exponents": "1,5e0;-2,0e0\n3,25e0;4,0e0\n5,0e0;6,5e0",
    "decimal commas under names with commas": "a, m;b, m\n1,5;-2,0\n3,25;4,0\n5,0;6,5",
    "earlier results": "a,b,label_1,label,rho,delta\n1.5,-2,0,0,1,1\n3.25,4,0,0,1,1\n5,6.5,0,0,1,1",
}


@pytest.mark.parametrize("text", SAME_POINTS.values(), ids=SAME_POINTS)
@pytest.mark.parametrize("output", ["out.csv", "out.tsv", "out.xyz"])
def test_variant_gives_the_same_points_and_so_does_its_output(read, text, output):
    source = read(text)
    assert points(source) == POINTS
    again = files.read(labelled(source, output))
    assert points(again) == POINTS
    assert again.numbers(["label"]).ravel().tolist() == [-1, 0, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3,\n5,6", "data row 2, column 'b': the value is missing"),
        ("a\tb\n1\t2\n\t\n5\t6", "data row 2, column 'a': the value is missing"),
        ("a,b\n,\n3,4\n5,6", "data row 1, column 'a': the value is missing"),
        (",,oak\n3,4,ash\n5,6,elm", "data row 1, column '1': the value is missing"),
        ("NA,NA\n3,4\n5,6", "data row 1, column '1': the value is missing"),
        ("a,b\n1,2\n#N/A,4\n5,6", "data row 2, column 'a': the value is missing"),
        ("a,b\n1,2\n3,inf", "data row 2, column 'b': the value is infinite"),
        ("1,2o\n3,4\n5,6", "data row 1, column '2': '2o' is not a number"),
        ("a,b\n" + "1,2\n" * 5000 + "3,oops\n1,2", "data row 5001, column 'b': 'oops' is not a number"),
        ("a;b\n1,234;5\n2,345;6", "'1,234' is ambiguous"),
        ("a;b\n1,5;1.234\n2,5;7", "'1.234' is ambiguous"),
        ("a,b\n\u22121,2\n\u22123,4", "data row 1, column 'a'"),
        ("1,2\n3,4,5\n6,7,8", "data row 1, '1,2', should have 3 cells"),
        ("1 oops\n3 4 5\n6 7 8", "data row 1, '1 oops', should have 3 cells"),
        ("a,b\n1,2,3\n4,5,6", "header 'a,b' does not match"),
        ("height\n1,5\n2,5", "header 'height' does not match"),
        ("height (m)\n1,5\n2,5", "does not match"),
        ("x,y\nm,m\n1,2\n3,4", "both 'x,y' and 'm,m' could be the header"),
        ("0,1\n1.5,2.0\n3.5,4.5", "default header of pandas"),
        ('x,y,note\n1,2,"a\n3,4,b\n5,6,c', "data row 1 opens a quote"),
        ('x,y,note\n1,2,"a\n3,4,"b\n5,6,c', "data row 1 opens a quote"),
        ("1.5,-2,1;2;3;4\n3.25,4,5;6;7;8", "both ';' and ',' could separate"),
        ("name,x,y\noak,1,2\nash,3,4\nTotal:,4,6", "the last row, 'Total:', looks like a summary"),
        ("#! FIELDS a b\n1 2\n#! FIELDS b a\n4 3", "FIELDS lines do not all name the same 2 columns"),
        ("x,y\n", "no rows of numbers"),
        ("", "is empty"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_damaged_or_ambiguous_file_is_refused_with_the_cause(read, text, message):
    with pytest.raises(ValueError, match=rf"\A[^\n]*points\.csv: [^\n]*{message}[^\n]*\Z"):
        points(read(text))


@pytest.mark.parametrize("text", ['"h" "name"\n1,5 "oak"\n2,25 "ash"', "# here, today\noak|1,5\nash|2,25"])
def test_one_column_of_decimal_commas_beside_text(read, text):
    assert points(read(text)) == [[1.5], [2.25]]


def test_other_encodings_are_refused(tmp_path):
    (tmp_path / "points.csv").write_text(CLEAN, encoding="utf-16")
    with pytest.raises(ValueError, match="save it as UTF-8"):
        files.read(tmp_path / "points.csv")


@pytest.mark.parametrize("header", ["# X Y Z", "//X Y Z"])
def test_header_in_a_comment_names_the_columns(read, header):
    assert files.choose_columns(read(f"{header}\n1 2 3\n4 5 6"), None) == ["X", "Y", "Z"]


def test_cells_and_dialect_are_written_as_they_were(read):
    source = read('id;x;y;label\n007;1,50;-2;"a;b"\n9007199254740993;3,25;4;\n')
    assert labelled(source, "out.csv", rho=np.array([0.5, 1.25])).read_text() == (
        'id;x;y;label_1;label;rho\n007;1,50;-2;"a;b";-1;0,5\n9007199254740993;3,25;4;;0;1,25\n'
    )


def test_only_the_cells_that_need_quotes_get_them(tmp_path):
    rows = ['x,"y, up",note', '1,2,"a, b"', '3,4,"c ""d"""', '5,6,"e\n\n# f"', "7,8,g h", "9,0,"]
    (tmp_path / "in.csv").write_text("\n".join(rows))
    files.write(tmp_path / "out.csv", files.read(tmp_path / "in.csv"), {"label": np.arange(5)}, [])
    expected = [f"{row},{label}\n" for row, label in zip(rows, ["label", *range(5)], strict=True)]
    assert (tmp_path / "out.csv").read_text() == "".join(expected)


def test_formulas_become_text_and_negative_numbers_stay(read):
    source = read("x,y,=name\n-1,+2,=1+1\n-1e-3,2,@SUM(A1)\n-.5,2,-2+3\n1,2,-\n")
    rows = list(csv.reader(labelled(source, "out.csv").read_text().splitlines()))
    assert [row[2] for row in rows] == ["'=name", "'=1+1", "'@SUM(A1)", "'-2+3", "-"]
    assert [row[0] for row in rows] == ["x", "-1", "-1e-3", "-.5", "1"]


def test_parquet_gets_numbers_only_where_nothing_is_lost(read):
    source = read("x,y,code,id,gap\n1.5,2,007,9007199254740993,\n3,4,12,1,5\n")
    assert pq.read_table(labelled(source, "out.parquet")).to_pylist()[0] == {
        "x": 1.5,
        "y": 2,
        "code": "007",
        "id": 9007199254740993,
        "gap": None,
        "label": -1,
    }
