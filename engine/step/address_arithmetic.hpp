// Moves addresses as integers, since a plan may have null ones, and ones outside any array.
#pragma once

#include <cstdint>

namespace gridjit::step {

inline std::int64_t wrapping_product(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
}

template <class Byte>
Byte* moved(Byte* address, std::int64_t steps, std::int64_t stride) {
  return reinterpret_cast<Byte*>(reinterpret_cast<std::uintptr_t>(address) +
                                 static_cast<std::uintptr_t>(wrapping_product(steps, stride)));
}

}  // namespace gridjit::step
