"""Random filters, bins, scatters, scans and loops over arrays, against NumPy.

Terms are small whole numbers, so no order of addition rounds. Loops do round, as NumPy does.
"""

import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gridjit as gj

FILTERS = {
    "": lambda w, p: p >= 0,
    "w[p] > -2": lambda w, p: w > -2,
    "p % 3 != 1": lambda w, p: p % 3 != 1,
    "(w[p] < 0 or p > 2)": lambda w, p: (w < 0) | (p > 2),
}
# Each has its value for no terms.
REDUCTIONS = {
    "sum": (np.sum, 0),
    "mean": (np.mean, np.nan),
    "min": (np.min, np.nan),
    "max": (np.max, np.nan),
    "var": (np.var, np.nan),
    "logsumexp": (np.logaddexp.reduce, -np.inf),
    "any": (np.any, False),
    "all": (np.all, True),
}
SCANS = {"cumsum": np.add, "cumprod": np.multiply, "cummin": np.minimum, "cummax": np.maximum}


class Case:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.options = {"threads": self.chance.randint(1, 4), "order": self.chance.choice("CF")}

    def laid_out(self, array):
        """The same elements, perhaps with other strides."""
        layouts = [array, np.asfortranarray(array), array[::-1].copy()[::-1]]
        return self.chance.choice([*layouts, np.repeat(array, 2, -1)[..., ::2]])

    def whole(self, shape, low=-4, high=4, dtype="float64"):
        return self.laid_out(self.numbers.integers(low, high + 1, shape).astype(dtype))

    def length(self):
        return self.chance.choice([1, 3, 8, 9, 17, 33, 300, 1025, 5000])

    def bins(self, count):
        """An axis, values on its edges and round them, and the cell of each, or -1."""
        n, kind = self.chance.randint(2, 9), self.chance.choice(["cells", "range", "ring", "given"])
        values = self.numbers.integers(-6, 4 * n + 6, count) / 4
        if kind == "range":
            values = np.floor(values)
            return range(n), values.astype("int32"), np.where(values < n, values, -1)
        if kind == "ring":
            return gj.periodic(0, n, n), values, np.floor(values + 0.5) % n
        if kind == "cells":
            low, high = self.chance.uniform(-1, 0), self.chance.uniform(1, n)
            axis, edges = gj.cells(low, high, n), np.linspace(low, high, n + 1)
        else:
            axis = np.cumsum(self.numbers.integers(1, 4, n)) / 2
            ends = np.r_[2 * axis[0] - axis[1], axis, 2 * axis[-1] - axis[-2]]
            edges = (ends[1:] + ends[:-1]) / 2
        special = np.r_[edges, np.nextafter(edges, 99), np.nextafter(edges, -99), np.nan, np.inf]
        values[::2] = self.numbers.choice(special, values[::2].size)
        cell = np.minimum(np.searchsorted(edges, values, "right") - 1, n - 1)
        return axis, values, np.where(values <= edges[-1], cell, -1)


