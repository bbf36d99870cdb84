"""The rows: what each computes, and its targets."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import numpy as np


@dataclasses.dataclass(frozen=True)
class Target:
    speedup: float | None = None  # Over the fastest peer.
    among: tuple[str, ...] | None = None  # The peers that count for that, by default all.
    of_ceiling: float | None = None
    per_point: float | None = None  # The most that its time may be, over that of `Workload.like`.


@dataclasses.dataclass(frozen=True)
class Workload:
    name: str
    formula: str
    shape: tuple[int, ...]
    # The formula of a point in Python's syntax, from which the peers are written.
    source: str = ""
    # If it has arrays, it has no axes.
    arrays: tuple[str, ...] = ()
    constants: dict[str, float] = dataclasses.field(default_factory=dict)
    dtype: str = "float64"
    region: tuple[slice, ...] = ()
    components: str | None = None
    order: Any = "C"
    is_sum: bool = False
    known_sum: float | None = None
    is_fresh: bool = False  # Each call allocates its result.
    # Names the peers that are written by hand: "stencil" or "commutator".
    kind: str = "point"
    peers: tuple[str, ...] | None = None  # By default, all that can compute it.
    like: "Workload | None" = None
    cpu: Target = Target()
    gpu: Target = Target()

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
    def traffic(self) -> int:
        """The bytes that must be read and written."""
        written = (
            self.points
            * np.dtype(self.dtype).itemsize
            * (len(self.shape) if self.components else 1)
        )
        types = map(self.array_type, self.arrays)
        return written + sum(math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in types)

    def array_type(self, name: str) -> tuple[tuple[int, ...], str]:
        shape = {"W": self.shape[1:], "gamma": self.shape[:2]}.get(name)
        return (shape, "float64") if shape else (self.shape, self.dtype)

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
COMMUTATOR = """
s = sum(u[n,j,k]*xi[j,m,k] - xi[n,j,k]*u[j,m,k] for j)
du[n,m,k]  = -1im*G1*(W[n,k] - W[m,k])*u[n,m,k]
du[n,m,k] += 1im*G2*E*(s + (ueq[n,n,k] - ueq[m,m,k])*xi[n,m,k])
du[n,m,k] -= gamma[n,m]*u[n,m,k]
"""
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
PYTHON_PEERS = "JAX", "Numba", "NumPy", "numexpr"
WRITES = Target(speedup=1, of_ceiling=0.85)
READS = Target(speedup=1, of_ceiling=0.75)
LEVEL = Target(speedup=1)


def gauss(size: int, dtype: str = "float64") -> Workload:
    return Workload("gauss", GAUSS, (size,) * 3, dtype=dtype, cpu=Target(1.8), gpu=WRITES)


def grids(size: int, dtype: str) -> Iterator[Workload]:
    """The rows that a GPU runs in both precisions."""
    first = gauss(size, dtype)
    vary = dataclasses.replace
    yield first
    yield vary(first, name="vortex", formula="sin(x)*cos(y)*cos(z)", cpu=Target(2, of_ceiling=0.85))
    yield vary(first, name="ripple", formula=RIPPLE, cpu=Target(1.2), gpu=LEVEL)
    region = slice(1, -1), slice(2, -1), slice(1, -1)
    yield vary(first, name="interior", region=region, like=first, cpu=Target(per_point=1.15))
    for rank in range(2, 9):
        yield vary(
            first,
            name=f"rank {rank}",
            formula="exp(-sum(coords^2))",
            source="exp(-({}))".format("+".join(f"{x}^2" for x in "xyzuvwpq"[:rank])),
            shape=(int(size ** (3 / rank) + 1e-6),) * rank,
            peers=None if rank == 8 else ("C++", "CUDA"),
            like=first,
            cpu=Target(per_point=1.25),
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
            cpu=Target(of_ceiling=0.8),
            gpu=WRITES,
        )


def others(size: int) -> Iterator[Workload]:
    cube = (size,) * 3

    def scaled(at_384: int) -> int:
        return max(at_384 * size**3 // 384**3, 20)

    yield Workload(
        "stencil",
        STENCIL,
        cube,
        "west + east + south + north + down + up - 6*u",
        ("u",),
        region=(slice(1, -1),) * 3,
        kind="stencil",
        cpu=Target(1.2),
        gpu=READS,
    )
    in_c = Workload(
        "commutator C",
        COMMUTATOR,
        (4, 4, scaled(400_000)),
        arrays=("u", "xi", "ueq", "W", "gamma"),
        constants={"G1": 0.3, "G2": 0.7, "E": 1.1},
        dtype="complex128",
        kind="commutator",
        cpu=Target(2),
        gpu=READS,
    )
    yield in_c
    yield dataclasses.replace(
        in_c, name="commutator F", order="F", like=in_c, cpu=Target(2, per_point=1.5)
    )
    term = f"{GAUSS}*cos(x*y*z)"
    yield Workload("integral", f"sum({term})", cube, term, is_sum=True, cpu=Target(1.7), gpu=LEVEL)
    three = ("a", "b", "c")
    yield Workload(
        "arrays", "2*a + 3*b*c", (scaled(50_000_000),), "", three, cpu=Target(1.1), gpu=READS
    )
    yield Workload("deck", DECK, cube, constants=DECK_CONSTANTS, cpu=Target(1.5), gpu=LEVEL)


def kinds(size: int) -> Iterator[Workload]:
    """Other formulas and shapes, so that no tuning fits the rows above alone."""
    first = dataclasses.replace(gauss(size), cpu=LEVEL, gpu=LEVEL)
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
        known_sum=9 * n**3 * (n + 1) / (n - 1),
        peers=("C++", "Numba"),
    )


def cpu_rows(size: int) -> Iterator[Workload]:
    yield from grids(size, "float64")
    yield from coordinates(size, "float32")
    yield from others(size)
    yield Workload("small", "exp(-x*x-y*y)", (128, 128), cpu=Target(2, among=PYTHON_PEERS))
    yield dataclasses.replace(
        gauss(round(size * 10 ** (1 / 3))),
        name="tenfold",
        peers=(),
        like=gauss(size),
        cpu=Target(per_point=1),
    )
    yield from kinds(size)


def gpu_rows(size: int) -> Iterator[Workload]:
    # Singles get twice the points, for as many bytes.
    for dtype, own in (("float64", size), ("float32", size * 63 // 50)):
        for row in (*grids(own, dtype), *coordinates(own, dtype)):
            yield dataclasses.replace(row, name=f"{row.name} f{dtype[-2:]}", like=None)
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
