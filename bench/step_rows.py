"""The rows of scatter and steps: what each computes, how its peers write it, and its targets."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import gridjit as gj

from . import step_kernels
from .array_rows import ArrayRow, scaled
from .row import Input, Target

HISTOGRAMS = ("fast-histogram", "boost-histogram")
SEPARATE = "separate calls"


@dataclasses.dataclass(frozen=True, kw_only=True)
class StepRow(ArrayRow):
    """The `xp` of its forms is a `step_forms.Library`. Its loops also see `T`, the threads.

    `peers` are those on a CPU. No contender changes the arrays, so each call does the same work.
    """

    # By name, `gj.cells` or the like and its arguments.
    axes: dict[str, tuple[Any, ...]] = dataclasses.field(default_factory=dict)
    result: str = ""  # The one array that is wanted, where the formula assigns several.
    prepare: Callable[..., None] | None = None  # Turns the random arrays into the inputs.
    # What loops and kernels may write besides `out`. It is allocated before they are timed.
    scratch: dict[str, Input] = dataclasses.field(default_factory=dict)
    launch_order: tuple[int, ...] = ()  # By default, each launch once.
    one_step: str = ""  # For separate calls: it writes `p` from `u`.
    is_cold: bool = False  # Each turn is the first call of a new process.
    tolerance: float = 1e-10
    has_ceiling: bool = False
    is_in_mean: bool = False

    def peers_on(self, device: str) -> tuple[str, ...]:
        if device == "cpu":
            return self.peers or ()
        own = ("CUDA",) * bool(self.launches) + (SEPARATE,) * bool(self.one_step)
        return (*own, "CuPy", "torch.compile", "JAX")


def histogram(size: int) -> StepRow:
    n, bins = scaled(10_000_000, size), scaled(256, size, 2)
    return StepRow(
        "histogram of pairs",
        "sum(1 for p if a[p] in x and b[p] in y)",
        (bins, bins),
        arrays=dict.fromkeys("ab", Input((n,))),
        axes=dict.fromkeys("xy", (gj.cells, 0, 1, bins)),
        dtype="int64",
        extents={"N": n, "B": bins},
        forms=("xp.histogram(a, b, None, B, 1.0)",),
        launches=step_kernels.histogram(n, bins),
        peers=HISTOGRAMS,
        cpu=Target(1.2),
    )


def histogram_of_formulas(size: int) -> StepRow:
    n, bins = scaled(10_000_000, size), scaled(256, size, 2)
    form = """
        radius = xp.where(c > 0.2, xp.sqrt(a*a + b*b), -1.0)
        xp.histogram(radius, xp.arctan2(b, a), w, B, TOP)"""
    return StepRow(
        "histogram of formulas",
        "sum(w[p] for p if c[p] > 0.2 and sqrt(a[p]^2 + b[p]^2) in x and atan2(b[p], a[p]) in y)",
        (bins, bins),
        arrays=dict.fromkeys("abcw", Input((n,))),
        constants={"TOP": 1.5},
        axes=dict.fromkeys("xy", (gj.cells, 0, 1.5, bins)),
        extents={"N": n, "B": bins},
        forms=(form,),
        launches=step_kernels.histogram_of_formulas(n, bins),
        peers=HISTOGRAMS,
        cpu=Target(3),
    )


def deposit(size: int) -> StepRow:
    n, side, threads = scaled(10_000_000, size), scaled(128, size, 3), gj.info()["threads"]
    formula = """
        X = G*x[p]; Y = G*y[p]; Z = G*z[p]
        share(s, corner) = corner ? s - floor(s) : 1 - (s - floor(s))
        weight = q[p]*share(X, a)*share(Y, b)*share(Z, c)
        rho[wrap(floor(X) + a), wrap(floor(Y) + b), wrap(floor(Z) + c)] += weight"""
    form = """
        def corners(s):
            cell = xp.floor(G*s)
            at, share = xp.index(cell), G*s - cell
            return (at, 1 - share), ((at + 1) % G, share)
        total, xs, ys, zs = rho.reshape(-1), corners(x), corners(y), corners(z)
        for i, wi in xs:
            for j, wj in ys:
                for k, wk in zs:
                    total = total + xp.bins((i*G + j)*G + k, q*wi*wj*wk, G**3)
        total.reshape(G, G, G)"""
    particle = """
                X, Y, Z = G*x[p], G*y[p], G*z[p]
                i0, j0, k0 = int(X), int(Y), int(Z)
                i1 = i0 + 1 if i0 + 1 < G else i0 + 1 - G
                j1 = j0 + 1 if j0 + 1 < G else j0 + 1 - G
                k1 = k0 + 1 if k0 + 1 < G else k0 + 1 - G
                a1, b1, c1 = q[p]*(X - i0), Y - j0, Z - k0
                a0, b0, c0 = q[p] - a1, 1 - b1, 1 - c1"""
    particle += "".join(
        f"\n                {{0}}i{a},j{b},k{c}] += a{a}*b{b}*c{c}"
        for a, b, c in np.ndindex(2, 2, 2)
    )
    serial = f"""
        for i in range(G):
            for j in range(G):
                for k in simd(G):
                    out[i,j,k] = rho[i,j,k]
        for p in range(N):{particle.format("out[")}"""
    private = f"""
        for t in prange(T):
            for i in range(G):
                for j in range(G):
                    for k in simd(G):
                        own[t,i,j,k] = 0.0
            for p in range(t*N//T, (t + 1)*N//T):{particle.format("own[t,")}
        for plane in prange(G):
            for j in range(G):
                for k in simd(G):
                    out[plane,j,k] = rho[plane,j,k]
                for thread in range(T):
                    for k in simd(G):
                        out[plane,j,k] += own[thread,plane,j,k]"""
    return StepRow(
        "cloud in cell",
        formula,
        (side,) * 3,
        arrays=dict.fromkeys("xyzq", Input((n,))) | {"rho": Input((side,) * 3)},
        constants={"G": side},
        axes=dict.fromkeys("abc", (gj.range, 2)),
        extents={"N": n, "G": side, "T": threads},
        forms=(form,),
        loops=(serial, private),
        scratch={"own": Input((threads, side, side, side))},
        launches=step_kernels.deposit(n, side),
        peers=("C++", "Numba"),
        cpu=Target(1),
    )


def radial_profile(size: int) -> StepRow:
    # With an even side no point lies on a bin's edge, where rounding would choose its bin.
    side, threads = max(size // 2 * 2, 8), gj.info()["threads"]
    bins = side // 4
    formula = """
        s = x^2 + y^2 + z^2
        mean(exp(-s)*(1 + (x*y - z)^2) for x, y, z if sqrt(s) in r)"""
    slab = """
        line = xp.arange(N)*H - 3
        def binned(x):
            x, y, z = x[:,None,None], line[:,None], line
            s = x*x + y*y + z*z
            at = xp.index(xp.sqrt(s)*(B/3)).clip(0, B).reshape(-1)
            f = (xp.exp(-s)*(1 + (x*y - z)**2)).reshape(-1)
            return xp.stack([xp.bins(at, f, B + 1), xp.bins(at, None, B + 1)])"""
    whole = """
        total, count = binned(line)
        total[:B]/count[:B]"""
    by_planes = """
        total, count = sum(binned(line[i:i+1]) for i in range(N))
        out[...] = total[:B]/count[:B]"""
    # The roots have a loop of their own, which runs in vectors. Threads share no cache line.
    loop = """
        for t in prange(T):
            places = empty(N)
            for b in range(B):
                own[t,b,0], own[t,b,1] = 0.0, 0.0
            for i in range(t*N//T, (t + 1)*N//T):
                for j in range(N):
                    x, y = i*H - 3, j*H - 3
                    for k in simd(N):
                        places[k] = sqrt(x*x + y*y + (k*H - 3)**2)*(B/3.0)
                    for k in range(N):
                        if places[k] < B:
                            z, at = k*H - 3, int(places[k])
                            own[t,at,0] += exp(-(x*x + y*y + z*z))*(1 + (x*y - z)**2)
                            own[t,at,1] += 1.0
        for b in range(B):
            total, count = 0.0, 0.0
            for thread in range(T):
                total += own[thread,b,0]
                count += own[thread,b,1]
            out[b] = total/count"""
    return StepRow(
        "radial profile",
        formula,
        (bins,),
        axes=dict.fromkeys("xyz", (gj.linspace, -3, 3, side)) | {"r": (gj.cells, 0, 3, bins)},
        constants={"H": 6 / (side - 1)},
        extents={"N": side, "B": bins, "T": threads},
        forms=(slab + whole,),
        in_place=(slab + by_planes,),
        loops=(loop,),
        scratch={"own": Input((threads, bins + 8, 2))},
        launches=step_kernels.radial_profile(side, bins),
        peers=("NumPy", "Numba"),
        cpu=Target(3),
    )


def running_sum(size: int) -> StepRow:
    n = scaled(30_000_000, size)
    in_blocks = """
        total = 0.0
        for first in range(0, N, 32768):
            part = slice(first, first + 32768)
            terms = a[part]*b[part]
            terms[0] += total
            total = xp.cumsum(terms, out=out[part])[-1]"""
    serial = """
        total = 0.0
        for i in range(N):
            total += a[i]*b[i]
            out[i] = total"""
    two_passes = """
        before = empty(T)
        for t in prange(T):
            part = 0.0
            for i in simd(t*N//T, (t + 1)*N//T if t < T - 1 else 0):
                part += a[i]*b[i]
            before[t] = part
        for t in prange(T):
            total = 0.0
            for other in range(t):
                total += before[other]
            for i in range(t*N//T, (t + 1)*N//T):
                total += a[i]*b[i]
                out[i] = total"""
    return StepRow(
        "cumsum",
        "c[j] = cumsum(a[j]*b[j] for j)",
        (n,),
        arrays=dict.fromkeys("ab", Input((n,))),
        extents={"N": n, "T": gj.info()["threads"]},
        forms=("xp.cumsum(a*b, 0)",),
        in_place=("xp.cumsum(xp.multiply(a, b, out=out), out=out)", in_blocks),
        loops=(serial, two_passes),
        has_ceiling=True,
        peers=("NumPy", "Numba"),
        cpu=Target(1.3),
    )


def _zero_edges(**arrays: Any) -> None:
    for array in arrays.values():
        for d in range(array.ndim):
            np.moveaxis(array, d, 0)[[0, -1]] = 0


def _steps(at_384: int, size: int) -> int:
    """Even, so that two buffers end as they began."""
    return max(round(at_384 * min(size / 384, 1) ** 3) // 2 * 2, 6)


_AGAINST_CALLS_AND_DEVITO = Target(1.8, SEPARATE, also=(1.5, "Devito"))


def heat(size: int) -> StepRow:
    n, steps = scaled(4000, size, 2), _steps(100, size)
    step = "u[i,j] + c*(u[i-1,j] + u[i+1,j] + u[i,j-1] + u[i,j+1] - 4*u[i,j])"
    form = """
        def step(u):
            return (xp.interior(lambda around, u: u + c*(around - 4*u), u),)
        xp.repeat(steps, step, u)[0]"""
    return StepRow(
        "heat 2-D",
        f"repeat steps {{ u[i,j] = {step} }}",
        (n, n),
        arrays={"u": Input((n, n))},
        constants={"c": 0.2, "steps": steps},
        prepare=_zero_edges,
        extents={"N": n},
        forms=(form,),
        one_step=f"p[i,j] = {step}",
        scratch={"spare": Input((n, n))},
        launches=step_kernels.heat(n),
        launch_order=(0, 1, *(2, 1) * (steps // 2 - 1)),
        peers=(SEPARATE, "Devito"),
        cpu=_AGAINST_CALLS_AND_DEVITO,
    )


def wave(size: int) -> StepRow:
    n, steps = scaled(256, size, 3), _steps(100, size)
    around = "u[i-1,j,k] + u[i+1,j,k] + u[i,j-1,k] + u[i,j+1,k] + u[i,j,k-1] + u[i,j,k+1]"
    step = f"2*u[i,j,k] - p[i,j,k] + c*({around} - 6*u[i,j,k])"
    form = """
        def step(u, p):
            return xp.interior(lambda around, u, p: 2*u - p + c*(around - 6*u), u, p), u
        xp.repeat(steps, step, u, p)[0]"""
    return StepRow(
        "wave 3-D",
        f"repeat steps {{ v[i,j,k] = {step}; p[i,j,k] = u[i,j,k]; u[i,j,k] = v[i,j,k] }}",
        (n, n, n),
        arrays=dict.fromkeys("up", Input((n, n, n))),
        constants={"c": 0.2, "steps": steps},
        result="u",
        prepare=_zero_edges,
        extents={"N": n},
        forms=(form,),
        one_step=f"p[i,j,k] = {step}",
        scratch={"spare": Input((n, n, n))},
        launches=step_kernels.wave(n),
        launch_order=(0, 1, *(2, 3) * (steps // 2 - 1)),
        peers=(SEPARATE, "Devito"),
        cpu=_AGAINST_CALLS_AND_DEVITO,
    )


def _seeds(u: Any, v: Any) -> None:
    """Noisy squares, which grow into a pattern. Noise alone would fade, and leave none to check."""
    along = np.arange(len(u)) % 64 < 16
    inside = along[:, None] & along
    u[...], v[...] = np.where(inside, 0.5 + 0.1 * u, 1), np.where(inside, 0.25 + 0.1 * v, 0)


def gray_scott(size: int) -> StepRow:
    n, steps = scaled(256, size, 2), _steps(10_000, size)
    formula = """
        lap(a) = a[wrap(i-1),j] + a[wrap(i+1),j] + a[i,wrap(j-1)] + a[i,wrap(j+1)] - 4*a[i,j]
        repeat steps {
            r[i,j] = u[i,j]*v[i,j]^2
            u[i,j] += Du*lap(u) - r[i,j] + F*(1 - u[i,j])
            v[i,j] += Dv*lap(v) + r[i,j] - (F + K)*v[i,j]
        }"""
    rolled = """
        def lap(a):
            return sum(xp.roll(a, by, axis) for axis in (0, 1) for by in (1, -1)) - 4*a"""
    padded = """
        def lap(a):
            tall = xp.concatenate([a[-1:], a, a[:1]], 0)
            wide = xp.concatenate([a[:,-1:], a, a[:,:1]], 1)
            return tall[:-2] + tall[2:] + wide[:,:-2] + wide[:,2:] - 4*a"""
    form = """
        def step(u, v):
            r = u*v*v
            return u + Du*lap(u) - r + F*(1 - u), v + Dv*lap(v) + r - (F + K)*v
        xp.repeat(steps, step, u, v)[1]"""

    def point(indent: int, j: str, left: str, right: str) -> str:
        def lap(f: int) -> str:
            places = f"up,{j}", f"down,{j}", f"i,{left}", f"i,{right}"
            return " + ".join(f"own[now,{f},{at}]" for at in places)

        lines = [
            f"a, b = own[now,0,i,{j}], own[now,1,i,{j}]",
            f"own[1-now,0,i,{j}] = a + Du*({lap(0)} - 4*a) - a*b*b + F*(1 - a)",
            f"own[1-now,1,i,{j}] = b + Dv*({lap(1)} - 4*b) + a*b*b - (F + K)*b",
        ]
        return ("\n" + " " * indent).join(lines)

    loop = f"""
        for row in range(N):
            for j in simd(N):
                own[0,0,row,j], own[0,1,row,j] = u[row,j], v[row,j]
        for step in range(steps):
            now = step % 2
            for i in prange(N):
                up, down = (i + N - 1) % N, (i + 1) % N
                {point(16, "0", "N-1", "1")}
                for j in simd(N - 2):
                    {point(20, "j+1", "j", "j+2")}
                {point(16, "N-1", "N-2", "0")}
        for row in range(N):
            for j in simd(N):
                out[row,j] = own[0,1,row,j]"""
    return StepRow(
        "Gray-Scott",
        formula,
        (n, n),
        arrays=dict.fromkeys("uv", Input((n, n))),
        constants={"Du": 0.16, "Dv": 0.08, "F": 0.06, "K": 0.062, "steps": steps},
        result="v",
        prepare=_seeds,
        extents={"N": n},
        forms=(padded + form, rolled + form),
        # Without threads, Numba compiles far sooner.
        loops=(loop, loop.replace("prange", "range")),
        scratch={"own": Input((2, 2, n, n))},
        launches=step_kernels.gray_scott(n),
        launch_order=(0, *(1, 2) * (steps // 2), 3),
        is_cold=True,
        tolerance=1e-7,  # The growing pattern magnifies rounding.
        peers=("py-pde", "JAX", "Numba"),
        cpu=Target(2),
    )


def against_peers(size: int) -> Iterator[StepRow]:
    yield from (histogram(size), histogram_of_formulas(size), deposit(size), radial_profile(size))
    yield from (running_sum(size), heat(size), wave(size), gray_scott(size))
