"""pandas' columns and frames as inputs."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import gridjit as gj

once = pytest.mark.once
U = pd.Series([1.0, 2, 4], index=[10, 20, 30])


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (U, U.to_numpy()),
        (U[::-1], U.to_numpy()[::-1]),
        (U.index, np.array([10, 20, 30])),
        (pd.RangeIndex(1, 6, 2), np.array([1, 3, 5])),
        (pd.Series([2**53 + 1, 2], dtype="Int64"), np.array([2**53 + 1, 2])),
        (pd.Series([3, None], dtype="UInt8"), np.array([3, np.nan])),
        (pd.array([0.5, None], dtype="Float32"), np.array([0.5, np.nan], np.float32)),
        (pd.Series([True, False], dtype="boolean"), np.array([True, False])),
    ],
)
def test_a_column_is_its_numbers(on, column, expected):
    result = gj.eval("u", u=column)
    assert result.dtype == expected.dtype
    assert_array_equal(result, expected)
    assert_array_equal(on.get(gj.eval("u", u=gj.to_device(column, on.device))), expected)


@once
@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (pd.Series(["1", "2"]), "not plain numbers"),
        (pd.Series([1, 2], dtype="category"), "category"),
        (pd.Series(pd.to_datetime(["2020-01-01"])), "datetime"),
        (pd.MultiIndex.from_tuples([(1, 2)]), "not plain numbers"),
        (pd.Series([True, None], dtype="boolean"), "missing truths"),
        (pd.Series([2**53 + 1, None], dtype="Int64"), "would round"),
        (pd.DataFrame({"a": [1]}), "one column"),
    ],
)
def test_a_column_whose_meaning_would_be_lost_is_refused(column, cause):
    with pytest.raises(gj.Error, match=cause):
        gj.eval("u", u=column)


@once
def test_a_column_is_no_out():
    with pytest.raises(gj.Error, match="assign the result"):
        gj.eval("2*u", u=U, out=U.copy())


@once
def test_a_frame_is_a_mapping_of_inputs():
    others = {"name": list("abc"), "r": list("def"), "u + 1": U, "in": U, "for": U, 0: U}
    frame = pd.DataFrame({"u": U, "n": pd.array([1, None, 3]), **others})
    formula, expected = "r = u + 1; r*n*k + sum(0 for i in range(2))  # name", [4, np.nan, 30]
    assert_array_equal(gj.eval(formula, inputs=frame, k=2), expected)
    assert_array_equal(gj.compile(formula)(inputs=frame, k=2), expected)
    assert_array_equal(gj.dask.eval(formula, inputs=frame, k=2).compute(), expected)
    assert gj.check(formula, inputs=frame, k=2) is None
    with pytest.raises(gj.Error, match="label that no other has"):
        gj.eval("u", inputs=frame[["u", "u"]])


@once
@pytest.mark.parametrize(
    "call",
    [
        lambda v: gj.eval("u - v", u=U, v=v),
        lambda v: gj.eval("u - v", inputs=pd.DataFrame({"u": U}), v=v),
        lambda v: gj.eval("u - v", {"u": U}, v=v),
        lambda v: gj.compile("u - v")(u=U, v=v),
        lambda v: gj.compile("u - v", {"u": U})(v=v),
        lambda v: gj.compile("u - v", {"u": [0]})(axes={"u": U}, v=v),
        lambda v: gj.function("u - v", ["u", "v"])(U, v),
        lambda v: gj.dask.eval("u - v", u=U, v=v).compute(),
        lambda v: gj.xarray.eval("u - v", {"u": U}, v=v),
    ],
)
def test_series_must_have_one_index(call):
    assert_array_equal(call(U / 2), U / 2)
    assert_array_equal(call(U.to_numpy()[::-1]), [-3, 0, 3])
    with pytest.raises(gj.Error, match="different indexes"):
        call(U[::-1])


def test_columns_are_axes(on):
    result = on.eval("x*y", {"x": U, "y": U.index[:2]}, {"unused": U[::-1]})
    assert_array_equal(result, np.outer(U, [10, 20]))
