"""PyTorch, JAX, CuPy and Numba. Each is imported late, since they are slow and open the driver."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gridjit as gj

pytestmark = pytest.mark.slow
X = np.arange(12, dtype=np.float32).reshape(3, 4)
ON_CPU = pytest.param("cpu", marks=pytest.mark.once)
ON_GPU = pytest.param("cuda", marks=pytest.mark.hardware)
# It keeps a GPU busy for long enough that a missing wait shows.
SLOW = "sum(sin(x + n) for n in range(20000)) < inf ? x : 0"
LONG = {"x": gj.range(2**20)}


@pytest.mark.parametrize("where", [ON_CPU, ON_GPU])
def test_torch(where):
    import torch

    u = torch.tensor(X, device=where).T[1:]
    assert gj.eval("2*u", inputs={"u": u}, out=u) is u
    assert_array_equal(u.cpu(), 2 * X.T[1:])
    result = gj.eval("u > 8", inputs={"u": u}, dtype=torch.bool)
    assert torch.equal(torch.from_dlpack(result), u > 8)
    z = torch.tensor([1 + 2j], device=where)
    assert gj.eval("z", inputs={"z": z.conj()}).item() == 1 - 2j
    assert gj.eval("v", inputs={"v": z.conj().imag}).item() == -2
    with pytest.raises(gj.Error, match="conjugated"):
        gj.eval("z", inputs={"z": z}, out=z.conj())
    with pytest.raises(gj.Error, match="detach"):
        gj.eval("u", inputs={"u": u.clone().requires_grad_()})
    with pytest.raises(gj.Error, match="float32"):
        gj.eval("u", inputs={"u": u.bfloat16()})
    with pytest.raises(gj.Error, match="cannot be shared"):
        gj.eval("u", inputs={"u": u.to_sparse()})


@pytest.mark.once
def test_writing_a_tensor_that_autograd_has_saved_is_noticed():
    import torch

    weight, u = torch.ones(3, requires_grad=True), torch.ones(3)
    loss = (weight * u).sum()
    gj.eval("2*u", inputs={"u": u}, out=u)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


@pytest.mark.parametrize("where", [ON_CPU, ON_GPU])
def test_jax(where):
    import jax

    u = jax.device_put(X, jax.devices(where)[0]) + 1
    assert gj._operands.input_array(u, "u").address == u.unsafe_buffer_pointer()
    assert_array_equal(jax.dlpack.from_dlpack(gj.eval("2*u", inputs={"u": u})), 2 * X + 2)
    gj.eval("0*u", inputs={"u": u}, out=gj.to_device(u, where))
    assert_array_equal(u, X + 1)
    with pytest.raises(gj.Error, match="must not change"):
        gj.eval("2*u", inputs={"u": u}, out=u)


@pytest.mark.hardware
def test_cupy():
    import cupy

    u = cupy.array(X)[::-1, ::2]
    gj.eval("2*u", inputs={"u": u}, out=u)
    assert_array_equal(u.get(), 2 * X[::-1, ::2])
    result = gj.eval("u + 1", inputs={"u": u})
    for shared in (cupy.asarray(result), cupy.from_dlpack(result)):
        assert shared.data.ptr == result._array.address
        assert_array_equal(shared.get(), 2 * X[::-1, ::2] + 1)


@pytest.mark.hardware
def test_streams_of_torch_and_cupy_are_ordered_both_ways():
    import cupy
    import torch

    ours = cupy.cuda.Stream(non_blocking=True)
    with torch.cuda.stream(torch.cuda.Stream()):
        t = torch.from_dlpack(gj.eval(SLOW, LONG, device="cuda", stream=ours))
        assert t[-1].item() == 2**20 - 1
        torch.cuda._sleep(10**9)
        t += 1
        assert gj.eval("max(t)", inputs={"t": t}, stream=ours).item() == 2**20
        gj.eval(SLOW, LONG, out=t, stream=ours)
        assert t[-1].item() == 2**20 - 1
    with cupy.cuda.Stream(non_blocking=True):
        c = cupy.zeros(2**20)
        gj.eval(SLOW, LONG, out=c, stream=torch.cuda.Stream())
        assert c[-1].item() == 2**20 - 1


USES = {
    "gridjit": "assert gridjit.eval('sum(erf(x) < 2)', {'x': range(10**7)}) == 10**7",
    "numba": "assert numba.njit(parallel=True)(lambda a: (a + 1).sum())(numpy.ones(9)) == 18",
    "jax": "assert jax.jit(lambda a: (a + 1).sum())(numpy.ones(9)) == 18",
    "torch": "assert (torch.ones(99999) + 1).sum() == 199998",
}


# Any set of the others comes before gridjit in one of these, and the rest after it.
OTHERS = ["numba", "jax", "torch"]
ORDERS = [
    [*before, "gridjit", *(name for name in reversed(OTHERS) if name not in before)]
    for count in range(4)
    for before in itertools.combinations(OTHERS, count)
]


@pytest.mark.once
@pytest.mark.parametrize("order", ORDERS, ids="-".join)
def test_any_order_of_import(order):
    lines = [f"import {name}; {USES[name]}" for name in order]
    fresh = "assert gridjit.Engine(disk_cache_bytes=0).eval('sum(x)', {'x': range(99)}) == 4851"
    subprocess.run([sys.executable, "-c", "\n".join(["import numpy", *lines, fresh])], check=True)
