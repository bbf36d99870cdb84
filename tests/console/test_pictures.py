"""What `gridjit eval --plot` leaves on the screen of an emulated terminal."""

import os
import re

import numpy as np
import pexpect
import pyte
import pytest

SETTINGS = ("NO_COLOR", "COLORTERM", "LC_ALL", "LC_CTYPE", "COLUMNS", "LINES")
NAN_COLOUR = "ff00ff"


class Picture:
    def __init__(self, output, columns):
        # The summary above the picture is prose, and may wrap.
        self.output = output.split("\r\n", 2)[2]
        self.screen = pyte.Screen(columns + 50, self.output.count("\n") + 1)
        pyte.Stream(self.screen).feed(self.output)
        self.lines = [line.rstrip() for line in self.screen.display]
        self.text = "\n".join(self.lines)

    def cells(self, is_wanted):
        """Their rows and columns."""
        rows = self.screen.buffer.items()
        return [(r, c) for r, row in rows for c, cell in row.items() if is_wanted(cell)]

    def colours(self):
        """The colour maps' pixels, from the top left."""
        rows = [[cell for cell in row.values() if cell.data == "▀"] for row in self.rows()]
        return [[getattr(c, half) for c in row] for row in rows if row for half in ("fg", "bg")]

    def rows(self):
        return [self.screen.buffer[r] for r in range(self.screen.lines)]

    def ticks_across(self):
        """The number at each marked column of the first bottom axis."""
        row = next(r for r, line in enumerate(self.lines) if "└" in line)
        marks = [found.start() for found in re.finditer("┬", self.lines[row])]
        return dict(zip(map(float, self.lines[row + 1].split()), marks, strict=True))

    def ticks_up(self):
        found = (re.match(r" *(\S+) ┤", line) for line in self.lines)
        return {float(each[1]): row for row, each in enumerate(found) if each}


