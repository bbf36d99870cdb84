// What the memory allows: a fill and a copy on cache lines, with streaming stores or with
// ordinary ones that prefetch. Which is faster depends on the CPU.
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <cstddef>

namespace {

constexpr std::size_t kLineDoubles = 8;
using Line [[gnu::vector_size(64)]] = double;

template <class Value>
void write_lines(double* to, std::size_t bytes, bool streams, const Value& value) {
#pragma omp parallel
  {
#pragma omp for nowait
    for (std::size_t line = 0; line < bytes / 64; ++line) {
      double* at = to + kLineDoubles * line;
      Line values;
      value(line, values);
      if (!streams) {
        __builtin_prefetch(at + 32 * kLineDoubles, 1);
        *reinterpret_cast<Line*>(at) = values;
        continue;
      }
#if defined(__AVX512F__)
      _mm512_stream_pd(at, values);
#elif defined(__x86_64__)
      for (std::size_t i = 0; i < kLineDoubles; i += 2)
        _mm_stream_pd(at + i, __m128d{values[i], values[i + 1]});
#else
      using Pair [[gnu::vector_size(16)]] = double;
      for (std::size_t i = 0; i < kLineDoubles; i += 4) {
        const Pair low{values[i], values[i + 1]};
        const Pair high{values[i + 2], values[i + 3]};
        asm volatile("stnp %q0, %q1, [%2]" : : "w"(low), "w"(high), "r"(at + i) : "memory");
      }
#endif
    }
#ifdef __x86_64__
    _mm_sfence();
#endif
  }
}

}  // namespace

extern "C" void fill(double* to, std::size_t bytes, bool streams) {
  write_lines(to, bytes, streams, [](std::size_t, Line& values) { values = Line{} + 1; });
}

extern "C" void copy(const Line* from, double* to, std::size_t bytes, bool streams) {
  write_lines(to, bytes, streams, [&](std::size_t line, Line& values) { values = from[line]; });
}
