"""A call under np. has NumPy's value or is refused, and the advice in messages is right."""

import functools
import itertools
import math
import re
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gridjit as gj


def message_for(formula):
    try:
        gj.eval(formula)
    except gj.Error as error:
        return error.cause
    return ""


def is_known(formula):
    return not message_for(formula).startswith("unknown")


PUBLIC = [name for name in dir(np) if not name.startswith("_")]
PUBLIC += [f"linalg.{name}" for name in np.linalg.__all__]
FUNCTIONS = [name for name in PUBLIC if is_known(f"np.{name}()")]
REALS = np.array([-2.5, -1, -0.3, 0, 0.5, 1, 1.5, 2, 3])
KINDS = {
    "real": REALS,
    "special": np.array([2, np.nan, -np.inf, 0, 1, np.inf, np.nan, -1, 0.5]),
    "complex": REALS + 1j * np.array([1, 0.5, -2, 0.25, -1, 3, 0.5, -0.5, 2]),
    "integer": np.array([-7, 3, 0, 1, 12, -1, 2, 5, 3]),
    "positive": np.array([7, 3, 4, 1, 12, 9, 2, 5, 3]),
    "large": np.array([2**60 + 1, 39, -(2**55) - 3, 5, 3, 2**53 + 1, 1, 7, 2]),
    "boolean": np.array([1, 0, 0, 1, 1, 0, 1, 0, 1], bool),
}
# Each turns nine values into the text of an argument, and the inputs that it names.
FORMS = {
    "array": lambda name, v: (name, {name: v}),
    "matrix": lambda name, v: (name, {name: v.reshape(3, 3)}),
    "scalar": lambda name, v: (name, {name: v[1].item()}),
    "short": lambda name, v: (name, {name: v[:3]}),
    "list": lambda name, v: (str(v[:3].tolist()), {}),
    "arrays": lambda name, v: (
        f"[{name}0, {name}1, {name}2]",
        {f"{name}{k}": v[3 * k : 3 * k + 3] for k in range(3)},
    ),
}


@functools.cache
def counts_of_arguments(name):
    return [
        count
        for count in (1, 2, 3, 4)
        if not re.search(
            "argument.*, not|axis in", message_for(f"np.{name}({'1, ' * (count - 1)}1)")
        )
    ]


def is_comparable(name, kinds, forms):
    # A complex power of or to an infinity has no standard value.
    if name.startswith("pow") and set(kinds) == {"complex", "special"}:
        return False
    # NumPy wraps where literals alone go on in reals, and it rounds the knots of a table.
    return "large" not in kinds or (name != "interp" and not {"list", "scalar"} & set(forms))


def calls_of(name, is_brief):
    """Each kind in each form, and then mixtures of kinds and of forms."""
    for count in counts_of_arguments(name):
        cases = {((kind,) * count, (form,) * count) for kind in KINDS for form in FORMS}
        cases |= {(kinds, ("array",) * count) for kinds in itertools.product(KINDS, repeat=count)}
        cases |= {(("real",) * count, forms) for forms in itertools.product(FORMS, repeat=count)}
        if is_brief:
            cases = {((kind,) * count, ("array",) * count) for kind in ("real", "complex")}
        for kinds, forms in sorted(cases):
            if not is_comparable(name, kinds, forms):
                continue
            texts, inputs = [], {}
            for place, (kind, form) in enumerate(zip(kinds, forms, strict=True)):
                values = np.roll(KINDS[kind], 2 * place)
                if name == "interp" and place == 1:
                    values = np.sort(values)
                text, named = FORMS[form]("abcd"[place], values)
                texts.append(text)
                inputs |= named
            yield f"np.{name}({', '.join(texts)})", inputs


def numpy_value(formula, inputs):
    """None if NumPy refuses it."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        try:
            return np.asarray(eval(formula, {"np": np, "nan": np.nan, "inf": np.inf}, inputs))
        except (TypeError, ValueError):
            return None


def assert_same_value(found, expected, formula):
    assert found.shape == expected.shape, formula
    if expected.dtype.kind in "biu":
        assert_array_equal(found, expected, formula)
    else:
        # NumPy computes the functions of booleans in half precision.
        tolerance = 50 * np.finfo(expected.dtype).eps
        assert_allclose(found, expected, tolerance, 1e-15, err_msg=formula)


@pytest.mark.once
def test_the_names_are_found():
    assert len(FUNCTIONS) > 75
    for name in PUBLIC:
        if name not in FUNCTIONS and is_known(f"np.{name}"):
            assert_array_equal(gj.eval(f"np.{name}"), getattr(np, name))


def compare_with_numpy(name, evaluate, is_brief):
    compared = 0
    for formula, inputs in calls_of(name, is_brief):
        expected = numpy_value(formula, inputs)
        if expected is None:
            continue
        try:
            found = evaluate(formula, inputs=inputs)
        except gj.Error:
            continue
        assert_same_value(found, expected, f"{formula} with {inputs}")
        compared += 1
    return compared


@pytest.mark.once
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_name_has_numpys_value_or_is_refused(name):
    # The interpreter spares thousands of compilations. The meaning is settled before any back end.
    assert compare_with_numpy(name, gj.Engine(cpu_target="interpreter").eval, False) >= 3


@pytest.mark.parametrize("name", ["square", "power", "mod", "round", "sign", "nanmean", "argmax"])
def test_names_with_meanings_of_their_own_on_the_back_end(on, name):
    assert compare_with_numpy(name, on.eval, True) > 0


@pytest.mark.once
def test_what_a_message_offers_is_the_librarys_function():
    special = pytest.importorskip("scipy.special")
    inputs = {"x": np.array([0.25, 0.6]), "y": np.array([-0.5, 0.0]), "n": np.array([3, 5])}
    inputs |= {"u": np.array([2.0, 0, -1]), "i": np.array([12, 5]), "j": np.array([10, 3])}
    offers = 0
    for library in (np, math, special):
        for name in dir(library):
            offer = re.fullmatch(r"unknown function '\w+'; write (.*)", message_for(f"{name}(1)"))
            if offer is None or " for " in offer[1] or name in ("clip", "float64", "double"):
                continue
            used = [key for key in "xyniju" if re.search(rf"\b{key}\b", offer[1])]
            function = getattr(library, name)
            if library is math:
                function = np.vectorize(function, "d")
            arguments = [inputs[key] for key in used]
            with np.errstate(all="ignore"):
                expected = function(*arguments)
            assert_allclose(gj.eval(offer[1], inputs=inputs), expected, 1e-14, err_msg=name)
            offers += 1
    assert offers > 20


def test_an_input_given_to_a_kernel_hides_a_constant(on):
    kernel = gj.compile("PI*c", device=on.device)
    assert on.get(kernel(c=2)) == 2 * np.pi
    assert on.get(kernel(c=2, PI=np.float32(3))) == 6
    assert_array_equal(on.get(kernel(c=2, PI=[1, 4])), [2, 8])


@pytest.mark.parametrize(
    "formula",
    ["np.sqrt(1 - z**2)", "np.log(-2*z)", "np.angle(-1 + np.conj(z))", "np.arccos(4 - z*0.5)"],
)
def test_a_real_operand_leaves_a_number_on_numpys_side_of_a_cut(on, formula):
    z = np.array([2, -3, 0.25], complex)
    found = on.eval(formula, inputs={"z": z})
    assert_allclose(found, numpy_value(formula, {"z": z}), 1e-15)
