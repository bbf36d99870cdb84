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
    : name_(dimension.name), coordinates_(dimension.coordinates()) {
  std::vector<double>& at = coordinates_;
  is_reversed_ = at.front() > at.back();
  if (is_reversed_) std::ranges::reverse(at);
  const bool rises = std::ranges::all_of(at, [](double value) { return std::isfinite(value); }) &&
                     std::ranges::adjacent_find(at, std::greater_equal()) == at.end();
  if (!rises) {
    name_ = "position on " + name_;
    at = Dimension{name_, dimension.extent, false, dimension.first}.coordinates();
    is_reversed_ = false;
    is_by_position_ = true;
  }
  scale_ = {at.front(), at.back()};
  is_even_ = looks_even(at, false);
  scale_.is_whole = is_even_ && at[1] - at[0] == 1 && at[0] == std::trunc(at[0]);
  if (!is_even_ && at.front() > 0 && looks_even(at, true)) is_even_ = scale_.is_logarithmic = true;
  if (has_cells) lay_out_cells(scale_.is_logarithmic, false);
}

void Ruler::lay_out_cells(bool is_logarithmic, bool are_bins) {
  has_geometric_cells_ = !are_bins && is_even_ && !looks_even(coordinates_, false);
  scale_.is_logarithmic = is_logarithmic;
  scale_.low = edge(0);
  scale_.high = edge(size());
  if (is_logarithmic && scale_.low <= 0)
    scale_.low = least() * std::sqrt(static_cast<long double>(least()) / coordinates_[1]);
}

long double Ruler::edge(std::size_t number) const {
  const auto between = [&](std::size_t point, std::size_t neighbour, long double share) {
    const long double from = coordinates_[point];
    const long double to = coordinates_[neighbour];
    return has_geometric_cells_ ? from * std::pow(to / from, share) : from + (to - from) * share;
  };
  if (number == 0) return between(0, 1, -0.5L);
  return number == size() ? between(number - 1, number - 2, -0.5L)
                          : between(number - 1, number, 0.5L);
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
          next == size() ||
          (next > 0 && centre < scale_.share(edge(next)) * static_cast<double>(pixels));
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
  return fmt::format("{} from {} to {}", title(), coordinates_.front(), coordinates_.back());
}

}  // namespace gridjit::console
