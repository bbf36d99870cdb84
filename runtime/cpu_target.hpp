// The instruction sets that CPU kernels are built for. Nothing else in gridjit assumes x86.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#if !defined(__x86_64__)
#error "gridjit has no CPU target for this architecture; add one to runtime/cpu_target.cpp"
#endif
#include <emmintrin.h>

/// Builds a function for wide vectors too, and picks the version when the library loads.
/// clang clones no template, so a plain function must wrap one that is always inlined.
#ifndef GRIDJIT_MULTIVERSION
#define GRIDJIT_MULTIVERSION [[gnu::target_clones("avx2", "default")]]
#endif

namespace gridjit::runtime {

struct CpuTarget {
  std::string_view name;
  std::string_view llvm_cpu;
  std::size_t vector_bytes;
  bool has_fma;
  bool (*runs_here)();
  /// LLVM's intrinsic for 1/sqrt of doubles to 14 bits, if there is one.
  std::string_view root_estimator{};
};

/// Best first.
std::span<const CpuTarget> all_cpu_targets();
/// The first that runs here.
const CpuTarget& best_cpu_target();

/// Whether a square root at full width takes longer than some 16 multiplications.
bool has_slow_divider();

/// Whether ordinary stores that prefetch fill memory faster than streaming ones.
bool has_slow_streaming(const CpuTarget& target);

using FloatFlags = std::uint64_t;

/// This thread's exception flags, unless it has left the default floating-point mode. With them
/// nothing else needs saving, which is ten times as quick.
std::optional<FloatFlags> float_flags_in_default_mode();
void restore_float_flags(FloatFlags flags);

/// Copies 16 bytes to an address that is aligned to them, past the cache.
inline void stream_16_bytes(const void* from, void* to) {
  _mm_stream_si128(static_cast<__m128i*>(to), _mm_loadu_si128(static_cast<const __m128i*>(from)));
}

/// Makes this thread's streaming stores visible to the others.
void finish_streaming_stores();

}  // namespace gridjit::runtime
