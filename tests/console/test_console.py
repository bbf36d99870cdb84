"""The console, through a pseudo-terminal and through a pipe."""

import math
import re
import signal
import subprocess

import numpy as np
import pexpect
import pyte
import pytest

PATIENCE = 120
ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z@]|\r")
# Any job shows one if the machine is slow enough.
ERASED_BAR = re.compile(r"(\r[█░#.]+ +\d+% [^\r\n]*)+\r +\r")
UP, LEFT, DELETE = "\x1b[A", "\x1b[D", "\x1b[3~"
CTRL_A, CTRL_C, CTRL_D, CTRL_R = "\x01", "\x03", "\x04", "\x12"
ENDLESS = "sum(sin(n) for n in range(1e14))"


class Console:
    def __init__(self, program, folder, environment):
        self.child = pexpect.spawn(
            program,
            cwd=folder,
            env=environment,
            encoding="utf-8",
            dimensions=(40, 100),
            timeout=PATIENCE,
        )
        self.child.delaybeforesend = None
        self.screen = pyte.Screen(100, 40)
        self.stream = pyte.Stream(self.screen)
        self.greeting = self.until_prompt()

    def until(self, pattern):
        self.child.expect(pattern)
        self.stream.feed(self.child.before + self.child.after)
        kept, self.erased_bars = ERASED_BAR.subn("", self.child.before)
        return ESCAPES.sub("", kept)

    def until_prompt(self):
        return self.until(r"\n(> |\.\.\. )")

    def enter(self, keys):
        """Returns what is printed between that line and the next prompt."""
        self.child.send(keys + "\r")
        return self.until_prompt().partition("\n")[2]

    def define(self, *lines):
        for line in lines:
            assert self.enter(line) == ""

    def lines(self):
        return [line.rstrip() for line in self.screen.display]

    def exit_status(self):
        self.child.expect(pexpect.EOF)
        return self.child.wait()


@pytest.fixture
def start(program, tmp_path, environment):
    consoles = []

    def start_one(**settings):
        consoles.append(Console(program, tmp_path, environment | settings))
        return consoles[-1]

    yield start_one
    for each in consoles:
        each.child.close(force=True)


@pytest.fixture
def console(start):
    return start()


@pytest.fixture
def script(pipe):
    """Runs lines that must succeed without a note, and returns the lines printed."""

    def run(*lines):
        done = pipe(*lines)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.splitlines()

    return run


def shapes(lines):
    return re.findall(r"shape \((.*?)\) on \S+, over \((.*)\)", "\n".join(lines))


# At a terminal.


def test_a_field_is_shown_and_follows_its_definitions(start, tmp_path, device):
    console = start(GRIDJIT_CACHE_DIR=str(tmp_path / "empty"))
    assert ":help" in console.greeting
    console.define("x, y = linspace(-3, 3, 512)", "k = 8", "f = sin(k*hypot(x, y))")
    shown = console.enter("f")
    assert f"float64 array of shape (512, 512) on {device}" in shown
    assert re.search(r"min -0\.99\d+, max 0\.99", shown)
    assert re.search(r"\ncompiled in [\d.]+ m?s, ran in [\d.]+ m?s", shown)
    cells = [cell for row in console.screen.buffer.values() for cell in row.values()]
    assert len({cell.fg for cell in cells if cell.data == "▀"}) > 8
    assert "> f" in console.lines()

    console.define("k = 2")
    assert "nothing compiled" in console.enter("f")
    x = np.linspace(-3, 3, 512)
    weights = np.r_[0.5, np.ones(510), 0.5] * 6 / 511
    expected = weights @ np.sin(2 * np.hypot(x[:, None], x)) ** 2 @ weights
    assert float(console.enter("integrate(f^2)")) == pytest.approx(expected, rel=1e-12)


def test_a_progress_bar_gives_way_to_the_result(console):
    for power in range(16, 40):
        terms = 2**power
        shown = console.enter(f"sum(sin(n)^2 + cos(n)^2 for n in range({terms}))")
        assert float(shown) == pytest.approx(terms)
        if console.erased_bars:
            break
    assert console.erased_bars
    assert console.lines()[console.screen.cursor.y - 1] == shown


def test_an_open_bracket_continues_and_is_recalled_whole(console):
    console.define("a = max(1,  # the least", "7,")
    assert console.lines()[console.screen.cursor.y] == "..."
    console.define("3) *", "2")
    assert console.enter("a") == "14"
    assert console.enter(UP + UP + "; a + 1") == "15"
    assert "> a = max(1, 7, 3) * 2; a + 1" in console.lines()


def test_an_error_has_its_caret_and_loses_nothing(console):
    console.define("θ = 2", "width = 3")
    assert console.enter("θ = θ*widht").splitlines() == [
        "error: unknown name 'widht'; did you mean 'width'?",
        "  θ = θ*widht",
        "        ^~~~~",
    ]
    assert console.enter("θ*width") == "6"
    console.child.send(CTRL_D)
    assert console.exit_status() == 0


def test_lines_can_be_edited(console):
    assert console.enter("1 + 29" + LEFT + DELETE + CTRL_A + "4") == "43"


def test_tab_completes_names_commands_and_files(console, tmp_path):
    np.save(tmp_path / "pressure.npy", [1.0, 2.0])
    console.define("wavelength = 5", "wavenumber = 7", "λμξ = 2")
    assert console.enter("hyp\twavel\t, 12)*λ\t") == "26"
    console.child.send("wa\t\t")
    assert console.enter("n\t").splitlines() == ["wavelength  wavenumber", "> wavenumber", "7"]
    assert console.enter(":dt\tfloat3\t") == "dtype float32"
    assert console.enter(":lo\tpre\t") == "defined pressure"
    assert console.enter("u = @pr\t; u") == "[1, 2]"


