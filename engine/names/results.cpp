#include "engine/names/results.hpp"

#include <algorithm>
#include <unordered_set>

#include <fmt/format.h>

#include "frontend/suggest.hpp"
#include "frontend/unicode.hpp"

namespace gridjit::names {

using frontend::StatementKind;

std::vector<std::string> default_results(const frontend::Syntax& syntax) {
  std::vector<std::string> arrays;
  std::unordered_set<std::string> assigned;
  std::vector<std::string> last_local;
  for (const frontend::Statement& statement : syntax.statements) {
    const std::string name(syntax.source.text(statement.name));
    if (statement.kind == StatementKind::Result) return {""};
    if (statement.is_outer_local()) last_local = {name};
    if (statement.kind == StatementKind::Assignment && assigned.insert(name).second)
      arrays.push_back(name);
  }
  if (arrays.empty() && last_local.empty()) {
    syntax.source.fail(ErrorKind::Syntax, syntax.statements.back().name,
                       "the formula defines functions but has no result; add a call");
  }
  return arrays.empty() ? last_local : arrays;
}

void check_results(const frontend::Syntax& syntax, const std::vector<std::string>& names) {
  std::vector<std::string_view> defined;
  for (const frontend::Statement& statement : syntax.statements) {
    if (statement.is_outer_local() || statement.kind == StatementKind::Assignment) {
      defined.push_back(syntax.source.text(statement.name));
    }
  }
  std::ranges::sort(defined);
  std::vector<std::string_view> asked(names.begin(), names.end());
  std::ranges::sort(asked);
  for (const std::string& name : names) {
    if (std::ranges::equal_range(asked, name).size() > 1) {
      throw Error(ErrorKind::Argument,
                  fmt::format("results has '{}' twice", frontend::abridged(name)));
    }
    if (std::ranges::binary_search(defined, name)) continue;
    throw Error(ErrorKind::Name,
                fmt::format("results has '{}', but the formula defines no such local or array{}",
                            frontend::abridged(name), frontend::did_you_mean(name, defined)),
                ErrorCode::UnknownName, name);
  }
}

}  // namespace gridjit::names
