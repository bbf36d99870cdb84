"""The rows of arrays: what each computes, how its peers write it, and its targets."""

import dataclasses
import math
from collections.abc import Iterator, Sequence

from . import array_kernels
from .row import NEAR_COPY, Input, Row, Target


@dataclasses.dataclass(frozen=True, kw_only=True)
class ArrayRow(Row):
    """Each tuple of sources has ways to write a peer, of which the fastest counts.

    Sources see the arrays, the constants and the extents. In Fortran order they get the arrays
    transposed and every subscript reversed, so each subscript must be written in full.
    """

    extents: dict[str, int]
    # Expressions of whole arrays in the library `xp`, which give the slice `part` of the result.
    # The first is also the reference. `pair` makes complex numbers of their parts.
    forms: tuple[str, ...]
    # How much of the result's axis `batch` keeps the first form's temporaries in the cache.
    # With none, there is only the whole.
    block: int = 0
    batch: int = 0
    is_pairwise: bool = False  # Its temporaries are far larger than its arrays.
    in_place: tuple[str, ...] = ()  # Calls that write `out`, for NumPy and CuPy.
    loops: tuple[str, ...] = ()  # For C++ and Numba, in the dialect of loops.py.
    launches: Sequence[array_kernels.Launch] = ()
    results: tuple[str, ...] = ()  # The names of the result's rows, if gridjit has them apart.
    like: "ArrayRow | None" = None
    is_in_mean: bool = True

    @property
    def numbers(self) -> dict[str, float]:
        return {**self.extents, **self.constants}

    @property
    def out_shape(self) -> tuple[int, ...]:
        return self.shape

    @property
    def points(self) -> int:
        return math.prod(self.shape)


MATMUL = "xp.matmul(a, b, out=out)"


def scaled(at_384: int, size: int, power: int = 1) -> int:
    """An extent such that the work, which goes with this power of it, follows a grid's points."""
    return max(round(at_384 * math.pow(size / 384, 3 / power)), 20)