def test_history_outlives_the_console(start, tmp_path):
    first, second = start(), start()
    assert first.enter("6*7") == "42"
    assert second.enter("1 + 1") == "2"
    assert (tmp_path / "state/gridjit/history").read_text() == "6*7\n1 + 1\n"
    third = start()
    assert third.enter(UP + UP) == "42"
    assert third.enter(CTRL_R + "1 +").endswith("2")


def test_history_that_cannot_be_kept_is_reported_once(start, tmp_path):
    (tmp_path / "state").write_text("")
    console = start()
    assert "history will not be kept" in console.enter("1")
    assert console.enter("2") == "2"


@pytest.mark.parametrize("line", [ENDLESS, f"k = {ENDLESS}", f":save out.npy {ENDLESS}"])
def test_ctrl_c_stops_the_job_alone(start, tmp_path, line):
    console = start(GRIDJIT_DEVICE="cpu")
    console.define("k = 3")
    console.child.send(line + "\r")
    console.until(r"\d%")
    console.child.send(CTRL_C)
    assert "interrupted" in console.until_prompt()
    assert console.enter("k") == "3"
    assert not (tmp_path / "out.npy").exists()


def test_ctrl_c_stops_a_picture(start):
    for side in (2000, 3000, 4000):
        console = start()
        console.define(f"x, y = 0..9:{side}")
        console.child.send("complex(x, y)\r")
        console.until("ran in")
        console.child.send(CTRL_C)
        shown = console.until_prompt()
        # A small picture may be drawn before the key arrives.
        if "interrupted" in shown:
            break
    assert "interrupted" in shown
    assert console.enter("max(x)") == "9"


def test_ctrl_c_at_the_prompt_drops_the_line(console):
    console.define("k = 3", "k = (4 +")
    console.child.send("555")
    console.until("555")
    console.child.send(CTRL_C)
    console.until_prompt()
    assert console.enter("k") == "3"


def test_quit_gets_past_an_open_bracket(console):
    console.define("sin(1")
    console.child.send(":quit\r")
    assert console.exit_status() == 0
    assert "never closed" in console.child.before


@pytest.mark.parametrize("locale", ["C", "de_DE.UTF-8"])
def test_unicode_names_and_numbers_in_any_locale(start, locale, tmp_path):
    subprocess.run(
        ["localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8"], check=True
    )
    console = start(LC_ALL=locale, LOCPATH=str(tmp_path))
    console.define("ω = 1.5", "aω = 4", "a = 0")
    assert console.enter("aω \N{MINUS SIGN} ω²") == "1.75"


def test_plot_turns_pictures_off_and_draws_on_demand(console):
    console.define("x = 0..1:50", ":plot off")
    assert "└" not in console.enter("x^2")
    assert "└" in console.enter(":plot")
    assert "└" in console.enter(":plot [1, 4, 9]")
    console.define(":plot on")
    assert "└" in console.enter("x^2")


def test_help_lists_every_function_and_command(console, program):
    table = subprocess.run([program, "functions"], capture_output=True, text=True, check=True)
    shown = console.enter(":help")
    assert len(table.stdout.splitlines()) > 80
    for line in table.stdout.splitlines():
        assert line in shown
    for name in ("vars", "load", "save", "plot", "device", "dtype", "show", "time", "quit"):
        assert f"  :{name} " in shown
    assert console.enter(":help arctan2").startswith("atan2(y, x)")
    assert "the command is :help" in console.enter("help")


# From a pipe.


def test_a_script_goes_on_after_an_error_and_fails(pipe):
    done = pipe(
        "k = 2", "k^10", "", "k = (1 +", "  nope)", "k; -k  # both", "[k, 1i]", ":quit", "1"
    )
    assert done.returncode == 1
    assert done.stdout == "1024\n2\n-2\n[2+0i, 0+1i]\n"
    assert done.stderr.startswith("error: line 5, column 3: unknown name 'nope'")
    assert done.stderr.endswith("\n    nope)\n    ^~~~\n")


def test_a_script_has_no_pictures_times_or_history(script, device, tmp_path):
    summary, statistics = script("x = 0..1:101\r", "x\r")
    assert re.fullmatch(rf"float64 array of shape \(101\) on {device}\S*, over \(x\)", summary)
    assert statistics == "min 0, max 1, mean 0.5"
    assert not (tmp_path / "state").exists()


