#include "engine/muparser/shape.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_map>

#include "engine/muparser/callbacks.hpp"

namespace gridjit::muparser {
namespace {

std::uint64_t bits_of(double value) { return std::bit_cast<std::uint64_t>(value); }

bool have_same_addresses(const MuToken& a, const MuToken& b) {
  return a.op == b.op && a.variable == b.variable && a.callback.function == b.callback.function &&
         a.callback.data == b.callback.data && a.callback.count == b.callback.count;
}

bool have_same_constants(const MuToken& a, const MuToken& b) {
  return bits_of(a.value) == bits_of(b.value) && bits_of(a.factor) == bits_of(b.factor);
}

const char* problem_of_token(const MuToken& token) {
  if (token.op == MuOp::StringCall) return "it has a string";
  if (token.op == MuOp::BulkCall) return "it has a bulk function";
  if (token.op == MuOp::Unknown || std::cmp_greater(token.callback.count, kMostFixed))
    return "it has an operation that gridjit does not know";
  const bool has_variable =
      token.op == MuOp::Assign || (token.op >= MuOp::Variable && token.op <= MuOp::Affine);
  return has_variable && token.variable == nullptr ? "a variable is not defined" : nullptr;
}

}  // namespace

std::size_t operand_count(const MuToken& token) {
  if (token.op <= MuOp::Assign) return 2;
  if (token.op <= MuOp::EndIf) return 1;
  return static_cast<std::size_t>(std::abs(token.callback.count));
}

std::string problem_of(const MuFormula& formula) {
  struct Side {
    std::size_t floor;  ///< The depth of the stack that it starts on.
    MuOp end;
  };
  std::vector<Side> sides{{0, MuOp::Unknown}};
  std::size_t depth = 0;
  for (const MuToken& token : formula.tokens) {
    if (const char* problem = problem_of_token(token)) return problem;
    if (depth < sides.back().floor + operand_count(token)) return kIrregular;
    depth -= operand_count(token);
    if (token.op == MuOp::Else || token.op == MuOp::EndIf) {
      if (token.op != sides.back().end || depth != sides.back().floor) return kIrregular;
      sides.pop_back();
    }
    if (token.op == MuOp::If || token.op == MuOp::Else) {
      sides.push_back({depth, token.op == MuOp::If ? MuOp::Else : MuOp::EndIf});
    } else {
      ++depth;
    }
  }
  const bool is_whole =
      sides.size() == 1 && depth > 0 && std::cmp_equal(depth, formula.result_count);
  return is_whole ? "" : kIrregular;
}

std::vector<std::size_t> first_uses(const MuFormula& formula) {
  std::unordered_map<const double*, std::size_t> first;
  std::vector<std::size_t> places;
  places.reserve(formula.tokens.size());
  for (const MuToken& token : formula.tokens)
    places.push_back(first.try_emplace(token.variable, places.size()).first->second);
  return places;
}

bool is_literal(const MuFormula& formula, std::size_t place, const Vocabulary& vocabulary) {
  // Past these, passing the constants would take longer than the formula does.
  constexpr std::size_t kMostTokens = 256;
  if (place >= kMostTokens) return true;
  const MuToken& token = formula.tokens[place];
  if (token.op != MuOp::Value || place + 1 == formula.tokens.size()) return false;
  // gridjit makes products and roots of small exponents, and a declared callback may be a power.
  const MuToken& user = formula.tokens[place + 1];
  if (user.op != MuOp::Power && vocabulary.declaration(user) == nullptr) return false;
  // It raises no exception for any value, since the host may trap them.
  return std::islessequal(std::abs(token.value), 16.0) &&
         2 * token.value == std::floor(2 * token.value);
}

std::string shape_of(const MuFormula& formula, const Vocabulary& vocabulary) {
  std::string key;
  const auto add = [&](auto... values) {
    (key.append(reinterpret_cast<const char*>(&values), sizeof(values)), ...);
  };
  add(reinterpret_cast<std::uintptr_t>(vocabulary.dialect), formula.tokens.size(),
      takes_gridjit_functions(formula, vocabulary));
  const std::vector<std::size_t> first = first_uses(formula);
  for (std::size_t place = 0; place < first.size(); ++place) {
    const MuToken& token = formula.tokens[place];
    const bool has_literals = is_literal(formula, place, vocabulary);
    add(token.op, has_literals, static_cast<std::uint32_t>(first[place]));
    if (has_literals) add(token.factor, token.value);
    if (token.op != MuOp::Call) continue;
    const Declaration* declaration = vocabulary.declaration(token);
    const std::string text = declaration != nullptr ? declaration->text() : "";
    add(token.callback.count, reinterpret_cast<std::uintptr_t>(vocabulary.builtin(token)),
        text.size());
    key += text;
  }
  return key;
}

bool are_identical(const MuFormula& a, const MuFormula& b) {
  return a.result_count == b.result_count &&
         std::ranges::equal(a.tokens, b.tokens, [](const MuToken& one, const MuToken& other) {
           return have_same_addresses(one, other) && have_same_constants(one, other);
         });
}

bool differ_only_in_constants(const MuFormula& a, const MuFormula& b,
                              const Vocabulary& vocabulary) {
  if (a.result_count != b.result_count ||
      !std::ranges::equal(a.tokens, b.tokens, have_same_addresses))
    return false;
  for (std::size_t place = 0; place < a.tokens.size(); ++place) {
    if (!have_same_constants(a.tokens[place], b.tokens[place]) &&
        (is_literal(a, place, vocabulary) || is_literal(b, place, vocabulary)))
      return false;
  }
  return true;
}

bool has_opaque_calls(const MuFormula& formula, const Vocabulary& vocabulary) {
  return std::ranges::any_of(formula.tokens,
                             [&](const MuToken& token) { return vocabulary.is_opaque(token); });
}

bool takes_gridjit_functions(const MuFormula& formula, const Vocabulary& vocabulary) {
  return std::ranges::any_of(formula.tokens, [&](const MuToken& token) {
    return vocabulary.allows_gridjit_functions ? token.op == MuOp::Call || token.op == MuOp::Power
                                               : vocabulary.declaration(token) != nullptr;
  });
}

bool is_exact_in_gridjit(const MuFormula& formula, const Vocabulary& vocabulary) {
  return std::ranges::all_of(formula.tokens, [&](const MuToken& token) {
    if (token.op == MuOp::Affine) return !vocabulary.dialect->fuses;
    const Builtin* builtin = vocabulary.builtin(token);
    return token.op == MuOp::Call ? builtin != nullptr && builtin->is_exact
                                  : token.op != MuOp::Power;
  });
}

}  // namespace gridjit::muparser
