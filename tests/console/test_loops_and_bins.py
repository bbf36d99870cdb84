"""Filters, bins, scatters, running reductions and loops over arrays, in the gridjit program."""

import json

import numpy as np
import pytest

A = np.array([0.1, 0.9, 0.35, 0.4, 1.5, 0.6, 0.3])
CELL = np.array([2, 0, 2, 3, 1, 2, 0])
ARRAYS = "a = @a.npy; cell = @cell.npy"


@pytest.fixture(autouse=True)
def arrays(tmp_path):
    np.save(tmp_path / "a.npy", A)
    np.save(tmp_path / "cell.npy", CELL)


@pytest.fixture
def check(pipe, tmp_path):
    """Runs lines. A pair among them is an expression and the value that it must have there."""

    def run(*lines):
        pairs = {f"{n}.npy": line for n, line in enumerate(lines) if isinstance(line, tuple)}
        done = pipe(
            ARRAYS,
            *(s if isinstance(s, str) else f":save {n}.npy {s[0]}" for n, s in enumerate(lines)),
        )
        assert (done.returncode, done.stderr) == (0, "")
        for name, (text, expected) in pairs.items():
            value = np.load(tmp_path / name)
            assert value.shape == np.shape(expected), text
            np.testing.assert_allclose(value, expected, rtol=1e-13, atol=1e-15, err_msg=text)
        return done.stdout

    return run


def smoothed(u, steps, k=0.25):
    u = u.copy()
    for _ in range(steps):
        u[1:-1] += k * (u[:-2] - 2 * u[1:-1] + u[2:])
    return u


def test_filters_and_bins_follow_their_definitions(check):
    counts = np.histogram(A, 4, (0, 1))[0]
    check(
        "cut = 0.5; big = sum(a[p] for p if a[p] > cut)",
        "cut = 0.38",
        ("big", A[A > 0.38].sum()),
        "x = cells(0, 1, 4); y = 1..2:2",
        "h = sum(1 for p\n  if a[p] in x)",
        ("h*y", np.outer(counts, [1, 2])),
        "n = sum(h)",
        ("n*y", [6, 12]),
        "x = cells(0, 2, 2)",
        ("h", [6, 1]),
    )


def test_a_radial_profile_has_the_axis_of_its_bins(check):
    x = np.linspace(-1, 1, 6)
    radii = np.hypot(x[:, None], x)
    sums, counts = (np.histogram(radii, 3, (0, 1.5), weights=w)[0] for w in (radii**2, None))
    check(
        "x, y = -1..1:6; r = cells(0, 1.5, 3); f = x^2 + y^2",
        "profile = mean(f for x, y if hypot(x, y) in r)",
        ("profile", sums / counts),
        ("profile[1]", sums[1] / counts[1]),
        ("sum(profile for r)", (sums / counts).sum()),
    )


def test_running_reductions_keep_their_axis(check):
    check(
        "x = 1..3:3; y = 1..2:2; c = cumsum(x); length = cumintegrate(1 + 0*y)",
        ("c*y", np.outer([1, 3, 6], [1, 2])),
        ("x*length", np.outer([1, 2, 3], [0, 1])),
        ("cumprod(x*y for y)", [[1, 2], [2, 8], [3, 18]]),
        "s = cumsum(a[j] for j)",
        "twice = 2*s",
        "d[j] = twice",
        ("d", 2 * np.cumsum(A)),
        "top = cummax(a)",
        ("top[3]", 0.9),
    )


def test_a_scatter_goes_on_with_its_array(check):
    sums = np.bincount(CELL, A)
    check(
        "g = range(4); k = 1",
        "rho[g] = 0",
        "rho[cell[p]] += k*a[p]",
        ("rho", sums),
        "right = cell[p] + 1",
        "rho[wrap(right)] -= a[p]",
        "k = 3",
        ("rho", 3 * sums - np.roll(sums, 1)),
        "f = 1 + g",
        "f[cell[p]] += 1",
        ("f", np.arange(1, 5) + np.bincount(CELL)),
    )


def test_a_loop_over_arrays_is_live_and_goes_on_when_entered_again(check):
    loop = "repeat steps {\n  a[i] += k*lap(a)  # One step.\n  t = t + 0.5\n}"
    listing = check(
        "lap(u) = u[i-1] - 2*u[i] + u[i+1]",
        "k = 0.1; steps = 2; t = 0",
        loop,
        "k = 0.25; steps = 3",
        ("a", smoothed(A, 3)),
        loop,
        ("t*a", 3 * smoothed(A, 6)),
        "a[0] = 7",
        ("a", [7, *smoothed(A, 6)[1:]]),
        ":save session.gj",
        ":clear",
        ":load session.gj",
        ("a[0] + a[2] + t", 10 + smoothed(A, 6)[2]),
        ":vars",
    )
    assert "repeat steps { a[i] += k*lap(a); t = t + 0.5 }" in listing


