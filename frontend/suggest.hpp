// Finds the name that a typist probably meant.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gridjit::frontend {

/// "; did you mean 'width'?", or nothing if no candidate is near. The earliest wins a tie.
std::string did_you_mean(std::string_view name, const std::vector<std::string_view>& candidates);

/// The same among the language's own names. Mathematics names a function's relatives by adding or
/// changing a letter, as in `sinc`, `coth` and `j2`, so this takes only slips of the fingers: the
/// wrong case, or one letter dropped, doubled or swapped with its neighbour.
std::string did_you_mean_builtin(std::string_view name,
                                 const std::vector<std::string_view>& candidates);

}  // namespace gridjit::frontend
