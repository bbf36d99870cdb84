#include "engine/backends/cuda/source_writer.hpp"

#include <array>
#include <charconv>
#include <cmath>

namespace gridjit::cuda {
namespace {

/// fmt leaves this format to printf, whose decimal point is the locale's.
std::string hexadecimal(double value) {
  std::array<char, 32> digits{};
  char* end =
      std::to_chars(digits.begin(), digits.end(), std::abs(value), std::chars_format::hex).ptr;
  return (std::signbit(value) ? "-0x" : "0x") + std::string(digits.data(), end);
}

}  // namespace

std::string real_literal(ir::Bits bits, bool single) {
  const double value = ir::real_value(single ? ir::Type::F32 : ir::Type::F64, bits);
  if (value != 0 && !(single ? std::isnormal(static_cast<float>(value)) : std::isnormal(value))) {
    return single ? fmt::format("__int_as_float((int){:#x}U)", bits)
                  : fmt::format("__longlong_as_double((long long){:#x}ULL)", bits);
  }
  const bool is_short = std::abs(value) < 1e6 && 2 * value == std::trunc(2 * value);
  const std::string text =
      (is_short ? fmt::format("{:.1f}", value) : hexadecimal(value)) + (single ? "f" : "");
  return std::signbit(value) ? "(" + text + ")" : text;
}

}  // namespace gridjit::cuda
