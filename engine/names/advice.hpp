// What to write in place of names and calls that other languages have. Each answer is empty where
// there is nothing sure to say, since a wrong hint is worse than none.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "engine/ir/functions.hpp"

namespace gridjit::names {

/// For a function that is no built-in. `name` has no prefix.
std::string_view advice_for_function(std::string_view name);

/// Whether `name` is a function elsewhere, and so no mistyped built-in however like one it looks.
bool is_function_elsewhere(std::string_view name);

/// For a name that has no value, such as `I`.
std::string_view advice_for_value(std::string_view name);

/// The same inside a subscript, as for `end`.
std::string_view advice_for_subscript(std::string_view name);

/// For a built-in with a `count` of arguments that it takes only elsewhere, as in `round(x, 2)`.
std::string advice_for_arguments(const ir::Function& function, std::size_t count);

}  // namespace gridjit::names