def test_a_script_answers_each_line_at_once_and_ends_at_ctrl_c(program, environment):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([program], env=environment | {"GRIDJIT_DEVICE": "cpu"}, **pipes) as child:
        child.stdin.write(f"6*7\n{ENDLESS}\n1\n")
        assert child.stdout.readline() == "42\n"
        child.send_signal(signal.SIGINT)
        assert child.wait(PATIENCE) in (128 + signal.SIGINT, -signal.SIGINT)
        assert child.stdout.read() == ""


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["a = 1", "b = 2*a", "c = b + a", "a = 5", "c"], ["15"]),
        (["k = 1", "k = k + 1", "k = k*10", "k"], ["20"]),
        (["a = 1", "k = a", "k = k + 1", "k", "a = 10", "k"], ["2", "11"]),
        (["w = 2", "g(s) = s*w", "f = g(3)", "w = 3", "f", "g(s) = g(s) + 1", "f"], ["9", "10"]),
        (["s = 100", "g(s, w) = s - w", "g = 5", "g(g, 1) + s"], ["104"]),
        (["k*d^2; d = r - 1, r = 4; k = 2"], ["18"]),
        (["k = 1; f = 2k; f; k = 2; f"], ["2", "4"]),
        (["f = e", "e = 2", "f/e", "gamma(x) = 0", "gamma(4)"], [repr(math.e / 2), "0"]),
        (["n = 3", "s = sum(n for n in range(5)) + n", "n = 4", "s"], ["14"]),
        (["k_1 = 7", "a = 1", "k = a", "k = k + k_1", "k + k_1"], ["15"]),
        (["z = 1 + 2i", "w = z*conj(z)", "z = 3", "w"], ["9"]),
        (["v = [1, 2, 3]", "n = 2", "v[0] + v[n]", "v = 2*v", "sum(v)"], ["4", "12"]),
        (["c = 0", "(c ? 1", "  : 2)"], ["2"]),
        (["x = 0..1:3", "f = x^2", "x = 0.5", "f"], ["0.25"]),
        (["a := 3", "g(s) := s << 2", "b := g(a) >> 1", "b", "a := 1; b"], ["6", "2"]),
        (["x := 0..1:3", "v[i] := 2*x[i]", "v[len(v) - 1]"], ["2"]),
        (["a = 3", "b = a if a > 2 else", "  -a", "b", "a = 1", "b"], ["3", "-1"]),
        (["else = 4", "if = 0", "2else if if else (else)", "if(if, 1, else)"], ["4", "4"]),
        (["f = cos(PI)", "PI = 3", "f + PI", "delta(s) = 7", "delta(0)"], ["2", "7"]),
        (["a = 1", "b = a", ":clear a", "a = 2", "b", ":clear", ":vars"], ["2"]),
    ],
)
def test_definitions(script, lines, expected):
    assert script(*lines) == expected


@pytest.mark.parametrize(
    ("line", "cause", "marked"),
    [
        ("a = b + 1", "cycle: a -> b -> a", "b"),
        ("a = 1 +* 2", "operand is missing", "*"),
        ("a = sin(1, 2)", "sin takes 1 argument", "sin"),
        ("a = bmup(1)", "did you mean 'bump'", "bmup"),
        ("sum(a, axis=0)", "name its index", "axis="),
        ("a = 2*I", "the imaginary unit is 1i", "I"),
        ("a = 1,5", "decimal comma", "1,5"),
        ("a = 3i", "two readings", "3i"),
        ("a += 1", "a = a + b", "+="),
        ("a, c = 1", "only axes", ","),
        ("a = 0..1:2.5", "whole number", "0..1:2.5"),
        ("a = 0..top:4", "unknown name 'top'", "top"),
        ("a = 0:0.1:1", "two readings", "0:0.1:1"),
        ("a = 2*linspace(0, 1, 3)", "an axis is defined by itself", "linspace"),
        ("a = [1, 2] + [a, a, a]", "3", "+"),
        ("a = c; c = d; d = c", "cycle", "c"),
        ("bump(s) = s + nope", "unknown name 'nope'", "nope"),
        ("i = 2*i", "'i' is an axis", "i"),
        ("   + b", "the line above is finished", "+"),
        (":nope", "no such command", "nope"),
        (":d", ":device, :dtype", "d"),
        (":show me a", "say what to show", "me"),
        (":save a out.npy", "the file comes first", "a"),
        (":time a = 5", "no definition", "a = 5"),
        (":clear a nope", "nothing has this name", "nope"),
    ],
)
def test_a_bad_line_is_refused_and_changes_nothing(pipe, line, cause, marked):
    done = pipe("a = 2; b = 3*a; i = range(4); bump(s) = s", line, "bump(b)")
    assert (done.returncode, done.stdout) == (1, "6\n")
    report, shown, caret = done.stderr.splitlines()
    assert report.startswith("error: line 2, column ")
    assert cause in report
    assert shown == "  " + line
    assert shown[caret.index("^") : len(caret)] == marked


def chain(start, step, length):
    return [f"a0 = {start}", *(f"a{n + 1} = " + step.format(f"a{n}") for n in range(length))]


@pytest.mark.parametrize(
    ("start", "step", "expected"),
    [("k", "{} + 1", ["5001", "5002"]), ("k*x", "{} + x*y", ["11254.5", "11259"])],
)
def test_a_long_chain_of_definitions_stays_live(script, start, step, expected):
    lines = ["k = 1; x, y = 0..1:3", *chain(start, step, 5000), ":device cpu"]
    assert script(*lines, "sum(a5000)", "k = 2", "sum(a5000)") == expected


def test_the_end_of_a_long_chain_is_checked_with_its_type(pipe):
    lines = ["k = 1; u = [1, 2, 3]", *chain("k", "{} + 1", 100), "v = [a100, a99]", "z = 1i*a100"]
    bad = ["b = v + u", "b = z < 1", "a0 = a100", "k = 1i; b = a100 < 1"]
    # Its first stand-in is 1, with which this would be out of bounds.
    done = pipe(*lines, "good = u[a100 - 99]; good", *bad, "b")
    assert done.stdout == "3\n"
    causes = ["2 and 3", "no order", "cycle: a0 -> a100 -> a99", "no order", "unknown name 'b'"]
    reports = [line for line in done.stderr.splitlines() if line.startswith("error")]
    assert [cause in report for cause, report in zip(causes, reports, strict=True)] == [True] * 5


