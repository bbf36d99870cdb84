#include "files/format.hpp"

#include <algorithm>

#include "failure.hpp"

namespace gridjit::console {

std::vector<Outline> outlines_of(const Evaluation& evaluation,
                                 const std::vector<std::size_t>& results) {
  std::vector<Outline> outlines;
  for (const std::size_t result : results) outlines.push_back(evaluation.outlines()[result]);
  return outlines;
}

std::string name_in_file(const Outline& result) {
  return result.name.empty() ? "value" : result.name;
}

void require_one_grid(const std::vector<Outline>& results, const std::string& path) {
  const Outline& first = results.front();
  for (const Outline& other : results) {
    const auto are_alike = [&](std::size_t d, std::size_t e) {
      const Dimension& a = first.dimensions[d];
      const Dimension& b = other.dimensions[e];
      return a.first == b.first && a.extent == b.extent &&
             (a.name == b.name || (!a.axis && !b.axis));
    };
    if (!std::ranges::equal(first.grid(), other.grid(), are_alike)) {
      refuse("{} holds one grid, but {} and {} lie on different ones; save them apart, or as .npz",
             in_quotes(path), first.name, other.name);
    }
  }
}

}  // namespace gridjit::console
