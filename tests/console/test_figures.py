"""What `--figure` and `:figure` draw, read back from pixels and from the text of the PDF."""

# ruff: noqa: RUF001

import base64
import functools
import io
import os
import re
import shlex
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

DOCS = Path(__file__).parents[2] / "docs"
PIXELS = 4  # In a point.
BLUE, ORANGE, GREEN = (0, 114, 178), (213, 94, 0), (0, 158, 115)
MAGENTA, GREY, WHITE, BLACK = (255, 0, 255), (200, 200, 200), (255, 255, 255), (0, 0, 0)
ENDLESS = "sum(sin(n*x) for n in range(1e14))"


def pixels_of(file):
    return np.asarray(Image.open(file).convert("RGB")).astype(np.int16)


def text_of(pdf, *options):
    return subprocess.check_output(["pdftotext", *options, pdf, "-"], encoding="utf-8")


def blobs(mask):
    """The middle of each, as (row, column) from the corner of the first pixel."""
    labels, count = ndimage.label(mask)
    return np.reshape(ndimage.center_of_mass(mask, labels, range(1, count + 1)), (count, -1)) + 0.5


def number_in(text, is_log):
    text = text.replace("−", "-")
    if power := re.fullmatch(r"(?:(.*)×)?10(-?\d+)", text) if is_log or "×" in text else None:
        return float(power[1] or 1) * 10.0 ** int(power[2])
    return float(text)


class Dial:
    """Converts between pixels and values, by the ticks and the numbers that stand at them."""

    def __init__(self, numbers, is_log):
        assert len(numbers) >= 2
        self.texts = list(numbers.values())
        self.warp, self.unwarp = (np.log, np.exp) if is_log else (np.asarray, np.asarray)
        values = self.warp([number_in(text, is_log is True) for text in self.texts])
        self.slope, self.start = np.polyfit(values, list(numbers), 1)
        np.testing.assert_allclose(self.slope * values + self.start, list(numbers), atol=1)

    def pixel(self, value):
        return self.slope * self.warp(value) + self.start

    def value(self, pixel):
        return self.unwarp((np.asarray(pixel) - self.start) / self.slope)


class Frame:
    """The inside of a black rectangle: a plot, or a colour bar."""

    def __init__(self, figure, rows, columns):
        self.figure = figure
        self.top, self.bottom = rows[rows < rows.mean()][-1] + 1, rows[rows > rows.mean()][0]
        self.left = columns[columns < columns.mean()][-1] + 1
        self.right = columns[columns > columns.mean()][0]
        self.inside = figure.pixels[self.top : self.bottom, self.left : self.right]
        self.aspect = (self.right - self.left) / (self.bottom - self.top)
        self.across, self.up = map(functools.cache, (self.read_across, self.read_up))

    def read_across(self, log=False):
        ticks = self.figure.dark[self.bottom + 12, self.left - 3 : self.right + 3]
        words = [w for w in self.figure.words if 20 < w["y"] - self.bottom < 70]
        numbers = {}
        for x in blobs(ticks)[:, 0] + self.left - 3:
            numbers[x] = "".join(w["text"] for w in words if abs(w["x"] - x) < 45)
        return Dial(numbers, log)

    def read_up(self, log=False, is_bar=False):
        side, outwards = (self.right, 1) if is_bar else (self.left, -1)
        ticks = self.figure.dark[self.top - 3 : self.bottom + 3, side + 12 * outwards]
        numbers, reach = {}, 230 if "×" in self.figure.text else 150
        for y in blobs(ticks)[:, 0] + self.top - 3:
            row = [w for w in self.figure.words if -24 < w["y"] - y < 10 and w["is_number"]]
            numbers[y] = "".join(w["text"] for w in row if 0 < (w["x"] - side) * outwards < reach)
        return Dial(numbers, log)

    def has(self, colour):
        """A mask of the whole figure."""
        mask = np.zeros_like(self.figure.dark)
        mask[self.top : self.bottom, self.left : self.right] = (self.inside == colour).all(axis=2)
        return mask

    def colour_at(self, x, y, log=False):
        return tuple(self.figure.pixels[int(self.up().pixel(y)), int(self.across(log).pixel(x))])

    def value_of(self, colour, log=False):
        """Of a colour bar."""
        distances = np.abs(self.inside[:, 10] - colour).sum(axis=1)
        assert distances.min() <= 4
        row = np.flatnonzero(distances == distances.min()).mean() + self.top + 0.5
        return self.up(log, is_bar=True).value(row)

    def passes(self, colour, x, y, log_x=False, log_y=False):
        rows, columns = self.up(log_y).pixel(y), self.across(log_x).pixel(x)
        near = np.arange(-1, 2)[:, None]
        around = self.figure.pixels[np.int_(rows) + near[:, None], np.int_(columns) + near]
        return (around == colour).all(axis=-1).any(axis=(0, 1)).all()

    def markers(self, colour):
        """The values at their middles, from left to right."""
        rows, columns = blobs(ndimage.binary_erosion(self.has(colour), np.ones((7, 7)))).T
        return sorted(zip(self.across().value(columns), self.up().value(rows), strict=True))


