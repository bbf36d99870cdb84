"""The hand-written CUDA kernels of scatter and steps. Each also sees the row's scratch arrays.

They add with atomics, so unlike gridjit's their bits change from run to run.
"""

from .array_kernels import THREADS, Launch


def _each(count: int, body: str) -> Launch:
    return Launch(f"if (i >= {count}U) return;\n{body}", count)


def histogram(n: int, bins: int) -> list[Launch]:
    add = """
    const double x = a[i] * B, y = b[i] * B;
    if (x >= 0 && x < B && y >= 0 && y < B)
      atomicAdd((unsigned long long*)out + unsigned(x) * B + unsigned(y), 1ULL);"""
    return [_each(bins**2, "out[i] = 0;"), _each(n, add)]


def histogram_of_formulas(n: int, bins: int) -> list[Launch]:
    add = """
    if (!(c[i] > 0.2)) return;
    const double x = sqrt(a[i] * a[i] + b[i] * b[i]) * (B / TOP), y = atan2(b[i], a[i]) * (B / TOP);
    if (x < B && y >= 0 && y < B) atomicAdd(out + unsigned(x) * B + unsigned(y), w[i]);"""
    return [_each(bins**2, "out[i] = 0;"), _each(n, add)]


def deposit(n: int, side: int) -> list[Launch]:
    add = """
    const double s[3] = {G * x[i], G * y[i], G * z[i]};
    #pragma unroll
    for (unsigned corner = 0; corner < 8; ++corner) {
      unsigned at = 0;
      double weight = q[i];
      #pragma unroll
      for (unsigned d = 0; d < 3; ++d) {
        const unsigned cell = s[d], far = corner >> (2 - d) & 1;
        at = at * G + (cell + far) % G;
        weight *= far ? s[d] - cell : 1 - (s[d] - cell);
      }
      atomicAdd(out + at, weight);
    }"""
    return [_each(side**3, "out[i] = rho[i];"), _each(n, add)]


def radial_profile(side: int, bins: int) -> list[Launch]:
    # A block has bins of its own in shared memory, and each of its threads takes a line.
    add = """
    for (unsigned b = threadIdx.x; b < 2 * B; b += THREADS) shared[b] = 0;
    __syncthreads();
    const double y = i / N * H - 3, z = i % N * H - 3;
    for (unsigned k = 0; k < N && i < N * N; ++k) {
      const double x = k * H - 3, s = x * x + y * y + z * z;
      const unsigned at = sqrt(s) * (B / 3.0);
      if (at >= B) continue;
      atomicAdd(shared + 2 * at, exp(-s) * (1 + (x * y - z) * (x * y - z)));
      atomicAdd(shared + 2 * at + 1, 1.0);
    }
    __syncthreads();
    for (unsigned b = threadIdx.x; b < 2 * B; b += THREADS) atomicAdd(own + b, shared[b]);"""
    mean = _each(bins, "out[i] = own[2 * i] / own[2 * i + 1];")
    return [
        _each(2 * bins, "own[i] = 0;"),
        Launch(add.replace("THREADS", str(THREADS)), side**2, 2 * bins),
        mean,
    ]


def heat(n: int) -> list[Launch]:
    step = """
    const bool is_inside = i / N - 1 < N - 2 && i % N - 1 < N - 2;
    const double* at = {1} + i;
    {0}[i] = is_inside ? *at + c * (*(at - N) + at[N] + at[-1] + at[1] - 4 * *at) : 0;"""
    turns = ("spare", "u"), ("out", "spare"), ("spare", "out")
    return [_each(n**2, step.format(*names)) for names in turns]


def wave(n: int) -> list[Launch]:
    step = """
    const bool is_inside = i / (N * N) - 1 < N - 2 && i / N % N - 1 < N - 2 && i % N - 1 < N - 2;
    const double* at = {1} + i;
    {0}[i] = !is_inside ? 0 : 2 * *at - {2}[i] +
        c * (*(at - N * N) + at[N * N] + *(at - N) + at[N] + at[-1] + at[1] - 6 * *at);"""
    turns = [("spare", "u", "p"), ("out", "spare", "u")]
    turns += [("spare", "out", "spare"), ("out", "spare", "out")]
    return [_each(n**3, step.format(*names)) for names in turns]


def gray_scott(n: int) -> list[Launch]:
    step = """
    const unsigned y = i / N, x = i % N;
    auto lap = [&](const double* a) {
      return a[(y + N - 1) % N * N + x] + a[(y + 1) % N * N + x] + a[y * N + (x + N - 1) % N] +
             a[y * N + (x + 1) % N] - 4 * a[i];
    };
    const double *a = own + now * 2 * N * N, *b = a + N * N, r = a[i] * b[i] * b[i];
    double* next = own + (1 - now) * 2 * N * N;
    const double new_a = a[i] + Du * lap(a) - r + F * (1 - a[i]);
    next[N * N + i] = b[i] + Dv * lap(b) + r - (F + K) * b[i];
    next[i] = new_a;"""
    steps = (f"constexpr unsigned now = {now};{step}" for now in (0, 1))
    bodies = "own[i] = u[i]; own[N * N + i] = v[i];", *steps, "out[i] = own[N * N + i];"
    return [_each(n**2, body) for body in bodies]
