#include "engine/muparser/declaration_check.hpp"

#include <bit>
#include <set>

#include "engine/api/refuse.hpp"
#include "engine/muparser/sharing.hpp"

namespace gridjit::muparser {
namespace {

void check_declaration(const Declaration& declaration, const detail::MuCallback& callback,
                       const MuFormula& formula) {
  std::map<double*, std::uint64_t> before;
  for (const MuToken& token : formula.tokens) {
    if (token.variable != nullptr)
      before[token.variable] = std::bit_cast<std::uint64_t>(*token.variable);
  }
  // It writes only what has changed, since other threads may read the rest.
  const auto restore = [&] {
    bool has_changed = false;
    for (const auto& [variable, bits] : before) {
      if (std::bit_cast<std::uint64_t>(*variable) == bits) continue;
      *variable = std::bit_cast<double>(bits);
      has_changed = true;
    }
    return has_changed;
  };
  try {
    find_declared(declaration)->check(callback);
  } catch (const Error&) {
    restore();
    throw;
  }
  if (restore())
    api::refuse("the callback is not {}: it sets a variable", api::in_quotes(declaration.formula));
}

}  // namespace

void check_declarations(const MuFormula& formula, const Vocabulary& vocabulary) {
  std::set<const Declaration*> checked;
  for (const MuToken& token : formula.tokens) {
    const Declaration* declaration = vocabulary.declaration(token);
    if (declaration != nullptr && checked.insert(declaration).second)
      check_declaration(*declaration, token.callback, formula);
  }
}

}  // namespace gridjit::muparser
