// Tells whether a parser's bytecode has changed. It is part of gridjit/muparser.hpp, and no
// interface of its own.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include <muParser.h>

namespace gridjit::detail {

template <class Parser>
inline constexpr bool kMuRestoresBytecode =
    requires(Parser parser) { parser.SetByteCode(parser.GetByteCode()); };

/// A host can change a parser through a mu::Parser&, which tells us nothing. So we put a *mark*
/// after the bytecode's last token, where muparser never reads, and any change drops it. Copies of
/// the bytecode take the mark along, and SetByteCode may bring one back to this or another parser.
/// So no two marks are alike, and only the latest of this parser's counts.
class MuBytecode {
 public:
  explicit MuBytecode(const mu::Parser& parser)
      : parser_(parser), code_(const_cast<mu::ParserByteCode&>(parser.GetByteCode())) {}

  [[nodiscard]] bool is_empty() const { return code_.GetSize() == 0; }

  [[nodiscard]] bool is_marked() const {
    // Without SetByteCode no other mark can come back, and a short formula would feel the test.
    if constexpr (!kMuRestoresBytecode<mu::Parser>) return has_any_mark();
    return has_any_mark() && last().Val.ptr == issuer_ &&
           std::bit_cast<std::uint64_t>(last().Val.data) == serial_;
  }

  /// The bytecode must be regular.
  void mark() {
    // Each shared library of a host may have a counter of its own, so its address is in the mark.
    static std::atomic<std::uint64_t> count;
    if (!has_any_mark()) code_.AddIfElse(mu::cmUNKNOWN);
    auto& token = const_cast<mu::SToken&>(last());
    issuer_ = reinterpret_cast<double*>(&count);
    serial_ = ++count;
    token.Val = {issuer_, std::bit_cast<double>(serial_), 0};
  }

  /// Whether it ends where it should, with nothing after that but a mark.
  [[nodiscard]] bool is_regular() const {
    return !is_empty() && tokens().size() + (has_any_mark() ? 2 : 1) == code_.GetSize();
  }

  /// Whether Eval would run it, rather than throw: GetUsedVar leaves bytecode even where a variable
  /// is undefined. With another parser's variables, it says no.
  [[nodiscard]] bool is_ready() const {
    const auto is_defined = [&](const mu::SToken& token) {
      const double* variable = variable_of(token);
      return variable == nullptr || std::ranges::any_of(parser_.GetVar(), [&](const auto& entry) {
               return entry.second == variable;
             });
    };
    return is_regular() && (has_any_mark() || std::ranges::all_of(tokens(), is_defined));
  }

  /// Those before the end. The bytecode must not be empty.
  [[nodiscard]] std::span<const mu::SToken> tokens() const {
    const std::span all(code_.GetBase(), code_.GetSize());
    return {all.begin(), std::ranges::find(all, mu::cmEND, &mu::SToken::Cmd)};
  }

  /// Equal only for bytecodes that mean the same.
  [[nodiscard]] std::vector<std::uint64_t> fingerprint() const {
    std::vector<std::uint64_t> words;
    words.reserve(4 * code_.GetSize());
    const auto add = [&](auto... values) {
      (words.push_back(std::bit_cast<std::uint64_t>(values)), ...);
    };
    add(std::int64_t{parser_.GetNumResults()});
    for (const mu::SToken& token : tokens()) {
      add(std::int64_t{token.Cmd}, variable_of(token));
      if (has_value(token)) add(token.Val.data, token.Val.data2);
      if (token.Cmd == mu::cmFUNC)
        add(token.Fun.cb._pRawFun, token.Fun.cb._pUserData, std::int64_t{token.Fun.argc});
    }
    return words;
  }

  /// SetByteCode restores the text too, which Eval stores in the bytecode and GetUsedVar does not.
  void keep_text() {
    [&]<class Code>(Code& code) {
      if constexpr (requires { code.RestoreEnvironment(); })
        code.StoreEnvironment(parser_.GetExpr(), std::get<1>(code.RestoreEnvironment()));
    }(code_);
  }

 private:
  static bool has_value(const mu::SToken& token) {
    return token.Cmd >= mu::cmVAR && token.Cmd <= mu::cmVARMUL;
  }
  static const double* variable_of(const mu::SToken& token) {
    if (token.Cmd == mu::cmASSIGN) return token.Oprt.ptr;
    return has_value(token) ? token.Val.ptr : nullptr;
  }

  [[nodiscard]] const mu::SToken& last() const { return code_.GetBase()[code_.GetSize() - 1]; }
  [[nodiscard]] bool has_any_mark() const { return !is_empty() && last().Cmd == mu::cmUNKNOWN; }

  const mu::Parser& parser_;
  mu::ParserByteCode& code_;
  double* issuer_ = nullptr;
  std::uint64_t serial_ = 0;
};

}  // namespace gridjit::detail