class Figure:
    def __init__(self, pixels, pdf):
        self.pixels = pixels
        self.text = text_of(pdf)
        red, green, blue = np.moveaxis(pixels, 2, 0)
        self.dark = (red < 70) & (red == green) & (red == blue)
        self.words = []
        for word in ElementTree.fromstring(text_of(pdf, "-bbox")).iterfind(".//{*}word"):
            x, y = (float(word.get(a + "Min")) + float(word.get(a + "Max")) for a in "xy")
            is_number = re.fullmatch(r"[−×.\d]+", word.text)
            self.words.append({"text": word.text, "x": 2 * x, "y": 2 * y, "is_number": is_number})
        self.words.sort(key=lambda word: word["x"])
        self.frames = []
        labels, _ = ndimage.label(self.dark)
        for label, box in enumerate(ndimage.find_objects(labels), 1):
            part = labels[box] == label
            if max(part.shape) > 100 and min(part.shape) > 40:
                lines = (part.sum(axis=axis) for axis in (1, 0))
                rows, columns = (np.flatnonzero(line > 0.6 * line.max()) for line in lines)
                self.frames.append(Frame(self, rows + box[0].start, columns + box[1].start))
        self.frames.sort(key=lambda frame: frame.left)


@pytest.fixture
def draw(gridjit_eval, tmp_path):
    def run(*arguments, **options):
        printed = gridjit_eval(*arguments, "--figure", "f.png", "--figure", "f.pdf", **options)
        figure = Figure(pixels_of(tmp_path / "f.png"), tmp_path / "f.pdf")
        figure.printed = printed
        return figure

    return run


@pytest.fixture
def measured(tmp_path):
    t, y, error = np.array([[1, 2.5, 4, 11], [1.2, 1.1, 0.2, 0.3], [0.1, 0.2, 0.3, 0.15]])
    for name, column in {"t": t, "y": y, "error": error, "table": np.c_[t, y]}.items():
        np.save(tmp_path / f"{name}.npy", column)
    table = np.c_[t, y, error]
    np.savetxt(tmp_path / "data.csv", table, delimiter=",", header="t,signal,error", comments="")
    return t, y, error


def assert_has_markers(frame, colour, x, y):
    """Besides the one in the legend."""
    found = frame.markers(colour)
    assert len(found) == len(x) + 1
    for point in zip(x, y, strict=True):
        assert np.abs(np.subtract(found, point)).max(axis=1).min() < 0.015


@pytest.mark.parametrize(
    "axes",
    [
        ("x=-2..2:401", "y=-1.2..1.2:701"),
        ("y=1.2..-1.2:300", "x=-9..9:2500"),
        ("x=axis(@uneven.npy)", "y=-3..3:600"),
    ],
)
def test_a_circle_is_round(draw, tmp_path, axes):
    np.save(tmp_path / "uneven.npy", np.sinh(np.linspace(-2, 1.5, 900)))
    plot, _ = draw("hypot(x, y) < 1", *axes).frames
    rows, columns = np.nonzero(plot.has(plot.colour_at(0, 0)))
    width, height = np.ptp(columns) + 1, np.ptp(rows) + 1
    assert abs(width - height) <= 2 + 0.01 * width
    assert len(rows) == pytest.approx(np.pi * width * height / 4, rel=0.03)
    ends = plot.across().value([columns.min(), columns.max() + 1])
    np.testing.assert_allclose(ends, [-1, 1], atol=0.025)


def test_a_pdf_and_an_svg_show_what_the_png_does(draw, tmp_path):
    figure = draw("sin(3*x)*y", "x=0..3:30", "y=0..2:20", "--figure", "f.SVG")
    scale = ["-r", str(72 * PIXELS), "-png", "-singlefile"]
    subprocess.run(["pdftoppm", *scale, "f.pdf", "printed"], cwd=tmp_path, check=True)
    printed = pixels_of(tmp_path / "printed.png")
    assert printed.shape == figure.pixels.shape
    assert np.abs(printed - figure.pixels).mean() < 2
    svg = ElementTree.parse(tmp_path / "f.SVG").getroot()
    assert svg.get("width") == f"{figure.pixels.shape[1] // PIXELS}pt"
    link = svg.find(".//{*}image").get("{http://www.w3.org/1999/xlink}href")
    image = pixels_of(io.BytesIO(base64.b64decode(link.partition(",")[2])))
    np.testing.assert_array_equal(image, figure.frames[0].inside)


@pytest.mark.parametrize(
    ("arguments", "aspect"),
    [
        ("x*t x=cells(0,1,9) t=cells(0,2,9)", 4 / 3),
        ("x*t x=cells(0,1,9) t=cells(0,2,9) --aspect equal", 1 / 2),
        ("a*b a=cells(0,3,9) b=cells(0,1,9)", 3),
        ("a*b a=cells(0,9,9) b=cells(0,1,9)", 4 / 3),
        ("x*y x=cells(0,1000,9) y=cells(0,1,9)", 4 / 3),
        ("x*y x,y=cells(0,1,9) --aspect fill", 4 / 3),
    ],
)
def test_axes_in_unlike_units_fill_the_frame(draw, arguments, aspect):
    assert draw(*arguments.split()).frames[0].aspect == pytest.approx(aspect, rel=0.01)