def test_a_formula_file_may_have_many_statements(script, tmp_path):
    (tmp_path / "f.gj").write_text("a20000\n" + "\n".join(chain("k", "{} + 1", 20000)[::-1]))
    assert script(":device cpu", "k = 1", ":load f.gj") == ["20001"]


def test_advice_for_errors_is_in_the_terms_of_the_console(pipe):
    done = pipe("u = [1, 2]; w = 1", "v[i,i] = u[i]", "w(2)", "speed", "u[end]")
    for advice in ("v must first be set whole", "write w*(...)", "as in speed = 2", "u[-1]"):
        assert advice in done.stderr


def test_an_error_in_an_earlier_definition_points_there(pipe):
    done = pipe("k = 1", "f = k < 2", "f = f + 1", "k = 1i", "2*f", ":clear k", "f")
    lines = done.stderr.splitlines()
    assert lines[0].startswith("error: line 5: in the definition of f: line 2, column 7: ")
    assert lines[1:3] == ["  f = k < 2", "        ^"]
    assert "'k' is no longer defined" in lines[3]


def test_every_kind_of_axis(script, tmp_path):
    np.save(tmp_path / "x.npy", [1.0, 2.0, 8.0])
    kinds = {
        "-1..1:3": "[-1, 0, 1]",
        "linspace(0, # from\n 1, 3)": "[0, 0.5, 1]",
        "cells(0, 1, 2)": "[0.25, 0.75]",
        "periodic(0, 1, 2)": "[0, 0.5]",
        "geomspace(1, 100, 3)": "[1, 10, 100]",
        "range(3)": "[0, 1, 2]",
        "cells(0, 1, 2).window(-1, 1)": "[-0.25, 0.25]",
        "axis(@~/x.npy)": "[1, 2, 8]",
    }
    assert script(*(f"x = {kind}; x" for kind in kinds))[2::3] == list(kinds.values())


def test_the_bounds_of_axes_are_live(script, pipe):
    lines = ["L = 1; n = 3", "x = 0..2L:n", "y = cells(-L, max(x), 1)", "L = 2; n = 5"]
    assert script(*lines, "sum(x)", "sum(y)") == ["10", "1"]
    assert "cycle: L -> x -> L" in pipe(*lines, "L = max(x)").stderr


def test_a_line_has_the_axes_that_it_uses(script):
    lines = ["z = 0..1:4; y, x = 0..1:3; y = 0..1:2", "f = x*y"]
    assert shapes(script(*lines, "f", "z*x", "sum(f for x)", "coords", "x*coords")) == [
        ("2, 3", "y, x"),
        ("4, 3", "z, x"),
        ("2", "y"),
        ("3, 4, 2, 3", "component, z, y, x"),
        ("1, 3", "component, x"),
    ]
    assert script(*lines, "sum(f)", "sum(x)", "integrate(2)", "sum(2)") == ["1.5", "1.5", "2", "2"]


def test_a_definition_keeps_its_value_among_other_axes(script):
    assert script(
        "x = 0..2:3; y = 0..3:4",
        "a = sum(x); b = sum(y); p = x/sum(x); r = x + sum(coords)",
        "a + b",
        "sum(a*y)",
        "sum(p*y)",
        "sum(r*y)",
        "c = sum(a*y); sum(c*x)",
    ) == ["9", "18", "6", "36", "54"]


def test_vector_calculus_keeps_the_axes_of_its_definition(script):
    lines = [
        "t = 0..1:2; x = 2..2:1; y = 3..3:1; z = 5..5:1",
        "g = grad(x^2*y); d = div([y^2, y*z]); c = curl([y*z^2, x^2*z, x*y^3])",
        "n = div(grad(x^2*y^3))",
    ]
    parts = ["g[0]", "g[1]", "d", "c[0]", "c[1]", "c[2]", "n"]
    expected = ["12", "4", "9", "50", "3", "-5", "126"]
    assert script(*lines, *(f"max({part})" for part in parts)) == expected
    assert script(*lines, *(f"max({part} + 0*t*z)" for part in parts)) == expected


@pytest.mark.parametrize("field", ["x*y", "[x, y, x]"])
def test_a_divergence_needs_its_components_among_other_axes(pipe, field):
    done = pipe("t, x, y = 0..1:2", "v = [x, y]", "d = div(v)", f"v = {field}", "max(d*t)")
    assert done.stdout == ""
    assert "in the definition of d" in done.stderr


@pytest.mark.parametrize("body", ["s*coords[0]", "grad(s)[0]", "inner(s)"])
def test_a_function_of_all_axes_is_refused_among_other_axes(pipe, body):
    lines = ["t, x = 0..1:2", "inner(s) = s*indices[0]", f"h(s) = {body}", "f = h(x)"]
    done = pipe(*lines, "max(f)", "max(f + 0*t)")
    assert done.stdout == "1\n"
    assert "not on those of 'f'" in done.stderr


def test_a_field_of_a_stencil_takes_no_shifted_subscripts(pipe):
    lines = ["u = [1, 4, 9, 16]", "d[i] = u[i+1] - u[i-1]", "g = d/2", "h[i] = d[i]/2"]
    done = pipe(*lines, "g[1]", "h[1]", "sum(g)", "w = u/sum(d); w[1]")
    assert done.stdout == "4\n10\n0.2\n"
    assert "the subscripts of 'g' start at 0" in done.stderr


