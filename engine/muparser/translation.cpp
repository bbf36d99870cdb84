#include "engine/muparser/translation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>
#include <set>

#include <gridjit/error.hpp>

#include "engine/muparser/shape.hpp"

namespace gridjit::muparser {
namespace {

using Kind = Parameter::Kind;
using Texts = std::vector<std::string>;

std::string literal_text(double value) {
  return std::isnan(value) ? "nan" : fmt::format("({:.17e})", value);
}

class Translator {
 public:
  Translator(const MuFormula& formula, const Vocabulary& vocabulary, Functions functions)
      : formula_(formula),
        vocabulary_(vocabulary),
        keeps_bits_(functions == Functions::Muparser),
        first_(first_uses(formula)) {}

  Translation run() && {
    for (; place_ < formula_.tokens.size(); ++place_) take(formula_.tokens[place_]);
    for (const std::string& result : stack_) made_.results.push_back(real(result));
    if (!made_.calls.empty() && !made_.assigned.empty())
      throw Error(ErrorKind::Unsupported, "it assigns to variables that a callback might read");
    return std::move(made_);
  }

 private:
  using Assigned = decltype(Translation::assigned);

  struct Choice {
    std::string condition;
    Assigned assigned;  ///< Before it, and then after its first side.
    std::string first{};
  };

  /// muparser's comparisons give reals, so that -(1 < 0) is -0.
  [[nodiscard]] std::string real(const std::string& value) const {
    return truths_.contains(value) ? "(1.0*" + value + ")" : value;
  }

  std::string define(const std::string& text) {
    std::string local = "t" + std::to_string(locals_++);
    made_.statements += local + "=" + text + ";";
    return local;
  }

  std::string apply(std::string_view pattern, const std::string& first,
                    const std::string& second = {}) {
    std::string text;
    for (const char c : pattern)
      text += c == '@' ? real(first) : c == '$' ? real(second) : std::string(1, c);
    return define(text);
  }

  std::string choose(const std::string& condition, const std::string& a, const std::string& b) {
    return apply(condition + "?@:$", a, b);
  }

