// The CPU targets of x86-64, and its floating-point registers.
#include "runtime/cpu_target.hpp"

#ifdef __x86_64__

#include <sched.h>
#include <xmmintrin.h>

#include <array>
#include <cfenv>

namespace gridjit::runtime {
namespace {

constexpr unsigned kExceptionFlags = 0x3F;

std::uint16_t x87_flags() {
  std::uint16_t status = 0;
  asm volatile("fnstsw %0" : "=m"(status));
  return status & kExceptionFlags;
}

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
    {"avx512", "x86-64-v4", 64, true, has_level_4, "llvm.x86.avx512.rsqrt14.pd.512"},
    {"avx2", "x86-64-v3", 32, true, has_level_3},
    {"sse2", "x86-64", 16, false, [] { return true; }},
});

}  // namespace

std::span<const CpuTarget> all_cpu_targets() { return kTargets; }

bool has_slow_divider() { return __builtin_cpu_is("intel"); }

/// There a core streams some 5 GB/s. Many cores would meet the memory's own limit, at which
/// streaming wins by reading nothing.
bool has_slow_streaming(const CpuTarget& target) {
  static const bool is_slow = [] {
    cpu_set_t allowed;
    return (__builtin_cpu_is("skylake-avx512") || __builtin_cpu_is("cascadelake") ||
            __builtin_cpu_is("cooperlake")) &&
           ::sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) <= 8;
  }();
  return is_slow && &target == kTargets.data();
}

std::optional<FloatFlags> float_flags_in_default_mode() {
  std::uint16_t control = 0;
  asm volatile("fnstcw %0" : "=m"(control));
  const unsigned vector = _mm_getcsr();
  if (control != 0x37F || (vector & ~kExceptionFlags) != 0x1F80) return std::nullopt;
  return FloatFlags{x87_flags()} << 32U | vector;
}

void restore_float_flags(FloatFlags flags) {
  if (const auto before = static_cast<std::uint16_t>(flags >> 32U); x87_flags() != before) {
    std::fenv_t state;
    std::fegetenv(&state);
    state.__status_word =
        static_cast<std::uint16_t>((state.__status_word & ~kExceptionFlags) | before);
    std::fesetenv(&state);
  }
  if (_mm_getcsr() != static_cast<unsigned>(flags)) _mm_setcsr(static_cast<unsigned>(flags));
}

void finish_streaming_stores() { _mm_sfence(); }

}  // namespace gridjit::runtime

#endif