def test_an_update_of_integers_loses_nothing(script, tmp_path):
    np.save(tmp_path / "n.npy", np.array([200, 3, 1], np.uint8))
    assert script("n = @n.npy", "n[i] = n[i]/2", "n") == ["[100, 1.5, 0.5]"]
    assert script("n = @n.npy", "n[i] += 100", "n[0]") == ["300"]
    assert script("n = @n.npy", "n[0] = 2", ":save m.npy n") == []
    kept = np.load(tmp_path / "m.npy")
    assert (kept.dtype, kept.tolist()) == (np.uint8, [2, 3, 1])


@pytest.mark.parametrize("reduction", ["sum", "prod", "nansum", "integrate", "np.amax"])
def test_a_total_is_not_taken_over_the_axes_of_a_later_line(script, reduction):
    lines = ["x = 1..3:3", "t = 1..2:2", f"m = {reduction}(x)"]
    [alone] = script(*lines, "m")
    assert script(*lines, "sum(m*t)") == [str(3 * int(alone))]


def test_an_updated_array_can_be_the_variable_of_a_derivative(script, tmp_path):
    np.save(tmp_path / "u.npy", np.array([1.0, 5.0]))
    assert script("u = @u.npy", "u[0] = 2", "f = u^2", "diff(f + u, u)") == ["[5, 11]"]


@pytest.mark.parametrize(
    "lines",
    [
        ["d = rand()", "x = 0..d:3"],
        ["d = 1", "x = 0..d:3", "d = integrate(1)"],
        ["d = 1", "x = 0..d:3", "y = 0..d:3", "d = norm(coords)"],
    ],
)
def test_an_axis_cannot_depend_on_all_the_axes(pipe, lines):
    done = pipe(*lines, "7")
    assert (done.returncode, done.stdout) == (1, "7\n")
    assert "would depend on itself" in done.stderr


def test_a_function_that_draws_more_takes_no_numbers_of_others(pipe, script):
    lines = ["x = 0..1:9", "h(s) = s*rand()", "g = h(x)"]
    more = "h(s) = s*rand()*rand()"
    assert len(script(*lines, more, "sum(g)")) == 1
    done = pipe(*lines, "r = rand()", more, "sum(r)", "sum(r + 0*g)", "g = h(x)", "sum(r + 0*g)")
    assert "enter this definition again" in done.stderr
    alone, together = done.stdout.splitlines()
    assert alone == together


def test_doubtful_uses_of_other_axes_are_reported(pipe, tmp_path):
    np.save(tmp_path / "u.npy", [1.0, 2.0, 3.0])
    axes = "x, y = 0..2:3; u = @u.npy"
    assert "Write sum(... for x) or sum(... for x, y)" in pipe(axes, "sum(x) + sum(y)").stderr
    noted = pipe(axes, "integrate(x) + integrate(y)")
    assert (noted.returncode, noted.stdout) == (0, "8\n")
    assert "note: a sum without 'for' runs over every axis" in noted.stderr
    refused = pipe(axes, "share(g) = g/integrate(g)", "p = share(x)", "p*y", "g = u*x", "g*y")
    assert refused.stdout == ""
    assert "would also run over y" in refused.stderr
    assert "would line up with other axes" in refused.stderr


def test_arrays_and_index_notation(script, tmp_path):
    np.save(tmp_path / "u.npy", [1.0, 4.0, 9.0, 16.0, 25.0])
    np.save(tmp_path / "a b.npy", np.asfortranarray([[1, 2], [3, 2**60 + 1]]))
    shown = script(
        "u = @u.npy; c = 1",
        "d[i] = c*(u[i+1] - u[i-1])",
        "c = 2; i = 100",
        "d[1] + i; sum(d); sum(d[j]*u[j] for j)",
        's = u[n]^2; sum(s for n); m = @"a b.npy"; m',
        "d",
    )
    assert shown[:4] == ["116", "72", "792", "979"]
    assert shown[6:8] == ["[[1, 2],", f" [3, {2**60 + 1}]]"]
    assert shown[8].endswith("over (i = 1:4)")
    assert shown[10] == "[16, 24, 32]"


def test_assignments_update_or_replace_an_array(script, pipe, tmp_path):
    np.save(tmp_path / "u.npy", [1.0, 4.0, 9.0, 16.0])
    assert script(
        ":load u.npy",
        "v[i] = u[i]; v[i] += i; v[0] = -1; v",
        "u[i] = u[i+1] - u[i-1]; u; v",
        "v[i] = 2*u[i]; v",
    ) == ["[-1, 5, 11, 19]", "[1, 8, 12, 16]", "[-1, 9, 14, 19]", "[2, 16, 24, 32]"]
    assert np.load(tmp_path / "u.npy").tolist() == [1, 4, 9, 16]
    partial = pipe("u = @u.npy", "v[i] = u[i+1] - u[i-1]", "v[0] = 0", "v[1] = 0; v")
    assert "this reaches outside 'v'" in partial.stderr
    assert partial.stdout.endswith("[0, 12]\n")
    doubled = [":load u.npy", "v[i] = 2*u[i]; v[0] = 1; v[0] = 3; v[-1] = 0"]
    assert script(*doubled, "v", "v[i] = 7; v") == ["[3, 8, 18, 0]", "[7, 7, 7, 7]"]
    for last in ("N", "end"):
        forgotten = pipe(*doubled, f"v[{last}] = 0", "v")
        assert "would overwrite all of v" in forgotten.stderr
        assert forgotten.stdout == "[3, 8, 18, 0]\n"


