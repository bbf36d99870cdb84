"""A table as people save it gives the right numbers, or a message that names the cause."""

import zipfile

import numpy as np
import pandas as pd
import pytest

NAN, INF = np.nan, np.inf
T, Y, N = [0.5, 1.25, 2.0], [-1234.5, 0.001, 2e6], [7, -8, 1234567]
CLEAN = "t,y,n\n0.5,-1234.5,7\n1.25,0.001,-8\n2,2000000,1234567\n"
HEADER, _, BODY = CLEAN.partition("\n")
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SPACED = CLEAN.replace(",", " ")


def each_line(change, text=CLEAN):
    return "".join(change(line) + "\n" for line in text.splitlines())


def each_cell(change):
    return each_line(lambda line: ",".join(map(change, line.split(","))))


@pytest.fixture
def write(tmp_path):
    def write_file(contents, name="d.csv"):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)

    return write_file


@pytest.fixture
def read(gridjit_eval, tmp_path):
    """The arrays that these sources give, as the engine sees them."""

    def read_arrays(*sources, **options):
        names = [f"r{k}" for k in range(len(sources))]
        formula = "; ".join(f"{name} = a{name}" for name in names)
        bindings = [f"a{name}=@{source}" for name, source in zip(names, sources, strict=True)]
        gridjit_eval(formula, *bindings, "--results", ",".join(names), "-o", "r.npz", **options)
        with np.load(tmp_path / "r.npz") as results:
            return [results[name] for name in names]

    return read_arrays


def assert_same(arrays, expected):
    for array, values in zip(arrays, expected, strict=True):
        np.testing.assert_array_equal(array, np.asarray(values), strict=True)


