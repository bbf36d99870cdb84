// A statement whose names are linked to what they stand for.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <gridjit/array.hpp>
#include <gridjit/axis.hpp>

#include "interactive/statement.hpp"

namespace gridjit::console {

struct Definition : Statement {
  enum class Kind : std::uint8_t {
    Expression,  ///< It defines nothing.
    Scalar,      ///< A number that needs no other name. As an input, it changes without compiling.
    Array,       ///< From a file.
    Axis,
    Formula,
    Function,
    Assignment,
    Update,  ///< An assignment whose `out` is a copy of the earlier array.
    Loop,
  };

  Kind kind = Kind::Expression;
  /// The keys that it has in the workspace. Of a loop, those of its state.
  std::vector<std::string> keys{};
  /// What a loop's state starts as, or the array that an assignment goes on with.
  std::map<std::string, SharedDefinition> earlier{};
  std::optional<Array> value{};  ///< Of a scalar or an array.
  std::optional<Axis> axis{};    ///< Unless it uses other definitions.
  /// How many calls of `rand` and `randn` count as coming before its own.
  std::size_t first_draw = 0;
  bool draws_afresh = false;  ///< Whether its `nonce` chooses its numbers too.

  [[nodiscard]] std::size_t draws(Stretch stretch) const {
    std::size_t count = 0;
    for (std::size_t w = stretch.begin; w < stretch.end; ++w) count += words[w].draws;
    return count;
  }
  /// A function's draws count where it is called.
  [[nodiscard]] std::size_t own_draws() const {
    return kind == Kind::Function ? 0 : draws(whole());
  }
  [[nodiscard]] Stretch whole() const { return {0, words.size()}; }
  [[nodiscard]] bool assigns() const { return kind == Kind::Assignment || kind == Kind::Update; }
  /// Whether its words stand in a program.
  [[nodiscard]] bool has_text() const {
    return kind != Kind::Scalar && kind != Kind::Array && kind != Kind::Axis;
  }

  [[nodiscard]] Definition excerpt(Stretch stretch) const {
    Definition made{part(stretch)};
    made.first_draw = first_draw + draws({0, stretch.begin});
    made.keys = keys;
    return made;
  }

  [[noreturn]] void fail(ErrorKind error, const std::string& cause, const Place& where) const {
    throw PlacedError(error, cause, where, keys.empty() ? "" : name_in(keys.front()));
  }

  static std::string name_in(const std::string& key) { return key.substr(0, key.find('(')); }
};

}  // namespace gridjit::console
