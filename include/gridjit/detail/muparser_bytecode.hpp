// Reads a mu::Parser's bytecode for the library, and tells whether it has changed. It is part of
// gridjit/muparser.hpp, and no interface of its own.
#pragma once

#include <algorithm>
#include <cstring>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <muParser.h>

#include <gridjit/detail/muparser_code.hpp>

// NOLINTBEGIN(modernize-use-ranges): they came with C++20.
namespace gridjit::detail {

/// Whether it has SetByteCode, which came with muparser 2.3.5.
template <class Parser, class = void>
inline constexpr bool kMuRestoresBytecode = false;
template <class Parser>
inline constexpr bool kMuRestoresBytecode<Parser, std::void_t<decltype(&Parser::SetByteCode)>> =
    true;

/// muparser tells where its stack lies only by evaluating, and any parse may move it unseen. An
/// explicit instantiation may name a private member, so that gives us the stack and the tokens.
inline std::vector<double>& mu_stack(mu::ParserBase& parser);
inline std::vector<mu::SToken>& mu_tokens(mu::ParserByteCode& code);
template <std::vector<double> mu::ParserBase::* kStack,
          std::vector<mu::SToken> mu::ParserByteCode::* kTokens>
struct MuMembers {
  friend std::vector<double>& mu_stack(mu::ParserBase& parser) { return parser.*kStack; }
  friend std::vector<mu::SToken>& mu_tokens(mu::ParserByteCode& code) { return code.*kTokens; }
};
template struct MuMembers<&mu::ParserBase::m_vStackBuffer, &mu::ParserByteCode::m_vRPN>;

/// A host can change a parser through a mu::Parser&, which tells us nothing. So we put a *mark*
/// after the bytecode's last token, where muparser never reads, and any change drops it. Copies of
/// the bytecode take the mark along, and SetByteCode may bring one back to this or another parser.
/// So no two marks are alike, and only the latest of this parser's counts.
class MuBytecode final : public MuSource {
 public:
  explicit MuBytecode(mu::Parser& parser)
      : parser_(parser), code_(const_cast<mu::ParserByteCode&>(parser.GetByteCode())) {}

  [[nodiscard]] bool is_marked() const override {
    // Without SetByteCode no other mark can come back, and a short formula would feel the test.
    return has_any_mark() &&
           (!kMuRestoresBytecode<mu::Parser> ||
            std::memcmp(static_cast<const void*>(&last().Val), &mark_, sizeof(mark_)) == 0);
  }

  [[nodiscard]] bool is_empty() const override { return code_.GetSize() == 0; }

  [[nodiscard]] bool is_regular() const override {
    return !is_empty() && end() + (has_any_mark() ? 2 : 1) == begin() + code_.GetSize();
  }

  /// GetUsedVar leaves bytecode even where a variable is undefined. With another parser's
  /// variables, or before any parse has made a stack, it says no.
  [[nodiscard]] bool is_ready() const override {
    const auto is_defined = [&](const mu::SToken& token) {
      const double* variable = convert(token).variable;
      return variable == nullptr ||
             std::any_of(variables().begin(), variables().end(),
                         [&](const auto& entry) { return entry.second == variable; });
    };
    return is_regular() && !stack().empty() &&
           (has_any_mark() || std::all_of(begin(), end(), is_defined));
  }

  [[nodiscard]] bool may_be_restored() const override { return kMuRestoresBytecode<mu::Parser>; }

  void read(MuFormula& formula) const override {
    formula.tokens.resize(static_cast<std::size_t>(end() - begin()));
    std::transform(begin(), end(), formula.tokens.begin(), convert);
    formula.result_count = parser_.GetNumResults();
  }

  void mark() override {
    // Each shared library of a host may have a counter of its own, so its address is in the mark.
    static std::atomic<std::uint64_t> parsers;
    if (mark_.issuer == nullptr) mark_ = {&parsers, ++parsers, 0};
    ++mark_.serial;
    if (!has_any_mark()) {
      unmarked_.reserve(code_.GetSize() + 1);
      unmarked_.assign(begin(), begin() + code_.GetSize());
      unmarked_.swap(mu_tokens(code_));
      code_.AddIfElse(mu::cmUNKNOWN);
    }
    static_assert(sizeof(mark_) <= sizeof(last().Val));
    std::memcpy(&const_cast<mu::SToken&>(last()).Val, &mark_, sizeof(mark_));
  }

  void parse_text() override {
    bool is_sound = false;
    try {
      const mu::varmap_type& used = parser_.GetUsedVar();
      is_sound = std::all_of(used.begin(), used.end(),
                             [](const auto& entry) { return entry.second != nullptr; });
    } catch (const mu::ParserError&) {
      is_sound = false;  // Eval may name another cause, since it knows no undefined variables.
    }
    if (!is_sound) parser_.Eval();
    keep_text(parser_, code_);
  }

  double evaluate() override { return parser_.Eval(); }
  double* evaluate(int& count) override { return parser_.Eval(count); }
  void evaluate_bulk(double* results, int size) override { parser_.Eval(results, size); }
  void fail(const char* message) const override { throw mu::ParserError(message); }

  [[nodiscard]] std::vector<double>& stack() const override { return mu_stack(parser_); }
  [[nodiscard]] const mu::varmap_type& variables() const override { return parser_.GetVar(); }

