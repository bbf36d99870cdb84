// A result that a figure is to show.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "field.hpp"
#include "pictures/plane.hpp"

namespace gridjit::console {

struct Subject {
  /// `formula` is what was written for a result of `job` that has no name.
  Subject(Outline result, const Job& job, std::string_view formula,
          std::function<Field(const Box&)> computation);

  /// Computes what is shown of it.
  [[nodiscard]] Plane plane() const;
  /// Those that run across, and for a map, up.
  [[nodiscard]] std::vector<Dimension> shown() const;

  Outline outline;                      ///< It always has a name.
  std::vector<std::string> components;  ///< Their formulas, if those are known.
  std::set<std::string> bins;           ///< The axes that the job sorts terms into.
  std::function<Field(const Box&)> compute;
};

/// The text of the bare expression that is the job's result, if it has one.
std::string bare_expression_of(const Job& job);

}  // namespace gridjit::console