@pytest.fixture
def seeds(request):
    """Each case compiles kernels of its own."""
    return range(max(request.config.getoption("examples") // 10, 1))


def test_filters_and_bins(on, seeds):
    for seed in seeds:
        case = Case(seed)
        count, condition = case.length(), case.chance.choice(list(FILTERS))
        name = case.chance.choice(list(REDUCTIONS))
        inputs, axes, cells = {"w": case.whole(count)}, {}, []
        if name not in ("var", "logsumexp") and case.chance.random() < 0.3:
            inputs["w"][case.chance.randrange(count)] = case.chance.choice([np.nan, -np.inf])
        kept = FILTERS[condition](inputs["w"], np.arange(count))
        conditions = [condition] if condition else []
        for axis in "xy"[: case.chance.randint(0 if condition else 1, 2)]:
            axes[axis], inputs[f"at_{axis}"], cell = case.bins(count)
            cells.append(cell)
            conditions.append(f"at_{axis}[p] in {axis}")
        case.chance.shuffle(conditions)
        reduce, empty = REDUCTIONS[name]
        expected = np.empty([len(axis) for axis in axes.values()])
        for at in np.ndindex(expected.shape):
            tests = [cell == place for cell, place in zip(cells, at, strict=True)]
            terms = inputs["w"][np.all([kept, *tests], axis=0)]
            expected[at] = reduce(terms) if terms.size else empty
        region = tuple(slice(case.chance.randint(0, 1), None) for _ in axes)
        formula = f"{name}(w[p] for p if {' and '.join(conditions)})"
        found = on.eval(formula, axes, inputs, region=region, **case.options)
        assert_allclose(found, expected[region], 1e-14, 1e-14, err_msg=f"{seed}: {formula}")


def scattered_subscript(case, inputs, extent, count):
    """Its text, and the element of each term."""
    name, shift = f"k{len(inputs)}", case.chance.randint(-9, 9)
    k = inputs[name] = case.whole(count, 0, extent - 1, case.chance.choice(["i2", "i8", "f8"]))
    k = k.astype(int)
    return case.chance.choice(
        [
            (f"{name}[p]", k),
            (f"wrap({name}[p] + {shift})", (k + shift) % extent),
            (f"clamp({shift} - {name}[p])", np.clip(shift - k, 0, extent - 1)),
            (f"(p + {name}[p]) % {extent}", (np.arange(count) + k) % extent),
        ]
    )


def test_scatters(on, seeds):
    for seed in seeds:
        case = Case(seed)
        count, dtype = case.length(), case.chance.choice(["int64", "float64", "complex128"])
        shape = [case.chance.choice([1, 2, 7, 40]) for _ in range(case.chance.randint(1, 3))]
        inputs = {"rho": case.whole(shape, dtype=dtype), "q": case.whole(count, dtype=dtype)}
        expected, statements, has_constant = inputs["rho"].copy(), [], False
        for _ in range(case.chance.randint(1, 3)):
            left = [scattered_subscript(case, inputs, extent, count) for extent in shape]
            if len(shape) > 1 and case.chance.random() < 0.4:
                d = case.chance.randrange(len(shape))
                every = np.arange(shape[d])[:, None]
                left[d] = case.chance.choice([("0", 0), ("-1", -1), ("c", every)])
                has_constant |= left[d][0] != "c"
            texts, places = zip(*left, strict=True)
            term, terms = "q[p]", inputs["q"]
            if case.chance.random() < 0.3:
                term = f"q[p]*(real(rho[{', '.join(texts)}]) > 0)"
                terms = terms * (expected[places].real > 0)
            sign, apply = case.chance.choice([("+", np.add), ("-", np.subtract)])
            apply.at(expected, places, terms)
            statements.append(f"rho[{', '.join(texts)}] {sign}= {term}")
        formula = "; ".join(statements)
        # With a constant subscript, a new result would have only that row.
        if has_constant or case.chance.random() < 0.3:
            case.options["out"] = on.put(case.laid_out(inputs["rho"].copy()))
        found = on.eval(formula, None, inputs, **case.options)
        assert_array_equal(found, expected, f"{seed}: {formula}", strict=True)


def test_scans(on, seeds):
    for seed in seeds:
        case = Case(seed)
        shape = [case.chance.choice([1, 3, 20]) for _ in range(case.chance.randint(1, 3))]
        d, name = case.chance.randrange(len(shape)), case.chance.choice(list(SCANS))
        shape[d] = case.length()
        u = case.whole(shape, dtype=case.chance.choice(["int16", "int64", "float64"]))
        indices = "ijk"[: len(shape)]
        term, terms = f"u[{','.join(indices)}]", u
        if name == "cumprod":
            term, terms = f"({term} < 0 ? -1 : 1)", np.where(u < 0, -1, 1)
        condition = ""
        if name in ("cumsum", "cumprod") and case.chance.random() < 0.4:
            condition = f" if u[{','.join(indices)}] != -1"
            terms = np.where(u != -1, terms, SCANS[name].identity)
        turned = case.chance.sample(range(len(shape)), len(shape))
        expected = (SCANS[name].accumulate(terms.astype(float), d) - u).transpose(turned)
        formula = (
            f"c[{','.join(indices[t] for t in turned)}] = "
            f"{name}({term} for {indices[d]}{condition}) - u[{','.join(indices)}]"
        )
        region = tuple(slice(case.chance.randrange(n), None) for n in expected.shape)
        found = on.eval(formula, None, {"u": u}, region=region, **case.options)
        assert_array_equal(found, expected[region], f"{seed}: {formula}")


class Stencil:
    """A statement that updates one of `names`, all of one shape, from neighbours in any of them."""

    def __init__(self, chance, names, shape):
        self.target, self.adds = chance.choice(names), chance.random() < 0.5
        left = list("ijk"[: len(shape)])
        self.places = [np.arange(n) for n in shape]
        if chance.random() < 0.2:
            d, edge = chance.randrange(len(shape)), chance.choice([0, -1])
            left[d], self.places[d] = str(edge), np.array([edge % shape[d]])
        self.reads, terms = [], []
        for _ in range(chance.randint(1, 3)):
            name, weight = chance.choice(names), chance.choice([0.3, -0.2, 0.1])
            texts, moves = zip(
                *(self.subscript(chance, d, left[d], n) for d, n in enumerate(shape)), strict=True
            )
            self.reads.append((name, weight, moves))
            terms.append(f"{weight}*{name}[{', '.join(texts)}]")
        self.text = f"{self.target}[{', '.join(left)}] {'+' * self.adds}= {' + '.join(terms)} + t"

    def subscript(self, chance, d, index, n):
        """Its text, and how it moves the places that are written. A plain shift narrows those."""
        shift, kind = chance.randint(-2, 2), chance.choice(["", "", "", "plain", "wrap", "clamp"])
        if not index.isalpha():
            return str(shift), lambda at: 0 * at + shift
        if kind == "wrap":
            return f"wrap({index} + {shift})", lambda at: (at + shift) % n
        if kind == "clamp":
            return f"clamp({index} + {shift})", lambda at: np.clip(at + shift, 0, n - 1)
        if not kind:
            return index, lambda at: at
        at = self.places[d]
        self.places[d] = at[(at + shift >= 0) & (at + shift < n)]
        return f"{index} + {shift}", lambda at: at + shift

    def apply(self, arrays, t):
        terms = [
            weight
            * arrays[name][np.ix_(*(f(at) for f, at in zip(moves, self.places, strict=True)))]
            for name, weight, moves in self.reads
        ]
        value, written = sum(terms[1:], terms[0]) + t, np.ix_(*self.places)
        arrays[self.target][written] = arrays[self.target][written] + value if self.adds else value


def test_loops_over_arrays(on, seeds, monkeypatch):
    for seed in seeds:
        case = Case(seed)
        sides = case.chance.choice([[3000], [150, 60], [70, 300], [60, 30, 5], [6, 5]])
        shape = [n + case.chance.randrange(9) for n in sides]
        names, steps = "uvw"[: case.chance.randint(1, 3)], case.chance.choice([0, 1, 2, 7, 20, 35])
        if on.device != "cpu":
            steps = min(steps, 3)
        inputs = {name: case.laid_out(case.numbers.random(shape)) for name in names}
        body = [Stencil(case.chance, names, shape) for _ in range(case.chance.randint(1, 4))]
        # The first statements may have a loop of their own.
        inner, turns = case.chance.randint(1, len(body)), case.chance.choice([1, 1, 1, 3])
        expected = {name: array.copy() for name, array in inputs.items()}
        for step in range(steps):
            for statement in body[:inner] * turns + body[inner:]:
                statement.apply(expected, step / 8)
        texts = [statement.text for statement in body]
        if turns > 1:
            texts[:inner] = [f"repeat {turns} {{ {'; '.join(texts[:inner])} }}"]
        formula = f"t = 0; repeat n {{ {'; '.join(texts)}; t = t + 0.125 }}"
        targets = sorted({statement.target for statement in body})
        results = case.chance.sample(targets, case.chance.randint(1, len(targets)))
        for cache in [10**12, 10_000, 60_000] if on.device == "cpu" else [10**12]:
            monkeypatch.setenv("GRIDJIT_CACHE_BYTES", str(cache))
            given, options = inputs | {"n": steps}, case.options | {"results": results}
            if case.chance.random() < 0.3:
                options["out"] = {name: on.put(inputs[name].copy()) for name in results}
                given |= options["out"]
            found = on.eval(formula, None, given, **options)
            for name in results:
                array = found[name] if isinstance(found, dict) else found
                assert_array_equal(array, expected[name], f"{seed}, {cache}: {formula}")