def test_a_list_of_whole_numbers_stays_exact_as_an_array(script, pipe):
    t0 = 1767225600000000000
    lines = [f"t = [{t0 + 1}, {t0 + 2}]", f"v[i] = t[i] - {t0}; v", f"t[0] = {t0 + 5}"]
    assert script(*lines, f"t - {t0}") == ["[1, 2]", "[5, 2]"]
    for update in ("t[1] = 0.5", "t[1] = t[0]*t[0] % 7", "t[1] = t[1]//0"):
        done = pipe(lines[0], update, f"t[0] - {t0}")
        assert done.returncode == 1
        assert done.stdout in ("", "1\n")
    assert script("z = -0", "1/z") == ["-inf"]


def test_fields_and_vectors_take_subscripts(script):
    assert script(
        "x = 0..4:5; f = x^2; w = [1, -2, 1]",
        "d[i] = (f[i+1] - f[i-1])/(2*spacing(x))",
        "f[3]; d[3]; sum(d)",
        "c[i] = sum(w[j]*f[i+j] for j); c",
    ) == ["9", "6", "12", "[2, 2, 2]"]


def test_an_array_stays_when_its_file_changes(console, tmp_path):
    np.save(tmp_path / "u.npy", np.ones(10_000))
    console.define("u = @u.npy")
    (tmp_path / "u.npy").write_bytes(b"")
    assert "u.npy" in console.enter("u = @u.npy")
    assert console.enter("sum(u)") == "10000"


def test_a_formula_file_means_what_it_means_to_eval(pipe, gridjit_eval, tmp_path):
    (tmp_path / "f.gj").write_text(
        "t = k\nt = t + 1\nb = 10*t\n    + d\nt = 5\nb + t; t\nd = 100*k\n", encoding="utf-16"
    )
    done = pipe("k = 1; d = 0", ":load f.gj", "k = 2; b")
    assert done.stdout == gridjit_eval("-f", "f.gj", "k=1") + "230\n" == "[125, 5]\n230\n"
    assert "keep the earlier values of t" in done.stderr


def test_a_bad_formula_file_changes_nothing(pipe, tmp_path):
    (tmp_path / "f.gj").write_text("k = 5\nk*nope\ng = 2*wrong\n")
    done = pipe("k = 1", ":load f.gj", ":load missing.gj", "k")
    assert done.stdout == "1\n"
    assert "f.gj, line 3, column 7: unknown name 'wrong'" in done.stderr
    assert "missing.gj" in done.stderr


def test_a_loaded_script_stops_at_its_first_error(pipe, tmp_path):
    (tmp_path / "s.gj").write_text("x = 0..1:3\nsum(x)\n:load s.gj\nx = 5\n")
    done = pipe(":load s.gj", "max(x)")
    assert (done.returncode, done.stdout) == (1, "1.5\n1\n")
    assert "s.gj, line 3: 's.gj' loads itself" in done.stderr


def test_save_writes_results_and_definitions(script, pipe, tmp_path):
    lines = ["x = 0..1:3; k = 1", "f = (k*\n x)", "f = f + 1", "k = 2"]
    script(*lines, ":save work.gj", "f", "k = 4", ":save last.npy", ':save "a b.npy" -f')
    assert np.load(tmp_path / "last.npy").tolist() == [1, 3, 5]
    assert np.load(tmp_path / "a b.npy").tolist() == [-1, -3, -5]
    assert script(":load work.gj", "sum(f)", "k = 0", "sum(f)") == ["6", "3"]
    assert "nothing has been shown yet" in pipe(":save f.npy").stderr


def test_definitions_are_not_saved_over_a_formula_that_they_need(pipe, tmp_path):
    (tmp_path / "f.gj").write_text("k = 5")
    assert "choose another name" in pipe(":load f.gj", ":save f.gj").stderr
    assert (tmp_path / "f.gj").read_text() == "k = 5"


def test_vars_lists_what_stands(script):
    lines = script("x, y = 0..1:3; k = 1; k = k + 1", "g(s) = (k*\n s)", "y = 5", ":vars")
    assert [" ".join(line.split()) for line in lines] == [
        "x, y = 0..1:3 # axis of 3 from 0 to 1; now only for x",
        "y = 5",
        "k = k + 1 # 2",
        "g(s) = (k* s)",
    ]


def test_precision_and_overflow_are_saved(script, pipe, tmp_path):
    lines = "x = 1..2:2", "(x + 1e-9) - x > 0", "i = range(2)", "(i + 2^62)*2 < 0"
    assert script(":dtype float32", *lines[:2])[-1] == "[1, 1]"
    assert "overflows" in pipe(lines[2], "(i + 2^62)*2").stderr
    saved = tmp_path / "settings.gj"
    script(":precision single", ":overflow wrap", f":save {saved}")
    shown = script(f":load {saved}", *lines)
    assert [line for line in shown if line.startswith("[")] == ["[0, 0]", "[1, 1]"]


def test_integer_scalars_keep_their_bits(script, gridjit_eval, tmp_path):
    t0 = 1767225600000000001
    np.save(tmp_path / "t.npy", t0 + np.arange(2))
    shown = script(f"t = @{tmp_path}/t.npy", f"t0 = {t0}", "t1 = t0 + 1", "t - t1")
    assert shown[-1] == "[-1, 0]"
    assert gridjit_eval("sum(t - t1)", "t=@t.npy", f"t0={t0}", "t1=t0+1") == "-1\n"
    assert "an index" in gridjit_eval("v[k] = t[k]", "t=@t.npy", "k=1.0", status=2)


