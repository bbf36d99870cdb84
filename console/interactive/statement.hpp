// Cuts an entry into statements, and finds what part each name plays.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <gridjit/options.hpp>

#include "interactive/entry.hpp"
#include "interactive/tokens.hpp"

namespace gridjit::console {

struct Definition;
using SharedDefinition = std::shared_ptr<const Definition>;

struct Word : Token {
  enum class Role : std::uint8_t {
    None,
    Read,
    Defined,  ///< In a loop, every use of a name that the loop assigns.
    Reduced,  ///< It follows `for`, or is hidden by one that does: an axis, or else an index.
    Hidden,   ///< A parameter, or the index of a `range`.
  };

  Role role = Role::None;
  bool is_called = false;
  bool is_subscripted = false;
  bool is_in_subscript = false;
  bool starts_component = false;  ///< Of a formula whose results are separated by ';'.

  /// Whether it stands for a definition. Otherwise it is an index or a built-in, and stays one.
  bool is_linked = false;
  /// That definition, unless it is whichever has the name at the time of use.
  SharedDefinition kept{};
  /// Of a call: how many calls of `rand` and `randn` it comes to.
  std::size_t draws = 0;

  /// Its name, with '(' after a function's, since functions and values have separate names.
  [[nodiscard]] std::string key() const { return std::string(text) + (is_called ? "(" : ""); }
  [[nodiscard]] bool is_builtin(std::string_view name) const {
    return role == Role::Read && !is_linked && key() == name;
  }
};

/// Positions of words, of which `end` is left out.
struct Stretch {
  std::size_t begin = 0;
  std::size_t end = 0;
};

struct Statement {
  enum class Form : std::uint8_t { Expression, Value, Function, Assignment, Loop };

  SharedEntry entry;
  std::vector<Word> words{};  ///< Never empty.
  Form form = Form::Expression;
  std::size_t body = 0;  ///< The first word after its '='.
  /// It tells this statement from any other that is typed alike. A bound of `range` can hold it.
  std::uint64_t nonce = fresh_seed() >> 12U;

  /// The keys that it defines.
  [[nodiscard]] std::vector<std::string> targets() const;
  [[nodiscard]] bool defines_axis() const;
  /// The first word after the bracket that opens at `opening`.
  [[nodiscard]] std::size_t past_bracket(std::size_t opening) const;
  /// Where each argument of the call at `name` starts.
  [[nodiscard]] std::vector<std::size_t> arguments_of(std::size_t name) const;
  /// Some of its words, as an expression.
  [[nodiscard]] Statement part(Stretch stretch) const;

  [[nodiscard]] Place place() const { return {entry, words.front().begin, words.back().end()}; }
  [[nodiscard]] Place place_of(const Word& word) const { return {entry, word.begin, word.end()}; }
  [[nodiscard]] std::string_view text() const;
};

/// Those of the entry's text from `offset` on.
std::vector<Statement> find_statements(const SharedEntry& entry, std::size_t offset = 0);

/// Throws the library's syntax error, if it has one for `statement`.
void check_syntax(const Statement& statement);

}  // namespace gridjit::console
