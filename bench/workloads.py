"""The rows that are a formula of a point, as on a grid, and their targets on a GPU."""

import dataclasses
import math
from collections.abc import Iterator

from .row import LEVEL, NEAR_COPY, NEAR_FILL, Input, Row


@dataclasses.dataclass(frozen=True)
class Workload(Row):
    """If it has arrays, it has no axes."""

    # The formula of a point in Python's syntax, from which the peers are written.
    source: str = ""
    region: tuple[slice, ...] = ()
    components: str | None = None
    is_sum: bool = False
    known_sum: float | None = None
    is_stencil: bool = False  # Its peers are written by hand.

    @property
    def axes(self) -> str:
        return "" if self.arrays else "xyzuvwpq"[: len(self.shape)]

    @property
    def python(self) -> str:
        return (self.source or self.formula).replace("^", "**")

    @property
    def ranges(self) -> list[range]:
        """The positions that are computed, by dimension."""
        region = self.region or (slice(None),) * len(self.shape)
        return [range(extent)[part] for extent, part in zip(self.shape, region, strict=True)]

    @property
    def extents(self) -> tuple[int, ...]:
        return tuple(map(len, self.ranges))

    @property
    def points(self) -> int:
        return math.prod(self.extents)

    @property
    def component_axis(self) -> int:
        return 0 if self.components == "first" else -1

    @property
    def out_shape(self) -> tuple[int, ...]:
        if self.components is None:
            return () if self.is_sum else self.shape
        count = (len(self.shape),)
        return count + self.shape if self.components == "first" else self.shape + count


GAUSS = "exp(-(x^2+y^2+z^2))"
RIPPLE = "r=sqrt(x*x+y*y+z*z); sin(8*r)/(1+r)"
STENCIL = (
    "out[i,j,k] = u[i-1,j,k] + u[i+1,j,k] + u[i,j-1,k] + u[i,j+1,k] + u[i,j,k-1] + u[i,j,k+1]"
    " - 6*u[i,j,k]"
)
# A plasma's density: ramps along z, a channel round the axis, and a bubble behind the pulse.
DECK = """
r2 = x*x + y*y
rise = 0.5*(1 - cos(3.141592653589793*(z - z0)/up))
ramp = where(z < z0, 0, where(z < z0 + up, rise, where(z < z1, 1, exp(-(z - z1)/down))))
channel = where(r2 < rc*rc, 1 + depth*r2/(rc*rc), (1 + depth)*exp(-(sqrt(r2) - rc)/wall))
d = sqrt(r2 + (z - zb)^2)
bubble = where(d < rb, 1 - hollow*cos(1.5707963267948966*d/rb)^2*exp(-d/lb), 1)
n0*ramp*channel*bubble
"""
DECK_CONSTANTS = {"n0": 1.7, "z0": -2.5, "up": 1.0, "z1": 2.0, "down": 0.4, "rc": 2.2}
DECK_CONSTANTS |= {"depth": 0.3, "wall": 0.2, "zb": 0.3, "rb": 1.5, "hollow": 0.9, "lb": 2.5}


def gauss(size: int, dtype: str = "float64") -> Workload:
    return Workload("gauss", GAUSS, (size,) * 3, dtype=dtype, gpu=NEAR_FILL)


def grids(size: int, dtype: str) -> Iterator[Workload]:
    """The rows that a GPU runs in both precisions."""
    first = gauss(size, dtype)
    vary = dataclasses.replace
    yield first
    yield vary(first, name="vortex", formula="sin(x)*cos(y)*cos(z)")
    yield vary(first, name="ripple", formula=RIPPLE, gpu=LEVEL)
    region = slice(1, -1), slice(2, -1), slice(1, -1)
    yield vary(first, name="interior", region=region)
    for rank in range(2, 9):
        yield vary(
            first,
            name=f"rank {rank}",
            formula="exp(-sum(coords^2))",
            source="exp(-({}))".format("+".join(f"{x}^2" for x in "xyzuvwpq"[:rank])),
            shape=(int(size ** (3 / rank) + 1e-6),) * rank,
            peers=None if rank == 8 else ("C++", "CUDA"),
        )