def test_a_named_integer_past_64_bits_is_exact_or_refused(script, pipe, gridjit_eval):
    assert script("n = 2^64 + 1", "n = n + 2", "m = 2^64", "n - m") == ["3"]
    assert gridjit_eval("k - m", "n=2^64+1", "k=n+2", "m=2^64") == "3\n"
    assert "overflows" in pipe("n = 3^50", "n % 7").stderr
    assert "overflows" in gridjit_eval("n % 7", "n=3^50", status=2)
    assert script("M = 2^100", "diff(M^2, M)/M") == ["2"]
    assert gridjit_eval("sum(M*x)/M", "M=2^100", "x=0..1:3") == "1.5\n"
    assert "line 1, column 5: unknown" in gridjit_eval("n + nope", "n=3^50", status=2)
    assert "twice" in gridjit_eval("n", "n=3^50", "n=3^51", status=2)


def test_dtype(script, pipe):
    shown = script("x = 0..1:3", ":dtype float32", ":dtype", "x/3", "x*1i", ":dtype int8", "3*x")
    assert shown[0] == "dtype float32"
    assert [line.split()[0] for line in shown[1::3]] == ["float32", "complex64", "int8"]
    assert (shown[3], shown[9]) == ("[0, 0.16666667, 0.33333334]", "[0, 1, 3]")
    done = pipe(":dtype float", ":dtype")
    assert (done.returncode, done.stdout) == (1, "dtype auto\n")


def test_device(script, pipe, device, environment, tmp_path):
    np.save(tmp_path / "u.npy", [1.0, 2.0, 3.0])
    environment["GRIDJIT_DEVICE"] = "cpu"
    shown = script(
        f":device {device}", "x = 0..1:3; u = @u.npy; u[0] = 5", "u*x", ":device cpu", "x"
    )
    assert f" on {device}" in shown[0]
    assert shown[2] == "[0, 1, 3]"
    assert " on cpu" in shown[3]
    done = pipe(":device cuda:99", ":device")
    assert (done.returncode, done.stdout) == (1, "device auto\n")
    assert re.search("cuda|CUDA|GPU", done.stderr)


def test_a_loop_is_typed_line_by_line_and_stays_live(console):
    console.define("x, y = -2..2:9", "z = 0i; n = 0", "most = 30")
    console.define(
        "repeat most while abs2(z) < 4", "{", "z = z^2 + complex(x, y)", "n = n + 1", "}"
    )
    assert "shape (9, 9)" in console.enter("n")

    def turns(most):
        c = np.add.outer(np.linspace(-2, 2, 9), 1j * np.linspace(-2, 2, 9))
        z, n = np.zeros_like(c), 0
        for _ in range(most):
            goes_on = z.real**2 + z.imag**2 < 4
            z, n = np.where(goes_on, z * z + c, z), n + goes_on.sum()
        return n

    assert int(console.enter("sum(n)")) == turns(30)
    console.define("most = 5", "z = 7")
    assert "nothing compiled" in console.enter("n")
    assert int(console.enter("sum(n)")) == turns(5)
    assert "{ z = z^2 + complex(x, y); n = n + 1 }" in console.enter(":vars")


def test_loops_go_on_from_their_state(script, pipe):
    loop = "repeat 3 { t = 2*a; a = t + c }"
    assert script("a = 1; c = 0", loop + " a", loop, "t = 1; a + t", "c = 1; a") == [
        "8",
        "65",
        "127",
    ]
    assert "give its state a start" in pipe("repeat 3 { a = a + 1 }").stderr
    assert "cycle" in pipe("a = 1; g = 2*a", "repeat 3 { a = a + g }").stderr


def test_derivatives_pass_through_definitions(script, pipe):
    lines = ["x, y, t = 0..2:3; k = 3; w = 2*k", "f = w*k*x^2*y"]
    assert script(*lines, "diff(w*k, k); max(diff(f, k)); k = 1; max(diff(f, k))") == [
        "12",
        "96",
        "32",
    ]
    assert shapes(script(*lines, "grad(f)")) == [("2, 3, 3", "component, x, y")]
    assert script(*lines, "max(laplacian(f))") == ["72"]
    assert script(*lines, "g = interp(x, [0, 2], [0, k]); max(g*y)") == ["6"]
    done = pipe(*lines, "m = sum(f)", "diff(m*t, k)")
    assert done.stdout == ""
    assert "no derivative here" in done.stderr


def test_a_derivative_does_not_ignore_an_axis_that_moves(script, pipe):
    lines = ["L = 2; k = 3; x = 0..L:3", "m = sum(k*x for x); h(s) = s*spacing(x)"]
    for moved in ["integrate(x)", "2*m", "h(x)", "x[1]", "interp(1, x, x)"]:
        done = pipe(*lines, f"diff({moved}, L)")
        assert done.stdout == ""
        assert "the points of x move with L" in done.stderr
    assert script(*lines, "sum(diff(L*x, L)); diff(m, k)") == ["3", "3"]


def test_a_shown_line_draws_afresh_until_there_is_a_seed(script):
    first, second = script("rand()", "rand()")
    assert first != second
    assert script("r = rand()", "r") != script("r = rand()", "r")
    assert len(set(script("r = rand()", "r", "r + 0*rand()"))) == 1
    assert len(set(script(":seed 3", "rand()", "rand()"))) == 1


def test_random_numbers_differ_and_stay(script):
    lines = ["x = 0..1:100; noise() = rand()", "q = noise() + noise(); r = rand(); s = rand()"]
    q, r, s, whole, same, again, other = map(
        float,
        script(
            *lines,
            "sum(q); sum(r); sum(s); sum(s + 2*r + 4*q); sum(r == s or r == rand())",
            "t = randn(); sum(r)",
            ":seed 1",
            "sum(r)",
        ),
    )
    assert 35 < r < 65
    assert whole == pytest.approx(s + 2 * r + 4 * q, rel=1e-13)
    assert (same, again) == (0, r)
    assert other != r


