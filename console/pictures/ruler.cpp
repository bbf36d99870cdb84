#include "pictures/ruler.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace gridjit::console {
namespace {

/// Whether each point is within a hundredth of a step of where even spacing would put it.
bool looks_even(const std::vector<double>& coordinates, bool is_logarithmic) {
  const Scale scale{coordinates.front(), coordinates.back(), is_logarithmic};
  const auto steps = static_cast<double>(coordinates.size() - 1);
  for (std::size_t i = 0; i < coordinates.size(); ++i) {
    if (std::abs(scale.share(coordinates[i]) * steps - static_cast<double>(i)) > 0.01) return false;
  }
  return true;
}

}  // namespace

Ruler::Ruler(const Dimension& dimension, bool has_cells)
    : title_(dimension.name), coordinates_(dimension.coordinates()) {
  std::vector<double>& at = coordinates_;
  is_reversed_ = at.front() > at.back();
  if (is_reversed_) std::ranges::reverse(at);
  const bool rises = std::ranges::all_of(at, [](double value) { return std::isfinite(value); }) &&
                     std::ranges::adjacent_find(at, std::greater_equal()) == at.end();
  if (!rises) {
    title_ = "position on " + title_;
    at = Dimension{title_, dimension.extent, false, dimension.first}.coordinates();
    is_reversed_ = false;
  }
  scale_ = {at.front(), at.back()};
  is_even_ = looks_even(at, false);
  scale_.is_whole = is_even_ && at[1] - at[0] == 1 && at[0] == std::trunc(at[0]);
  if (!is_even_ && at.front() > 0 && looks_even(at, true)) {
    is_even_ = scale_.is_logarithmic = true;
    title_ += " (log)";
  }
  if (!has_cells) return;
  const auto past = [&](long double end, long double neighbour) {
    return scale_.is_logarithmic ? end * std::sqrt(end / neighbour) : end + (end - neighbour) / 2;
  };
  scale_.low = past(at.front(), at[1]);
  scale_.high = past(at.back(), at[at.size() - 2]);
}

double Ruler::share(std::size_t element) const {
  return scale_.share(coordinates_[is_reversed_ ? size() - 1 - element : element]);
}

std::vector<Ruler::Run> Ruler::runs(std::size_t pixels) const {
  const auto place = [&](std::size_t i) {
    return scale_.share(coordinates_[i]) * static_cast<double>(pixels);
  };
  std::vector<Run> all;
  std::size_t next = 0;
  for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
    const double centre = static_cast<double>(pixel) + 0.5;
    Run run{next, next};
    while (next < size() && (place(next) < centre + 0.5 || pixel + 1 == pixels)) run.end = ++next;
    if (run.begin == run.end) {
      const bool is_before =
          next == size() || (next > 0 && centre - place(next - 1) < place(next) - centre);
      run = is_before ? Run{next - 1, next} : Run{next, next + 1};
    }
    all.push_back(is_reversed_ ? Run{size() - run.end, size() - run.begin} : run);
  }
  return all;
}

std::size_t Ruler::natural_pixels() const {
  constexpr double kMostPixels = 2048;
  if (is_even_) return size();
  double closest = 1;
  for (std::size_t i = 1; i < size(); ++i)
    closest = std::min(closest, std::abs(share(i) - share(i - 1)));
  return std::max(size(), static_cast<std::size_t>(std::min(std::ceil(1 / closest), kMostPixels)));
}

std::string Ruler::describe() const {
  return fmt::format("{} from {} to {}", title_, coordinates_.front(), coordinates_.back());
}

}  // namespace gridjit::console
