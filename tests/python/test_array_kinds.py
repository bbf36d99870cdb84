"""Each kind of array work on random shapes, types and strides, against NumPy.

The sizes are just large enough for the kernels that tile, pack and peel. The values are small whole
numbers, so every result is exact.
"""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import gridjit as gj
from fences import fenced

REALS = ["f8", "f8", "f4", "i2", "u1"]


def wide(array):
    return array.astype(complex if array.dtype.kind == "c" else float)


class Maker:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def size(self, least, most):
        return int(self.random.integers(least, most + 1))

    def pick(self, *choices):
        return choices[self.size(0, len(choices) - 1)]

    def laid_out(self, values):
        """Mostly dense, and else permuted, reversed or stepped, beside a guard page."""
        rank = values.ndim
        order = self.pick(
            *[np.arange(rank)] * 3, np.arange(rank)[::-1], self.random.permutation(rank)
        )
        steps = [self.pick(*[1] * 10, -1, 2) for _ in order]
        turned = values.transpose(order)
        memory = np.zeros(
            [n * abs(s) for n, s in zip(turned.shape, steps, strict=True)], values.dtype
        )
        view = fenced(memory, self.pick(False, True))[tuple(np.s_[::s] for s in steps)]
        view[...] = turned
        return view.transpose(np.argsort(order))

    def array(self, *shape, dtype=None):
        dtype = np.dtype(dtype or self.pick(*REALS))
        values = self.random.integers(0 if dtype.kind == "u" else -4, 5, shape)
        if dtype.kind == "c":
            values = values + 1j * self.random.integers(-4, 5, shape)
        return self.laid_out(values.astype(dtype))


def product(make):
    n, i, j, k = make.pick(1, 3), make.size(2, 70), make.size(30, 300), make.size(17, 600)
    dtype = make.pick(None, None, "c16", "c8")
    a, b = make.array(n, i, k, dtype=dtype), make.array(k, j, dtype=make.pick(dtype, None))
    return (
        "c[n,i,j] = sum((a[n,i,k] + n)*b[k,j] for k)",
        {"a": a, "b": b},
        (wide(a) + np.arange(n)[:, None, None]) @ wide(b),
    )


def two_summed(make):
    i, j, k, m = make.size(5, 40), make.size(55, 90), make.size(2, 20), make.size(9, 40)
    a, b = make.array(i, k, m), make.array(m, j, k)
    terms = wide(a)[:, None] - wide(b).transpose(1, 2, 0) + np.arange(m)
    name, reduce = make.pick(("max", np.max), ("min", np.min), ("sum", np.sum))
    formula = f"c[i,j] = {name}(a[i,k,m] - b[m,j,k] + m for k, m)"
    return formula, {"a": a, "b": b}, reduce(terms, (2, 3))


def pairs(make):
    k = make.pick(1, 3, 8, 20, 70)
    p, q = make.array(make.size(256, 600), k), make.array(make.size(130, 300), k)
    distances = ((wide(p)[:, None] - wide(q)) ** 2).sum(2)
    distance = "sum((p[i,k] - q[j,k])^2 for k)"
    formula, expected = make.pick(
        (f"v[i] = argmin({distance} for j)", distances.argmin(1)),
        (f"v[i] = argmax({distance} for j)", distances.argmax(1)),
        (f"v[i] = sum({distance} < 40 for j)", (distances < 40).sum(1)),
        (f"v[i] = max({distance} for j) - min({distance} for j)", np.ptp(distances, axis=1)),
    )
    return formula, {"p": p, "q": q}, expected


def window(make):
    u = make.array(make.size(60, 90), make.size(60, 140), dtype=make.pick(None, None, "c16"))
    w = make.array(make.size(3, 20), make.size(6, 20))
    inputs, (rows, columns) = {"u": u, "w": w}, w.shape
    edge = make.pick(None, "wrap", "clamp")
    if edge is None:
        expected = np.einsum("ijab,ab->ij", sliding_window_view(wide(u), w.shape), wide(w))
        return "v[i,j] = sum(u[i+a,j+b]*w[a,b] for a, b)", inputs, expected
    padding = (rows - 2, 1), (2, columns - 3)
    padded = np.pad(wide(u), padding, "wrap" if edge == "wrap" else "edge")
    expected = np.einsum("ijab,ab->ij", sliding_window_view(padded, w.shape), wide(w)[::-1])
    return f"v[i,j] = sum(u[{edge}(i-a+1),{edge}(j+b-2)]*w[a,b] for a, b)", inputs, expected


def columns(make):
    a = make.array(make.size(17, 150), make.size(256, 2500))
    x = make.array(len(a))
    formula, expected = make.pick(
        ("y[j] = sum(a[k,j]*x[k] for k)", wide(x) @ wide(a)),
        ("y[j] = argmax(a[k,j]*x[k] for k)", (wide(x)[:, None] * a).argmax(0)),
        ("y[k] = sum(a[k,j]*j for j)*x[k]", wide(a) @ np.arange(a.shape[1]) * x),
    )
    return formula, {"a": a, "x": x}, expected


