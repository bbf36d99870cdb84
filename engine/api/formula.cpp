#include "engine/api/formula.hpp"

#include <algorithm>
#include <utility>

#include "engine/api/refuse.hpp"
#include "frontend/lexer.hpp"
#include "frontend/limits.hpp"
#include "frontend/parser.hpp"

namespace gridjit::api {
namespace {

void check_name(std::string_view role, std::string_view name) {
  if (frontend::is_name(name)) return;
  refuse(
      "{} cannot name an {}: a name is a letter or '_', then letters and digits, and no reserved "
      "word",
      in_quotes(name), role);
}

template <class Name>
void refuse_repeats(std::string_view role, std::vector<Name> names) {
  std::ranges::sort(names);
  const auto repeat = std::ranges::adjacent_find(names);
  if (repeat != names.end()) refuse("the {} {} is given twice", role, in_quotes(*repeat));
}

}  // namespace

Formula::Formula(std::string_view text, std::vector<std::string> axes,
                 std::vector<std::string> declared_inputs)
    : syntax_(frontend::parse(text)),
      axes_(std::move(axes)),
      declared_(std::move(declared_inputs)) {
  if (axes_.size() > frontend::kMaxRank) {
    throw Error(ErrorKind::Limit,
                fmt::format("there are {} axes; the limit is rank 32", axes_.size()));
  }
  for (const std::string& axis : axes_) check_name("axis", axis);
  refuse_repeats("axis", axes_);
  for (const std::string& input : declared_) check_input_name(input);
  refuse_repeats("input", declared_);
  std::ranges::sort(declared_);
  names_ = lower::resolve_names(syntax_, axes_, declared_);
  for (const std::string& input : names_.inputs)
    input_numbers_.emplace(input, input_numbers_.size());
}

void Formula::check_input_name(const std::string& name) const {
  check_name("input", name);
  if (std::ranges::count(axes_, name) > 0)
    refuse("{} is both an axis and an input", in_quotes(name));
}

const CompiledProgram& Formula::program(const lower::Signature& signature) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = programs_.find(signature); found != programs_.end()) return found->second;
  return programs_.try_emplace(signature, lower::lower(syntax_, names_, signature)).first->second;
}

std::vector<double> Formula::bind(const Inputs& given) const {
  std::vector<double> values(names_.inputs.size());
  std::vector<bool> is_bound(values.size());
  std::vector<std::string_view> known;
  for (const Input& input : given) {
    known.push_back(input.name());
    if (const auto used = input_numbers_.find(input.name()); used != input_numbers_.end()) {
      values[used->second] = input.scalar();
      is_bound[used->second] = true;
    } else if (!std::ranges::binary_search(declared_, input.name())) {
      check_input_name(input.name());
      lower::check_undeclared_input(syntax_, names_, input.name());
    }
  }
  refuse_repeats("input", known);
  const auto missing =
      static_cast<std::size_t>(std::ranges::find(is_bound, false) - is_bound.begin());
  if (missing == values.size()) return values;
  known.insert(known.end(), axes_.begin(), axes_.end());
  lower::refuse_missing_input(syntax_, names_, missing, known);
}

}  // namespace gridjit::api