  Texts pop(std::size_t count) {
    Texts top(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return top;
  }

  /// Whether it is the first to ask for that name.
  bool is_new(const std::string& name) { return names_.insert(name).second; }

  std::string parameter(Kind kind, std::size_t place) {
    const Parameter own{kind, place};
    if (is_new(own.name())) made_.parameters.push_back(own);
    return own.name();
  }

  std::string constant(Kind kind) {
    return is_literal(formula_, place_, vocabulary_)
               ? literal_text(*Parameter{kind, place_}.address_in(formula_))
               : parameter(kind, place_);
  }

  template <class Callable>
  std::string native(const std::string& name, Callable callable) {
    if (is_new(name)) made_.definitions.add_native(name, callable);
    return name;
  }

  std::string read(std::size_t variable, const Assigned& assigned) {
    if (const auto found = assigned.find(variable); found != assigned.end()) return found->second;
    return parameter(Kind::Variable, variable);
  }

  std::string binary(MuOp op, const Texts& operands) {
    static constexpr std::array kSigns{"<=", ">=", "!=", "==", "<",  ">", "+",
                                       "-",  "*",  "/",  "",   "&&", "||"};
    const std::string sign = kSigns.at(static_cast<std::size_t>(op));
    if (op == MuOp::Power) {
      const auto power = [](double a, double b) { return std::pow(a, b); };
      return apply((keeps_bits_ ? native("m_pow", power) : "pow") + "(@,$)", operands[0],
                   operands[1]);
    }
    std::string value = op >= MuOp::And ? define(operands[0] + sign + operands[1])
                                        : apply("@" + sign + "$", operands[0], operands[1]);
    if (op <= MuOp::Greater || op >= MuOp::And) truths_.insert(value);
    return value;
  }

  std::string affine(const std::string& variable) {
    const std::string factor = constant(Kind::Factor);
    const std::string value = constant(Kind::Value);
    if (!keeps_bits_ || !vocabulary_.dialect->fuses)
      return apply("@*" + factor + "+$", variable, value);
    const auto fused = [](double a, double b, double c) { return std::fma(a, b, c); };
    return apply(native("m_fma", fused) + "(@," + factor + ",$)", variable, value);
  }

  std::string value_of(const MuToken& token, const Texts& operands) {
    const auto variable = [&] { return read(first_[place_], made_.assigned); };
    switch (token.op) {
      case MuOp::Value: return constant(Kind::Value);
      case MuOp::Variable: return variable();
      case MuOp::Square: return apply("@*@", variable());
      case MuOp::Cube: return apply("@*@*@", variable());
      case MuOp::Fourth: return apply("@*@*@*@", variable());
      case MuOp::Affine: return affine(variable());
      case MuOp::Assign: return made_.assigned[first_[place_]] = real(operands[1]);
      case MuOp::EndIf: return end_choice(operands[0]);
      case MuOp::Call:
        if (const Builtin* builtin = vocabulary_.builtin(token))
          return call_builtin(*builtin, token.callback, operands);
        if (const Declaration* declaration = vocabulary_.declaration(token))
          return call_declared(declaration->text(), operands);
        made_.calls.push_back(place_);
        return call_by_name("f" + std::to_string(place_), operands);
      default: return binary(token.op, operands);
    }
  }

  void take(const MuToken& token) {
    const Texts operands = pop(operand_count(token));
    if (token.op == MuOp::If) {
      choices_.push_back({operands[0], made_.assigned});
    } else if (token.op == MuOp::Else) {
      choices_.back().first = operands[0];
      choices_.back().assigned.swap(made_.assigned);
    } else {
      stack_.push_back(value_of(token, operands));
    }
  }

  std::string end_choice(const std::string& second_side) {
    const Choice choice = std::move(choices_.back());
    choices_.pop_back();
    Assigned merged = choice.assigned;
    merged.insert(made_.assigned.begin(), made_.assigned.end());
    for (auto& [variable, value] : merged) {
      const std::string first = read(variable, choice.assigned);
      const std::string second = read(variable, made_.assigned);
      if (first != second) value = choose(choice.condition, first, second);
    }
    made_.assigned = std::move(merged);
    return choose(choice.condition, choice.first, second_side);
  }

  std::string call_builtin(const Builtin& builtin, const detail::MuCallback& callback,
                           const Texts& arguments) {
    if (callback.count < 0) {
      const bool adds = builtin.name == "sum" || builtin.name == "avg";
      std::string total = adds ? apply("0+@", arguments[0]) : arguments[0];
      for (std::size_t i = 1; i < arguments.size(); ++i)
        total = apply(builtin.pattern, total, arguments[i]);
      return builtin.name == "avg" ? apply("@/$", total, literal_text(-callback.count)) : total;
    }
    if (builtin.is_exact || !keeps_bits_)
      return apply(builtin.pattern, arguments.front(), arguments.back());
    const std::string name = "m_" + builtin.name;
    return call_by_name(
        callback.count == 1
            ? native(name, reinterpret_cast<double (*)(double)>(callback.function))
            : native(name, reinterpret_cast<double (*)(double, double)>(callback.function)),
        arguments);
  }

  std::string call_by_name(const std::string& name, Texts arguments) {
    for (std::string& argument : arguments) argument = real(argument);
    return define(fmt::format("{}({})", name, fmt::join(arguments, ",")));
  }

  std::string call_declared(const std::string& declaration, const Texts& arguments) {
    const auto [found, is_first] =
        declared_.try_emplace(declaration, "d" + std::to_string(declared_.size()));
    if (is_first) made_.definitions.add_functions(found->second + declaration);
    return apply("1.0*@", call_by_name(found->second, arguments));
  }

  const MuFormula& formula_;
  const Vocabulary& vocabulary_;
  bool keeps_bits_;
  std::vector<std::size_t> first_;
  std::size_t place_ = 0;
  Translation made_;
  Texts stack_;
  std::vector<Choice> choices_;
  std::map<std::string, std::string> declared_;  ///< Their names, by their texts.
  std::set<std::string> names_;                  ///< Of the parameters and natives so far.
  std::set<std::string> truths_;                 ///< The locals that gridjit takes as bools.
  std::size_t locals_ = 0;
};

}  // namespace

const double* Parameter::address_in(const MuFormula& formula) const {
  const MuToken& token = formula.tokens[place];
  return kind == Kind::Value ? &token.value : kind == Kind::Factor ? &token.factor : token.variable;
}

std::string Translation::as_vector() const {
  Texts all = results;
  for (const auto& [variable, value] : assigned) all.push_back(value);
  return fmt::format("{}[{}]", statements, fmt::join(all, ","));
}

Inputs Translation::scalars_of(const MuFormula& formula) const {
  Inputs inputs;
  for (const Parameter& each : parameters)
    inputs.emplace_back(each.name(), *each.address_in(formula));
  return inputs;
}

Translation translate(const MuFormula& formula, const Vocabulary& vocabulary, Functions functions) {
  return Translator(formula, vocabulary, functions).run();
}

}  // namespace gridjit::muparser
