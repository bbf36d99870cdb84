// The axes that span a grid.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <gridjit/export.hpp>

namespace gridjit {

struct AxisDefinition;

/// An immutable sequence of coordinates. Uniform axes store none, so they may be of any length.
class GRIDJIT_API Axis {
 public:
  /// The coordinates as given.
  Axis(std::vector<double> coordinates);
  explicit Axis(std::shared_ptr<const AxisDefinition> definition)
      : definition_(std::move(definition)) {}

  [[nodiscard]] std::int64_t size() const;
  /// The coordinate at a position from 0 to size() - 1.
  [[nodiscard]] double operator[](std::int64_t position) const;
  [[nodiscard]] std::vector<double> coordinates() const;

  /// Positions `lo` to `hi - 1`, for one block of a decomposed domain. Uniform axes extend beyond
  /// their ends and periodic ones wrap. Coordinates and `index` stay those of this axis.
  [[nodiscard]] Axis window(std::int64_t lo, std::int64_t hi) const;

  [[nodiscard]] const AxisDefinition& definition() const { return *definition_; }

 private:
  std::shared_ptr<const AxisDefinition> definition_;
};

/// `n` points from `a` to `b`, with the bits of numpy.linspace.
GRIDJIT_API Axis linspace(double a, double b, std::int64_t n);
/// The centres of `n` equal cells between `a` and `b`.
GRIDJIT_API Axis cells(double a, double b, std::int64_t n);
/// `n` points from `a`, with `b` left out.
GRIDJIT_API Axis periodic(double a, double b, std::int64_t n);
/// `n` points from `a` to `b` in equal ratios.
GRIDJIT_API Axis geomspace(double a, double b, std::int64_t n);
/// The integers from 0 to `n - 1`.
GRIDJIT_API Axis range(std::int64_t n);

struct NamedAxis {
  std::string name;
  Axis axis;
};

/// One per dimension of the result, in order.
using Axes = std::vector<NamedAxis>;

}  // namespace gridjit
