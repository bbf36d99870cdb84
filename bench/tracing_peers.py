"""JAX and torch.compile, on either device."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from . import array_forms
from .array_forms import turned
from .array_rows import ArrayRow
from .case import Case
from .harness import Contender

# From a dict of arrays and numbers to the result.
Compute = Callable[[Any], Any]
# On a CPU, a way with more in temporaries takes seconds, and is far behind the one in blocks.
_MOST_TEMPORARY_BYTES = 10**9


def _forms(work: ArrayRow, xp: Any, **names: Any) -> list[Compute]:
    def of(form: Callable[..., Any]) -> Compute:
        return lambda given: form(**given)

    return [of(array_forms.defined(work, source, xp, **names)) for source in work.forms]


def _mapped(work: ArrayRow, compute: Compute, given: Any) -> Any:
    """In blocks, for where XLA would store a term for every pair."""
    import jax

    count, step = work.shape[0], 16 * work.block
    parts = jax.numpy.arange(count + -count % step).clip(max=count - 1).reshape(-1, step)
    blocks = jax.lax.map(lambda part: compute(given | {"part": part}), parts)
    return blocks.reshape(-1, *work.shape[1:])[:count]


def jax_peer(case: Case) -> Iterator[Contender]:
    import jax
    import jax.scipy.special

    jax.config.update("jax_enable_x64", True)
    work, jnp = case.work, jax.numpy
    device = jax.devices(case.device)[0]
    given = {name: turned(work, a) for name, a in (case.coordinates | case.host_arrays).items()}
    if isinstance(work, ArrayRow):
        region: tuple[slice, ...] = ()
        ways = _forms(work, jnp)
        if work.is_pairwise and case.device == "cpu":
            ways += [functools.partial(_mapped, work, way) for way in ways]
    else:
        functions = {name: getattr(jnp, name) for name in array_forms.FUNCTIONS}
        ways = [array_forms.whole_result(work, jnp, functions | {"erf": jax.scipy.special.erf})]
        region, given = work.region, given | work.constants
    given = jax.device_put(given, device)
    if work.is_fresh:
        fresh = jax.jit(ways[0])
        yield Contender("JAX", lambda: fresh(given).block_until_ready(), lambda result: result)
        return
    shape = work.out_shape[::-1] if work.order == "F" else work.out_shape

    def contender(compute: Compute) -> Iterator[Contender]:
        def write(out: Any, given: Any) -> Any:
            return out.at[region].set(compute(given)) if region else compute(given)

        # The result takes over the memory of the one before.
        held = [jnp.zeros(shape, work.dtype, device=device)]
        step: Any = jax.jit(write, donate_argnums=0, keep_unused=True)
        if case.device == "cpu" and len(ways) > 1:
            step = step.lower(held[0], given).compile()
            if step.memory_analysis().temp_size_in_bytes > _MOST_TEMPORARY_BYTES:
                return

        def run() -> None:
            held[0] = step(held[0], given)

        yield Contender(
            "JAX", run, lambda _: turned(work, held[0]), lambda: held[0].block_until_ready()
        )

    for way in ways:
        yield from contender(way)


class _Pair:
    """A complex tensor as two real ones, since Inductor fuses nothing that is complex."""

    def __init__(self, real: Any, imag: Any) -> None:
        self.real, self.imag = real, imag

    def __getitem__(self, at: Any) -> "_Pair":
        return _Pair(self.real[at], self.imag[at])

    def __add__(self, other: "_Pair") -> "_Pair":
        return _Pair(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: "_Pair") -> "_Pair":
        return _Pair(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: "_Pair | complex") -> "_Pair":
        real = self.real * other.real - self.imag * other.imag
        return _Pair(real, self.real * other.imag + self.imag * other.real)


def torch_peer(case: Case) -> Iterator[Contender]:
    import torch
    import torch.utils.dlpack

    work = case.work
    torch.compiler.reset()

    def shared(array: Any) -> Any:
        tensor = torch.utils.dlpack.from_dlpack(array)
        if work.order == "F":
            tensor = tensor.permute(*range(tensor.ndim)[::-1])
        return torch.view_as_real(tensor) if tensor.is_complex() else tensor

    given: dict[str, Any] = {name: shared(array) for name, array in case.arrays.items()}
    if isinstance(work, ArrayRow):
        region: tuple[slice, ...] = ()
        ways = _forms(work, torch, pair=_Pair)
    else:
        functions = {name: getattr(torch, name) for name in (*array_forms.FUNCTIONS, "erf")}
        ways = [array_forms.whole_result(work, torch, functions)]
        for name, values in case.coordinates.items():
            given[name] = torch.as_tensor(np.array(values), device=case.device)
        region, given = work.region, given | work.constants
    if work.is_fresh:
        fresh = torch.compile(ways[0], dynamic=False)
        yield Contender("torch.compile", lambda: fresh(given), lambda result: result)
        return
    paired = [name for name, array in work.arrays.items() if array.dtype == "complex128"]

    def write(compute: Compute, out: Any, given: Any) -> None:
        result = compute(given | {name: _Pair(*given[name].unbind(-1)) for name in paired})
        out[region].copy_(torch.stack([result.real, result.imag], -1) if paired else result)

    compiled = torch.compile(write, dynamic=False, fullgraph=True)
    for way in ways:
        yield Contender("torch.compile", functools.partial(compiled, way, shared(case.out), given))
