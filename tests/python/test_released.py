"""Pickles of format version 1, which commit b54b35c saved, keep opening."""

import pathlib
import pickle

import numpy as np
from numpy.testing import assert_allclose

import gridjit as gj

SAVED = pathlib.Path(__file__).parents[1] / "released" / "objects.pickle"


def test_a_released_pickle_opens_whole(on):
    objects = pickle.loads(SAVED.read_bytes())
    assert objects.keys() == {"axes", "kernel", "engine", "error"}
    x, y = np.arange(-1, 9) % 8 * 0.75, np.array([1, 3, 5]) / 6
    assert list(objects["axes"]) == ["x", "y"]
    assert_allclose(objects["axes"]["x"], x, rtol=1e-15)
    assert_allclose(objects["axes"]["y"], y, rtol=1e-15)
    # The kinds of the axes decide their weights.
    assert_allclose(on.eval("integrate(1)", objects["axes"]), 7.5)

    wave = on.get(objects["kernel"](c=2.0, t=0.1, device=on.device))
    assert_allclose(wave, np.sin(x[:, None] - 0.2) * y, rtol=1e-14)
    assert wave.strides == (8, 80)
    assert on.get(objects["engine"].eval("sum(x)", {"x": range(5)}, device=on.device)) == 10

    error = objects["error"]
    assert type(error) is gj.Error
    assert (error.kind, error.span) == ("name", gj.Span(1, 1, 0, 3))
    assert "sqrt" in error.cause
    assert "sqr(2)\n" in str(error)