def cells(make):
    i, j, k = (make.pick(2, 2, 3, 4, 4, 6, 8) for _ in range(3))
    n, dtype = 33_000 // (i * j) + make.size(1, 50), make.pick(None, "f8", "c16", "c8")
    if make.pick(False, True):
        a, b = make.array(n, i, k, dtype=dtype), make.array(n, k, j, dtype=dtype)
        return "c[n,i,j] = sum(a[n,i,k]*b[n,k,j] for k)", {"a": a, "b": b}, wide(a) @ wide(b)
    a, b = make.array(i, k, n, dtype=dtype), make.array(k, j, n, dtype=dtype)
    expected = np.einsum("ikn,kjn->ijn", wide(a), wide(b))
    return "c[i,j,n] = sum(a[i,k,n]*b[k,j,n] for k)", {"a": a, "b": b}, expected


def channels(make):
    dtype = make.pick("u1", "u1", "i1", "u2", "?", "i4", "f4", "c8")
    c = make.array(make.size(60, 90), make.size(560, 700), make.size(2, 9), dtype=dtype)
    first, last = wide(c)[..., 0], wide(c)[..., -1]
    formula, expected = make.pick(
        ("g[i,j] = 0.5*c[i,j,0] - c[i,j,-1]", 0.5 * first - last),
        ("g[i,j,:] = [2.0*c[i,j,-1], c[i,j,0], 1]", np.stack([2 * last, first, 1 + 0 * last], -1)),
        ("g[:,i,j] = [2.0*c[i,j,-1], c[i,j,0]]", np.stack([2 * last, first])),
    )
    return formula, {"c": c}, expected


def dots(make):
    i, k = make.size(256, 300), make.pick(make.size(256, 300), make.size(500, 2100))
    dtype = make.pick(None, None, "c16", "c8")
    a, b = make.array(i, k, dtype=dtype), make.array(k, dtype=make.pick(dtype, None))
    formula, expected = make.pick(
        ("c[i] = sum(1.0*a[i,k]*b[k] for k)", wide(a) @ wide(b)),
        ("c[i] = sum(0.5*a[i,k+1] - a[i,0] for k)", (0.5 * wide(a)[:, 1:] - wide(a)[:, :1]).sum(1)),
    )
    return formula, {"a": a, "b": b}, expected


def gathers(make):
    n, k, rows = make.size(33_000, 34_000), make.size(2, 9), make.size(1, 120)
    t = make.array(rows, k, 3, dtype=make.pick(None, None, "c16", "c8"))
    dtype = make.pick("i8", "i8", "i4", "u2", "u1", "f8")
    at = make.laid_out(make.random.integers(0, rows, (n, k)).astype(dtype))
    picked = wide(t)[at[:, 0].astype(int)]
    each = wide(t)[at.astype(int), np.arange(k)]
    formula, expected = make.pick(
        ("v[i,k] = t[at[i,0], k, 1]", picked[..., 1]),
        ("v[i,k,m] = t[at[i,0], k, m] - m*k", picked - np.outer(np.arange(k), np.arange(3))),
        ("v[i,k] = t[at[i,0], k+1, 2]", picked[:, 1:, 2]),
        ("v[i,m] = sum(t[at[i,k], k, m] for k)", each.sum(1)),
        ("v[i] = sum(at[i,k] > 0 ? t[at[i,k], k, 0] : 0 for k)", ((at > 0) * each[..., 0]).sum(1)),
    )
    return formula, {"t": t, "at": at}, expected


@pytest.mark.parametrize(
    "kind", [product, two_summed, pairs, window, columns, cells, channels, dots, gathers]
)
def test_against_numpy(on, request, kind):
    examples = request.config.getoption("examples")
    engines = [gj.Engine(cpu_target=target) for target in gj.info()["cpu_targets"][:-1]]
    # A GPU takes far longer to compile for.
    for seed in range(examples // (10 if on.device == "cpu" else 75)):
        make = Maker(seed)
        formula, inputs, expected = kind(make)
        dtype = (
            make.pick("c16", "c8")
            if expected.dtype.kind == "c"
            else make.pick("f8", "f8", "i8", "f4")
        )
        if dtype == "i8" and np.any(expected % 1):
            dtype = "f8"
        out = on.put(make.laid_out(np.full(expected.shape, 99, dtype)))
        given = {name: on.put(array) for name, array in inputs.items()}
        engine = engines[seed % len(engines)]
        engine.eval(formula, inputs=given, out=out, dtype=dtype, threads=make.pick(1, 2))
        assert np.array_equal(on.get(out), expected.astype(dtype)), (seed, formula)
