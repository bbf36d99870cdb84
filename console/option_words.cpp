#include "option_words.hpp"

#include <charconv>

namespace gridjit::console {

std::optional<std::uint64_t> seed_named(std::string_view word) {
  std::uint64_t seed = 0;
  const auto [stop, error] = std::from_chars(word.begin(), word.end(), seed);
  if (error != std::errc() || stop != word.end()) return std::nullopt;
  return seed;
}

const std::map<std::string, Listing>& listings_by_name() {
  static const std::map<std::string, Listing> listings{
      {"plan", Listing::Plan},           {"cuda", Listing::Cuda}, {"ptx", Listing::Ptx},
      {"resources", Listing::Resources}, {"llvm", Listing::Llvm}, {"asm", Listing::Assembly}};
  return listings;
}

}  // namespace gridjit::console
