#include "workloads.hpp"

#include <cmath>

namespace bench {
namespace {

double gaussian(std::span<const double> point, std::size_t /*component*/) {
  double sum = 0;
  for (const double x : point) sum += x * x;
  return std::exp(-sum);
}

}  // namespace

gridjit::Axes Workload::axes() const {
  gridjit::Axes all;
  for (std::size_t i = 0; i < rank; ++i)
    all.push_back({std::string(1, "xyzuvwpq"[i]), gridjit::linspace(-3, 3, extent)});
  return all;
}

gridjit::Shape Workload::shape() const {
  gridjit::Shape extents(rank, extent);
  if (is_vector) {
    extents.insert(components == gridjit::Components::First ? extents.begin() : extents.end(),
                   static_cast<std::int64_t>(rank));
  }
  return extents;
}

std::int64_t Workload::points() const {
  std::int64_t count = 1;
  for (std::size_t i = 0; i < rank; ++i) {
    count *=
        region.empty() ? extent : extent + region[i].end.value_or(0) - region[i].begin.value_or(0);
  }
  return count;
}

double Workload::expected(std::int64_t position) const {
  const bool is_interleaved = is_vector && components == gridjit::Components::Last;
  const std::int64_t count = is_interleaved ? static_cast<std::int64_t>(rank) : 1;
  std::int64_t rest = position / count;
  std::vector<double> point(rank);
  for (std::size_t i = rank; i-- > 0; rest /= extent) {
    const std::int64_t at = rest % extent;
    if (!region.empty() && (at < region[i].begin || at - extent >= region[i].end)) return kSpoilt;
    point[i] = -3 + 6 * static_cast<double>(at) / static_cast<double>(extent - 1);
  }
  return meaning(point, static_cast<std::size_t>(is_interleaved ? position % count : rest));
}

Workload gauss(std::int64_t size) { return {"gauss", "exp(-(x^2+y^2+z^2))", 3, size, gaussian}; }

Workload vortex(std::int64_t size) {
  return {"vortex", "sin(x)*cos(y)*cos(z)", 3, size,
          [](auto p, std::size_t) { return std::sin(p[0]) * std::cos(p[1]) * std::cos(p[2]); }};
}

Workload ripple(std::int64_t size) {
  return {"ripple", "r=sqrt(x*x+y*y+z*z); sin(8*r)/(1+r)", 3, size, [](auto p, std::size_t) {
            const double r = std::hypot(p[0], p[1], p[2]);
            return std::sin(8 * r) / (1 + r);
          }};
}

Workload interior(std::int64_t size) {
  return {"interior", gauss(size).formula, 3, size, gaussian, {{1, -1}, {2, -1}, {1, -1}}};
}

Workload gauss_of_rank(std::size_t rank, std::int64_t size) {
  const double extent = std::pow(static_cast<double>(size), 3.0 / static_cast<double>(rank));
  return {"rank " + std::to_string(rank), "exp(-sum(coords^2))", rank,
          static_cast<std::int64_t>(extent + 1e-6), gaussian};
}

Workload coordinates(std::int64_t size, gridjit::Components components) {
  return {components == gridjit::Components::First ? "coords planar" : "coords interleaved",
          "coords",
          3,
          size,
          [](auto p, std::size_t c) { return p[c]; },
          {},
          true,
          components};
}

}  // namespace bench
