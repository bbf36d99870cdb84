"""Stencils and reductions over an index cross chunks, and give what a single call gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gridjit as gj
from fences import fenced
from gridjit._outline import outline

da = pytest.importorskip("dask.array")

RANDOM = np.random.default_rng(2)
ARRAYS = {
    "a": RANDOM.normal(size=101),
    "b": RANDOM.normal(size=101),
    "u": RANDOM.normal(size=(101, 60)),
    "z": RANDOM.normal(size=(101, 60)) + 1j * RANDOM.normal(size=(101, 60)),
    "m": RANDOM.normal(size=(60, 70)),
    "w": RANDOM.normal(size=5),
    "taps": RANDOM.integers(-9, 9, 50),
    "n": RANDOM.permutation(101) % 60,
    "table": RANDOM.normal(size=60),
    "s": 3,
    "r": 2.0,
}
CHUNKS = {
    "a": ((1, 30, 2, 0, 68),),
    "b": 40,
    "u": (25, 21),
    "z": (50, 31),
    "m": (17, 40),
    "w": 2,
    "n": 30,
}
LAZY = ARRAYS | {name: da.from_array(ARRAYS[name], own) for name, own in CHUNKS.items()}

STENCILS = [
    "v[i] = a[i-1]",
    "v[i] = a[i+s] - b[i]*a[i-40]",
    "v[i] = a[2*i+1] + b[len(b)-1-i]",
    "v[i] = sum(w[k]*a[i+k] for k)",
    "v[i] = sum(taps[k]*n[i+k] for k)",
    "v[i] = sum(taps[k]*n[wrap(i-k)] for k)",
    "v[i] = a[wrap(i+1)] - a[wrap(i-35)]",
    "v[i] = a[wrap(i+250)] + a[wrap(i+251)]*len(a)",
    "v[i] = a[clamp(i+s)] - a[clamp(i-2)] + b[clamp(i-200)]",
    "v[i] = a[wrap(i-9)] + a[clamp(i-7)]",
    "v[i] = i > 0 ? a[i-1] : 0",
    "v[i] = (i < 99 ? a[i+r] : 0) + b[i]",
    "v[i] = i > 0 and a[i-1] > 0 ? table[n[i-1]] : a[wrap(i+1)]",
    "v[i,j] = u[wrap(i+1),wrap(j-1)] - u[wrap(i-1),wrap(j+2)]*u[i,j]",
    "v[j,i] = z[clamp(i-1),wrap(j+1)]*u[i,j]",
    "v[i] = a[i+1] - a[len(a)-1-i]*a[-1] + a[wrap(i-1)]",
    "v[j] = u[0,wrap(j+1)] - u[1,j]",
    "f(p) = { repeat 3 { p = p/2 + 1 }; p }; v[i] = f(a[wrap(i+1)]) + rand()",
    "max(abs(u[wrap(i+1),j] - u[i,clamp(j-1)]) for i, j)",
    "v[i] = a[wrap(i+1)]/max(a[j+1] - a[j] for j)",
    "argmax(floor(a[wrap(i-1)]) for i)",
    "v[i] = sum(n[i]*n[wrap(i+k)] for k in range(-3, 4))",
]


@pytest.mark.parametrize("formula", STENCILS)
@pytest.mark.parametrize("chunks", [None, 13])
def test_the_same_bits(on, formula, chunks):
    lazy = gj.dask.eval(formula, inputs=LAZY, chunks=chunks, device=on.device, seed=1)
    assert_array_equal(lazy.compute(), on.eval(formula, inputs=ARRAYS, seed=1), strict=True)


@pytest.mark.parametrize(
    "x", [gj.periodic(0, 1, 101), gj.geomspace(1, 2, 101), gj.cells(0, 1, 101).window(7, 90)]
)
@pytest.mark.parametrize(
    "formula", ["x*a[wrap(index(x)+1)]", "v[x] = a[clamp(index(x)-2)]/integrate(a[x] for x)"]
)
def test_a_stencil_along_an_axis(on, x, formula):
    lazy = gj.dask.eval(formula, {"x": x}, LAZY, chunks=20, device=on.device)
    assert_allclose(lazy.compute(), on.eval(formula, {"x": x}, ARRAYS), rtol=1e-12)


def random_stencil(random, shape):
    indices = "ijk"[: len(shape)]
    terms = []
    for _ in range(random.integers(1, 5)):
        subscripts, guards, is_guarded = [], [], False
        for index, extent in zip(indices, shape, strict=True):
            kind = random.choice(["", "wrap", "wrap", "clamp", "guard"])
            most = 3 if kind == "" or random.random() < 0.7 else 20
            shifted = f"{index} + {random.integers(-most, most + 1)}"
            subscripts.append(f"{kind}({shifted})" if kind in ("wrap", "clamp") else shifted)
            if kind in ("", "guard"):
                guards.append(f"{shifted} >= 0 and {shifted} < {extent}")
            is_guarded = is_guarded or kind == "guard"
        read = f"u[{', '.join(subscripts)}]"
        terms.append(f"({' and '.join(guards)} ? {read} : 0.5)" if is_guarded else read)
    return f"v[{', '.join(indices)}] = {' - '.join(terms)}"


def random_chunks(random, extent):
    edges = np.unique([0, *random.integers(0, extent, random.integers(0, 5)), extent])
    return tuple(map(int, np.diff(edges)))


@pytest.mark.once
@pytest.mark.parametrize("seed", range(60))
def test_random_stencils_and_chunks(seed):
    random = np.random.default_rng(seed)
    rank = random.integers(1, 4)
    u = random.normal(size=random.integers(8, (0, 200, 90, 20)[rank], rank))
    formula = random_stencil(random, u.shape)
    expected = gj.eval(formula, inputs={"u": u})
    lazy = da.from_array(u, tuple(random_chunks(random, extent) for extent in u.shape))
    chunks = tuple(random_chunks(random, n) for n in expected.shape) if seed % 2 else None
    found = gj.dask.eval(formula, inputs={"u": lazy}, chunks=chunks)
    assert_array_equal(found.compute(), expected, formula, strict=True)


@pytest.mark.once
@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize("block", [(0, 1), (0, 40000), (300, 700), (99000, 100000)])
@pytest.mark.parametrize(
    "read", ["i > 1 ? u[i-2] : 0", "i < 99998 ? u[i+2] : 0", "u[wrap(i-1)] + u[clamp(i+3)]"]
)
def test_no_read_leaves_the_halo(read, block, at_end):
    u = np.arange(100000.0)
    split = outline(f"v[i] = {read}", None, {"u": u}, {})[0].split()
    [(begin, end)] = split.reach(0, [block], 0)
    assert end - begin <= block[1] - block[0] + 4
    halo = fenced(u.take(range(begin, end), mode="wrap"), at_end)
    expected = gj.eval(f"v[i] = {read}", inputs={"u": u})[slice(*block)]
    assert_array_equal(split.run(0, [block], [halo]), expected)


@pytest.mark.once
def test_a_block_of_a_huge_array_reads_only_its_neighbours():
    made = []

    def make(block_id):
        made.append(block_id)
        return np.full((100, 100), float(block_id[0]))

    u = da.map_blocks(make, chunks=((100,) * 40,) * 2, meta=np.empty((0, 0)))
    v = gj.dask.eval("v[i,j] = u[wrap(i-1),j] - u[i,j]", inputs={"u": u})
    assert v.chunks == u.chunks
    assert_array_equal(v[:2, 150].compute(), [39, 0])
    assert sorted(made) == [(0, 1), (39, 1)]


@pytest.mark.once
def test_a_narrowed_result_is_cut_where_its_input_is():
    v = gj.dask.eval("v[i] = b[i+1] - b[i-1]", inputs=LAZY)
    assert v.chunks == LAZY["b"][1:-1].chunks


@pytest.mark.once
@pytest.mark.parametrize("subscript", ["-i", "i + 500", "3*i"])
def test_blocks_are_no_larger_than_chunks(subscript):
    v = gj.dask.eval(f"v[i] = b[wrap({subscript})]", {"i": range(300)}, LAZY)
    assert v.chunksize[0] <= 40
    assert_array_equal(v, gj.eval(f"v[i] = b[wrap({subscript})]", {"i": range(300)}, ARRAYS))


@pytest.mark.once
def test_a_large_block_loads_its_interior_from_an_alias():
    u = np.random.default_rng(0).normal(size=(900, 900))
    formula = "v[i,j] = u[wrap(i+1),clamp(j-1)] - u[i,j]*u[j,i]"
    lazy = gj.dask.eval(formula, inputs={"u": da.from_array(u, 400)})
    assert_array_equal(lazy, gj.eval(formula, inputs={"u": u}))


@pytest.mark.parametrize(
    "formula",
    [
        "sum(a[i]*b[i] for i)",
        "c[i] = sum(u[i,j]*table[j] for j)",
        "c[i,k] = sum(z[i,j]*m[j,k] for j)",
        "c[i] = sum(exp(-(a[i] - b[j])^2) for j)",
        "c[i,k] = sum(u[i,j]*u[k,j] for j)",
        "c[i] = sum(a[wrap(i+1)]*(a[i] - a[j])^2 for j)",
        "c[j] = u[0,j] - mean(u[i,j] for i)",
        "sum(max(u[i,j] for j)*a[i] for i)",
        "c[j] = argmin(floor(u[i,j]) for i)",
        "sum(table[n[i]] for i)",
        "sum(a[i] > 0 ? table[n[i] + (a[i] > 0 ? 0 : 99)] : 0 for i)",
        "sum((a[wrap(i+1)] - a[i])^2 for i)",
        "c[k] = sum(a[i]*a[wrap(i+k)] for i) + w[k]",
        "c[i] = sum(b[k]*u[wrap(i+k),3] for k)",
    ],
)
@pytest.mark.parametrize("chunks", [None, 33])
def test_a_reduction_over_an_index_crosses_chunks(on, formula, chunks):
    lazy = gj.dask.eval(formula, inputs=LAZY, chunks=chunks, device=on.device)
    found = lazy.compute()
    assert_allclose(found, on.eval(formula, inputs=ARRAYS), rtol=1e-12, atol=1e-13, strict=True)
    assert_array_equal(lazy.compute(scheduler="sync"), found)


@pytest.mark.once
def test_a_summed_index_takes_chunks_by_name():
    formula = "c[i,k] = sum(u[i,j]*m[j,k] for j)"
    for chunks in [(50, 35), {"i": 50, "j": 7, "k": 35}]:
        lazy = gj.dask.eval(formula, inputs=LAZY, chunks=chunks)
        assert lazy.chunks == ((50, 50, 1), (35, 35))
        assert_allclose(lazy, ARRAYS["u"] @ ARRAYS["m"], atol=1e-13)


@pytest.mark.once
@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("sum(table[n[i] + 1] for i)", "reaches 60"),
        ("v[i] = i > 0 ? a[i+1] : 0", "reaches 101"),
        ("v[j] = sum(i > 0 ? u[i-2,j] : 0 for i)", "reaches -1"),
    ],
)
def test_a_check_fails_in_one_chunk(formula, reason):
    lazy = gj.dask.eval(formula, inputs=LAZY)
    with pytest.raises(gj.Error, match=reason):
        lazy.compute()


@pytest.mark.once
@pytest.mark.parametrize("formula", ["v[i] = a[n[i]]", "v[i] = a[i//2] + b[i]", "a[0] + a[-1]"])
def test_reads_that_have_no_halo_are_refused(formula):
    with pytest.raises(gj.Error, match=r"all of the Dask array . along dimension 0"):
        gj.dask.eval(formula, inputs=LAZY)


@pytest.mark.once
def test_a_reduction_in_a_loop_follows_its_state():
    formula, u = (
        "c = 0; repeat 5 { c = c + mean(tanh(u[j] - c) for j) }; c",
        np.linspace(0, 3, 2000),
    )
    assert_allclose(gj.dask.eval(formula, inputs={"u": u}), gj.eval(formula, inputs={"u": u}))
    with pytest.raises(gj.Error, match="a reduction in a loop"):
        gj.dask.eval(formula, inputs={"u": da.from_array(u, 500)})