@pytest.mark.parametrize(
    "arguments", ["sqrt(1-x^2) x=-1..1:99 --aspect equal", "x*y x=0..900:9 y=0..1:9 --aspect equal"]
)
def test_equal_aspect_on_request(draw, arguments):
    plot = draw(*arguments.split()).frames[0]
    assert plot.across().slope == pytest.approx(-plot.up().slope, rel=0.03)


@pytest.mark.parametrize(
    ("formula", "exact", "options"),
    [
        ("x + 10*y", lambda x, y: x + 10 * y, []),
        ("3e-7*(x - 2*y)", lambda x, y: 3e-7 * (x - 2 * y), []),
        ("exp(3*x - 4*y)", lambda x, y: np.exp(3 * x - 4 * y), ["--log"]),
        ("x + 10*y", lambda x, y: np.clip(x + 10 * y, 2, 22), ["--range", "2..2*11"]),
    ],
)
def test_colours_read_back_on_the_bar(draw, formula, exact, options):
    plot, bar = draw("f = " + formula, "x=4..0:5", "y=0..3:4", *options).frames
    log = "--log" in options
    warp = np.log if log else np.asarray
    x, y = np.mgrid[:5, :4].reshape(2, -1)
    read = [bar.value_of(plot.colour_at(*point), log) for point in zip(x, y, strict=True)]
    expected = warp(exact(x, y))
    np.testing.assert_allclose(warp(read), expected, atol=0.006 * np.ptp(expected))


def test_a_bar_is_pointed_where_values_lie_beyond_it(draw):
    figure = draw("x + 10*y", "x=4..0:5", "y=0..3:4", "--range", "0..20")
    bar = figure.frames[1]
    assert tuple(figure.pixels[bar.top - 12, bar.left + 18]) == figure.frames[0].colour_at(4, 3)
    assert tuple(figure.pixels[bar.bottom + 12, bar.left + 18]) == WHITE


def test_a_map_shows_and_counts_what_its_scale_cannot(draw, tmp_path):
    np.save(tmp_path / "u.npy", [[1, 0, -2], [np.nan, 1e4, np.inf], [10, 5, 3]])
    figure = draw("u", "u=@u.npy", "--log")
    plot, bar = figure.frames
    colours = [plot.colour_at(*point) for point in [(0, 1), (0, 2), (1, 0), (1, 2)]]
    assert colours == [GREY, GREY, MAGENTA, WHITE]
    assert bar.value_of(plot.colour_at(2, 0), log=True) == pytest.approx(10, rel=0.03)
    for note in ["≤ 0, off the logarithmic scale (2 values)", "NaN (1 value)", "inf (1 value)"]:
        assert note in figure.text


@pytest.mark.parametrize("arguments", [["x=geomspace(1,1e4,5)"], ["x=axis(@x.npy)", "--logx"]])
def test_a_map_on_a_logarithmic_axis(draw, tmp_path, arguments):
    np.save(tmp_path / "x.npy", [1, 4, 10, 100, 1000, 10000.0])
    plot, bar = draw("f = log10(x) + 0*y", *arguments, "y=0..1:2").frames
    read = [bar.value_of(plot.colour_at(10**n, 0, log=True)) for n in range(5)]
    np.testing.assert_allclose(read, range(5), atol=0.03)


@pytest.mark.parametrize(
    ("formula", "exact", "axis"),
    [
        ("sin(x)", np.sin, "x=6..0:200"),
        ("4e8*x^2", lambda x: 4e8 * x**2, "x=0..6:200"),
        ("1000 + x/1000", lambda x: 1000 + x / 1000, "x=0..6:2"),
        ("0*x + 7", lambda x: 0 * x + 7, "x=0..6:5"),
    ],
)
def test_a_curve_passes_through_its_numbers(draw, formula, exact, axis):
    figure = draw(formula, axis)
    x = np.linspace(0.1, 5.9, 30)
    assert figure.frames[0].passes(BLUE, x, exact(x))
    assert {"x", formula} <= set(figure.text.splitlines())


def test_numbers_are_round_and_alike(draw):
    (plot,) = draw("2e-5*x", "x=-1..1:9").frames
    assert plot.across().texts == ["−1.0", "−0.5", "0.0", "0.5", "1.0"]
    assert plot.up().texts[:3] == ["2.0×10−5", "1.5×10−5", "1.0×10−5"]


@pytest.mark.parametrize("arguments", [["x=geomspace(0.1,1e3,50)"], ["x=0.1..1e3:9", "--logx"]])
def test_a_power_is_straight_on_logarithmic_axes(draw, arguments):
    x = np.geomspace(0.2, 900, 20)
    assert draw("x^-3", *arguments, "--log").frames[0].passes(BLUE, x, x**-3, True, True)


