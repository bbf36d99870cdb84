#include "engine/api/formula.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/ranges.h>

#include "engine/api/refuse.hpp"
#include "engine/api/signature.hpp"
#include "engine/names/input_errors.hpp"
#include "engine/names/results.hpp"
#include "frontend/lexer.hpp"
#include "frontend/limits.hpp"

namespace gridjit::api {
namespace {

/// It sorts them.
template <class Name>
void refuse_repeats(std::string_view role, std::vector<Name>& names) {
  std::ranges::sort(names);
  const auto repeat = std::ranges::adjacent_find(names);
  if (repeat != names.end()) refuse("the {} {} is given twice", role, in_quotes(*repeat));
}

}  // namespace

void check_name(std::string_view role, std::string_view name) {
  if (frontend::is_name(name)) return;
  refuse(
      "{} cannot name {}: a name is a letter or '_', then letters and digits, and no reserved word",
      in_quotes(name), role);
}

Formula::Formula(std::shared_ptr<const frontend::Syntax> syntax, std::vector<std::string> axes,
                 std::vector<std::string> declared_inputs,
                 std::shared_ptr<const names::HostLibrary> host)
    : tree_(std::move(syntax)),
      axes_(std::move(axes)),
      declared_(std::move(declared_inputs)),
      host_(std::move(host)) {
  if (axes_.size() > frontend::kMaxRank) {
    throw Error(ErrorKind::Limit, fmt::format("there are {} axes; the limit is rank {}",
                                              axes_.size(), frontend::kMaxRank));
  }
  for (const std::string& axis : axes_) check_name("an axis", axis);
  std::vector<std::string> sorted_axes = axes_;
  refuse_repeats("axis", sorted_axes);
  for (const std::string& input : declared_) check_input_name(input);
  refuse_repeats("input", declared_);
  names_ = names::resolve_names(syntax_, axes_, declared_, *host_);
  for (const std::string& input : names_.inputs)
    input_numbers_.emplace(input, input_numbers_.size());
  own_results_ = names::default_results(syntax_);
  for (const frontend::Statement& statement : syntax_.statements) {
    if (statement.kind != frontend::StatementKind::Function && !statement.is_in_block)
      defined_.emplace(syntax_.source.text(statement.name), &statement);
  }
  for (const frontend::Expr& expr : syntax_.exprs) {
    if (expr.kind != frontend::ExprKind::Subscript) continue;
    const names::Binding::Kind base = names_.bindings[expr.children[0]].kind;
    has_subscripts_ = has_subscripts_ ||
                      (!inputs().empty() && base != names::Binding::Kind::Constant) ||
                      base == names::Binding::Kind::Output;
  }
}

std::shared_ptr<const Formula> Formula::with_optional_inputs(const Inputs& given) const {
  if (names_.optional_inputs.empty()) return nullptr;
  std::set<std::string_view> taken;
  for (const Input& input : given) {
    if (names_.optional_inputs.contains(input.name())) taken.insert(input.name());
  }
  if (taken.empty()) return nullptr;
  return redeclared_.get(fmt::to_string(fmt::join(taken, " ")), [&] {
    std::vector<std::string> declared = declared_;
    declared.insert(declared.end(), taken.begin(), taken.end());
    return std::make_shared<const Formula>(tree_, axes_, declared, host_);
  });
}

void Formula::check_against_definition(const Input& input) const {
  const auto defined = defined_.find(input.name());
  if (defined == defined_.end() || input.name().empty()) return;
  const frontend::Statement& statement = *defined->second;
  if (input.array() == nullptr) names::refuse_definition(syntax_, statement.name, "a scalar input");
  // An input that a kernel was not compiled for has a message of its own.
  if (statement.kind != frontend::StatementKind::Assignment &&
      !input_numbers_.contains(input.name()) && std::ranges::binary_search(declared_, input.name()))
    names::refuse_unread_input(syntax_, statement.name);
}

void Formula::check_input_name(const std::string& name) const {
  check_name("an input", name);
  if (std::ranges::count(axes_, name) > 0)
    refuse("{} is both an axis and an input", in_quotes(name));
}

const std::vector<std::string>& Formula::results(const std::vector<std::string>& asked) const {
  if (asked.empty()) return own_results_;
  names::check_results(syntax_, asked);
  return asked;  // NOLINT(bugprone-return-const-ref-from-parameter): it is a call's option.
}

std::shared_ptr<const CompiledProgram> Formula::program(const hir::Signature& signature) const {
  return programs_.get(key_of(signature), [&] {
    return std::make_shared<const CompiledProgram>(passes::compile(syntax_, names_, signature));
  });
}

std::string Formula::list_ir(const hir::Signature& signature) const {
  std::string listing;
  passes::compile(syntax_, names_, signature, &listing);
  return listing;
}

std::vector<const Input*> Formula::bind(const Inputs& given, bool may_lack) const {
  std::vector<const Input*> bound(names_.inputs.size());
  std::vector<std::string_view> known;
  known.reserve(given.size());
  for (const Input& input : given) {
    known.push_back(input.name());
    check_against_definition(input);
    if (const auto used = input_numbers_.find(input.name()); used != input_numbers_.end()) {
      bound[used->second] = &input;
    } else if (!std::ranges::binary_search(declared_, input.name())) {
      check_input_name(input.name());
      // The search reads the whole tree, so it is only for the names that could be refused.
      if (defined_.contains(input.name()) || names_.contested.contains(input.name()))
        names::check_undeclared_input(syntax_, names_, input.name());
    }
  }
  refuse_repeats("input", known);
  const auto missing = static_cast<std::size_t>(std::ranges::find(bound, nullptr) - bound.begin());
  if (missing == bound.size() || may_lack) return bound;
  known.insert(known.end(), axes_.begin(), axes_.end());
  for (const auto& [name, constant] : host_->constants) known.push_back(name);
  names::refuse_missing_input(syntax_, names_, missing, known);
}

std::shared_ptr<const run::CompiledPlan> CompiledProgram::plan(const ranges::Ranges& ranges) const {
  const fuse::Structure structure = fuse::structure_of(program, ranges);
  return plan_.get(structure.key(), [&] {
    return std::make_shared<const run::CompiledPlan>(fuse::make_plan(program, structure));
  });
}

}  // namespace gridjit::api
