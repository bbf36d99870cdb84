// Evaluates definitions on demand: it has them linked into jobs, and first computes what those jobs
// need beforehand, such as totals, updated arrays and the bounds of axes.
//
// Checking each definition of a chain against all those under it would take quadratic time. So
// past a height that no typed session reaches, a check is a *sketch*, much as a separate
// compilation sees only the interfaces of other modules. Each name in it stands for the first
// definition with the same type, dimensions and axes: after `f0 = x`, `f1 = sin(f0)` and so on,
// `f999 = sin(f998)` is checked as `sin(f0)`. A sketch never refuses anything, since its failure
// leads to the full check. It can miss an error that depends on values, which then shows when the
// name is used.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "field.hpp"
#include "interactive/axis_usage.hpp"
#include "interactive/linker.hpp"

namespace gridjit::console {

/// It remembers the values that it has computed, so it serves one state of the workspace.
class SessionEvaluator {
 public:
  /// Unless it is to run, what would be computed beforehand gets a shape but no values.
  enum class Purpose : std::uint8_t { Sketch, Check, Run };

  SessionEvaluator(const Engine& engine, const Workspace& workspace,
                   Purpose purpose = Purpose::Check, Options options = {})
      : engine_(engine), workspace_(workspace), options_(std::move(options)), purpose_(purpose) {}

  [[nodiscard]] const Workspace& workspace() const { return workspace_; }

  /// The job whose result is an expression, or what a definition gives its key.
  LinkedJob link(const Symbol& root);
  /// Throws if the job is refused.
  [[nodiscard]] Description describe(const LinkedJob& linked) const;
  /// Throws if `definition` could not be used. It may leave `indices` free.
  void check(const Definition& definition, const std::set<std::string>& indices);

  /// Nothing if it has no value by itself.
  std::optional<ResultInfo> result_of(const Symbol& root) {
    return find_result(root, Purpose::Check);
  }
  /// The same, but only its type and the number and kinds of its dimensions are sure.
  std::optional<ResultInfo> sketch(const Symbol& root) {
    return find_result(root, Purpose::Sketch);
  }
  /// What takes the place of a name of `used` in the job of `root`. Only in a sketch is it another.
  Symbol stand_in(const SharedDefinition& used, const std::string& key, const Definition& root);

  /// Its value on the host, in which the option `dtype` has no say.
  const Field& field_of(const Symbol& root);
  const Axis& axis_of(const Definition& definition);

 private:
  void check_as_it_is(const Definition& definition, const std::set<std::string>& indices);
  std::optional<ResultInfo> find_result(const Symbol& root, Purpose purpose);
  Symbol first_alike(const SharedDefinition& definition, const std::string& key);
  void start_from_reals(LinkedJob& linked) const;
  Field find_field(const Symbol& root);
  Field run_array_loop(const Symbol& root, LinkedJob linked);
  double bound_of(const Definition& axis, std::size_t number);

  const Engine& engine_;
  const Workspace& workspace_;
  Options options_;
  Purpose purpose_;
  std::map<Symbol, Field> fields_;
};

template <class Dimensions>
bool starts_at_zero(const Dimensions& dimensions) {
  return std::ranges::all_of(dimensions,
                             [](const auto& dimension) { return dimension.first == 0; });
}

}  // namespace gridjit::console
