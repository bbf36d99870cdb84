// The vector unit's floating-point flags and mode, as one word. The flags have <cfenv>'s bits.
#pragma once

#include <cfenv>
#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace gridjit::runtime {

#ifdef __x86_64__

/// MXCSR.
using FloatRegisters = std::uint32_t;

inline constexpr bool kHasX87 = true;
/// What says whether invalid, overflow and division by zero trap, and its value when none does.
inline constexpr FloatRegisters kTrapBits =
    _MM_MASK_INVALID | _MM_MASK_OVERFLOW | _MM_MASK_DIV_ZERO;
inline constexpr FloatRegisters kWithoutTraps = kTrapBits;

inline FloatRegisters read_float_registers() { return _mm_getcsr(); }
inline void write_float_registers(FloatRegisters word) { _mm_setcsr(word); }

#else

/// FPCR in the upper half, and FPSR in the lower.
using FloatRegisters = std::uint64_t;

inline constexpr bool kHasX87 = false;
/// Traps are optional, and a core without them keeps these bits 0.
inline constexpr FloatRegisters kTrapBits = FloatRegisters{FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO}
                                            << (32U + 8U);
inline constexpr FloatRegisters kWithoutTraps = 0;

inline FloatRegisters read_float_registers() {
  std::uint64_t control = 0;
  std::uint64_t status = 0;
  asm volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(control), "=r"(status));
  return control << 32U | status;
}

/// Writing FPCR may drain the pipeline, so it is left alone unless it changes.
inline void write_float_registers(FloatRegisters word) {
  if (read_float_registers() >> 32U != word >> 32U)
    asm volatile("msr fpcr, %0" : : "r"(word >> 32U));
  asm volatile("msr fpsr, %0" : : "r"(word & 0xFFFFFFFFU));
}

#endif

}  // namespace gridjit::runtime
