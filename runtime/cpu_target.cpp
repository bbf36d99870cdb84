#include "runtime/cpu_target.hpp"

#include <array>

#if defined(__x86_64__)
#include <xmmintrin.h>
#else
#error "gridjit has no CPU target for this architecture; add one to runtime/cpu_target.cpp"
#endif

namespace gridjit::runtime {
namespace {

bool has_level_3() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
         __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
}

bool has_level_4() {
  return has_level_3() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
         __builtin_cpu_supports("avx512cd");
}

// The ABI's levels rather than CPU models, so the nodes of a mixed cluster share their kernels.
constexpr auto kTargets = std::to_array<CpuTarget>({
    {"avx512", "x86-64-v4", 64, true, "avx512f", has_level_4},
    {"avx2", "x86-64-v3", 32, true, "avx2", has_level_3},
    {"sse2", "x86-64", 16, false, "sse2", [] { return true; }},
});

}  // namespace

std::span<const CpuTarget> all_cpu_targets() { return kTargets; }

void finish_streaming_stores() { _mm_sfence(); }

}  // namespace gridjit::runtime
