// The names that the language itself defines, with and without a library's prefix.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "engine/ir/functions.hpp"

namespace gridjit::lower {

struct NamedConstant {
  enum class Kind : std::uint8_t { Real, Truth, Coordinates, Positions };

  std::string_view name;
  Kind kind;
  double value = 0;
};

std::span<const NamedConstant> constant_table();
/// Also finds np.pi and its like.
const NamedConstant* find_constant(std::string_view name);

/// The built-in that has the meaning of `name`, which may be prefixed as in np.round.
const ir::Function* find_builtin(std::string_view name);

inline bool is_prefixed(std::string_view name) { return name.find('.') != std::string_view::npos; }

/// What to write instead of a function that other languages have; empty if there is no advice.
std::string_view advice_for(std::string_view name);

}  // namespace gridjit::lower