def test_a_short_logarithmic_scale_has_numbers_between_its_decades(draw):
    (plot,) = draw("x", "x=3..70:9", "--logx").frames
    assert plot.across(log="plain").texts == ["5", "10", "20", "50"]


def test_a_curve_breaks_at_what_it_cannot_show_and_says_so(draw, tmp_path):
    np.save(tmp_path / "u.npy", [1, 100, 0, -1, 10, np.nan, 1e3, 1e4, np.inf, 5, 5])
    figure = draw("u", "u=@u.npy", "--logy")
    (plot,) = figure.frames
    assert plot.passes(BLUE, [0.5, 4, 6.5, 9.5], [10, 10, 10**3.5, 5], log_y=True)
    drawn = plot.across().value(np.nonzero(plot.has(BLUE))[1])
    assert not any(
        ((a + 0.1 < drawn) & (drawn < b - 0.1)).any() for a, b in [(1, 4), (4, 6), (7, 9)]
    )
    for colour, places in [((150, 150, 150), [2, 3]), (MAGENTA, [5]), (BLACK, [8])]:
        marks = blobs(ndimage.binary_erosion(plot.has(colour)))
        np.testing.assert_allclose(plot.across().value(marks[:, 1]), places, atol=0.02)
    for note in ["≤ 0, off the logarithmic scale (2 values)", "NaN (1 value)", "inf (1 value)"]:
        assert note in figure.text


@pytest.mark.parametrize(
    ("options", "note"),
    [
        (["--logx"], "not shown: ≤ 0 on a logarithmic axis (3 points)"),
        (["--range", "-1..3"], "not shown: outside the range (2 points)"),
        (["--points", "[1,nan],[1,2]"], "not shown: a coordinate is NaN or infinite (1 point)"),
        (["--points", "[1,2],[1,2],[1,nan]"], "no bar: the error is NaN (1 point)"),
    ],
)
def test_points_that_are_left_out_are_counted(draw, options, note):
    assert note in draw("x", "x=-2..4:7", *options).text


def test_a_pole_far_outside_the_range_leaves_the_rest_in_place(draw):
    (plot,) = draw("f = x == 3 ? 1e300 : x", "x=0..6:7", "--range", "0..7").frames
    assert plot.passes(BLUE, [1, 2, 2, 4, 5], [1, 2, 6, 6, 5])
    assert not plot.has(BLUE)[
        :, int(plot.across().pixel(2.1)) : int(plot.across().pixel(3.9))
    ].any()


@pytest.mark.parametrize(
    ("points", "label"),
    [
        (["--points", "@t.npy,@y.npy"], "y.npy"),
        (["--points", "T=3 K, run 1=@table.npy"], "T=3 K, run 1"),
        (["--points", "[1, 2.5, 4, 11], [1.2, 1.1, 0.2, 0.3]"], "data"),
        (["ts=@t.npy", "mV=@y.npy", "--points", "ts,mV*a/2"], "mV*a/2"),
        (["--points", "@data.csv:t,@data.csv:signal"], "signal"),
    ],
)
def test_measured_points_over_a_model(draw, measured, points, label):
    t, y, _ = measured
    figure = draw("model = a*exp(-t/tau)", "t=0..10:200", "a=2", "tau=3", *points)
    (plot,) = figure.frames
    assert_has_markers(plot, ORANGE, t, y)
    assert plot.passes(BLUE, [0.5, 3, 9], 2 * np.exp(-np.array([0.5, 3, 9]) / 3))
    assert f"model\n{label}\n" in figure.text


@pytest.mark.parametrize(
    "points", ["@t.npy,@y.npy,@error.npy", "@data.csv:t,@data.csv:signal,@data.csv:error"]
)
def test_error_bars(draw, measured, points):
    (plot,) = draw("0*t - 1", "t=0..20:2", "--points", points).frames
    for t, y, error in zip(*measured, strict=True):
        rows = np.flatnonzero(plot.has(ORANGE)[:, int(plot.across().pixel(t))])
        ends = plot.up().value([rows[-1], rows[0] + 1])
        np.testing.assert_allclose(ends, [y - error, y + error], atol=0.01)


def test_points_from_a_pipe(draw, measured, tmp_path):
    piped = (tmp_path / "data.csv").read_text()
    (plot,) = draw("0*t + 2", "t=0..9:2", "--points", "@-:t,@-:signal", input=piped).frames
    assert_has_markers(plot, ORANGE, *measured[:2])


def test_overlays_on_a_map(draw):
    circle = ["--curve", "orbit=cos(7*x),sin(7*x)"]
    figure = draw("x*y + 9", "x=-2..2:900", "y=-2..2:9", "--points", "[0,1.5,3],[0,-1,1]", *circle)
    plot, _ = figure.frames
    np.testing.assert_allclose(plot.markers(BLACK), [(0, 0), (1.5, -1), (3, 1)], atol=0.015)
    assert plot.passes(BLUE, np.cos(np.arange(9)), np.sin(np.arange(9)))
    assert plot.across().slope == pytest.approx(-plot.up().slope, rel=0.005)
    assert plot.colour_at(1.95, 0) != plot.colour_at(2.05, 0) == WHITE
    assert "data\norbit" in figure.text


