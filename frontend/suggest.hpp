// Finds the name that a typist probably meant.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gridjit::frontend {

/// "; did you mean 'width'?", or nothing if no candidate is near. The earliest wins a tie.
std::string did_you_mean(std::string_view name, const std::vector<std::string_view>& candidates);

}  // namespace gridjit::frontend
