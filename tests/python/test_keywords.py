"""Inputs as keywords, beside the options."""

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import gridjit as gj

once = pytest.mark.once
U = np.arange(4.0)


def raising_check(*arguments, **keywords):
    if error := gj.check(*arguments, **keywords):
        raise error


CALLS = [
    gj.eval,
    gj.Engine().eval,
    raising_check,
    lambda *arguments, **keywords: gj.default_engine().show("plan", *arguments, **keywords),
    gj.dask.eval,
    gj.xarray.eval,
]


def test_keywords_are_inputs(on):
    u, named = on.put(U), {"a": 2}
    for _ in range(4):
        assert_array_equal(on.get(gj.eval("a*u + b", u=u, a=2, b=1)), 2 * U + 1)
        result = on.get(gj.eval("a*u + e", inputs=named, u=u, dtype="f", e=1))
        assert (result.dtype, result.tolist()) == (np.float32, [1, 3, 5, 7])
        assert_array_equal(on.get(gj.eval("2u² + θ", u=u, θ=[1])), 2 * U**2 + 1)
    assert named == {"a": 2}
    assert on.get(gj.compile("a  # \r*e²")(a=1, e=3, device=on.device)) == 9
    assert_array_equal(gj.dask.eval("a*x", {"x": U}, a=2, device=on.device).compute(), 2 * U)


@once
def test_plain_keywords_need_no_conversion():
    keywords = {"u": U, "a": 2, "math": "fast"}
    plain = gj.default_engine()._engine.eval_plain("a*u + b", None, {"b": 1}, None, None, keywords)
    assert_array_equal(plain, 2 * U + 1)


@once
@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("formula", "keywords", "cause"),
    [
        ("x", {"dtyp": "f"}, "did you mean dtype"),
        ("x  # thread", {"thread": 1}, "did you mean threads"),
        ("speed*x", {"speed": 1, "sped": 1}, "did you mean speed"),
        ("seed*x", {"seed": 3}, "seed is an option"),
        ("x^order", {"order": 2}, "order is an option"),
        ("threads*a", {"threads": 2, "a": [1]}, "threads is an option"),
        ("progress*x", {"progress": 0.5}, "progress is an option"),
        ("a*x", {"a": 1, "inputs": {"a": 2}}, "given twice"),
    ],
)
def test_a_keyword_has_one_reading(call, formula, keywords, cause):
    with pytest.raises(gj.Error, match=cause):
        call(formula, {"x": U}, **keywords)


@once
def test_an_input_may_have_the_name_of_an_option():
    assert gj.eval("seed + rand()", inputs={"seed": 5}, seed=1) == 5 + gj.eval("rand()", seed=1)
    assert gj.compile("2*progress")(progress=0.25) == 0.5
    with pytest.raises(gj.Error, match="out is an option"):
        gj.eval("2*out", out=U.copy())
    with pytest.raises(gj.Error, match="chunks is an option"):
        gj.dask.eval("chunks*x", {"x": U}, chunks=2)
    runs = xr.DataArray(U, dims="seed")
    assert gj.xarray.eval("a*sum(u*seed)", u=runs, a=2, seed=1) == 28
