#include "engine/names/results.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "frontend/suggest.hpp"
#include "frontend/unicode.hpp"

namespace gridjit::names {

using frontend::StatementKind;

std::vector<std::string> default_results(const frontend::Syntax& syntax) {
  std::vector<std::string> arrays;
  std::vector<std::string> last_local;
  for (const frontend::Statement& statement : syntax.statements) {
    const std::string name(syntax.source.text(statement.name));
    if (statement.kind == StatementKind::Result) return {""};
    if (statement.is_outer_local()) last_local = {name};
    if (statement.kind == StatementKind::Assignment && std::ranges::count(arrays, name) == 0)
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
  for (const std::string& name : names) {
    if (std::ranges::count(names, name) > 1) {
      throw Error(ErrorKind::Argument,
                  fmt::format("results has '{}' twice", frontend::abridged(name)));
    }
    if (std::ranges::count(defined, name) > 0) continue;
    throw Error(ErrorKind::Name,
                fmt::format("results has '{}', but the formula defines no such local or array{}",
                            frontend::abridged(name), frontend::did_you_mean(name, defined)));
  }
}

}  // namespace gridjit::names