def test_overlays_with_one_name_are_told_apart(draw, measured, tmp_path):
    (tmp_path / "old").mkdir()
    np.save(tmp_path / "old/y.npy", measured[1])
    overlays = ["@t.npy,@y.npy", "@t.npy,@old/y.npy", "1,2", "2,3"]
    figure = draw("x", "x=0..9:2", *(f"--points={overlay}" for overlay in overlays))
    assert "y.npy\nold/y.npy\ndata 3\ndata 4" in figure.text


@pytest.mark.parametrize(
    ("arguments", "labels"),
    [
        (["[sin(x), x/5, -1]"], ["sin(x)", "x/5", "-1"]),
        (["f(s) = { a = s; a/5 }; sin(x); f(x); -1"], ["sin(x)", "f(x)", "-1"]),
        (["v = [sin(x), x/5, -1]"], ["v[0]", "v[1]", "v[2]"]),
        (["[2*sin(x), 2*x/5, -2]*[0.5][0]"], ["value[0]", "value[1]", "value[2]"]),
        (["a = sin(x); b = x/5; c = -1", "--results", "a,b,c"], ["a", "b", "c"]),
    ],
)
def test_several_curves_and_their_legend(draw, arguments, labels):
    figure = draw(*arguments, "x=0..6:100")
    (plot,) = figure.frames
    x = np.array([0.5, 1.5, 3.5])
    for colour, y, label in zip(
        (BLUE, ORANGE, GREEN), (np.sin(x), x / 5, -x / x), labels, strict=True
    ):
        assert plot.passes(colour, x, y)
        word = max((w for w in figure.words if w["text"] == label), key=lambda w: w["x"])
        row = figure.pixels[int(word["y"]), int(word["x"]) - 200 : int(word["x"])]
        assert (row == colour).all(axis=1).sum() > 60


def test_a_legend_hides_nothing(draw):
    figure = draw("[sin(40*x), cos(40*x)]", "x=0..6:999")
    assert all(w["x"] > figure.frames[0].right for w in figure.words if "40*x" in w["text"])
    figure = draw("[x, x^2]", "x=0..6:99")
    (word,) = (w for w in figure.words if w["text"] == "x^2")
    assert figure.frames[0].left < word["x"] < figure.frames[0].across().pixel(2)


def test_complex_curves(draw):
    figure = draw("z = (1 + x)*exp(1i*x)", "x=0..6:200")
    modulus, phase = sorted(figure.frames, key=lambda frame: frame.top)
    assert modulus.passes(BLUE, [1, 4], [2, 5])
    ticks = blobs(figure.dark[phase.top : phase.bottom, phase.left - 12])[:, 0] + phase.top
    for x in (1, 3, 3.3, 5):
        rows = np.flatnonzero(phase.has(BLUE)[:, int(phase.across().pixel(x))])
        angle = np.interp(rows.mean(), ticks[[0, -1]], [np.pi, -np.pi])
        assert angle == pytest.approx(np.angle(np.exp(1j * x)), abs=0.04)
    assert not phase.has(BLUE)[int(ticks[2]), int(phase.across().pixel(3)) : phase.right - 50].any()
    assert {"|z|", "arg z", "−π/2"} <= set(figure.text.splitlines())


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_a_modulus_that_varies_by_rounding_alone_is_flat(draw, dtype):
    curves = draw("z = exp(5i*x)", "x=0..9:99", "--dtype", dtype).frames
    assert np.ptp(np.nonzero(min(curves, key=lambda frame: frame.top).has(BLUE))[0]) < 8
    modulus = draw("z = exp(5i*x*y)", "x,y=0..9:99", "--dtype", dtype).frames[0]
    assert (modulus.inside == modulus.inside[0, 0]).all()


