"""What is shared, what is converted and what is refused."""

import array
import fractions
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gridjit as gj

pytestmark = pytest.mark.once


class WithUnits(np.ndarray):
    unit = "m"


class OnlyDLPack:
    def __init__(self, values):
        self.__dlpack__ = values.__dlpack__
        self.__dlpack_device__ = values.__dlpack_device__


class Labelled:
    def __array__(self, dtype=None, copy=None):
        return np.ones(2)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ([[1, 2], [3, 4.5]], [[1, 2], [3, 4.5]]),
        ((True, False), [1, 0]),
        (range(3), [0, 1, 2]),
        ([np.ones(2), np.zeros(2)], [[1, 1], [0, 0]]),
        ([], []),
        (np.array([1.5, -2], ">f8"), [1.5, -2]),
        (np.array([1 + 2j], ">c8"), [1 + 2j]),
        (np.array([0.5], np.float16), [0.5]),
        (np.array([3], np.longlong), [3]),
        (array.array("h", [4, -5]), [4, -5]),
        (np.broadcast_to(2.0, (2,)), [2, 2]),
        (np.bool_(True), 1),
        (np.complex64(2j), 2j),
        (np.uint8(200), 200),
        (fractions.Fraction(1, 4), 0.25),
        (2**70, 2.0**70),
    ],
)
def test_converted(value, expected):
    assert_array_equal(gj.eval("u", inputs={"u": value}), expected)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (np.ma.array([1.0, 2], mask=[0, 1]), "mask"),
        (np.ma.masked, "mask"),
        ([[np.ma.array([1.0, 2], mask=[0, 1])]], "mask"),
        (np.eye(2).view(np.matrix), "own arithmetic"),
        (np.ones(2).view(WithUnits), "units"),
        (Labelled(), "labels"),
        ([Labelled()], "Labelled among"),
        (np.ones(2, np.longdouble), "float128"),
        (np.zeros(2, "datetime64[s]"), "datetime64"),
        (np.timedelta64(1, "s"), "timedelta64"),
        (np.zeros(2, "f8,f8"), "holds"),
        ([1, None], "NoneType"),
        ([[1], [1, 2]], "regular"),
        (["1"], "str"),
        ("1.5", "str"),
        (b"12", "bytes"),
        ({1, 2}, "set"),
        (2**64 + 1, "would round"),
        ([2**53 + 1, 0.5], "would round"),
        (10**400, "too large"),
    ],
)
def test_refused(value, cause):
    with pytest.raises(gj.Error, match=cause):
        gj.eval("u", inputs={"u": value})


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ([0.0, 0.0], "in place"),
        (np.zeros(2, ">f8"), "not write"),
        (np.broadcast_to(np.zeros(2), (2,)), "read-only"),
        (memoryview(bytes(16)).cast("d"), "read-only"),
        (OnlyDLPack(np.broadcast_to(np.zeros(2), (2,))), "read-?only"),
        (np.ma.zeros(2), "mask"),
    ],
)
def test_refused_as_out(out, cause):
    with pytest.raises(gj.Error, match=cause):
        gj.eval("x", {"x": [1, 2]}, out=out)


@pytest.mark.parametrize("share", [lambda u: u, memoryview, OnlyDLPack])
def test_python_copies_nothing(share):
    u = np.ones((2000, 1000))[::-1, ::2]
    shared = share(u)
    tracemalloc.start()
    gj.eval("2*u", inputs={"u": shared}, out=shared)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < u.nbytes / 10
    assert (u == 2).all()


def test_a_memory_map_is_written_through(tmp_path):
    out = np.lib.format.open_memmap(tmp_path / "u.npy", "w+", "f4", (3,))
    gj.eval("x", {"x": range(3)}, out=out)
    out.flush()
    assert np.load(tmp_path / "u.npy").tolist() == [0, 1, 2]


def test_a_missing_gpu_is_an_error():
    with pytest.raises(gj.Error, match=r"CUDA is not usable|no cuda:99") as caught:
        gj.eval("x", {"x": [1]}, device="cuda:99")
    assert caught.value.kind == "device"
