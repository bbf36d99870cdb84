"""What the forms of scatter and steps need, and each array library spells in its own way."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np


def _around(u: Any) -> Any:
    """The sum of each inner point's nearest neighbours."""
    shifted = (
        u[tuple(part if e == d else slice(1, -1) for e in range(u.ndim))]
        for d in range(u.ndim)
        for part in (slice(None, -2), slice(2, None))
    )
    return functools.reduce(operator.add, shifted)


def _inside(rule: Callable[..., Any], *arrays: Any) -> Any:
    return rule(_around(arrays[0]), *(a[(slice(1, -1),) * a.ndim] for a in arrays))


class Library:
    """CuPy or the like. Names that are not defined here are the module's."""

    def __init__(self, module: Any) -> None:
        self.module = module

    def __getattr__(self, name: str) -> Any:
        return getattr(self.module, name)

    def index(self, values: Any) -> Any:
        return values.astype("int64")

    def bins(self, at: Any, weights: Any, count: int) -> Any:
        return self.module.bincount(at, weights, count)

    def histogram(self, x: Any, y: Any, weights: Any, bins: int, top: float) -> Any:
        """Of a square from 0 to `top`. What is outside goes to one more bin, which is dropped."""
        x, y = x * (bins / top), y * (bins / top)
        is_inside = (x >= 0) & (x < bins) & (y >= 0) & (y < bins)
        at = self.module.where(is_inside, self.index(x) * bins + self.index(y), bins**2)
        return self.bins(at, weights, bins**2 + 1)[:-1].reshape(bins, bins)

    def interior(self, rule: Callable[..., Any], *arrays: Any) -> Any:
        """Zero at the edges. `rule` takes the first array's neighbours' sum, then each array."""
        return self.module.pad(_inside(rule, *arrays), 1)

    def repeat(self, count: int, step: Callable[..., Any], *state: Any) -> Any:
        for _ in range(count):
            state = step(*state)
        return state


class NumPy(Library):
    def __init__(self) -> None:
        super().__init__(np)

    def interior(self, rule: Callable[..., Any], *arrays: Any) -> Any:
        """In slabs, whose temporaries stay in the cache."""
        result = np.zeros(arrays[0].shape)
        inner, rows = result[(slice(1, -1),) * result.ndim], max(32_768 // result[0].size, 1)
        for first in range(0, len(inner), rows):
            slabs = (a[first : first + rows + 2] for a in arrays)
            inner[first : first + rows] = _inside(rule, *slabs)
        return result


class Jax(Library):
    def bins(self, at: Any, weights: Any, count: int) -> Any:
        return self.module.bincount(at, weights, length=count)

    def repeat(self, count: int, step: Callable[..., Any], *state: Any) -> Any:
        import jax

        # With two steps in a turn, XLA can swap buffers where it would copy.
        return jax.lax.scan(lambda old, _: (step(*old), None), state, length=count, unroll=2)[0]


class Torch(Library):
    def __init__(self, module: Any, device: str) -> None:
        super().__init__(module)
        self._device = device

    def arange(self, count: int) -> Any:
        return self.module.arange(count, dtype=self.module.float64, device=self._device)

    def index(self, values: Any) -> Any:
        return values.long()

    def bins(self, at: Any, weights: Any, count: int) -> Any:
        """Inductor fuses `index_add` with what it adds, and not `bincount`."""
        weights = self.module.ones_like(at) if weights is None else weights
        return weights.new_zeros(count).index_add(0, at, weights)

    def interior(self, rule: Callable[..., Any], *arrays: Any) -> Any:
        return self.module.nn.functional.pad(_inside(rule, *arrays), (1, 1) * arrays[0].ndim)

    def repeat(self, count: int, step: Callable[..., Any], *state: Any) -> Any:
        """Only the step is compiled, since the compiler would unroll the loop."""
        return super().repeat(count, self.module.compile(step, dynamic=False), *state)
