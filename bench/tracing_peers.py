"""JAX and torch.compile, on either device."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from . import array_forms
from .case import Case
from .harness import Contender


def jax_peer(case: Case) -> Iterator[Contender]:
    import jax
    import jax.scipy.special

    jax.config.update("jax_enable_x64", True)
    work, jnp = case.work, jax.numpy
    device = jax.devices(case.device)[0]
    functions = {name: getattr(jnp, name) for name in array_forms.FUNCTIONS}
    compute = array_forms.whole_result(work, jnp, functions | {"erf": jax.scipy.special.erf})

    def turned(array: Any) -> Any:
        return array.T if work.order == "F" else array

    given = {name: turned(a) for name, a in (case.coordinates | case.host_arrays).items()}
    given = jax.device_put(given | work.constants, device)
    if work.is_fresh:
        fresh = jax.jit(compute)
        yield Contender("JAX", lambda: fresh(given).block_until_ready(), lambda result: result)
        return
    # The result takes over the memory of the one before.
    step = jax.jit(
        lambda out, given: (
            out.at[work.region].set(compute(given)) if work.region else compute(given)
        ),
        donate_argnums=0,
        keep_unused=True,
    )
    shape = work.out_shape[::-1] if work.order == "F" else work.out_shape
    held = [jnp.zeros(shape, work.dtype, device=device)]

    def run() -> None:
        held[0] = step(held[0], given)

    yield Contender("JAX", run, lambda _: turned(held[0]), lambda: held[0].block_until_ready())


def torch_peer(case: Case) -> Iterator[Contender]:
    import torch
    import torch.utils.dlpack

    work = case.work
    torch.compiler.reset()
    functions = {name: getattr(torch, name) for name in (*array_forms.FUNCTIONS, "erf")}
    compute = array_forms.whole_result(work, torch, functions)

    def shared(array: Any) -> Any:
        tensor = torch.utils.dlpack.from_dlpack(array)
        return tensor.permute(*range(tensor.ndim)[::-1]) if work.order == "F" else tensor

    given: dict[str, Any] = {name: shared(array) for name, array in case.arrays.items()}
    for name, values in case.coordinates.items():
        given[name] = torch.as_tensor(np.array(values), device=case.device)
    given |= work.constants
    if work.is_fresh:
        fresh = torch.compile(compute, dynamic=False)
        yield Contender("torch.compile", lambda: fresh(given), lambda result: result)
        return
    out = shared(case.out)

    def write(out: Any, given: Any) -> None:
        out[work.region].copy_(compute(given))

    compiled = torch.compile(write, dynamic=False)
    yield Contender("torch.compile", lambda: compiled(out, given))
