"""No peer's failure ends the benchmark."""

import os
import time

import pytest

from bench import harness, supervisor, workloads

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