def test_complex_maps(draw):
    figure = draw("x + 1i*y", "x,y=-2..2:5")
    modulus, bar, phase, hues = figure.frames
    assert bar.value_of(modulus.colour_at(1, -2)) == pytest.approx(5**0.5, abs=0.02)
    quarter = hues.inside[len(hues.inside) // 4, 10]
    np.testing.assert_allclose(phase.colour_at(0, 1), quarter, atol=2)
    assert "arg(x + 1i*y)" in figure.text


def test_a_vector_over_three_dimensions(draw):
    figure = draw("v = [x + z, y*z]", "z=0..8:5", "x,y=0..2:3")
    first, first_bar, second, second_bar = figure.frames
    assert first_bar.value_of(first.colour_at(1, 2)) == pytest.approx(5, abs=0.02)
    assert second_bar.value_of(second.colour_at(0, 1)) == pytest.approx(4, abs=0.05)
    assert all(text in figure.text for text in ["at z = 4 (position 2)", "v[0]", "v[1]"])


@pytest.mark.parametrize("axis", ["cells(0,6,3)", "cells(6,0,3)"])
def test_bins_are_steps(draw, axis):
    (plot,) = draw("sum(1 for p if a[p] in x)", f"x={axis}", "a=[1,3,3,3,5,5]").frames
    assert plot.passes(BLUE, [0.1, 1.9, 2, 2.1, 3.9, 4.1, 5.9], [1, 1, 2, 3, 3, 2, 2])


def test_bins_in_equal_ratios_have_their_true_edges(draw):
    counts = ["sum(1 for p if a[p] in x)", "x=geomspace(1,1000,4)", "a=[5,6,6,50,60,60,600]"]
    assert draw(*counts).frames[0].passes(BLUE, [5, 5.5, 50, 55, 60], [1, 2, 3, 2.5, 2], True)


def test_coordinates_out_of_order_are_points_where_they_belong(draw, tmp_path):
    np.save(tmp_path / "x.npy", [3, 1, 2, 2, 5.0])
    (plot,) = draw("x^2/9", "x=axis(@x.npy)").frames
    np.testing.assert_allclose(
        plot.markers(BLUE), [(x, x * x / 9) for x in (1, 2, 3, 5)], atol=0.01
    )


def test_a_huge_curve_keeps_its_peaks_in_a_small_file(draw, tmp_path):
    np.save(tmp_path / "u.npy", np.random.default_rng(1).random(300_001))
    spikes = "u + 5*(index(x) == 100000) - 3*(index(x) == 200001)"
    (plot,) = draw(spikes, "x=0..3:300001", "u=@u.npy", "--figure", "f.svg").frames
    assert plot.passes(BLUE, [1, 2], [5, -2])
    assert all((tmp_path / f"f.{kind}").stat().st_size < 150_000 for kind in ("svg", "pdf"))


def test_a_cloud_of_points_keeps_its_outlier_in_a_small_file(draw, tmp_path):
    cloud = np.random.default_rng(1).random((200_000, 2))
    cloud[77] = 0.25, 3
    np.save(tmp_path / "cloud.npy", cloud)
    (plot,) = draw("x", "x=0..1:2", "--points", "@cloud.npy", "--figure", "f.svg").frames
    assert plot.passes(ORANGE, 0.25, 3)
    assert plot.passes(BLUE, 0.5, 0.5)
    assert all((tmp_path / f"f.{kind}").stat().st_size < 200_000 for kind in ("svg", "pdf"))


def test_a_huge_map_keeps_a_peak_and_a_dip_of_one_point(draw, tmp_path):
    u = np.full((900, 700), 5, np.float32)
    u[300, 201], u[601, 500] = 9, 2
    np.save(tmp_path / "u.npy", u)
    plot, bar = draw("u", "u=@u.npy").frames
    rows, columns = np.nonzero((plot.inside != plot.inside[0, 0]).any(axis=2))
    for at, point in [(-1, (300, 201)), (0, (601, 500))]:
        place = plot.across().value(columns[at] + plot.left), plot.up().value(rows[at] + plot.top)
        np.testing.assert_allclose(place, point, atol=2.5)
        assert bar.value_of(plot.inside[rows[at], columns[at]]) == pytest.approx(u[point], abs=0.03)
    assert (tmp_path / "f.pdf").stat().st_size < 50_000


@pytest.mark.parametrize(
    ("title", "shown"),
    [
        ("<script>a</script> & (b) \\n %s {}", "<script>a</script> & (b) \\n %s {}"),
        ("Δψ = 5 µm, Größe", "Δψ = 5 µm, Größe"),
        ("[a,b]", "[a,b]"),
        (os.fsdecode(b"caf\xe9\n\x1b[1m"), "caf\ufffd \ufffd[1m"),
    ],
)
def test_a_users_text_stays_text(draw, tmp_path, title, shown):
    labels = ["--title", title, "--xlabel", "x " + title, "--points", f"p {title}=1,1"]
    figure = draw("θ = x", "x=0..2:2", *labels, "--figure", "f.svg")
    assert {shown, "x " + shown, "p " + shown, "θ"} <= set(figure.text.splitlines())
    tags = {node.tag.partition("}")[2] for node in ElementTree.parse(tmp_path / "f.svg").iter()}
    assert tags <= {"svg", "defs", "g", "symbol", "path", "use", "rect", "clipPath"}


def test_labels_replace_names_and_a_long_title_wraps(draw):
    title = " ".join(f"word{n}" for n in range(25))
    labels = ["--xlabel", "width (m)", "--ylabel", "depth (m)", "--clabel", "T (K)"]
    figure = draw("f = x*y", "x,y=0..1:3", "--title", title, *labels)
    assert title in " ".join(figure.text.split())
    assert figure.pixels.shape[1] < 400 * PIXELS
    assert set(labels[1::2]) <= set(figure.text.splitlines())
    assert not {"f", "x", "y"} & set(figure.text.split())


def test_a_machine_without_fonts(gridjit_eval, tmp_path):
    (tmp_path / "fonts.conf").write_text(
        f"<fontconfig><cachedir>{tmp_path}</cachedir></fontconfig>"
    )
    env = {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf")}
    error = gridjit_eval(ENDLESS, "x=0..1:9", "--figure", "f.pdf", env=env, status=1)
    assert "needs a font" in error
    assert not (tmp_path / "f.pdf").exists()


def test_another_font(draw, tmp_path):
    draw("x", "x=0..2:2", "--font", "DejaVu Serif")
    assert "DejaVuSerif" in subprocess.check_output(["pdffonts", tmp_path / "f.pdf"], text=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("x=0..1:1", "needs an axis of several points"),
        ("x=0..1:0", "needs an axis of several points"),
        ("x=0..1:9 --figure f.jpg", "must end in .png, .svg or .pdf"),
        ("x=0..1:9 --figure ./f.png", "given twice"),
        ("x,y=0..1:9 -o f.png", "given twice"),
        ("x=0..1:9 --title 温度", "no character U+6E29"),
        ("x=0..1:9 --title " + "a" * 301, "at most 300"),
        ("x=0..1:9 --points [1,2],[1,2,3]", "differ in length: 2, 3"),
        ("x=0..1:9 --points [1,2]", "give X,Y"),
        ("x=0..1:9 --points 1,", "a value is missing"),
        ("x=0..1:9 --points 1,2,3,4", "more than three values"),
        ("x=0..1:9 --curve 1,2,3", "give X,Y,"),
        ("x=0..1:9 --points 1,2i", "is complex"),
        ("x=0..1:9 --points 1,2,-1", "an error is negative"),
        ("x=0..1:9 --points 1,q", "unknown name 'q'"),
        ("x=0..1:9 --points @wide.npy", "name its columns"),
        ("x=0..1:9 --range 1..0", "LOW must be less"),
        ("x=0..1:9 --range 1", "LOW..HIGH"),
        ("x=0..1:9 --range 0..inf", "not one finite number"),
        ("x=0..1:9 --range 0..1 --log", "must be positive"),
        ("x=0..1:9 --aspect round", "auto, equal or fill"),
        ("x=0..1:9 --aspect equal --log", "not logarithmic"),
        ("x=0..1:9 --clabel T", "no colour bar"),
        ("x,y=0..1:9 --logy", "y reaches 0"),
        ("x=axis(@x.npy) y=0..1:9 --points 1,1", "neither rises nor falls"),
    ],
)
def test_what_cannot_be_drawn_is_refused_before_the_work(gridjit_eval, tmp_path, arguments, cause):
    np.save(tmp_path / "wide.npy", np.ones((4, 3)))
    np.save(tmp_path / "x.npy", [1, 3, 2.0])
    (tmp_path / "f.png").write_text("earlier")
    assert cause in gridjit_eval(ENDLESS, "--figure", "f.png", *arguments.split(), status=2)
    assert (tmp_path / "f.png").read_text() == "earlier"


def test_other_refusals(gridjit_eval):
    assert "needs --figure" in gridjit_eval("x", "x=0..1:9", "--title", "A", status=2)
    assert "cannot write" in gridjit_eval(ENDLESS, "x=0..1:9", "--figure", "no/f.png", status=1)
    both = ["a[i] = u[i]; b[i, j] = u[i]*u[j]", "u=[1,2,3]", "--results", "a,b"]
    assert "separate figures" in gridjit_eval(*both, "--figure", "f.png", status=2)
    assert gridjit_eval(*both, "--figure", "a=a.png", "--figure", "b=b.png") == ""


def test_a_job_that_fails_replaces_no_figure(gridjit_eval, tmp_path):
    (tmp_path / "f.png").write_text("earlier")
    (tmp_path / "full.csv").symlink_to("/dev/full")
    assert "No space" in gridjit_eval(
        "x", "x=0..1:9", "--figure", "f.png", "-o", "full.csv", status=1
    )
    assert (tmp_path / "f.png").read_text() == "earlier"
    assert {file.name for file in tmp_path.iterdir()} == {"f.png", "full.csv"}


@pytest.mark.parametrize("slab", ["", "64"])
def test_files_pictures_and_figures_share_their_random_numbers(draw, tmp_path, slab):
    env = {"GRIDJIT_SLAB_BYTES": slab}
    figure = draw("rand()", "x=0..29:30", "-o", "u.npy", "--plot", env=env)
    assert figure.frames[0].passes(BLUE, np.arange(1, 29), np.load(tmp_path / "u.npy")[1:-1])
    assert len(figure.printed.splitlines()) > 8


def test_results_that_are_not_drawn_print(draw):
    figure = draw("v[i] = 2*u[i]; m = sum(u[j] for j)", "u=[1,2,4]", "--results", "v,m")
    assert figure.printed == "m = 7\n"
    assert figure.frames[0].passes(BLUE, [0.5, 1.5], [3, 6])


def test_a_table_on_the_standard_output_stays_clean(program, device, tmp_path):
    call = ["a = x; b = 2*x", "x=0..1:2", "--results", "a,b", "-o", "a=-", "--plot"]
    done = subprocess.run(
        [program, "eval", "--device", device, *call], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.split() == ["x,a", "0,0", "1,1"]
    assert "b = " in done.stderr


def test_the_console_draws_what_the_shell_does(pipe, draw, measured, tmp_path):
    options = ["--title", "A # b", "--points", "run 1=@t.npy,@y.npy,0.1", "--log", "--xlabel", "s"]
    expected = draw("model = a*exp(-t/3)", "t=0..10:200", "a=2", *options).pixels
    done = pipe(
        "t = 0..10:200; a = 2; model = a*exp(-t/3); ys = @y.npy",
        f":figure 1.png model {shlex.join(options)}",
        ':fig "2 b.PNG" --title="A # b" --log --xlabel=s --points "run 1=@t.npy, ys, a/20"'
        " model  # a comment",
        "model",
        f":figure 3.png {shlex.join(options)}",
    )
    assert done.stderr == ""
    for name in ("1.png", "2 b.PNG", "3.png"):
        np.testing.assert_array_equal(pixels_of(tmp_path / name), expected)


def test_the_console_overlays_sources_in_quotes(pipe, draw, tmp_path):
    (tmp_path / "my d.csv").write_text("t;Height, m\n1;0,5\n2;1,5\n")
    expected = draw("x", "x=0..3:9", "--points", "Height, m=[1,2],[0.5,1.5]").pixels
    done = pipe("x = 0..3:9", ':figure 1.png x --points @"my d.csv":t,@"my d.csv:Height, m"')
    assert done.stderr == ""
    np.testing.assert_array_equal(pixels_of(tmp_path / "1.png"), expected)


def test_a_curve_by_position_takes_overlays_only_at_positions(gridjit_eval, draw, measured):
    overlay = ["--points", "@data.csv:t,@data.csv:signal"]
    error = gridjit_eval("exp(-t)", "t=@data.csv:t", "--figure", "f.png", *overlay, status=2)
    assert "a point at 2.5; give it an axis" in error
    figure = draw("y", "y=@y.npy", "--points", "[0,3],[1.2,0.3]")
    assert_has_markers(figure.frames[0], ORANGE, [0, 3], [1.2, 0.3])


def test_the_console_overlays_expressions_on_axes_of_their_own(pipe, tmp_path):
    done = pipe(
        "x = 0..6:100; b = cells(0, 6, 3); a = [1, 3, 3, 3, 5, 5]",
        "h = sum(1 for p if a[p] in b)",
        *(f":figure f.{kind} h/2, max(x, 0)/3 --xlabel x" for kind in ("png", "pdf")),
    )
    assert done.stderr == ""
    figure = Figure(pixels_of(tmp_path / "f.png"), tmp_path / "f.pdf")
    assert figure.frames[0].passes(BLUE, [0.1, 1.9, 2.1, 5.9], [0.5, 0.5, 1.5, 1])
    assert figure.frames[0].passes(ORANGE, [1, 5], [1 / 3, 5 / 3])
    assert "h/2\nmax(x, 0)/3" in figure.text


def test_the_console_refuses_with_the_cause(pipe, tmp_path):
    causes = {
        ":figure f.png": "nothing has been shown",
        ":figure x": "the file comes first",
        ":figure f.npy x": "must end in",
        ":figure f.png 1": "needs an axis",
        ":figure f.png q": "unknown name 'q'",
        ":figure f.png x, [1, 2]": "only positions",
        ":figure f.png x,": "an expression is missing",
        ":figure f.png x --titel A": "no such option",
        ":figure f.png x --title": "needs a value",
        ":figure f.png x --log=1": "takes no value",
        ":figure f.png x --title A b": "in quotes",
        ":figure f.png x --title 'A": "never closed",
        ":figure f.png x --points x,r": "unknown name 'r'",
    }
    done = pipe("x = 0..1:9", *causes, ":help figure")
    assert re.search(".*".join(map(re.escape, causes.values())), done.stderr, re.S), done.stderr
    assert "--points [LABEL=]X,Y[,ERROR]" in done.stdout
    assert list(tmp_path.iterdir()) == []


def test_the_manuals_commands_make_its_figure(program, device, pipe, tmp_path):
    blocks = re.findall(
        r"^```(\w+)\n(.*?)^```", (DOCS / "figures.md").read_text("utf-8"), re.M | re.S
    )
    path = f"{Path(program).parent}:{os.environ['PATH']}"
    for kind, text in blocks:
        if kind == "console":
            assert pipe(re.sub("^> ", "", text, flags=re.M)).stderr == ""
        else:
            env = os.environ | {"PATH": path, "GRIDJIT_DEVICE": device}
            subprocess.run(["bash", "-ec", text], cwd=tmp_path, env=env, check=True)
    made, kept = (ElementTree.parse(folder / "fit.svg").getroot() for folder in (tmp_path, DOCS))
    assert made.get("viewBox") == kept.get("viewBox")