def test_a_loop_starts_from_a_field_and_its_locals_have_no_axes(check):
    x = np.linspace(0, 1, 5)
    check(
        "x = 0..1:5; y = 1..2:2; u = x^2; n = 0; e = [0.0, 0.0, 0.0]",
        "repeat 3 { u[x] += x; e[n] += sum(u[x] for x); n = n + 1 }",
        ("u", x**2 + 3 * x),
        ("e", [(x**2 + n * x).sum() for n in (1, 2, 3)]),
        ("n*y", [3, 6]),
        "repeat n { u[i] *= 2 }",
        "x = 0..1:2",
        ("u", [0, 32]),
    )


def test_a_start_may_be_made_from_another(check):
    check(
        "k = 1; twice = 2*a; v[i] = k*a[i]; v[0] = 0; top = max(twice)",
        "repeat 2 { a[i] += v[i]; v[i] += top; top = 0 }",
        "k = 3",
        ("a", [A[0] + 3, *(7 * A[1:] + 3)]),
        ("twice", [2 * A[0] + 6, *(14 * A[1:] + 6)]),
    )


def test_a_scratch_array_is_kept_but_starts_no_later_loop(check):
    loop = "repeat 9 while n < 2 { v[i] = (u[i-1] + u[i+1])/2; u[i] = v[i]; n = n + 1 }"
    check(
        "u = a; n = 0",
        loop,
        ("v[1]", smoothed(A, 2, 0.5)[1]),
        "u = [0.0, 0.0, 0.0, 8.0]; n = 0",
        loop,
        ("u", [0, 2, 4, 8]),
        "repeat 2 { v[i] += 1 }",
        ("v[2]", 6),
    )


def test_a_chain_of_loops_runs_each_once(check):
    # With a run for each array, it would take 2^30 of them.
    loops = ["repeat 1 { u[i] += 1; v[i] += u[i] }"] * 30
    check("u = a; v = 0*a", *loops, ("v", 30 * A + 465))


def test_a_loaded_formula_means_what_it_does_in_the_shell(pipe, gridjit_eval, tmp_path):
    (tmp_path / "f.gj").write_text(
        "k = max(a)\nrepeat 2 {\n w[i] = k*a[i]\n a[i] += w[i]\n}\nsum(w)"
    )
    expected = pytest.approx(1.5 * 2.5 * A.sum())
    assert json.loads(gridjit_eval("-f", "f.gj", "a=@a.npy")) == expected
    assert json.loads(pipe(ARRAYS, ":load f.gj").stdout) == expected


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["repeat 2 { u[i] += 1 }"], "needs its first values"),
        (["u = 0", "repeat 2 { u[i] += a[i] }"], "'u' is one number"),
        (["s = 2*a[i]", "repeat 2 { a[i] += s }"], "takes the state as a parameter"),
        (["k = 2", "repeat 2 { a[i] *= k }", "diff(sum(a), k)"], "no derivative"),
        (["L = 1", "x = cells(0, L, 2)", "diff(sum(L for p if a[p] in x), L)"], "move with L"),
        (["x = 1", "sum(1 for p if a[p] in x)"], "axis"),
    ],
)
def test_what_cannot_work_is_refused(pipe, lines, cause):
    done = pipe(ARRAYS, *lines)
    assert (done.returncode, done.stdout, done.stderr.count("error:")) == (1, "", 1)
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("sum(1 for p if cell[p] in g)", np.bincount(CELL)),
        ("cumsum(g*a[1] for g)", np.cumsum(np.arange(4)) * A[1]),
        ("c[j] = cumsum(a[j] for j)", np.cumsum(A)),
        ("rho[g] = 1; rho[cell[p]] += a[p]", 1 + np.bincount(CELL, A)),
        ("a[cell[p]] += 1", A + np.bincount(CELL, minlength=7)),
        ("repeat 3 { a[i] += (a[i-1] - 2*a[i] + a[i+1])/4 }", smoothed(A, 3)),
    ],
)
def test_a_result_larger_than_a_slab_is_saved_whole(gridjit_eval, tmp_path, formula, expected):
    bindings = {"a[": "a=@a.npy", "cell[": "cell=@cell.npy", "g": "g=range(4)"}
    given = [binding for name, binding in bindings.items() if name in formula]
    gridjit_eval(formula, *given, "-o", "r.npy", env={"GRIDJIT_SLAB_BYTES": "16"})
    np.testing.assert_allclose(np.load(tmp_path / "r.npy"), expected, rtol=1e-13)


@pytest.mark.parametrize(
    "formula",
    ["repeat 3 { v[i] = a[i]*rand() }", "t = 1; repeat 3 { v[i] = a[i]*t; t = t + 1 }; t*a"],
)
def test_a_loop_that_reads_no_state_is_not_split(gridjit_eval, tmp_path, formula):
    for name, size in (("whole.npy", ""), ("slabs.npy", "16")):
        gridjit_eval(formula, "a=@a.npy", "--seed", 1, "-o", name, env={"GRIDJIT_SLAB_BYTES": size})
    assert (tmp_path / "slabs.npy").read_bytes() == (tmp_path / "whole.npy").read_bytes()
