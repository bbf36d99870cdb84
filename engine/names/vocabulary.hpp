// The names that the language itself defines, with and without a library's prefix.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "engine/ir/functions.hpp"

namespace gridjit::names {

struct NamedConstant {
  enum class Kind : std::uint8_t { Real, Truth, Coordinates, Positions };

  std::string_view names;  ///< Separated by spaces.
  Kind kind;
  double value = 0;

  [[nodiscard]] bool is_vector() const { return kind >= Kind::Coordinates; }
};

std::span<const NamedConstant> constant_table();
/// Also finds np.pi and its like.
const NamedConstant* find_constant(std::string_view name);

/// The built-in that has the meaning of `name`, which may be prefixed as in np.round, or a shift.
const ir::Function* find_builtin(std::string_view name);

inline bool is_prefixed(std::string_view name) { return name.find('.') != std::string_view::npos; }

/// `linalg.norm` for `np.linalg.norm`, and `sin` for `sin`.
inline std::string_view unprefixed(std::string_view name) {
  return name.substr(name.find('.') + 1);
}

enum class Library : std::uint8_t { None, NumPy, Math };

/// None if `name` has no prefix, or an unknown one.
Library library_of(std::string_view name);

}  // namespace gridjit::names
