// The instruction sets that CPU kernels are built for. Each architecture has a source file.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

#if defined(__x86_64__)
#include <emmintrin.h>
#elif !defined(__AARCH64EL__)
#error "gridjit runs on x86-64 and on little-endian AArch64, and this is neither"
#endif

/// Builds a function for wide vectors too, and picks the version when the library loads.
/// clang clones no template, so a plain function must wrap one that is always inlined.
#ifndef GRIDJIT_MULTIVERSION
#ifdef __x86_64__
#define GRIDJIT_MULTIVERSION [[gnu::target_clones("avx2", "default")]]
#else
#define GRIDJIT_MULTIVERSION
#endif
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
  /// Whether vectors convert between doubles and integers of 64 bits, and saturate as they do.
  bool has_saturating_conversions = false;
};

/// Best first.
std::span<const CpuTarget> all_cpu_targets();
/// The first that runs here.
inline const CpuTarget& best_cpu_target() {
  return *std::ranges::find_if(all_cpu_targets(),
                               [](const CpuTarget& target) { return target.runs_here(); });
}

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
#ifdef __x86_64__
  _mm_stream_si128(static_cast<__m128i*>(to), _mm_loadu_si128(static_cast<const __m128i*>(from)));
#else
  std::memcpy(to, from, 16);  // Arm's cores notice a run of stores by themselves.
#endif
}

/// Makes this thread's streaming stores visible to the others.
void finish_streaming_stores();

}  // namespace gridjit::runtime
