"""Text as people save it."""

import itertools
import os
import re
from pathlib import Path

import numpy as np
import pytest

from exact import assert_same

ROWS = [["1.5", "-20", "3e2"], ["4", "0.25", "+6."]]
MATRIX = "1.5 -20.0 300.0\n4.0 0.25 6.0\n"


@pytest.mark.parametrize("separator", [",", ", ", ";", " ; ", "\t", ",\t", " ", "   "])
def test_dress_changes_no_number(onefold, separator):
    header = separator.join(["x", '"y, in m"', "z2"])
    tops = [[], [header], ["Readings for 2024", "", header], ["Roof"], ["# 1 2 3", "#x y z"]]
    endings = itertools.cycle(["\n", "\r\n", "\r"])
    for top, quote, encoding in itertools.product(tops, ["", '"'], ["utf-8", "utf-8-sig"]):
        first, second = (separator.join(quote + cell + quote for cell in row) for row in ROWS)
        text = next(endings).join([*top, first, "", "  ", second])
        assert onefold("x", "x=-", input=text.encode(encoding)) == MATRIX, text


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("1,2,3", "1\n2\n3\n"),
        ("total\n1\n\n2\n", "1\n2\n"),
        ("7", "7\n"),
        ("a,b\n1,2\n3,4\n", "1 2\n3 4\n"),
        ("1, 2\n3, 4\n", "1 2\n3 4\n"),
        ("1,2,3,\n,,,\n4,5,6,\n", "1 2 3\n4 5 6\n"),
        ("sep=;\nLab report 7;;\n;;\nx;y;z\n1;2;3\n", "1\n2\n3\n"),
        ("1,5;\n2,5;\n", "1.5\n2.5\n"),
        ("1 234,5\t\N{MINUS SIGN}2\N{NO-BREAK SPACE}045\t1'000\n", "1234.5\n-2045.0\n1000.0\n"),
        ("1;1.125\n2;2.250\n", "1.0 1.125\n2.0 2.25\n"),
        ("\t1 2\n\t3 4\n# done\n", "1 2\n3 4\n"),
        ("1;2\n1,5;-2,25e1\n", "1.0 2.0\n1.5 -22.5\n"),
        ("1,5 2,5\n", "1.5\n2.5\n"),
        ('t\n"1,5"\n"2,125"\n', "1.5\n2.125\n"),
        ("1.234;2\n1.234,5;0,5\n", "1234.0 2.0\n1234.5 0.5\n"),
        ('"1,234",2.5,"1,000,000"\n', "1234.0\n2.5\n1000000.0\n"),
        ("1.234;5.678\n", "1.234\n5.678\n"),
        ("NaN Inf -infinity -0\n", "nan\ninf\n-inf\n-0.0\n"),
        ("TRUE,False\n", "True\nFalse\n"),
        ("9007199254740993\n", "9007199254740993\n"),
        ("100000000000000000000\n0.5\n", "1e+20\n0.5\n"),
        ("t\N{DEGREE SIGN}\n1\n".encode("latin-1"), "1\n"),
        ("t\tu\r\n1\t2\r\n".encode("utf-16"), "1\n2\n"),
    ],
)
def test_tables(onefold, text, printed):
    assert onefold("x", "x=-", input=text) == printed