def commutator(size: int, bands: int, order: str) -> ArrayRow:
    n = scaled(6_400_000 // bands**2, size)
    matrices = Input((bands, bands, n), "complex128")
    formula = """
        s = sum(u[n,j,k]*xi[j,m,k] - xi[n,j,k]*u[j,m,k] for j)
        du[n,m,k]  = -1im*G1*(W[n,k] - W[m,k])*u[n,m,k]
        du[n,m,k] += 1im*G2*E*(s + (ueq[n,n,k] - ueq[m,m,k])*xi[n,m,k])
        du[n,m,k] -= gamma[n,m]*u[n,m,k]"""
    form = """
        u, xi, W = u[:,:,part], xi[:,:,part], W[:,part]
        level = ueq[list(range(B)), list(range(B)), part]
        s = (level[:,None,:] - level[None,:,:])*xi
        for j in range(B):
            s = s + u[:,j,None,:]*xi[None,j,:,:] - xi[:,j,None,:]*u[None,j,:,:]
        s*(1j*G2*E) - u*pair(gamma[:,:,None], G1*(W[:,None,:] - W[None,:,:]))"""
    in_c = """
        for block in prange((N + BLOCK - 1)//BLOCK):
            for n in range(B):
                for m in range(B):
                    for k in simd(block*BLOCK, min(block*BLOCK + BLOCK, N)):"""
    in_fortran = """
        for k in prange(N):
                for m in unrolled(B):
                    for n in simd(B):"""
    element = """
                        s = (ueq[n,n,k] - ueq[m,m,k])*xi[n,m,k]
                        for j in unrolled(B):
                            s += u[n,j,k]*xi[j,m,k] - xi[n,j,k]*u[j,m,k]
                        rate = complex(gamma[n,m], G1*(W[n,k] - W[m,k]))
                        out[n,m,k] = complex(0.0, G2*E)*s - rate*u[n,m,k]"""
    # GCC leaves that one scalar, but not with the parts of the numbers apart.
    in_fortran_by_parts = """
        for k in prange(N):
            z = empty(B, B, 4)
            level = empty(B, 2)
            for m in range(B):
                level[m,0], level[m,1] = ueq[m,m,k].real, ueq[m,m,k].imag
                for n in simd(B):
                    z[n,m,0], z[n,m,1] = u[n,m,k].real, u[n,m,k].imag
                    z[n,m,2], z[n,m,3] = xi[n,m,k].real, xi[n,m,k].imag
            for m in range(B):
                for n in simd(B):
                    s = complex(level[n,0] - level[m,0], level[n,1] - level[m,1])
                    s = s*complex(z[n,m,2], z[n,m,3])
                    for j in unrolled(B):
                        s += (complex(z[n,j,0], z[n,j,1])*complex(z[j,m,2], z[j,m,3])
                              - complex(z[n,j,2], z[n,j,3])*complex(z[j,m,0], z[j,m,1]))
                    rate = complex(gamma[n,m], G1*(W[n,k] - W[m,k]))
                    out[n,m,k] = complex(0.0, G2*E)*s - rate*complex(z[n,m,0], z[n,m,1])"""
    return ArrayRow(
        f"commutator {order}" if bands == 4 else f"commutator {bands} {order}",
        formula,
        matrices.shape,
        arrays=dict.fromkeys(("u", "xi", "ueq"), matrices)
        | {"W": Input((bands, n)), "gamma": Input((bands, bands))},
        constants={"G1": 0.3, "G2": 0.7, "E": 1.1},
        dtype="complex128",
        order=order,
        extents={"B": bands, "N": n, "BLOCK": 8192 // bands**2},
        forms=(form,),
        block=8192 // bands**2,
        batch=2,
        loops=(in_c + element,) if order == "C" else (in_fortran + element, in_fortran_by_parts),
        launches=array_kernels.commutator(bands, n, order),
        cpu=Target(1.2, of_ceiling=0.8),
        gpu=NEAR_COPY,
    )


def matrix_product(size: int) -> ArrayRow:
    # The loops take four terms at once.
    n = scaled(1000, size, 3) // 4 * 4
    loop = """
        for block in prange((N + 31)//32):
            first, last = 32*block, min(32*block + 32, N)
            for i in range(first, last):
                for j in simd(N):
                    out[i,j] = 0.0
            for four in range(N//4):
                for i in range(first, last):
                    k = 4*four
                    a0, a1, a2, a3 = a[i,k], a[i,k+1], a[i,k+2], a[i,k+3]
                    for j in simd(N):
                        out[i,j] += a0*b[k,j] + a1*b[k+1,j] + a2*b[k+2,j] + a3*b[k+3,j]"""
    return ArrayRow(
        "matrix product",
        "c[i,j] = sum(a[i,k]*b[k,j] for k)",
        (n, n),
        arrays=dict.fromkeys("ab", Input((n, n))),
        extents={"N": n},
        forms=("a @ b",),
        in_place=(MATMUL,),
        loops=(loop,),
        launches=array_kernels.matrix_product(n),
        has_ceiling=False,
        is_in_mean=False,
        cpu=Target(0.6, "NumPy"),
        gpu=Target(0.3, "cuBLAS"),
    )


def matrix_by_vector(size: int) -> ArrayRow:
    n = scaled(6000, size, 2)
    loop = """
        for i in prange(N):
            total = 0.0
            for j in simd(N):
                total += a[i,j]*b[j]
            out[i] = total"""
    return ArrayRow(
        "matrix by vector",
        "c[i] = sum(a[i,j]*b[j] for j)",
        (n,),
        arrays={"a": Input((n, n)), "b": Input((n,))},
        extents={"N": n},
        forms=("a @ b",),
        in_place=(MATMUL,),
        loops=(loop,),
        launches=array_kernels.matrix_by_vector(n),
        is_in_mean=False,
        cpu=Target(0.9, "NumPy"),
    )


def batch_first(size: int, side: int) -> ArrayRow:
    shape = scaled(12_500_000 // side**2, size), side, side
    loop = """
        for n in prange(N):
            for i in unrolled(B):
                for j in simd(B):
                    total = 0.0
                    for k in unrolled(B):
                        total += a[n,i,k]*b[n,k,j]
                    out[n,i,j] = total"""
    return ArrayRow(
        f"{side}x{side} batch first",
        "c[n,i,j] = sum(a[n,i,k]*b[n,k,j] for k)",
        shape,
        arrays=dict.fromkeys("ab", Input(shape)),
        extents={"B": side, "N": shape[0]},
        forms=("sum(a[part,:,k,None]*b[part,None,k,:] for k in range(B))", "a[part] @ b[part]"),
        block=32_768 // side**2,
        in_place=(MATMUL,),
        loops=(loop,),
        launches=array_kernels.batch_first(side, shape[0]),
        cpu=Target(1.3),
    )


def batch_last(size: int, side: int) -> ArrayRow:
    shape = side, side, scaled(12_500_000 // side**2, size)
    loop = """
        for block in prange((N + 511)//512):
            for i in range(B):
                for j in range(B):
                    for n in simd(512*block, min(512*block + 512, N)):
                        total = 0.0
                        for k in unrolled(B):
                            total += a[i,k,n]*b[k,j,n]
                        out[i,j,n] = total"""
    return ArrayRow(
        f"{side}x{side} batch last",
        "c[i,j,n] = sum(a[i,k,n]*b[k,j,n] for k)",
        shape,
        arrays=dict.fromkeys("ab", Input(shape)),
        extents={"B": side, "N": shape[2]},
        forms=("sum(a[:,k,None,part]*b[None,k,:,part] for k in range(B))",),
        block=32_768 // side**2,
        batch=2,
        in_place=("out[...] = xp.einsum('ikn,kjn->ijn', a, b)",),
        loops=(loop,),
        launches=array_kernels.batch_last(side, shape[2]),
        cpu=Target(1.3),
    )


def n_body(size: int) -> ArrayRow:
    n = scaled(8000, size, 2)
    formula = """
        d = pos[j,:] - pos[i,:]
        r2 = dot(d, d) + soft^2
        acc[i,:] = sum(mass[j]/(r2*sqrt(r2))*d for j)"""
    form = """
        x, y, z = [pos[:,c] - pos[part][:,c,None] for c in range(3)]
        r2 = x*x + y*y + z*z + soft*soft
        pull = mass/(r2*xp.sqrt(r2))
        xp.stack([(pull*x).sum(1), (pull*y).sum(1), (pull*z).sum(1)], 1)"""
    loop = """
        planar = empty(3, N)
        for j in range(N):
            for c in unrolled(3):
                planar[c,j] = pos[j,c]
        for i in prange(N):
            xi, yi, zi = pos[i,0], pos[i,1], pos[i,2]
            ax, ay, az = 0.0, 0.0, 0.0
            for j in simd(N):
                x, y, z = planar[0,j] - xi, planar[1,j] - yi, planar[2,j] - zi
                r2 = x*x + y*y + z*z + soft*soft
                pull = mass[j]/(r2*sqrt(r2))
                ax += pull*x
                ay += pull*y
                az += pull*z
            out[i,0], out[i,1], out[i,2] = ax, ay, az"""
    return ArrayRow(
        "N-body",
        formula,
        (n, 3),
        arrays={"pos": Input((n, 3)), "mass": Input((n,))},
        constants={"soft": 0.01},
        extents={"N": n},
        forms=(form,),
        block=2,
        is_pairwise=True,
        loops=(loop,),
        launches=array_kernels.n_body(n),
        has_ceiling=False,
        cpu=Target(1.3),
    )


def three_divisions(size: int) -> ArrayRow:
    """gridjit divides as written, where the peers' compilers are free to divide once."""
    row = n_body(size)
    formula = row.formula.replace("/(r2*sqrt(r2))*d", "*d/(r2*sqrt(r2))")
    name = "N-body, 3 divisions"
    return dataclasses.replace(
        row, name=name, formula=formula, peers=("C++",), is_in_mean=False, cpu=Target()
    )


def kernel_sum(size: int) -> ArrayRow:
    n = scaled(4000, size, 2)
    # The exponentials have a loop of their own, since Numba has none in vectors.
    along_dimensions = """
        for i in prange(N):
            squares = empty(N)
            for j in range(N):
                square = 0.0
                for k in simd(D):
                    square += (p[i,k] - q[j,k])**2
                squares[j] = square
            total = 0.0
            for j in simd(N):
                total += exp(-squares[j])
            out[i] = total"""
    along_points = """
        planar = empty(D, N)
        for j in range(N):
            out[j] = 0.0
            for k in range(D):
                planar[k,j] = q[j,k]
        for block in prange((N + 31)//32):
            squares = empty(128)
            for tile in range((N + 127)//128):
                count = min(128, N - 128*tile)
                for i in range(32*block, min(32*block + 32, N)):
                    for j in simd(count):
                        square = 0.0
                        for k in unrolled(D):
                            square += (p[i,k] - planar[k,128*tile+j])**2
                        squares[j] = square
                    total = 0.0
                    for j in simd(count):
                        total += exp(-squares[j])
                    out[i] += total"""
    return ArrayRow(
        "kernel sum",
        "s[i] = sum(exp(-sum((p[i,k] - q[j,k])^2 for k)) for j)",
        (n,),
        arrays=dict.fromkeys("pq", Input((n, 32))),
        extents={"N": n, "D": 32},
        forms=("xp.exp(-((p[part][:,None] - q)**2).sum(2)).sum(1)",),
        block=1,
        is_pairwise=True,
        loops=(along_dimensions, along_points),
        launches=array_kernels.kernel_sum(n),
        has_ceiling=False,
        cpu=Target(2),
    )


def nearest_centre(size: int) -> ArrayRow:
    n = scaled(400_000, size)
    along_dimensions = """
        for i in prange(N):
            least, nearest = 1e300, 0
            for j in range(C):
                square = 0.0
                for k in simd(D):
                    square += (p[i,k] - c[j,k])**2
                if square < least:
                    least, nearest = square, j
            out[i] = nearest"""
    along_points = """
        for block in prange((N + 255)//256):
            first = 256*block
            count = min(256, N - first)
            planar = empty(D, 256)
            least = empty(256)
            for i in range(count):
                least[i], out[first+i] = 1e300, 0
                for k in unrolled(D):
                    planar[k,i] = p[first+i,k]
            for j in range(C):
                for i in simd(count):
                    square = 0.0
                    for k in unrolled(D):
                        square += (planar[k,i] - c[j,k])**2
                    before, nearest = least[i], out[first+i]
                    out[first+i] = j if square < before else nearest
                    least[i] = min(square, before)"""
    return ArrayRow(
        "nearest centre",
        "label[i] = argmin(sum((p[i,k] - c[j,k])^2 for k) for j)",
        (n,),
        arrays={"p": Input((n, 8)), "c": Input((64, 8))},
        dtype="int64",
        extents={"N": n, "C": 64, "D": 8},
        forms=(
            "sum((p[part][:,k,None] - c[:,k])**2 for k in range(D)).argmin(1)",
            "((p[part][:,None] - c)**2).sum(2).argmin(1)",
        ),
        block=512,
        is_pairwise=True,
        loops=(along_dimensions, along_points),
        launches=array_kernels.nearest_centre(n, 64 * 8),
        has_ceiling=False,
        cpu=Target(2),
    )


def convolution(size: int) -> ArrayRow:
    n = scaled(3000, size, 2) - 6
    by_points = """
        for i in prange(N):
            for j in simd(N):
                total = 0.0
                for a in unrolled(K):
                    for b in unrolled(K):
                        total += w[a,b]*u[i+a,j+b]
                out[i,j] = total"""
    by_rows = """
        for i in prange(N):
            for j in simd(N):
                out[i,j] = 0.0
            for a in range(K):
                for j in simd(N):
                    total = out[i,j]
                    for b in unrolled(K):
                        total += w[a,b]*u[i+a,j+b]
                    out[i,j] = total"""
    return ArrayRow(
        "convolution",
        "v[i,j] = sum(w[a,b]*u[i+a,j+b] for a, b)",
        (n, n),
        arrays={"u": Input((n + 6, n + 6)), "w": Input((7, 7))},
        extents={"N": n, "K": 7},
        forms=("sum(w[a,b]*u[a:a+N,b:b+N][part] for a in range(K) for b in range(K))",),
        block=8,
        loops=(by_points, by_rows),
        launches=array_kernels.convolution(n),
        cpu=Target(1.5),
    )


def periodic_stencil(size: int) -> ArrayRow:
    n = scaled(4000, size, 2)
    in_place = """
        xp.multiply(u, -4, out=out)
        for to, of in (out, u), (out.T, u.T):
            to[1:] += of[:-1]
            to[:-1] += of[1:]
            to[0] += of[-1]
            to[-1] += of[0]"""
    rolled = "xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1) - 4*u"
    padded = """
        tall = xp.concatenate([u[-1:], u, u[:1]], 0)
        wide = xp.concatenate([u[:,-1:], u, u[:,:1]], 1)
        tall[:-2] + tall[2:] + wide[:,:-2] + wide[:,2:] - 4*u"""
    loop = """
        for i in prange(N):
            up, down = (i + N - 1) % N, (i + 1) % N
            out[i,0] = u[up,0] + u[down,0] + u[i,N-1] + u[i,1] - 4*u[i,0]
            for j in simd(1, N - 1):
                out[i,j] = u[up,j] + u[down,j] + u[i,j-1] + u[i,j+1] - 4*u[i,j]
            out[i,N-1] = u[up,N-1] + u[down,N-1] + u[i,N-2] + u[i,0] - 4*u[i,N-1]"""
    return ArrayRow(
        "periodic stencil",
        "v[i,j] = u[wrap(i-1),j] + u[wrap(i+1),j] + u[i,wrap(j-1)] + u[i,wrap(j+1)] - 4*u[i,j]",
        (n, n),
        arrays={"u": Input((n, n))},
        extents={"N": n},
        forms=(rolled, padded),
        in_place=(in_place,),
        loops=(loop,),
        launches=array_kernels.periodic_stencil(n),
        cpu=Target(1.1),
    )


def moments(size: int) -> ArrayRow:
    n = scaled(30_000_000, size)
    loop = """
        total, squares, least, most = 0.0, 0.0, a[0], a[0]
        for i in prange(N):
            total += a[i]
            squares += a[i]*a[i]
            least = min(least, a[i])
            most = max(most, a[i])
        out[0], out[1], out[2], out[3] = total, squares, least, most"""
    return ArrayRow(
        "moments",
        "[sum(a), sum(a^2), min(a), max(a)]",
        (4,),
        arrays={"a": Input((n,))},
        extents={"N": n},
        forms=("xp.stack([a.sum(), (a*a).sum(), a.min(), a.max()])",),
        in_place=("out[...] = xp.stack([a.sum(), a @ a, a.min(), a.max()])",),
        loops=(loop,),
        launches=array_kernels.moments(n),
        cpu=Target(1),
        gpu=NEAR_COPY,
    )


def gather(size: int) -> ArrayRow:
    n = scaled(20_000_000, size)
    return ArrayRow(
        "gather",
        "v[i] = 2*t[id[i]]",
        (n,),
        arrays={"t": Input((1000,)), "id": Input((n,), "int64", 1000)},
        extents={"N": n},
        forms=("2*t[id[part]]",),
        block=16_384,
        loops=("for i in prange(N): out[i] = 2*t[id[i]]",),
        launches=array_kernels.elementwise(n, "out[e] = 2 * t[id[e]];"),
        cpu=Target(1),
    )


def grey_level(size: int) -> ArrayRow:
    # The CUDA kernel takes four pixels at once.
    n = scaled(4000, size, 2) // 2 * 2
    form = """
        r, g, b = [xp.asarray(rgb[part,:,c], dtype=xp.float32) for c in range(3)]
        0.299*r + 0.587*g + 0.114*b"""
    loop = """
        for i in prange(N):
            for j in simd(N):
                r, g, b = float32(rgb[i,j,0]), float32(rgb[i,j,1]), float32(rgb[i,j,2])
                out[i,j] = float32(0.299)*r + float32(0.587)*g + float32(0.114)*b"""
    return ArrayRow(
        "grey level",
        "grey[i,j] = 0.299*rgb[i,j,0] + 0.587*rgb[i,j,1] + 0.114*rgb[i,j,2]",
        (n, n),
        arrays={"rgb": Input((n, n, 3), "uint8", 256)},
        dtype="float32",
        extents={"N": n},
        forms=(form,),
        block=8,
        loops=(loop,),
        launches=array_kernels.grey_level(n),
        cpu=Target(1.2),
    )


def small_call() -> ArrayRow:
    return ArrayRow(
        "small call",
        "2*a + 3*b",
        (1000,),
        arrays=dict.fromkeys("ab", Input((1000,))),
        extents={"N": 1000},
        forms=("2*a + 3*b",),
        loops=("for i in simd(N): out[i] = 2*a[i] + 3*b[i]",),
        launches=array_kernels.elementwise(1000, "out[e] = 2 * a[e] + 3 * b[e];"),
        is_fresh=True,
        is_short=True,
        has_ceiling=False,
        # Loops and kernels written by hand allocate nothing and check nothing.
        cpu=Target(1.2, "NumPy"),
        gpu=Target(1, "CuPy"),
    )


def against_peers(size: int) -> Iterator[ArrayRow]:
    yield from (commutator(size, bands, order) for bands in (4, 2, 8) for order in "CF")
    yield from (matrix_product(size), matrix_by_vector(size))
    yield from (make(size, side) for side in (4, 8) for make in (batch_first, batch_last))
    yield from (n_body(size), kernel_sum(size), nearest_centre(size), convolution(size))
    yield from (periodic_stencil(size), moments(size), gather(size), grey_level(size))
    yield small_call()


def against_itself(size: int) -> Iterator[ArrayRow]:
    """What the way that a formula is written costs, as when several results use a costly term."""
    yield three_divisions(size)
    n = scaled(10_000_000, size)

    def row(name: str, formula: str, shape: tuple[int, ...], form: str) -> ArrayRow:
        return ArrayRow(
            name,
            formula,
            shape,
            arrays={"a": Input((n,))},
            extents={},
            forms=(f"t = xp.exp(xp.sin(a))*xp.log(2 + a)\n{form}",),
            peers=(),
            has_ceiling=False,
            is_in_mean=False,
        )

    term = "t = exp(sin(a))*log(2 + a)"
    five = row(
        "five sums",
        f"{term}; [sum(t), sum(t*a), sum(t*a^2), sum(t*a^3), sum(t^2)]",
        (5,),
        "xp.array([t.sum(), t @ a, t @ (a*a), t @ (a*a*a), t @ t])",
    )
    one = row("one sum", f"{term}; sum(t)", (), "t.sum()")
    yield dataclasses.replace(five, like=one, cpu=Target(of_like=1.3))

    indexed, both = "t = exp(sin(a[i]))*log(2 + a[i])", "xp.stack([t*a, t + a])"
    two = row("two results", f"{indexed}; p[i] = t*a[i]; q[i] = t + a[i]", (2, n), both)
    vector = row("a vector", f"{indexed}; v[:,i] = [t*a[i], t + a[i]]", (2, n), both)
    yield dataclasses.replace(two, results=("p", "q"), like=vector, cpu=Target(of_like=1.1))