def coordinates(size: int, dtype: str) -> Iterator[Workload]:
    for name, place in (("planar", "first"), ("interleaved", "last")):
        yield Workload(
            f"coords {name}",
            "coords",
            (size * 5 // 6,) * 3,
            "x, y, z",
            dtype=dtype,
            components=place,
            gpu=NEAR_FILL,
        )


def others(size: int) -> Iterator[Workload]:
    cube = (size,) * 3
    yield Workload(
        "stencil",
        STENCIL,
        cube,
        "west + east + south + north + down + up - 6*u",
        arrays={"u": Input(cube)},
        region=(slice(1, -1),) * 3,
        is_stencil=True,
        gpu=NEAR_COPY,
    )
    term = f"{GAUSS}*cos(x*y*z)"
    yield Workload("integral", f"sum({term})", cube, term, is_sum=True, has_ceiling=False)
    line = (max(50_000_000 * size**3 // 384**3, 20),)
    three = dict.fromkeys("abc", Input(line))
    yield Workload("arrays", "2*a + 3*b*c", line, arrays=three, gpu=NEAR_COPY)
    yield Workload("deck", DECK, cube, constants=DECK_CONSTANTS)


def kinds(size: int) -> Iterator[Workload]:
    """Other formulas and shapes, so that no tuning fits the rows above alone."""
    first = dataclasses.replace(gauss(size), gpu=LEVEL)
    vary = dataclasses.replace
    side = math.isqrt(size**3 // 3)
    yield vary(first, name="odd extents", shape=(size - 1, size - 5, size + 5))
    yield vary(first, name="inner axis of 3", shape=(side, side, 3))
    yield vary(first, name="outer axis of 3", shape=(3, side, side))
    yield vary(first, name="one axis", formula="exp(-x^2)*sin(5*x)", shape=(size**3,))
    yield vary(first, name="two of three", formula="sin(x*z)*exp(-y*z) + cos(x*y)")
    yield vary(first, name="log", formula="log(1 + x*x + y*y + z*z)")
    yield vary(first, name="tanh", formula="tanh(x*y + z)")
    yield vary(first, name="pow", formula="(1 + x*x + y*y + z*z)^(-1.37)")
    yield vary(first, name="atan2", formula="atan2(y + z, x - z + 0.01)")
    yield vary(first, name="erf", formula="erf(x*y + z)")
    yield vary(first, name="single gauss", dtype="float32")
    yield vary(first, name="single ripple", formula=RIPPLE, dtype="float32")
    yield vary(first, name="fresh result", is_fresh=True)
    n = size * 2155 // 384
    squares = "x^2 + y^2 + z^2"
    yield vary(
        first,
        name="long sum",
        formula=f"sum({squares})",
        source=squares,
        shape=(n,) * 3,
        is_sum=True,
        has_ceiling=False,
        known_sum=9 * n**3 * (n + 1) / (n - 1),
        peers=("C++", "Numba"),
    )


def cpu_rows(size: int) -> Iterator[Workload]:
    yield from grids(size, "float64")
    yield from coordinates(size, "float32")
    yield from others(size)
    yield Workload("small", "exp(-x*x-y*y)", (128, 128), is_short=True, has_ceiling=False)
    yield dataclasses.replace(gauss(round(size * 10 ** (1 / 3))), name="tenfold", peers=())
    yield from kinds(size)


def gpu_rows(size: int) -> Iterator[Workload]:
    # Singles get twice the points, for as many bytes.
    for dtype, own in (("float64", size), ("float32", size * 63 // 50)):
        for row in (*grids(own, dtype), *coordinates(own, dtype)):
            yield dataclasses.replace(row, name=f"{row.name} f{dtype[-2:]}")
    for row in others(size):
        yield row
        if row.is_sum:
            yield dataclasses.replace(row, name=f"{row.name} f32", dtype="float32")
    for row in kinds(size):
        # A kernel written by hand allocates nothing.
        peers = ("CuPy", "torch.compile", "JAX") if row.is_fresh else ("CUDA", "CuPy")
        yield dataclasses.replace(row, peers=peers)
        # Each of its points has a coordinate, which is promised to be the double one, rounded.
        if row.name == "one axis":
            yield dataclasses.replace(row, name="single axis", dtype="float32", peers=peers)