def test_a_seeded_draw_keeps_its_place_among_those_left_out(script):
    lines = [":seed 4", "x = 0..1:3; t = range(2)", "a = rand(); b = rand()"]
    lines += ["m = sum(x*rand()) + rand()", "c = randn()"]
    shown = script(*lines, "sum(b); max(m); max(m*t); max(c*t)")
    expected = [2.540914174102947, 1.4649754979003604, 1.528622234112121, 2.127860513594242]
    assert [float(line) for line in shown] == pytest.approx(expected, rel=1e-13)


def test_seed(pipe):
    done = pipe(f":seed {2**64 - 1}", ":seed -1", ":seed 1.5", f":seed {2**64}", ":seed")
    assert done.stdout == f"seed {2**64 - 1}\n"
    assert done.stderr.count("a seed is a whole number") == 3


def test_show_and_time(script):
    lines = ["x = 0..1:8; k = 2; f = sinh(k*x)"]
    assert re.search(r"__global__.*sinh_f64\(", " ".join(script(*lines, "f", ":show cuda")))
    assert "define " in " ".join(script(*lines, ":show llvm --arch sse2 f"))
    assert re.search(r"ran in [\d.]+ m?s on ", script(*lines, ":time sum(f)")[0])


# Functions with blocks.

HERMITE = [
    "H(n, x) = {",
    "  a = 0; b = 1; k = 0   # H(-1), H(0)",
    "",
    "  repeat n {",
    "    t = 2*x*b - 2*k*a",
    "    a = b; b = t; k = k + 1",
    "  }",
    "  b",
    "}",
]


def test_a_block_goes_on_over_lines_and_keeps_its_locals(script, pipe):
    lines = ["a = 5; k = 0..1:2; t = [1, 2]", *HERMITE, "n = range(4)"]
    assert script(*lines, "sum(H(n, 2))", "a", "diff(H(3, a), a, 2)") == ["59", "5", "240"]
    assert script(*lines, "s = 1", "repeat 2 { s = H(2, s) }", "s") == ["14"]
    assert "unknown name 'b'" in pipe(*lines, "b").stderr


def test_a_block_follows_the_definitions_that_it_uses(script):
    lines = ["k = 2; c = k + 1; c = 2*c", "f(s) = { k = 10*k; k + c*s }; f(1)"]
    assert script(*lines, "k = 3", "f(1)") == ["26", "38"]
    assert script(*lines, "f(s) = { a = f(s); a + 1 }", "f(1)") == ["26", "27"]
    totals = ["x = 1..3:3; t = 1..2:2", "g(s) = { a = sum(x); a*s }", "m = g(2)"]
    assert script(*totals, "m") == ["12"]


def test_a_block_is_listed_saved_and_loaded(script, gridjit_eval, tmp_path):
    [listed] = script(*HERMITE, ":vars", ":save h.gj")
    assert listed == (
        "H(n, x) = { a = 0; b = 1; k = 0; repeat n { t = 2*x*b - 2*k*a; a = b; b = t; "
        "k = k + 1 }; b }"
    )
    assert script(":load h.gj", "H(3, 2)") == ["40"]
    (tmp_path / "f.gj").write_text("\n".join(["H(3, b)", *HERMITE, "b = 2"]))
    assert script(":load f.gj") == ["40"]
    assert gridjit_eval("-f", "f.gj").strip() == "40"


def test_a_block_draws_for_each_call(script):
    lines = ["f() = { r = rand(); r + 0*rand() }", "a = f(); b = f()"]
    assert script(*lines, "a == b", "a == a + 0*b") == ["0", "1"]


@pytest.mark.parametrize(
    ("line", "cause", "marked"),
    [
        ("f(s) = { a = s }", "ends with an expression", "}"),
        ("f(s) = { s } + 1", "whole body", "+"),
        ("f(s) = { a = q*s; a }", "unknown name 'q'", "q"),
        ("f(s) = { a = k; k = s; a }", "before this block defines it", "k"),
        ("f(s) = { repeat 2 { k = k + s }; k }", "only inside a loop", "k"),
    ],
)
def test_a_bad_block_is_refused_and_changes_nothing(pipe, line, cause, marked):
    done = pipe("k = 2; f(s) = k*s", line, "f(3)")
    report, shown, caret = done.stderr.splitlines()
    assert done.stdout == "6\n"
    assert cause in report
    assert shown[caret.index("^") : len(caret)] == marked


def test_each_variable_of_a_derivative_is_checked(script, pipe):
    lines = ["L = 2; k = 3; x = 0..L:3"]
    assert script(*lines, "diff(k*L^2, [k, L])") == ["[4, 12]"]
    assert "move with L" in pipe(*lines, "diff(integrate(k*x), [k, L])").stderr


def test_given_points_and_tables_from_files(script, tmp_path):
    np.save(tmp_path / "p.npy", [0.0, 0.5, 1.0])
    np.save(tmp_path / "F.npy", np.arange(9.0).reshape(3, 3))
    assert script("p = @p.npy; F = @F.npy", "interp([0.25, 0.75], [p, p], F)") == ["3"]


def test_a_call_that_could_be_a_product_with_a_value_is_refused(script, pipe):
    assert "for a product, write k0*(...)" in pipe("k0 = 2", "k0(3)").stderr
    assert script("k0 = 2", "k0(x) = 4*x", "k0(k0)", "sech(x) = 7", "sech(0)") == ["8", "7"]
