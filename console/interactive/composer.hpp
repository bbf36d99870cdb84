// Makes jobs of definitions, and computes what those jobs need beforehand.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "field.hpp"
#include "interactive/program_text.hpp"
#include "interactive/survey.hpp"

namespace gridjit::console {

struct Composition {
  Job job{};
  ProgramText program{};
  std::optional<Array> start{};  ///< What the job's `out` refers to.
  /// The use of a definition that may reduce, in a line whose axes are not the definition's own.
  std::optional<Place> doubtful_use{};
  bool names_axes = false;  ///< Otherwise it has none, or all of them for want of any.

  /// Calls `use` with the job, and points any error of the library at what was typed.
  template <class Use>
  // NOLINTNEXTLINE(modernize-use-nodiscard): `use` may return nothing.
  auto with_job(const Use& use) const {
    try {
      return use(job);
    } catch (const Error& error) {
      program.blame(error);
    }
  }
};

/// It remembers what it has computed, so it serves one state of the workspace.
class Composer {
 public:
  /// For a check, what would be computed beforehand gets a shape but no values.
  enum class Purpose : std::uint8_t { Check, Run };

  Composer(const Engine& engine, const Workspace& workspace, Options options, Purpose purpose)
      : engine_(engine), workspace_(workspace), options_(std::move(options)), purpose_(purpose) {}
  Composer(const Composer&) = delete;
  Composer& operator=(const Composer&) = delete;

  /// The job whose result is an expression, or what a definition gives its key.
  Composition compose(const Symbol& root);
  /// Throws if the job is refused.
  [[nodiscard]] Description describe(const Composition& composition) const;
  /// The same for a definition that has no value by itself. It may leave `indices` free.
  void check_unused(const Definition& definition, const std::set<std::string>& indices);

  /// Nothing if it has no value by itself.
  std::optional<ResultInfo> try_describe(const Symbol& root);
  /// Its value on the host, in which the option `dtype` has no say.
  const Field& field_of(const Symbol& root);
  const Axis& axis_of(const Definition& definition);

 private:
  Field find_field(const Symbol& root);
  [[nodiscard]] Field carry_out(const Composition& composition) const;
  double bound_of(const Definition& axis, Stretch stretch);

  const Engine& engine_;
  const Workspace& workspace_;
  Options options_;
  Purpose purpose_;
  Survey survey_{workspace_, *this};
  std::map<Symbol, std::optional<ResultInfo>> results_;
  std::map<Symbol, Field> fields_;
  std::map<const Definition*, Axis> axes_;
  std::set<const Definition*> waiting_axes_;  ///< Those whose bounds this composer is computing.
};

}  // namespace gridjit::console