@pytest.mark.parametrize(
    ("text", "line", "column", "words"),
    [
        ("1,2,3\n4,,6\n", 2, 2, "empty"),
        ("1,2,3\n,5,6\n", 2, 1, "empty"),
        ("1,2,3\n4,5,\n", 2, 3, "empty"),
        ("1,2,\n4,5,6\n", 1, 3, "empty"),
        (",2,3\n4,5,6\n", 1, 1, "empty"),
        ("a,b,c\n1,2,\n4,5,\n", 2, 3, "empty"),
        ("1\t\t3\n4\t\t6\n", 1, 2, "empty"),
        ('t\n""\n1\n', 2, 1, "empty"),
        ('1\n""\n', 2, 1, "empty"),
        ("1 2 3\r\n\r\n4 5\r\n", 3, 3, "fewer cells than the 3 of line 1"),
        ("1;2\n3;4;5\n", 2, 3, "more cells"),
        ("a\tb\n1.5\t\n\t2\n", 2, 2, "empty"),
        (",a,b\n0,1.5,2\n", 1, 1, "row labels"),
        ("a,b\nERR,5\nERR,ERR\n1,2\n", 2, 1, "ERR"),
        ("a,b,c\nERR,5\n1,2,3\n", 2, 1, "ERR"),
        ("a,b\n1.5V,ERR\n1,2\n", 2, 1, "1.5V"),
        ("t\nabout 12\n1\n", 2, 1, "about"),
        ("t\n\N{FULLWIDTH DIGIT ONE}\n1\n", 2, 1, "not a number"),
        ("1;2.000\n3;4\n", 1, 2, "ambiguous"),
        ("Sum\n1 234,50\n2 345,75\n", 2, 1, "thousands"),
        ("Temp, C\n21,5\n22,05\n", 2, 1, "decimal"),
        ("1 2\n#c\n", 2, 1, "space after the #"),
        ("2024\n1;2\n", 2, 1, "not a number"),
        ("1,2\n3,four\n", 2, 2, '"four" is not a number'),
        ("1,two\n3,4\n", 1, 2, "two"),
        ("one,2\n3,4\n", 1, 1, "one"),
        ("a,b\nx,2\n3,4\n", 2, 1, '"x"'),
        ("one two 3\n4 5 6\n", 1, 1, "one"),
        ("a,b\nNA,NA\n3,4\n", 2, 1, "NA"),
        ("t\n1.5x\n2\n", 2, 1, "1.5x"),
        ("$12\n13\n", 1, 1, r"\$12"),
        ("1,2\n#N/A,4\n", 2, 1, "#N/A"),
        ("#DIV/0!\n4\n", 1, 1, "#DIV"),
        ("1,2\n3,4\nTotal,6\n", 3, 1, "Total"),
        ("1,2\na,b\n3,4\n", 2, 1, '"a"'),
        ("name,score\nx,1\ny,2\n", 2, 1, "column of labels"),
        ("day,t\n2024-03-01,5\n", 2, 1, "2024-03-01"),
        ("1 2\n3 0x10\n", 2, 2, "0x10"),
        ('1,2\n"3,4\n', 2, 1, "not a number"),
        ("1\n\033[2J\n", 2, 1, r'"\?\[2J"'),
        ("1,234;5\n6;7,500\n", 1, 1, "ambiguous"),
        ("1,5;2\n2.5;3\n", 2, 1, "different decimal marks"),
        ("2.5;3\n1,5;2\n", 2, 1, "different decimal marks"),
        ("t\n1,5\n2,25\n", 2, 1, "decimal"),
        ("1,50\n2,05\n", 1, 1, "decimal"),
        ("price\n1,234.50\n", 2, 1, "thousands"),
        ("1,5\n2\n", 2, 2, "decimal commas"),
        ("1\n2,5\n", 2, 2, "decimal commas"),
        ("1\n99999999999999999999\n", 2, 1, "int64"),
    ],
)
def test_mistakes_have_a_place(onefold, text, line, column, words):
    message = onefold.error("x", "x=-", input=text)
    assert re.search(f"standard input, line {line}, column {column}: .*{words}", message), message


@pytest.mark.parametrize(
    ("text", "printed", "line", "words"),
    [
        ("1,2\n3,4\n", "1 2\n3 4\n", 1, "decimal"),
        ("1,234,567.5\n", "1.0\n234.0\n567.5\n", 1, "thousands"),
        ("0,1\n0.5,2\n", "0.0 1.0\n0.5 2.0\n", 1, "pandas"),
        ("t\nOVLD\n1\n", "1\n", 2, "OVLD.* is skipped"),
        ("a,b\n[1/s],[m]\n1,2\n", "1\n2\n", 2, "skipped"),
        ("Gain;2\nx;y\n1;2\n", "1\n2\n", 1, "skipped"),
        ("Mon 12\n25\n", "25\n", 1, "skipped"),
        ("a,b\n1,5,2,25\n", "1\n5\n2\n25\n", 1, "skipped"),
    ],
)
def test_doubtful_lines_get_a_note(onefold, text, printed, line, words):
    done = onefold.run("x", "x=-", input=text)
    assert (done.returncode, done.stdout.decode()) == (0, printed)
    assert re.search(f"line {line}, column 1: note: .*{words}", done.stderr.decode())


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "no row of numbers"),
        (b"x,y\n\n", "no row of numbers"),
        (b"1\n" * 5000 + b"\0" + b"2\n", "line 5001: a zero byte"),
        (b"\177ELF\0", "neither text nor"),
        (b"PK\3\4", "zip archive"),
        (b"\37\213\10", "gzip"),
        (b"\377\3761", "UTF-16"),
    ],
    ids=range(7),
)
def test_other_files(onefold, data, words):
    assert words in onefold.error("x", "x=-", input=data)


@pytest.mark.parametrize("threads", ["1", "3"])
def test_long_tables(onefold, threads):
    """Whatever comes late still has its effect and its line number."""
    env = os.environ | {"ONEFOLD_THREADS": threads}
    rows = np.arange(600_000).reshape(-1, 2)
    start = "a;b\r\n" + "".join(f"{a};{b}\r\n\r\n" for a, b in rows.tolist())
    for last, row in [("1;2", [1, 2]), ("1.5;2", [1.5, 2]), ("1,5;2", [1.5, 2])]:
        Path("t.csv").write_text(start + last, newline="")
        onefold("x", "x=t.csv", "-o", "t.npy", env=env)
        assert_same(np.load("t.npy"), np.vstack([rows, row]))
    Path("t.csv").write_text(start + "1;x\r\n" + start, newline="")
    assert "t.csv, line 600002, column 2" in onefold.error("x", "x=t.csv", env=env)


def test_a_file_may_end_with_its_last_page(onefold):
    Path("t.txt").write_text("1\n" * (2**16 - 1) + "10")
    assert onefold("sum(x)", "x=t.txt") == f"{2**16 + 9}\n"
