// Turns the bytes of a formula, a script or a table into text.
#pragma once

#include <string>
#include <string_view>

namespace gridjit::console {

/// From UTF-8, or UTF-16 that starts with a byte-order mark, with any line ends. The result has
/// newlines and no mark. Bytes that are not UTF-8 stay as they are, for their reader to judge.
std::string decode_text(std::string_view bytes, const std::string& path);

/// A piece of a file in quotes, made fit to stand inside a message.
std::string quoted_excerpt(std::string_view text);

}  // namespace gridjit::console
