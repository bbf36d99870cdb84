#include <algorithm>
#include <charconv>

#include <gridjit/options.hpp>

#include "engine/api/refuse.hpp"

namespace gridjit {
namespace {

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::optional<std::int64_t> parse_bound(std::string_view text, std::string_view slice) {
  text = trimmed(text);
  if (text.empty()) return std::nullopt;
  std::int64_t value = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || stop != text.end()) {
    api::refuse("in the slice {}, {} is not a whole number", api::in_quotes(slice),
                api::in_quotes(text));
  }
  return value;
}

Slice parse_slice(std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) {
    api::refuse("a region is a slice per axis, such as 1:-1,2:, but {} has no ':'",
                api::in_quotes(text));
  }
  if (text.rfind(':') != colon)
    api::refuse("a region has no steps, but {} has one", api::in_quotes(text));
  return {parse_bound(text.substr(0, colon), text), parse_bound(text.substr(colon + 1), text)};
}

}  // namespace

Region parse_region(std::string_view text) {
  Region region;
  if (trimmed(text).empty()) return region;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find(',', begin), text.size());
    region.push_back(parse_slice(trimmed(text.substr(begin, end - begin))));
    begin = end + 1;
  }
  return region;
}

}  // namespace gridjit
