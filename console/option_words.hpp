// The words for options that the command line and the console both take.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <gridjit/engine.hpp>

namespace gridjit::console {

inline constexpr const char* kWhatSeedsAre = "a seed is a whole number from 0 to 2^64 - 1";

/// Decimal digits alone. CLI11 would wrap a negative number, clip a large one, and read 010 as 8.
std::optional<std::uint64_t> seed_named(std::string_view word);

const std::map<std::string, Listing>& listings_by_name();

}  // namespace gridjit::console
