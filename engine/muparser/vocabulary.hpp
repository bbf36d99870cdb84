// What the functions of a bytecode mean.
#pragma once

#include <atomic>
#include <map>
#include <string>
#include <vector>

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

/// A formula that a host has declared a callback to equal. It may be false.
struct Declaration {
  /// As in "(a, b) = {a*b}". A comment in the formula ends with its line.
  [[nodiscard]] std::string text() const {
    std::string list;
    for (const std::string& name : parameters) list += (list.empty() ? "" : ", ") + name;
    return "(" + list + ") = {" + formula + "\n}";
  }
  bool operator==(const Declaration&) const = default;

  std::vector<std::string> parameters;
  std::string formula;
};

struct Vocabulary {
  /// These two are null for any other token.
  [[nodiscard]] const Declaration* declaration(const MuToken& token) const {
    const auto found = declarations.find({token.callback.function, token.callback.count});
    return found == declarations.end() || token.callback.data != nullptr ? nullptr : &found->second;
  }
  [[nodiscard]] const Builtin* builtin(const MuToken& token) const {
    if (token.op != MuOp::Call || token.callback.count == 0 || declaration(token) != nullptr)
      return nullptr;
    const auto found = dialect->builtins.find(token.callback.function);
    return found == dialect->builtins.end() ? nullptr : &found->second;
  }

  /// Whether it calls a function of the host's, which may do anything, such as set a variable.
  [[nodiscard]] bool calls_host(const MuToken& token) const {
    return token.op == MuOp::Call && builtin(token) == nullptr;
  }
  /// Whether a translation has to call it too.
  [[nodiscard]] bool is_opaque(const MuToken& token) const {
    return calls_host(token) && declaration(token) == nullptr;
  }

  const Dialect* dialect = nullptr;  ///< Until the trial, only `declaration` can be asked.
  std::map<std::pair<void (*)(), int>, Declaration> declarations{};  ///< By callback and count.
  bool allows_gridjit_functions = false;  ///< In machine code for a point.
};

}  // namespace gridjit::muparser
