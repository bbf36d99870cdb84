// The CPU target of AArch64.
#include "runtime/cpu_target.hpp"

#ifdef __aarch64__

#include <array>

#include "runtime/float_registers.hpp"

namespace gridjit::runtime {
namespace {

// A vector is a pair of NEON's 32 registers, which makes AVX2's 16 registers of 32 bytes. So blocks
// and register tiles have AVX2's shapes, and long sums add in its order.
constexpr auto kTargets = std::to_array<CpuTarget>({
    {"neon", "generic", 32, true, [] { return true; }, {}, true},
});

}  // namespace

std::span<const CpuTarget> all_cpu_targets() { return kTargets; }

bool has_slow_divider() { return false; }

bool has_slow_streaming(const CpuTarget& /*target*/) { return false; }

std::optional<FloatFlags> float_flags_in_default_mode() {
  const FloatRegisters word = read_float_registers();
  if (word >> 32U != 0) return std::nullopt;
  return word;
}

void restore_float_flags(FloatFlags flags) {
  if (read_float_registers() != flags) write_float_registers(flags);
}

/// Here they are ordered as other stores are, by the atomic operations that end a thread's work.
void finish_streaming_stores() {}

}  // namespace gridjit::runtime

#endif