  [[nodiscard]] std::map<std::string, MuCallback> functions() const override {
    std::map<std::string, MuCallback> all;
    for (const auto& [name, callback] : parser_.GetFunDef())
      all[name] = {reinterpret_cast<void (*)()>(callback.GetAddr()), callback.GetUserData(), 0};
    return all;
  }

  [[nodiscard]] MuTrial try_text(const char* text, double* xyz) const override try {
    mu::Parser plain;
    const MuBytecode bytecode(plain);
    for (const char* name : {"x", "y", "z"}) plain.DefineVar(name, xyz++);
    plain.SetArgSep(';');  // The decimal mark is shared by all parsers, and may be a comma.
    plain.SetExpr(text);
    int count = 0;
    const double* results = plain.Eval(count);
    MuTrial trial{{}, {results, results + count}, bytecode.functions()};
    bytecode.read(trial.formula);
    plain.EnableOptimizer(false);
    for (const std::string sign : {"-", "+"}) {
      plain.SetExpr(sign + "x");
      plain.Eval();
      trial.functions[sign] = convert(bytecode.begin()[1]).callback;
    }
    return trial;
  } catch (const mu::ParserError&) {
    return {};
  }

  [[nodiscard]] std::atomic<const muparser::Dialect*>& dialect() const override {
    static std::atomic<const muparser::Dialect*> known;
    return known;
  }

 private:
  struct Mark {
    const void* issuer;
    std::uint64_t parser;
    std::uint64_t serial;
  };

  static MuToken convert(const mu::SToken& token) {
    const auto plain = [](MuOp op) { return MuToken{op, nullptr, 0, 0, {}}; };
    const auto of_variable = [&](MuOp op) { return MuToken{op, token.Val.ptr, 0, 0, {}}; };
    switch (token.Cmd) {
      case mu::cmLE: return plain(MuOp::LessEqual);
      case mu::cmGE: return plain(MuOp::GreaterEqual);
      case mu::cmNEQ: return plain(MuOp::NotEqual);
      case mu::cmEQ: return plain(MuOp::Equal);
      case mu::cmLT: return plain(MuOp::Less);
      case mu::cmGT: return plain(MuOp::Greater);
      case mu::cmADD: return plain(MuOp::Add);
      case mu::cmSUB: return plain(MuOp::Subtract);
      case mu::cmMUL: return plain(MuOp::Multiply);
      case mu::cmDIV: return plain(MuOp::Divide);
      case mu::cmPOW: return plain(MuOp::Power);
      case mu::cmLAND: return plain(MuOp::And);
      case mu::cmLOR: return plain(MuOp::Or);
      case mu::cmASSIGN: return {MuOp::Assign, token.Oprt.ptr, 0, 0, {}};
      case mu::cmIF: return plain(MuOp::If);
      case mu::cmELSE: return plain(MuOp::Else);
      case mu::cmENDIF: return plain(MuOp::EndIf);
      case mu::cmVAL: return {MuOp::Value, nullptr, 0, token.Val.data2, {}};
      case mu::cmVAR: return of_variable(MuOp::Variable);
      case mu::cmVARPOW2: return of_variable(MuOp::Square);
      case mu::cmVARPOW3: return of_variable(MuOp::Cube);
      case mu::cmVARPOW4: return of_variable(MuOp::Fourth);
      case mu::cmVARMUL: return {MuOp::Affine, token.Val.ptr, token.Val.data, token.Val.data2, {}};
      case mu::cmFUNC: {
        MuToken call = plain(MuOp::Call);
        call.callback = {reinterpret_cast<void (*)()>(token.Fun.cb._pRawFun),
                         token.Fun.cb._pUserData, token.Fun.argc};
        return call;
      }
      case mu::cmFUNC_STR: return plain(MuOp::StringCall);
      case mu::cmFUNC_BULK: return plain(MuOp::BulkCall);
      default: return plain(MuOp::Unknown);
    }
  }

  /// SetByteCode restores the text too, which Eval stores in the bytecode and GetUsedVar does not.
  template <class Parser, class Code>
  static void keep_text([[maybe_unused]] const Parser& parser, [[maybe_unused]] Code& code) {
    if constexpr (kMuRestoresBytecode<Parser>)
      code.StoreEnvironment(parser.GetExpr(), std::get<1>(code.RestoreEnvironment()));
  }

  /// For these three, the bytecode must not be empty.
  [[nodiscard]] const mu::SToken* begin() const { return code_.GetBase(); }
  [[nodiscard]] const mu::SToken* end() const {
    return std::find_if(begin(), begin() + code_.GetSize(),
                        [](const mu::SToken& token) { return token.Cmd == mu::cmEND; });
  }
  [[nodiscard]] const mu::SToken& last() const { return begin()[code_.GetSize() - 1]; }
  [[nodiscard]] bool has_any_mark() const { return !is_empty() && last().Cmd == mu::cmUNKNOWN; }

  mu::Parser& parser_;
  mu::ParserByteCode& code_;
  Mark mark_{};
  /// muparser is still running these if it is a callback that has called Eval.
  std::vector<mu::SToken> unmarked_;
};

}  // namespace gridjit::detail
// NOLINTEND(modernize-use-ranges)