@pytest.fixture
def plot(program, device, tmp_path):
    def draw(*arguments, columns=80, **settings):
        env = {name: value for name, value in os.environ.items() if name not in SETTINGS}
        env |= {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LANG": "C.UTF-8"} | settings
        output, status = pexpect.run(
            program,
            args=["eval", "--plot", "--device", device, *arguments],
            cwd=tmp_path,
            env=env,
            dimensions=(24, columns),
            withexitstatus=True,
            timeout=120,
        )
        assert status == 0, output
        return Picture(output.decode(), columns)

    return draw


def is_braille(cell):
    return "⠁" <= cell.data <= "⣿"


def brightness(colour):
    return np.dot(list(bytes.fromhex(colour)), [0.2126, 0.7152, 0.0722])


def test_a_curve_passes_through_its_labels(plot):
    picture = plot("x^2", "x=-4..4:401", "--region", "100:")
    across, up, dots = picture.ticks_across(), picture.ticks_up(), picture.cells(is_braille)
    assert (min(across), max(across)) == (-2, 4)
    for x in (-2, 0, 2, 4):
        row = np.interp(x**2, sorted(up), [up[y] for y in sorted(up)])
        assert any(abs(r - row) < 0.75 and c == across[x] for r, c in dots)
    assert re.search("─*┬ x$", picture.text, re.MULTILINE)


def test_a_spike_of_one_point_shows(plot):
    picture = plot("index(x) == 3333", "x=0..1:10000")
    assert any(row == picture.ticks_up()[1] for row, _ in picture.cells(is_braille))


def test_a_curve_marks_nan_and_infinities(plot):
    picture = plot("x < 0 ? nan : x == 0 ? -inf : 1/(1 - x)", "x=-1..1:21")
    marks = [column for _, column in picture.cells(lambda cell: cell.fg == NAN_COLOUR)]
    assert len(marks) == 11
    assert max(marks) < picture.cells(lambda cell: cell.data == "↓")[0][1]
    assert picture.lines[-4:-1] == ["? NaN (10 values)", "↑ inf (1 value)", "↓ -inf (1 value)"]
    assert "NaN (4 values)" in plot("nan*x", "x=0..1:4").text


def test_uneven_axes_keep_their_distances(plot, tmp_path):
    picture = plot("f", "f=geomspace(1,1e4,9)")
    assert "f (log)" in picture.text
    assert list(picture.ticks_across()) == [1, 10, 100, 1000, 10000]
    assert np.ptp(np.diff(list(picture.ticks_across().values()))) <= 1

    np.save(tmp_path / "x.npy", [10, 2, 1, 0])
    picture = plot("x == 2", "x=axis(@x.npy)")
    assert (picture.ticks_up()[1], picture.ticks_across()[2]) in picture.cells(is_braille)
    assert "position on x" in plot("x", "x=periodic(0,1,8).window(-2,8)").text


def test_a_map_puts_a_peak_at_its_labels(plot):
    picture = plot("7*exp(-(x-2)^2 - (y+2)^2)", "x,y=-4..4:81")
    peak = max(
        picture.cells(lambda cell: cell.data == "▀"),
        key=lambda at: sum(map(brightness, picture.screen.buffer[at[0]][at[1]][1:3])),
    )
    assert abs(peak[0] - picture.ticks_up()[-2]) <= 1
    assert abs(peak[1] - picture.ticks_across()[2]) <= 1
    assert picture.lines[-2].split()[-1] == "7"


@pytest.mark.parametrize("depth", ["truecolor", ""])
def test_maps_never_turn_back_in_lightness(plot, depth):
    picture = plot("x", "x=0..4:200", "y=0..1:2", COLORTERM=depth)
    assert ("38;2;" in picture.output) == bool(depth)
    rgb = np.array([list(bytes.fromhex(colour)) for colour in picture.colours()[0]]) / 255
    assert (np.diff(rgb**2.2 @ [0.2126, 0.7152, 0.0722]) > -0.02).all()
    assert len(set(picture.colours()[0])) >= 10


def test_signed_data_gets_a_scale_about_zero(plot):
    picture = plot("x", "x=-1..3:200", "y=0..1:2")
    assert picture.lines[-2].split() == ["-3", "0", "3"]
    row = picture.colours()[0]
    assert np.argmax([brightness(colour) for colour in row]) / len(row) == pytest.approx(0.25, 0.1)


def test_one_nan_among_many_points_shows(plot):
    picture = plot("index(x) == 3 and index(y) == 298 ? nan : x", "x,y=0..1:300")
    assert picture.colours()[0][0] == NAN_COLOUR
    assert sum(row.count(NAN_COLOUR) for row in picture.colours()) == 1
    assert "NaN (1 value)" in picture.text


def test_a_slice_says_where_it_is(plot):
    picture = plot("z + t*y", "x,y=0..1:4", "z=0..8:5", "t=range(3)", "--order", "F")
    assert picture.lines[0] == "slice at z = 4 (position 2), t = 1"
    assert picture.lines[-2].split() == ["4", "5"]
    assert plot("z", "x,y,z=0..8:5", "--region", "3:4").lines[0] == "slice at x = 6 (position 3)"


def test_complex_values_and_vectors_get_panels(plot):
    picture = plot("ψ = 2*exp(1i*x)*y", "x,y=0..1:9")
    assert picture.lines[0].split() == ["y", "|ψ|", "arg", "ψ"]
    assert picture.lines[-2].split() == ["0", "2", "-π", "0", "π"]
    assert re.search(r"modulus.*phase.*-π ┤", plot("exp(1i*x)", "x=0..9:99").text, re.DOTALL)
    picture = plot("v = [x, 2*y]", "x,y=0..1:9", "--components", "last")
    assert picture.lines[0].split() == ["y", "v[0]", "v[1]"]
    assert picture.lines[-2].split() == ["0", "1", "0", "2"]
    assert plot("[2*x, 2*x, x, 0, 4*x]", "x,y=0..1:9").lines[-2].split() == ["0", "5"]


def test_constants_integers_and_extremes(plot):
    assert list(plot("0.1 + 0*x", "x=0..1:9").ticks_up()) == [0.1]
    assert plot("0.1", "x,y=0..1:9").lines[-2].split() == ["0.1"]
    assert list(plot("x > 0", "x=-1..1:9", "--dtype", "bool").ticks_up()) == [1, 0]
    assert plot("1.7e308*x", "x,y=-1..1:9").lines[-2].split() == ["-1.7e+308", "0", "1.7e+308"]
    assert plot("1e9 + x/8", "x,y=0..1:9").lines[-2].split() == ["1000000000", "1000000000.125"]


def test_results_without_a_picture_print_as_ever(gridjit_eval):
    for arguments in (["2"], ["[1, 2]"], ["x", "x=0..1:1"], ["x", "x=0..1:9", "--region", "0:0"]):
        assert gridjit_eval("--plot", *arguments) == gridjit_eval(*arguments)


@pytest.mark.parametrize("columns", [4, 21, 47, 200])
@pytest.mark.parametrize("axes", [["横軸の長い名前=1e9..1e9+1:9"], ["横軸の長い名前,y,z=0..1:9"]])
def test_a_picture_fits_the_width(plot, columns, axes):
    picture = plot("u = 横軸の長い名前; [u/3, 1/(u - u), -1e-9*u]", *axes, columns=columns)
    widest = max(column for _, column in picture.cells(lambda cell: cell.data != " ")) + 1
    assert min(columns, 100) // 2 <= widest <= columns


@pytest.mark.parametrize("setting", [{"NO_COLOR": "1"}, {"TERM": "dumb"}])
def test_without_colour_a_map_is_shaded(plot, setting):
    picture = plot("y > 0.9 ? nan : x", "x,y=0..1:40", **setting)
    assert "\x1b" not in picture.output
    assert re.search(r"[│┤] +\.+:+-+=+\++\*+#+%+@+$", picture.text, re.MULTILINE)
    assert re.search(r"[│┤]\?+$", picture.text, re.MULTILINE)


def test_an_ascii_locale_gets_ascii(plot):
    for axes in (["x=0..9:99"], ["x,y=0..9:99"]):
        picture = plot("exp(1i*x)", *axes, LC_ALL="C")
        assert picture.output.isascii()
        assert "-pi" in picture.text


def test_a_saved_grid_is_drawn_from_its_slice_alone(gridjit_eval):
    arguments = ["--plot", "sin(9*x*y*z)", "x,y,z=0..1:20"]
    settings = {"COLUMNS": "40", "GRIDJIT_SLAB_BYTES": "4000"}
    picture = gridjit_eval(*arguments, "-o", "a.npy", env=settings)
    assert picture == gridjit_eval(*arguments, env=settings).split("\n", 2)[2]
    assert "\x1b" not in picture
    assert 30 < max(map(len, picture.splitlines())) <= 40
