#include <algorithm>
#include <array>

#include <fmt/ranges.h>

#include <gridjit/dtype.hpp>

#include "engine/api/refuse.hpp"

namespace gridjit {
namespace {

constexpr auto kNames = std::to_array<std::string_view>(
    {"bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32",
     "float64", "complex64", "complex128"});

}  // namespace

std::string_view dtype_name(DType dtype) { return kNames.at(static_cast<std::size_t>(dtype)); }

DType parse_dtype(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) {
    api::refuse("unknown dtype {}; the types are {}", api::in_quotes(name),
                fmt::join(kNames, ", "));
  }
  return static_cast<DType>(found - kNames.begin());
}

std::size_t dtype_size(DType dtype) {
  return visit_dtype(dtype, [](auto zero) { return sizeof zero; });
}

}  // namespace gridjit
