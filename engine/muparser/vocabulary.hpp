// What the functions of a bytecode mean.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>

#include <gridjit/detail/muparser_code.hpp>

namespace gridjit::muparser {

using detail::MuFormula;
using detail::MuOp;
using detail::MuToken;

/// One of muparser's own functions.
struct Builtin {
  std::string name;
  std::string pattern;  ///< In gridjit's language, with @ and $ for the arguments.
  bool is_exact;        ///< Whether that has muparser's very bits.
};

/// What trials have shown of the muparser that a host has linked.
struct Dialect {
  enum class Verdict : std::uint8_t { Untried, Agrees, Differs };

  std::map<void (*)(), Builtin> builtins;
  bool fuses = false;  ///< Whether its compiler made one instruction of variable*factor + value.
  bool has_known_operations = false;
  mutable std::atomic<Verdict> translation = Verdict::Untried;
};

/// A formula that a host has declared a callback to equal, as in "(a, b) = {a*b}".
using Declaration = std::shared_ptr<const std::string>;

struct Vocabulary {
  /// These two are null for any other token.
  [[nodiscard]] const std::string* declaration(const MuToken& token) const {
    const auto found = declarations.find({token.callback.function, token.callback.count});
    return found == declarations.end() || token.callback.data != nullptr ? nullptr
                                                                         : found->second.get();
  }
  [[nodiscard]] const Builtin* builtin(const MuToken& token) const {
    if (token.op != MuOp::Call || token.callback.count == 0 || declaration(token) != nullptr)
      return nullptr;
    const auto found = dialect->builtins.find(token.callback.function);
    return found == dialect->builtins.end() ? nullptr : &found->second;
  }

  /// Whether it calls a function that may do anything, such as set a variable.
  [[nodiscard]] bool is_opaque(const MuToken& token) const {
    return token.op == MuOp::Call && declaration(token) == nullptr && builtin(token) == nullptr;
  }

  const Dialect* dialect = nullptr;  ///< Until the trial, only `declaration` can be asked.
  std::map<std::pair<void (*)(), int>, Declaration> declarations{};  ///< By callback and count.
};

}  // namespace gridjit::muparser
