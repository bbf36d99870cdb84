// A parsed text with its names resolved, and the programs that it has been lowered to lately.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <gridjit/options.hpp>

#include "engine/names/host_library.hpp"
#include "engine/passes/compile.hpp"
#include "engine/run/job.hpp"
#include "runtime/lending_cache.hpp"
#include "runtime/memory_cache.hpp"

namespace gridjit::api {

/// `role` comes with its article.
void check_name(std::string_view role, std::string_view name);

class CompiledProgram {
 public:
  explicit CompiledProgram(ir::Program lowered) : program(std::move(lowered)) {}

  [[nodiscard]] std::shared_ptr<const run::CompiledPlan> plan(const ranges::Ranges& ranges) const;

  const ir::Program program;

 private:
  mutable runtime::MemoryCache<const run::CompiledPlan> plan_{32};
};

class Replay;
class BoxPlans;

class Formula {
 public:
  Formula(std::shared_ptr<const frontend::Syntax> syntax, std::vector<std::string> axes,
          std::vector<std::string> declared_inputs, std::shared_ptr<const names::HostLibrary> host);

  [[nodiscard]] const frontend::Source& text() const { return syntax_.source; }
  [[nodiscard]] const std::vector<std::string>& inputs() const { return names_.inputs; }
  /// `asked`, once it is checked, or else the formula's own.
  [[nodiscard]] const std::vector<std::string>& results(
      const std::vector<std::string>& asked) const;
  [[nodiscard]] bool has_colon() const { return names_.has_colon; }
  /// Whether it assigns to an array, or some input is plainly one.
  [[nodiscard]] bool has_subscripts() const { return has_subscripts_; }
  [[nodiscard]] std::shared_ptr<const CompiledProgram> program(
      const hir::Signature& signature) const;

  /// The IR after each pass.
  [[nodiscard]] std::string list_ir(const hir::Signature& signature) const;

  /// The same text, compiled also for those of `given` that it takes without needing them, such as
  /// one that hides a constant. Null if there are none.
  [[nodiscard]] std::shared_ptr<const Formula> with_optional_inputs(const Inputs& given) const;

  /// One of `given` for each of `inputs()`. If it `may_lack` some, they are null.
  [[nodiscard]] std::vector<const Input*> bind(const Inputs& given, bool may_lack) const;

  /// Its latest calls, by their CallKey.
  [[nodiscard]] runtime::LendingCache<Replay>& replays() const { return replays_; }
  /// The plans of its latest lists of boxes, under the empty key.
  [[nodiscard]] runtime::LendingCache<BoxPlans>& box_plans() const { return box_plans_; }

 private:
  void check_input_name(const std::string& name) const;
  void check_against_definition(const Input& input) const;

  std::shared_ptr<const frontend::Syntax> tree_;
  const frontend::Syntax& syntax_ = *tree_;
  std::vector<std::string> axes_;
  std::vector<std::string> declared_;  ///< Sorted.
  std::shared_ptr<const names::HostLibrary> host_;
  names::Names names_;
  std::vector<std::string> own_results_;
  bool has_subscripts_ = false;
  std::map<std::string_view, std::size_t> input_numbers_;
  std::map<std::string_view, const frontend::Statement*> defined_;
  mutable runtime::MemoryCache<const CompiledProgram> programs_{32};
  mutable runtime::MemoryCache<const Formula> redeclared_{8};
  mutable runtime::LendingCache<Replay> replays_;
  mutable runtime::LendingCache<BoxPlans> box_plans_;
};

}  // namespace gridjit::api
