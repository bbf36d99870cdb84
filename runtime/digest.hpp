// 128-bit hashes, which name cache entries and check their contents.
#pragma once

#include <string>
#include <string_view>

namespace gridjit::runtime {

/// 32 hexadecimal digits.
std::string digest(std::string_view bytes);

/// Differs between any two builds of the library.
const std::string& build_id();

}  // namespace gridjit::runtime