WITH_NAMES = {
    "clean": CLEAN,
    "no last newline": CLEAN.strip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": SPACED,
    "aligned": each_line(lambda line: "".join(f"{cell:>12}" for cell in line.split(","))),
    "aligned by tabs": HEADER.replace(",", "\t") + "\n" + BODY.replace(",", "\t\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "decimal commas in quotes": each_cell(lambda cell: '"' + cell.replace(".", ",") + '"'),
    "thousands": 't,y,n\n0.5,"-1,234.50",7\n1.25,0.001,-8\n2,"2,000,000","1,234,567"\n',
    "German thousands": "t;y;n\n0,5;-1.234,5;7\n1,25;0,001;-8\n2;2.000.000;1.234.567\n",
    "French thousands": "t;y;n\n0,5;-1\u202f234,5;7\n1,25;0,001;-8\n2;2 000 000;1\xa0234\xa0567\n",
    "French in Windows-1252": b"t;y;n\n0,5;-1\xa0234,5;7\n1,25;0,001;-8\n2;2000000;1\xa0234\xa0567",
    "Swiss thousands": "t;y;n\n0.5;-1'234.5;7\n1.25;0.001;-8\n2;2'000'000;1'234'567\n",
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Windows-1252": ("Größen\n" + CLEAN.replace("y", "y (°C)")).encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "doubled CR": CLEAN.replace("\n", "\r\r\n"),
    "sep": "sep=;\n" + GERMAN,
    "title": "Run 5 of 2024\n\n" + CLEAN,
    "title with commas": "Results, run A, Tuesday\n" + CLEAN,
    "padded title": "Results;;\n;;\n" + GERMAN,
    "title above spaces": "My own data\n" + SPACED,
    "settings": "Gain,25\nPoints,3,\n3\n\n" + CLEAN,
    "comments": '# by "me, 2024\n% and\n// you\n' + CLEAN.replace("\n1.25", "\n#1,2,3\n1.25"),
    "comments after cells": each_line(lambda line: line + " # a, b", SPACED),
    "NumPy's header": "# made for you\n# 1 2\n# " + SPACED,
    "NumPy's header and commas": "# " + CLEAN,
    "NumPy's header with spaces, and commas": "# t y n\n" + BODY,
    "Fortran's comments": "! made by 2 runs\n! " + SPACED,
    "GROMACS": "@ view 0.15, 0.85\n@ legend on\n" + SPACED,
    "PLUMED": "#! FIELDS t y n\n#! SET min_t 0\n" + BODY.replace(",", " "),
    "LAMMPS dump": "ITEM: TIMESTEP\n0\nITEM: BOX BOUNDS pp pp pp\n0 9\nITEM: ATOMS " + SPACED,
    "LabVIEW": f"Samples,3,\n***End_of_Header***,,\n{HEADER},Comment\n{BODY}".replace(",", "\t"),
    "row of units": f"{HEADER}\ns,m/s,1/s\n{BODY}",
    "one unit in brackets": f"{HEADER}\n[s],,\n{BODY}",
    "units in names": "t (s),y [m],n\n" + BODY,
    "units in names, and spaces": "t (s)  y [m]  n\n" + BODY.replace(",", " "),
    "rule": "t y n\n-- -- --\n" + BODY.replace(",", " "),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n \n"),
    "trailing separators": each_line(lambda line: line + ",,"),
    "trailing separators in data": HEADER + "\n" + each_line(lambda line: line + ",", BODY),
    "trailing separator in the header": f"{HEADER},\n{BODY}",
    "quotes": each_cell(lambda cell: f'"{cell}"'),
    "quotes and spaces": each_cell(lambda cell: f'"{cell}"').replace(",", " "),
    "capitals": CLEAN.upper(),
    "signs": CLEAN.replace("-", "\u2212").replace(",7", ",+7").replace("0.5", ".5"),
    "Fortran": "t y n\n 0.5D+00 -0.12345D+04 7\n 1.25d0 1.0E-003 -8\n 2. 0.2000+007 1234567\n",
    "footer": CLEAN + "\nEnd of data\nExported by Logger 3.2,,\n",
    "footer under spaces": SPACED + "(end)\nRows: 3\n",
}
WITHOUT_NAMES = {
    "commas": BODY,
    "decimal commas": GERMAN.partition("\n")[2],
    "spaces": BODY.replace(",", " "),
    "title": "Run 5\n" + BODY.replace(",", " "),
    "byte-order mark": BODY.encode("utf-8-sig"),
}
WITH_TEXT = {
    "first": 'id,t,y,n\nrun 1,0.5,-1234.5,7\n"a, ""b""",1.25,0.001,-8\n3,2,2000000,1234567\n',
    "last": 't,y,n,note\n0.5,-1234.5,7,a;1\n1.25,0.001,-8,"two\nlines"\n2,2000000,1234567,5" rod\n',
    "padded quotes": (
        't,y,n,note\n "0.5" ,-1234.5,7,"a" b"\n1.25,\t"0.001"\t,-8,"x,\n""y"",\n" \n'
        '2,2000000,"1234567",""'
    ),
    "dates": "day;t;y;n\n" + each_line(lambda line: "01.02.2024 12:00;" + line, GERMAN[6:]),
    "R's row names": '"t" "y" "n"\n' + each_line(lambda line: '"1" ' + line, SPACED[6:]),
    "pandas' index": pd.DataFrame({"t": T, "y": Y, "n": N}).to_csv(),
}


@pytest.mark.parametrize("way", WITH_NAMES)
def test_a_table_reads_the_same_however_it_is_saved(read, write, way):
    write(WITH_NAMES[way])
    arrays = read("d.csv:t", "d.csv:y", "d.csv:n", "d.csv:1", "d.csv")
    assert_same(arrays, [T, Y, N, Y, np.transpose([T, Y, N])])


@pytest.mark.parametrize("way", WITHOUT_NAMES)
def test_a_table_without_a_header_keeps_its_first_row(read, write, way):
    write(WITHOUT_NAMES[way], "D.TXT")
    assert_same(read("D.TXT:0", "D.TXT:2", "D.TXT"), [T, N, np.transpose([T, Y, N])])


@pytest.mark.parametrize("way", WITH_TEXT)
def test_other_columns_may_hold_text(read, write, way):
    write(WITH_TEXT[way])
    assert_same(read("d.csv:t", "d.csv:y", "d.csv:n"), [T, Y, N])


BIG = 2**53 + 1


@pytest.mark.parametrize(
    ("contents", "part", "expected"),
    [
        ("x,y\n1,\n2,5\n3,NA\n4,#N/A\n5,null\n", ":y", [NAN, 5, NAN, NAN, NAN]),
        ("x,y\n#N/A,1\n2,2\n,3\n", "", [[NAN, 1], [2, 2], [NAN, 3]]),
        ("x\ty\n\t1\n2\t\n", "", [[NAN, 1], [2, NAN]]),
        ("id,y\na,\nb,2\nc,\n", ":y", [NAN, 2, NAN]),
        ('x\n1.5\n""\n2\n\n', "", [1.5, NAN, 2]),
        ("NaN\n-Infinity\n+inf\n-nan(ind)\n-1.#INF00\n", "", [NAN, -INF, INF, NAN, -INF]),
        ("1e-999\n5e-324\n0.1234-100\n", "", [0, 5e-324, 0.1234e-100]),
        ("ok\nTrue\nFALSE\n", "", [1, 0]),
        (f"n\n{BIG}\n{-(2**63)}\n", "", [BIG, -(2**63)]),
        (f"n\n{2**64 - 1}\n1\n", "", np.array([2**64 - 1, 1], np.uint64)),
        (f"n,x\n{BIG},0.5\n", ":n", [BIG]),
        (f"{2**70}\n{2**60}\n0.5\n", "", [2.0**70, 2.0**60, 0.5]),
        ("x;y\n1,234;0,5\n", ":x", [1.234]),
        ("x;y\n1.234;0,5\n950;1\n", ":x", [1234, 950]),
        ('x,y\n"1,234",0.5\n', ":x", [1234]),
        ("x,y\n1.234,5.678\n", ":x", [1.234]),
        ("x,y\n1,234\n5,678\n", ":y", [234, 678]),
        ("sep=;\n1,5\n2\n", "", [1.5, 2]),
        ("sep=,\n1,5\n2,5\n", "", [[1, 5], [2, 5]]),
        ("Title\nAir temperature\n1\n2\n", ":air temperature", [1, 2]),
        ("name,x\nrun 1,25\nrun 2,50\n", ":1", [25, 50]),
        ("run 1\t25\nrun 2\t50\n", ":1", [25, 50]),
        ("t,T\n1,2\n", ":T", [2]),
        ("t,T (K)\n1,2\n", ":T", [2]),
        ("Δt,a:b\n1,2\n", ":δT", [1]),
        ("Δt,a:b\n1,2\n", ":a:b", [2]),
        ("Na,K\n1,2\n", ":Na", [1]),
        ("x,x,y\n1,2,3\n", ":y", [3]),
        ("x,2020,2021\n1,2,3\n", ":2021", [3]),
        ("land,2020,2021\na,2,3\n", ":2021", [3]),
        ("Gain,25\n\nid,y\na,1\nb,2\n", ":y", [1, 2]),
        ("Results, final\n# x,y,z\n0,1,2\n0.5,1.5,2.5\n", ":y", [1, 1.5]),
        ("x,y\n", ":y", np.empty(0)),
        (
            "x;y\n1;WAHR\n#NV;FAUX\n#N/D;VRAI\n#\u041d/\u0414;FALSCH\n",
            "",
            [[1, 1], [NAN, 0], [NAN, 1], [NAN, 0]],
        ),
        ("x\n2\n1,5\n3,5\n", ":x", [2, 1.5, 3.5]),
        ("Länge, m\n1,5\n2,25\n", ":Länge, m", [1.5, 2.25]),
        ("Annual income\n1 234\n2 345\n", ":annual income", [1234, 2345]),
        ("t (s),y (m)\n1,5\n2,25\n", ":t", [1, 2]),
        ("missing\n3\n", ":missing", [3]),
        ("id,y\ns9,1\ns10,\n", ":y", [1, NAN]),
        ("id,y\na,1\nb,\n", ":y", [1, NAN]),
        ("id,y\nAda,\nBo,1\nEve,\n", ":y", [NAN, 1, NAN]),
        ("0\n0.5\n1\n", "", [0, 0.5, 1]),
        ("0\n1\n2\n", "", [0, 1, 2]),
        ("x-axis,1,2\nsecond,Volt,Volt\n0.5,6,7\n", ":2", [7]),
        ("#GAIN,25\n1.5,2\n#old,3\n", ":1", [2]),
        ("# TimeStep Number-of-rows\n# Row g\n#100 2\n1 5\n2 6\n", ":g", [5, 6]),
    ],
)
def test_a_cell_has_its_exact_value(read, write, contents, part, expected):
    write(contents)
    assert_same(read("d.csv" + part), [expected])


LONG = "x,y\n" + "1.5,2\n" * 3000


@pytest.mark.parametrize(
    ("contents", "part", "causes"),
    [
        ("x;y\n1,234;5\n", ":x", ["line 2", "'1,234'", "write 1,2340", "or 1234"]),
        ("x;y\n1.234;5\n", ":x", ["line 2", "'1.234'", "decimals or thousands"]),
        ("x\ty\n950\t1\n1.234\t5\n", ":x", ["line 3", "'1.234'"]),
        ('x,y\n1,2\n"1,234",5\n', ":x", ["line 3", "'1,234'"]),
        ("x y\n171,310 3.732\n", ":y", ["line 2", "'3.732'"]),
        ("id y\na 1\nb 4\nCount: 2\n", ":y", ["line 4", "a summary"]),
        ("x\n739\n17.096\n", ":x", ["line 3", "'17.096'"]),
        ("id,y\na,2\nSource: us,\n", ":y", ["line 3", "a remark or a row without values"]),
        ("x;y\n1,5;1\n2.5;2\n", ":x", ["line 3", "'2.5'", "'1,5' on line 2"]),
        ("1,5\n2,25\n", "", ["line 1", "'1,5'", "sep=;", "sep=,"]),
        ("x\n2\n1,5\n3,5\n", "", ["line 3", "'1,5'", "sep=;"]),
        ("# x\n1,5\n3,5\n", ":x", ["line 2", "'1,5'", "sep=;"]),
        ("Results, final\n23,293\n24,5\n", "", ["line 2", "'23,293'", "sep=;"]),
        ("x\n23,293\n", ":x", ["line 2", "decimals or thousands"]),
        ("id,y\na,1\nb,2\nEnd,\n", ":y", ["line 4", "a remark or a row without values"]),
        ("id;y\na;1\nb;2\nSumme;3\n", ":y", ["line 4", "a summary"]),
        ("x,id,y\n1,a,1\n2,b,2\n,Total,3\n", ":y", ["line 4", "a summary"]),
        ("x,y\n1,1\n2,2\n,\n,3\n", ":y", ["line 5", "a summary", "fill its first cell"]),
        ("x,y\n1,2\n#####,3\n4,5\n", ":y", ["line 3", "a comment or data"]),
        ("x;y\n#YOK;3\n4;5\n", ":y", ["line 2", "a comment or data"]),
        ("x y\n**** ****\n1.5 3\n", ":y", ["line 2", "'****'"]),
        ("y\nabout 25\n1\n", "", ["line 2", "'about 25'"]),
        ("y\n\uff12\uff15\n1\n", "", ["line 2", "is not a number"]),
        ("# TimeStep Number-of-rows\n# Row g\n100 2\n1 0.5\n2 6\n", ":g", ["line 3", "a block"]),
        ("x-axis,2,3\nsecond,Volt,Volt\n0.5,6,7\n", ":2", ["line 1", "the name of column 1"]),
        ("0\n1.5\n2.0\n", "", ["line 1", "could be a header or data"]),
        ("0,1,2\n5,7,9\n", "", ["line 1", "could be a header or data"]),
        ("0,1\n5,7.5\n", "", ["line 1", "could be a header or data"]),
        ("x\n1\n2\n3,5\n4\n", "", ["line 4", "'3,5'"]),
        ("run 1,25\nrun 2,50\n", ":1", ["line 1", "commas or blanks", "sep=,"]),
        ("x,y\n1,5,2,5\n3,5,4,5\n", ":1", ["line 1", "has 2 cells, but line 2 has 4"]),
        ("x,y,x\n1,2,3\n", ":x", ["line 1", "column 0 or column 2", ":0"]),
        ("ab,AB\n1,2\n", ":Ab", ["column 0 or column 1"]),
        ("0,1\n0.5,2.5\n", ":1", ["line 1", "'0,1' could be a header or data"]),
        (",0,1\n0,5,6\n", "", ["line 1", "could be a header or data"]),
        ("land,2020,2021\na,2.5,3.5\n", ":1", ["line 1", "could be a header or data"]),
        ("x,1,2\n1.5,2,3\n", ":1", ["line 1", "'x'", "by its name"]),
        ("x,y\n1,2\n3\n4,5\n", ":x", ["line 3", "'3' has 1 cell", "write nan"]),
        ("x,y\n1,2\n3,4,5\n", ":x", ["line 3", "'3,4,5' has 3 cells"]),
        ("1 2\n3 4 5\n6 7 8\n", ":0", ["line 1", "'1 2' has 2 cells"]),
        ("id,y\na,1\nb", ":y", ["line 3", "'b' has 1 cell"]),
        pytest.param(LONG + "1,2,3\n", ":x", ["line 3002"], id="a late ragged row"),
        ("x,y\n1,2\n3,12%\n4,5\n", ":y", ["line 3", "'12%' in column 'y' is not a number"]),
        ("x,y\n<0.5,<0.5\n1,2\n", ":y", ["line 2", "'<0.5'"]),
        ("x,y\n#DIV/0!,1\n1,2\n", ":x", ["line 2", "'#DIV/0!'"]),
        ("x,y\ns,1\n1,2\n", ":y", ["line 2", "'s'", "put # before"]),
        ("x\nfault\n1\n", ":x", ["line 2", "'fault'", "brackets"]),
        ("id,y\na,fault\nb,1\n", ":1", ["line 2", "'a,fault'"]),
        ("id,y\na,1\nb,2\n", "", ["line 2", "'a' in column 0", "another column"]),
        ("x,y\n1,2\n3,4\nTotal,6\n", ":y", ["line 4", "'Total'", "put # before"]),
        ("id,y\na,2\nb,4\nSum,6\n", ":y", ["line 4", "a summary"]),
        ("id,y\na,2\n\nSource: us,\n", ":y", ["line 4", "a remark or a row without values"]),
        ("x,y\n1,2\nPart two\n3,4\n", ":y", ["line 3", "'Part two' stands among"]),
        ("x,y\n1,2\n\nx,y\n3,4\n", ":y", ["line 4", "'x'"]),
        ("id,y\n#1,5\nb,6\n", ":y", ["line 2", "a comment or data"]),
        ("x\n1\n\n2\n", "", ["line 3", "write nan"]),
        ('x,note\n1,"a\n2,b\n', ":x", ["line 2", "not closed"]),
        ('x,note\n1,"a" b\n2,"c"\n', ":x", ["line 2", "not closed"]),
        (f"n\n{BIG}\n0.5\n", "", ["line 2", f"'{BIG}'", "'0.5' on line 3"]),
        (f"n,x\n{BIG},1\n,2\n", ":n", ["line 2", "an empty cell on line 3"]),
        (f"n,x\n{BIG},0.5\n", "", ["line 2", "read the column alone"]),
        (f"n\n{2**64 - 1}\n-1\n", "", ["line 2", "'-1' on line 3"]),
        (f"n\n{2**64 + 1}\n", "", ["line 2", "no type holds"]),
        ("x\n1e999\n", "", ["line 2", "no type holds '1e999'"]),
        (CLEAN, ":z", ["no column 'z'", "line 1 has 't', 'y', 'n'"]),
        (BODY, ":3", ["no column '3'", "from 0 to 2"]),
        (CLEAN, ":", ["must follow the ':'"]),
        ("", "", ["holds no table"]),
        ("Dear reader\n", "", ["holds no numbers"]),
        (CLEAN.encode("utf-16-le"), "", ["byte-order mark", "save it as UTF-8"]),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(gridjit_eval, write, contents, part, causes):
    write(contents)
    error = gridjit_eval("u", "u=@d.csv" + part, status=2)
    assert [cause for cause in causes if cause not in error] == [], error


def test_a_long_table_keeps_every_row(read, write):
    numbers = np.random.default_rng(1).integers(2**63, size=50_000, dtype=np.int64)
    reals = np.nan_to_num(numbers.view(float))
    rows = map("{};{!r}\n".format, numbers.tolist(), reals.tolist())
    write("n;x\n" + "".join(rows).replace(".", ","))
    assert_same(read("d.csv:n", "d.csv:x"), [numbers, reals])


@pytest.mark.parametrize("name", ["own.csv", "own.npz"])
@pytest.mark.parametrize(
    "values",
    [
        np.array([0.1, -0.0, NAN, -INF, 5e-324, 1.7976931348623157e308, 2.0**53 + 2, 1e16]),
        np.array([0.1, 7.038531e-26], np.float32),
        np.array([1.234, 5]),
        np.array([-0.0, 1]),
        np.array([-(2**63), 2**63 - 1, BIG]),
        np.array([2**64 - 1, 0], np.uint64),
    ],
    ids=str,
)
def test_its_own_files_read_back_exactly(gridjit_eval, read, tmp_path, name, values):
    np.save(tmp_path / "u.npy", values)
    gridjit_eval("v = u", "u=@u.npy", "-o", name)
    (back,) = read(name + ":v")
    assert list(map(repr, back.tolist())) == list(map(repr, values.tolist()))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_npz_gives_each_array_by_name(gridjit_eval, read, tmp_path, save):
    arrays = {
        "u": np.asfortranarray(np.arange(6.0).reshape(2, 3)),
        "ψ": np.array([1j, 2]),
        "a b": np.zeros(100_000, int),
    }
    with (tmp_path / "D.NPZ").open("wb") as file:
        save(file, **arrays, words=np.array(["a"]))
    assert_same(read(*(f"D.NPZ:{name}" for name in arrays)), arrays.values())
    assert "'u', 'ψ', 'a b', 'words'; choose one" in gridjit_eval("u", "u=@D.NPZ", status=2)
    assert "no array 'v', but 'u'" in gridjit_eval("u", "u=@D.NPZ:v", status=2)
    assert "the type '<U1'" in gridjit_eval("u", "u=@D.NPZ:words", status=2)
    save(tmp_path / "one.npz", np.array([1.5, 2], ">f8"))
    assert_same(read("one.npz"), [[1.5, 2]])


def test_a_damaged_npz_is_refused(gridjit_eval, write, tmp_path):
    np.savez(tmp_path / "d.npz", u=np.full(100, 1.5))
    whole = (tmp_path / "d.npz").read_bytes()
    write(whole.replace(np.float64(1.5).tobytes(), bytes(8), 1), "d.npz")
    assert "CRC error" in gridjit_eval("u", "u=@d.npz", status=2)
    write(whole[:500], "d.npz")
    assert "not a readable .npz file" in gridjit_eval("u", "u=@d.npz", status=2)
    with zipfile.ZipFile(tmp_path / "d.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "")
    assert "save a spreadsheet as CSV" in gridjit_eval("u", "u=@d.xlsx:y", status=2)


@pytest.mark.parametrize("dtype", ["<f2", ">f2"])
def test_every_float16_becomes_its_float32(read, tmp_path, dtype):
    halves = np.arange(2**16, dtype=np.uint16).view(dtype).reshape((256, 256), order="F")
    np.save(tmp_path / "h.npy", halves)
    (wide,) = read("h.npy")
    with np.errstate(invalid="ignore"):
        assert_same([wide], [halves.astype(np.float32)])
    np.testing.assert_array_equal(np.signbit(wide[wide == 0]), [False, True])


def test_a_column_is_an_axis_or_a_start(gridjit_eval, write):
    write(CLEAN)
    assert gridjit_eval("2*t", "t=axis(@d.csv:t)", "-o", "-") == "t,value\n0.5,1\n1.25,2.5\n2,4\n"
    started = gridjit_eval("v[i] += t[i]", "t=@d.csv:0", "--out", "v=@d.csv:n")
    assert started == "[7.5, -6.75, 1234569]\n"


def test_a_pipe_gives_several_columns(gridjit_eval, read):
    table = gridjit_eval("y = x^2", "x=0..1:3", "-o", "y=-")
    assert_same(read("-:x", "-:y", input=table), [[0, 0.5, 1], [0, 0.25, 1]])


def test_a_pipe_that_is_wanted_twice_is_refused(gridjit_eval):
    error = gridjit_eval("v[i] += t[i]", "t=@-:t", "--out", "@-:y", input=CLEAN, status=2)
    assert "has been read already" in error


def test_a_path_may_have_a_colon(gridjit_eval, read, write, tmp_path):
    np.save(tmp_path / "12:30.npy", T)
    write(CLEAN, "12:30.csv")
    assert_same(read("12:30.npy", "12:30.csv:y"), [T, Y])
    assert "leave out ':t'" in gridjit_eval("u", "u=@12:30.npy:t", status=2)
    assert "cannot read 'absent.csv'" in gridjit_eval("u", "u=@absent.csv:t", status=1)


def test_a_tilde_is_the_home_folder_in_every_path(gridjit_eval, write, tmp_path):
    (tmp_path / "home").mkdir()
    write(CLEAN, "home/d.csv")
    write("v[t] += t*y[t]", "home/f.gj")
    home = {"HOME": str(tmp_path / "home")}
    inputs = ["-f", "~/f.gj", "t=axis(@~/d.csv:t)", "y=@~/d.csv:y", "--out", "@~/d.csv:n"]
    gridjit_eval(*inputs, "-o", "v=~/v.npy", env=home)
    np.testing.assert_allclose(np.load(tmp_path / "home/v.npy"), np.multiply(T, Y) + N)
    assert "twice" in gridjit_eval("1", "-o", "~/v.npy", "-o", "home/v.npy", env=home, status=2)


def test_the_console_reads_columns_and_saves_their_definitions(pipe, write, tmp_path):
    write(GERMAN.replace("y", "Height (m)"), "my d.csv")
    write(CLEAN)
    np.savez(tmp_path / "d.npz", u=[1.5, 2], v=[3])
    definitions = [
        'a = @~/d.csv:t; b = @"my d.csv:Height (m)"; c = @"my d.csv":2  # counts',
        'all = @d.csv; u = @d.npz:u; t = axis(@d.csv:t); s = axis(@"my d.csv":t)',
    ]
    queries = ["a", "b", "c", "all[2,1]", "u", "sum(t)", "max(s)"]
    expected = ["[0.5, 1.25, 2]", "[-1234.5, 0.001, 2000000]", "[7, -8, 1234567]"]
    expected += ["2000000", "[1.5, 2]", "3.75", "2"]
    for start in ([*definitions, ":save ~/s.gj"], [":load s.gj"]):
        done = pipe(*start, *queries)
        assert (done.stdout.splitlines(), done.stderr) == (expected, "")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("y = @d.csv:z", "no column 'z'"),
        ("y = @d.csv:Height (m)", '@"data.csv:Time (s)"'),
        ("y = @-:t", "own input"),
    ],
)
def test_the_console_keeps_a_definition_that_a_bad_column_would_replace(pipe, write, line, cause):
    write(CLEAN)
    done = pipe("y = 3", line, "y")
    assert done.stdout == "3\n"
    assert cause in done.stderr


def test_an_npz_may_be_read_in_several_pieces(gridjit_eval, tmp_path):
    marks = np.zeros(2**26 + 100, np.uint8)
    marks[[0, 2**26 - 1, -1]] = 1, 10, 100
    np.savez_compressed(tmp_path / "d.npz", marks)
    assert gridjit_eval("u[0] + u[2^26 - 1] + u[2^26 + 99]", "u=@d.npz") == "111\n"
