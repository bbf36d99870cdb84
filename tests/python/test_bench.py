"""The benchmark's peers are right, its verdicts follow its targets, and no failure ends it."""

import dataclasses
import os
import time

import pytest

from bench import (
    adoption,
    array_rows,
    harness,
    report,
    rows,
    step_peers,
    step_rows,
    supervisor,
    workloads,
)
from bench.row import Target

pytestmark = pytest.mark.once


def sound(case):
    x, y, z = (case.coordinates[name] for name in "xyz")
    values = 2.718281828459045 ** -(x[:, None, None] ** 2 + y[:, None] ** 2 + z**2)
    yield harness.Contender("sound", lambda: values, lambda result: result)


def missing(case):
    raise ImportError("no such module")


def wrong(case):
    yield harness.Contender("wrong", lambda: None)


def crashing(case):
    yield harness.Contender("crashing", lambda: os._exit(3))


def hanging(case):
    yield harness.Contender("hanging", lambda: time.sleep(1000))


@pytest.mark.parametrize(
    ("peer", "cause"),
    [(missing, "no such"), (wrong, "got gauss wrong"), (crashing, "died"), (hanging, "more than")],
)
def test_a_row_is_measured_without_a_peer_that_fails(peer, cause, capsys):
    patience = 15 if peer is hanging else 120
    watched = supervisor.Supervisor("cpu", {peer.__name__: peer, "sound": sound}, 1, patience)
    row = watched.measure(workloads.gauss(8))
    watched.close()
    assert {"gridjit", "sound"} <= row.seconds.keys()
    assert peer.__name__ not in row.seconds
    assert watched.failures == {peer.__name__: 1}
    assert cause in capsys.readouterr().out


def measured(work, *peers):
    return rows.measure(work, "cpu", {name: rows.PEERS[name] for name in peers}, 1)


@pytest.mark.parametrize("work", list(array_rows.against_peers(24)), ids=lambda work: work.name)
def test_an_array_row_agrees_with_its_peers(work):
    # Numba compiles slowly, so the slow tests give it the other rows.
    peers = ["C++", "NumPy", *["Numba"] * (work.name in ("moments", "small call"))]
    assert measured(work, *peers).seconds.keys() == {"gridjit", "fast", *peers}


@pytest.mark.parametrize("work", list(array_rows.against_itself(24)), ids=lambda work: work.name)
def test_a_row_is_compared_with_another_formula(work):
    row = measured(work, "C++")
    if work.like:
        assert f"of {work.like.name}" in report.line(row, [])
    else:
        assert "C++" in row.seconds


@pytest.mark.parametrize(
    "loop",
    [
        "for i in prange(N - 1): out[i] = 2*t[id[i]]",
        "for i in prange(N): out[i] += 2*t[id[i]]",
    ],
)
def test_a_loop_that_stops_short_or_needs_zeros_is_refused(loop):
    # The row has several blocks, of which only some are sampled.
    work = dataclasses.replace(array_rows.gather(24), loops=(loop,), block=100)
    with pytest.raises(SystemExit, match="got gather wrong"):
        measured(work, "C++")


@pytest.mark.parametrize(
    ("target", "megabytes", "is_met"),
    [
        (Target(1.2), 0, False),
        (Target(1.2, over="NumPy"), 0, True),
        (Target(1.2, of_ceiling=0.8), 0, True),
        (Target(1, of_ceiling=0.95), 0, True),
        (Target(1.2, of_ceiling=0.95), 0, False),
        (Target(of_like=1.3), 0, True),
        (Target(of_like=1.1), 0, False),
        (Target(1.2, "NumPy", also=(1, "C++")), 0, True),
        (Target(1.2, "NumPy", also=(1.5, "C++")), 0, False),
        (Target(), 65, False),
    ],
)
def test_a_verdict_follows_the_target(target, megabytes, is_met):
    seconds = {"gridjit": 1, "C++": 1.1, "NumPy": 3, "ceiling": 0.9, "other": 0.8}
    row = rows.Measured("row", seconds, target, megabytes, like="other")
    assert ("missed" not in report.line(row, [])) == is_met


@pytest.mark.parametrize("work", list(step_rows.against_peers(24)), ids=lambda work: work.name)
def test_a_row_of_scatter_or_steps_agrees_with_its_peers(work):
    # C++ stands for Numba, which has the same loops and compiles slowly.
    usable = {"C++": work.loops, "NumPy": work.in_place, step_rows.SEPARATE: work.one_step}
    peers = {name: step_peers.PEERS[name] for name, ways in usable.items() if ways}
    row = rows.measure(dataclasses.replace(work, peers=tuple(peers)), "cpu", peers, 1)
    assert row.seconds.keys() == {"gridjit", "fast", *peers}


def test_steps_that_stop_short_are_refused():
    work = step_rows.heat(24)
    work = dataclasses.replace(work, formula=work.formula.replace("steps", "steps - 1"))
    with pytest.raises(SystemExit, match="gridjit got heat 2-D wrong"):
        rows.measure(work, "cpu", {}, 1)


def uninstalled(case):
    raise ModuleNotFoundError("no such module")


def test_a_peer_of_steps_that_is_missing_or_fails_is_shown_as_skipped():
    peers = {"fast-histogram": uninstalled, "boost-histogram": wrong}
    watched = supervisor.Supervisor("cpu", peers, 1, 120)
    line = report.line(watched.measure(step_rows.histogram(24)), list(peers))
    watched.close()
    assert "**skipped:** fast-histogram (no such module)" in line
    assert "**skipped:** boost-histogram (it failed)" in line
    assert watched.failures == {"boost-histogram": 1}


def test_the_mean_leaves_out_the_rows_of_blas():
    ratios = {"gather": 1, "moments": 4, "matrix product": 0.1, "matrix by vector": 0.1}
    table = [
        rows.Measured(w.name, {"gridjit": 1, "NumPy": ratios[w.name]}, w.cpu, 0, "", w.is_in_mean)
        for w in array_rows.against_peers(24)
        if w.name in ratios
    ]
    (line,) = report.mean(table)
    assert line.endswith(": 2.00 ≥ 1.5")


def test_the_ways_in_agree_with_what_they_replace(monkeypatch):
    for peer in ("numexpr", "scipy", "sympy"):
        pytest.importorskip(peer)
    monkeypatch.setattr(adoption, "_seconds_a_call", lambda contender: 1)
    assert len(list(adoption.against_numexpr(10, 1))) == 13
    assert len(list(adoption.against_lambdify(20, 1))) == 23
    assert len(list(adoption.against_lambda(1))) == 6
    monkeypatch.setattr(adoption.ours, "evaluate", lambda text, operands: operands["a"])
    with pytest.raises(SystemExit, match="disagree on sum of two"):
        list(adoption.against_numexpr(10, 1))
