"""The array rows' hand-written CUDA kernels.

Each sees its thread's number `i`, the row's extents and constants, `out` and the arrays by name,
and `partial`, for what one launch hands to the next.
"""

from typing import NamedTuple

THREADS = 256
PARTIAL_DOUBLES = 4096


class Launch(NamedTuple):
    body: str
    threads: int
    shared_doubles: int = 0  # In the array `shared`.


def _blocks(count: int, per_block: int) -> int:
    """The threads of enough blocks."""
    return -(-count // per_block) * THREADS


def _tree(step: str, least: int = 1) -> str:
    """Folds the block's threads in halves, until `least` are left."""
    return f"""
    for (unsigned half = {THREADS // 2}; half >= {least}; half /= 2) {{
      __syncthreads();
      const unsigned t = threadIdx.x, o = t + half;
      if (t < half) {{ {step} }}
    }}"""


def commutator(bands: int, n: int, order: str) -> list[Launch]:
    # In both orders, the elements of a matrix are in neighbouring warps, which share the cache.
    places = {
        "C": """
        const unsigned k = i / (32 * B * B) * 32 + i % 32, m = i / 32 % B, n = i / (32 * B) % B;
        if (k >= N) return;
        auto at = [&](unsigned a, unsigned b) { return (a * B + b) * N + k; };
        const double shift = W[n * N + k] - W[m * N + k], decay = gamma[n * B + m];""",
        "F": """
        const unsigned n = i % B, m = i / B % B, k = i / (B * B);
        if (k >= N) return;
        auto at = [&](unsigned a, unsigned b) { return (k * B + b) * B + a; };
        const double shift = W[k * B + n] - W[k * B + m], decay = gamma[m * B + n];""",
    }
    element = """
    complex s{0, 0};
    auto add = [&](double sign, complex a, complex b) {
      s.x += sign * (a.x * b.x - a.y * b.y);
      s.y += sign * (a.x * b.y + a.y * b.x);
    };
    #pragma unroll
    for (unsigned j = 0; j < B; ++j)
      add(1, u[at(n, j)], xi[at(j, m)]), add(-1, xi[at(n, j)], u[at(j, m)]);
    add(1, ueq[at(n, n)], xi[at(n, m)]), add(-1, ueq[at(m, m)], xi[at(n, m)]);
    const complex own = u[at(n, m)];
    out[at(n, m)] = {G1 * shift * own.y - G2 * E * s.y - decay * own.x,
                     G2 * E * s.x - G1 * shift * own.x - decay * own.y};"""
    return [Launch(places[order] + element, (n + 31) // 32 * 32 * bands**2)]


def matrix_product(n: int) -> list[Launch]:
    # A block has a tile of 64 by 64 and 16 terms at a time, and a thread has 4 by 4 of the tile.
    body = """
    const unsigned tiles = (N + 63) / 64, x = threadIdx.x % 16, y = threadIdx.x / 16;
    const unsigned top = blockIdx.x / tiles * 64, left = blockIdx.x % tiles * 64;
    double *as = shared, *bs = shared + 1024, total[4][4] = {};
    for (unsigned first = 0; first < N; first += 16) {
      for (unsigned r = 0; r < 4; ++r) {
        const unsigned row = top + y + 16 * r, column = left + x + 16 * r;
        as[(y + 16 * r) * 16 + x] = row < N && first + x < N ? a[row * N + first + x] : 0;
        bs[y * 64 + x + 16 * r] = column < N && first + y < N ? b[(first + y) * N + column] : 0;
      }
      __syncthreads();
      #pragma unroll
      for (unsigned k = 0; k < 16; ++k)
        for (unsigned r = 0; r < 4; ++r)
          for (unsigned c = 0; c < 4; ++c)
            total[r][c] += as[(y + 16 * r) * 16 + k] * bs[k * 64 + x + 16 * c];
      __syncthreads();
    }
    for (unsigned r = 0; r < 4; ++r)
      for (unsigned c = 0; c < 4; ++c) {
        const unsigned row = top + y + 16 * r, column = left + x + 16 * c;
        if (row < N && column < N) out[row * N + column] = total[r][c];
      }"""
    return [Launch(body, (-(-n // 64)) ** 2 * THREADS, 2048)]


def matrix_by_vector(n: int) -> list[Launch]:
    body = f"""
    const double* row = a + (unsigned long long)blockIdx.x * N;
    double total = 0;
    #pragma unroll 4
    for (unsigned j = threadIdx.x; j < N; j += {THREADS}) total += row[j] * b[j];
    shared[threadIdx.x] = total;
    {_tree("shared[t] += shared[o];")}
    if (threadIdx.x == 0) out[blockIdx.x] = shared[0];"""
    return [Launch(body, n * THREADS, THREADS)]


def batch_first(side: int, n: int) -> list[Launch]:
    body = """
    if (i >= N * B * B) return;
    const double *row = a + i / B * B, *column = b + i / (B * B) * (B * B) + i % B;
    double total = 0;
    for (unsigned k = 0; k < B; ++k) total += row[k] * column[k * B];
    out[i] = total;"""
    return [Launch(body, n * side**2)]


def batch_last(side: int, n: int) -> list[Launch]:
    # A thread has a row of a product, and the warps of a block share `b` in the cache.
    body = """
    const unsigned n = i / (32 * B) * 32 + i % 32, r = i / 32 % B;
    if (n >= N) return;
    double total[B] = {};
    #pragma unroll
    for (unsigned k = 0; k < B; ++k)
      for (unsigned j = 0; j < B; ++j) total[j] += a[(r * B + k) * N + n] * b[(k * B + j) * N + n];
    for (unsigned j = 0; j < B; ++j) out[(r * B + j) * N + n] = total[j];"""
    return [Launch(body, (n + 31) // 32 * 32 * side)]


# A thread for each point would not fill the card. A block has 32, and its 8 warps share the terms.
_POINT_OF_PAIRS = """
    const unsigned point = blockIdx.x * 32 + threadIdx.x % 32, own = min(point, N - 1);"""


def n_body(n: int) -> list[Launch]:
    body = f"""{_POINT_OF_PAIRS}
    const double xi = pos[3 * own], yi = pos[3 * own + 1], zi = pos[3 * own + 2];
    double total[3] = {{}};
    #pragma unroll 4
    for (unsigned j = threadIdx.x / 32; j < N; j += 8) {{
      const double x = pos[3 * j] - xi, y = pos[3 * j + 1] - yi, z = pos[3 * j + 2] - zi;
      const double inverse = rsqrt(x * x + y * y + z * z + soft * soft);
      const double pull = mass[j] * inverse * inverse * inverse;
      total[0] += pull * x, total[1] += pull * y, total[2] += pull * z;
    }}
    for (unsigned c = 0; c < 3; ++c) shared[3 * threadIdx.x + c] = total[c];
    {_tree("for (unsigned c = 0; c < 3; ++c) shared[3 * t + c] += shared[3 * o + c];", 32)}
    if (threadIdx.x < 32 && point < N)
      for (unsigned c = 0; c < 3; ++c) out[3 * point + c] = shared[3 * threadIdx.x + c];"""
    return [Launch(body, _blocks(n, 32), 3 * THREADS)]


def kernel_sum(n: int) -> list[Launch]:
    body = f"""{_POINT_OF_PAIRS}
    double x[D], total = 0;
    for (unsigned k = 0; k < D; ++k) x[k] = p[own * D + k];
    #pragma unroll 2
    for (unsigned j = threadIdx.x / 32; j < N; j += 8) {{
      const double* y = q + j * D;
      double square = 0;
      #pragma unroll
      for (unsigned k = 0; k < D; ++k) square += (x[k] - y[k]) * (x[k] - y[k]);
      total += exp(-square);
    }}
    shared[threadIdx.x] = total;
    {_tree("shared[t] += shared[o];", 32)}
    if (threadIdx.x < 32 && point < N) out[point] = shared[threadIdx.x];"""
    return [Launch(body, _blocks(n, 32), THREADS)]


def nearest_centre(n: int, doubles_of_centres: int) -> list[Launch]:
    body = f"""
    for (unsigned e = threadIdx.x; e < C * D; e += {THREADS}) shared[e] = c[e];
    __syncthreads();
    if (i >= N) return;
    double x[D], least = 1e300;
    unsigned nearest = 0;
    for (unsigned k = 0; k < D; ++k) x[k] = p[i * D + k];
    #pragma unroll 4
    for (unsigned j = 0; j < C; ++j) {{
      const double* y = shared + j * D;
      double square = 0;
      for (unsigned k = 0; k < D; ++k) square += (x[k] - y[k]) * (x[k] - y[k]);
      if (square < least) least = square, nearest = j;
    }}
    out[i] = nearest;"""
    return [Launch(body, n, doubles_of_centres)]


def convolution(n: int) -> list[Launch]:
    # A thread has 8 points of a column, so each load serves up to K of them.
    body = """
    if (threadIdx.x < K * K) shared[threadIdx.x] = w[threadIdx.x];
    __syncthreads();
    const unsigned top = i / N * 8, j = i % N;
    if (top >= N) return;
    double total[8] = {};
    for (unsigned b = 0; b < K; ++b) {
      double column[K + 7];
      #pragma unroll
      for (unsigned r = 0; r < K + 7; ++r)
        column[r] = u[min(top + r, N + K - 2) * (N + K - 1) + j + b];
      #pragma unroll
      for (unsigned a = 0; a < K; ++a)
        for (unsigned r = 0; r < 8; ++r) total[r] += shared[a * K + b] * column[r + a];
    }
    for (unsigned r = 0; r < 8; ++r)
      if (top + r < N) out[(top + r) * N + j] = total[r];"""
    return [Launch(body, -(-n // 8) * n, THREADS)]


def elementwise(count: int, statement: str) -> list[Launch]:
    """A thread takes four elements `e` a block apart, so that their loads overlap."""
    body = f"""
    const unsigned first = blockIdx.x * {4 * THREADS} + threadIdx.x;
    auto element = [&](unsigned e) {{ {statement} }};
    if (first + {3 * THREADS} < {count}U)
      for (unsigned k = 0; k < 4; ++k) element(first + k * {THREADS});
    else
      for (unsigned e = first; e < {count}U; e += {THREADS}) element(e);"""
    return [Launch(body, _blocks(count, 4 * THREADS))]


def periodic_stencil(n: int) -> list[Launch]:
    statement = """
    const unsigned r = e / N, c = e % N;
    out[e] = u[r > 0 ? e - N : e + (N - 1) * N] + u[r < N - 1 ? e + N : c] +
             u[c > 0 ? e - 1 : e + N - 1] + u[c < N - 1 ? e + 1 : e - c] - 4 * u[e];"""
    return elementwise(n * n, statement)


def moments(n: int) -> list[Launch]:
    blocks = min(-(-n // (8 * THREADS)), PARTIAL_DOUBLES // 4)

    def reduce(count: int, stride: int, terms: str, into: str) -> str:
        return f"""
        struct Moments {{ double total, squares, least, most; }} own{{0, 0, a[0], a[0]}};
        auto add = [](Moments& to, Moments b) {{
          to.total += b.total, to.squares += b.squares;
          to.least = b.least < to.least ? b.least : to.least;
          to.most = b.most > to.most ? b.most : to.most;
        }};
        #pragma unroll 8
        for (unsigned e = i; e < {count}U; e += {stride}) add(own, {terms});
        Moments* all = (Moments*)shared;
        all[threadIdx.x] = own;
        {_tree("add(all[t], all[o]);")}
        if (threadIdx.x == 0) ((Moments*){into})[blockIdx.x] = all[0];"""

    first = reduce(n, blocks * THREADS, "{a[e], a[e] * a[e], a[e], a[e]}", "partial")
    second = reduce(blocks, THREADS, "((Moments*)partial)[e]", "out")
    return [Launch(first, blocks * THREADS, 4 * THREADS), Launch(second, THREADS, 4 * THREADS)]


def grey_level(n: int) -> list[Launch]:
    # Four pixels are three words to load, and one wide store.
    body = """
    if (i >= N * N / 4) return;
    const unsigned* from = (const unsigned*)rgb + 3 * i;
    const unsigned words[3] = {from[0], from[1], from[2]};
    auto byte = [&](unsigned b) { return float(words[b / 4] >> b % 4 * 8 & 255); };
    struct alignas(16) Four { float at[4]; } grey;
    for (unsigned k = 0; k < 4; ++k)
      grey.at[k] = 0.299f * byte(3 * k) + 0.587f * byte(3 * k + 1) + 0.114f * byte(3 * k + 2);
    ((Four*)out)[i] = grey;"""
    return [Launch(body, n * n // 4)]
