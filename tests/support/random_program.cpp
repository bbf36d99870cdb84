#include "random_program.hpp"

#include <cmath>

#include <fmt/format.h>

namespace support {
namespace {

using Names = Term::Names;

enum Tightness : std::uint8_t {
  Choice,
  Or,
  And,
  Not,
  Comparison,
  Sum,
  Product,
  Prefix,
  Power,
  Atom
};

struct Operation {
  const char* pattern;
  Tightness own;
  std::vector<int> operands;  ///< How tight each must be.
  double (*value)(double, double, double);
};

double truth(bool holds) { return holds ? 1 : 0; }
double least(double a, double b) { return b < a || std::isnan(b) ? b : a; }
double most(double a, double b) { return b > a || std::isnan(b) ? b : a; }

double python_modulo(double a, double b) {
  const double rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0.0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

#define AS(expression)                                                                            \
  []([[maybe_unused]] double a, [[maybe_unused]] double b, [[maybe_unused]] double c) -> double { \
    return expression;                                                                            \
  }

/// Each rounds once at most, so in single precision it is its value in double, rounded.
const std::vector<Operation>& exact_operations() {
  static const std::vector<Operation> all{
      {"{} + {}", Sum, {Sum, Product}, AS(a + b)},
      {"{}+{}", Sum, {Sum, Product}, AS(a + b)},
      {"{} - {}", Sum, {Sum, Product}, AS(a - b)},
      {"{0} - {0}", Sum, {Product}, AS(a - a)},
      {"{}*{}", Product, {Product, Prefix}, AS(a * b)},
      {"{} * {}", Product, {Product, Prefix}, AS(a * b)},
      {"{}/{}", Product, {Product, Prefix}, AS(a / b)},
      {"{} / {}", Product, {Product, Prefix}, AS(a / b)},
      {"{} % {}", Product, {Product, Prefix}, AS(python_modulo(a, b))},
      {"-{}", Prefix, {Prefix}, AS(-a)},
      {"{}^2", Power, {Atom}, AS(a * a)},
      {"sqrt({})", Atom, {Choice}, AS(std::sqrt(a))},
      {"abs({})", Atom, {Choice}, AS(std::abs(a))},
      {"floor({})", Atom, {Choice}, AS(std::floor(a))},
      {"ceil({})", Atom, {Choice}, AS(std::ceil(a))},
      {"trunc({})", Atom, {Choice}, AS(std::trunc(a))},
      {"round({})", Atom, {Choice}, AS(std::round(a))},
      {"rint({})", Atom, {Choice}, AS(std::nearbyint(a))},
      {"fmod({}, {})", Atom, {Choice, Choice}, AS(std::fmod(a, b))},
      {"min({}, {})", Atom, {Choice, Choice}, AS(least(a, b))},
      {"max({}, {}, {})", Atom, {Choice, Choice, Choice}, AS(most(most(a, b), c))},
      {"fmin({}, {})", Atom, {Choice, Choice}, AS(std::isnan(a) || b < a ? b : a)},
      {"sign({})", Atom, {Choice}, AS(std::isnan(a) ? a : truth(a > 0) - truth(a < 0))},
      {"step({})", Atom, {Choice}, AS(std::isnan(a) ? a : truth(a >= 0))},
      {"isfinite({})", Atom, {Choice}, AS(truth(std::isfinite(a)))},
      {"{} < {}", Comparison, {Sum, Sum}, AS(truth(a < b))},
      {"{} >= {}", Comparison, {Sum, Sum}, AS(truth(a >= b))},
      {"{} == {}", Comparison, {Sum, Sum}, AS(truth(a == b))},
      {"{} != {}", Comparison, {Sum, Sum}, AS(truth(a != b))},
      {"{} and {}", And, {And, Not}, AS(truth(a != 0 && b != 0))},
      {"{} || {}", Or, {Or, And}, AS(truth(a != 0 || b != 0))},
      {"not {}", Not, {Not}, AS(truth(a == 0))},
      {"{} ? {} : {}", Choice, {Or, Choice, Choice}, AS(a != 0 ? b : c)},
      {"if({} > 0.5, {}, {})", Atom, {Sum, Choice, Choice}, AS(a > 0.5 ? b : c)},
      {"isnan({0}) ? {1} : {0}", Choice, {Choice, Choice}, AS(std::isnan(a) ? b : a)}};
  return all;
}

const std::vector<Operation>& gentle_operations() {
  static const std::vector<Operation> all{
      {"({} + {})/2", Product, {Sum, Product}, AS((a + b) / 2)},
      {"sin({})*cos({})", Product, {Choice, Choice}, AS(std::sin(a) * std::cos(b))},
      {"atan({} - {})", Atom, {Sum, Product}, AS(std::atan(a - b))},
      {"tanh({})", Atom, {Choice}, AS(std::tanh(a))},
      {"erf({})", Atom, {Choice}, AS(std::erf(a))},
      {"exp(-{}^2)", Atom, {Atom}, AS(std::exp(-a * a))},
      {"log(2 + abs({}))", Atom, {Choice}, AS(std::log(2 + std::abs(a)))},
      {"asinh({})", Atom, {Choice}, AS(std::asinh(a))},
      {"hypot({}, {})/2", Product, {Choice, Choice}, AS(std::hypot(a, b) / 2)},
      {"atan2({}, 3 + sin({}))", Atom, {Choice, Choice}, AS(std::atan2(a, 3 + std::sin(b)))},
      {"(2 + cos({}))^tanh({})",
       Power,
       {Choice, Choice},
       AS(std::pow(2 + std::cos(a), std::tanh(b)))},
      {"max({}, {})", Atom, {Choice, Choice}, AS(most(a, b))}};
  return all;
}

#undef AS

class Writer {
 public:
  Writer(Random& random, ProgramKind kind, std::vector<std::string> data)
      : random_(random), kind_(kind) {
    for (std::string& name : data) known_.emplace_back(std::move(name), true);
    known_.insert(known_.end(), {{"a", false}, {"b", false}});
  }

  Term program() {
    std::string text;
    for (int draw = 0; draw < kDraws; ++draw) {
      text += fmt::format("r{} = rand(); ", draw);
      known_.emplace_back(fmt::format("r{}", draw), true);
    }
    std::vector<std::function<void(Names&)>> statements;
    for (std::int64_t n = random_.whole(0, 3); n > 0; --n) {
      statements.push_back(random_.one_in(3) ? loop(text) : local(text, fmt::format("v{}", n)));
      text += random_.pick({"; ", ";\n"});
    }
    const Term result = term(4);
    return {text + result.text, 0, result.is_data, [=](Names& names) {
              for (const auto& statement : statements) statement(names);
              return result.value(names);
            }};
  }

 private:
  static double rounded(double value, bool is_single) {
    return is_single ? static_cast<double>(static_cast<float>(value)) : value;
  }

  template <class Items>
  auto pick(const Items& items) {
    return items[static_cast<std::size_t>(random_.whole(0, std::ssize(items) - 1))];
  }

  static Term name_of(const std::pair<std::string, bool>& known) {
    return {known.first, Atom, known.second,
            [name = known.first](Names& names) { return names.at(name); }};
  }

  Term leaf() {
    if (!random_.one_in(4)) return name_of(pick(known_));
    const double value =
        kind_.is_exact ? random_.pick({0.0, 1.0, 2.0, 0.5, 0.1, 3.0, 1e-7, 1e30}) : 0.7;
    return {fmt::format("{:#}", value), Atom, false, [=](Names&) { return value; }};
  }

  [[nodiscard]] Term apply(const Operation& operation, std::vector<Term> operands) const {
    std::array<std::string, 3> texts;
    bool is_data = false;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const bool is_loose = operands[i].tightness < operation.operands[i];
      texts.at(i) = is_loose ? fmt::format("({})", operands[i].text) : operands[i].text;
      is_data = is_data || operands[i].is_data;
    }
    const bool is_single = kind_.is_single && is_data;
    // A condition is taken as it is, whatever the precision of the rest.
    const bool is_logic = operation.own <= Not;
    const std::size_t first_rounded =
        operation.own == Choice || std::string_view(operation.pattern).starts_with("if") ? 1
        : is_logic                                                                       ? 3
                                                                                         : 0;
    return {fmt::format(fmt::runtime(operation.pattern), texts[0], texts[1], texts[2]),
            operation.own, is_data, [=, value = operation.value](Names& names) {
              std::array<double, 3> in{};
              for (std::size_t i = 0; i < operands.size(); ++i)
                in.at(i) = rounded(operands[i].value(names), is_single && i >= first_rounded);
              return rounded(value(in[0], in[1], in[2]), is_single);
            }};
  }

  /// Of three terms, which the language adds from the left.
  Term short_sum(int depth) {
    const std::string index = fmt::format("n{}", depth);
    const Term inner = term(depth - 1);
    const bool is_single = kind_.is_single && inner.is_data;
    return {fmt::format("sum(({})/{} for {} in range(1, 4))", inner.text, index, index), Atom,
            inner.is_data, [=](Names& names) {
              const double value = inner.value(names);
              return rounded(rounded(value + rounded(value / 2, is_single), is_single) +
                                 rounded(value / 3, is_single),
                             is_single);
            }};
  }

  Term term(int depth) {
    if (depth == 0 || random_.one_in(9)) return leaf();
    if (kind_.is_exact && random_.one_in(25)) return short_sum(depth);
    const Operation operation = pick(kind_.is_exact ? exact_operations() : gentle_operations());
    std::vector<Term> operands;
    while (operands.size() < operation.operands.size()) operands.push_back(term(depth - 1));
    return apply(operation, operands);
  }

  std::function<void(Names&)> local(std::string& text, const std::string& name) {
    const Term defined = term(3);
    text += fmt::format("{} = {}", name, defined.text);
    known_.emplace_back(name, defined.is_data);
    return [=](Names& names) { names[name] = defined.value(names); };
  }

  std::function<void(Names&)> loop(std::string& text) {
    const std::string name = fmt::format("s{}", known_.size());
    const Term first = name_of(known_.front());
    known_.emplace_back(name, true);
    const Term next = term(2);
    const Term limit = term(1);
    const bool has_condition = kind_.is_exact;
    const Term condition = apply({"{} < {}",
                                  Comparison,
                                  {Sum, Sum},
                                  [](double a, double b, double) { return truth(a < b); }},
                                 {name_of(known_.back()), limit});
    text += fmt::format("{0} = {1}; repeat 3 {2} {{ {0} = {3} }}", name, first.text,
                        has_condition ? "while " + condition.text : "", next.text);
    return [=, is_single = kind_.is_single](Names& names) {
      names[name] = first.value(names);
      for (int turn = 0; turn < 3 && (!has_condition || condition.value(names) != 0); ++turn)
        names[name] = rounded(next.value(names), is_single);
    };
  }

  Random& random_;
  ProgramKind kind_;
  std::vector<std::pair<std::string, bool>> known_;  ///< Names, and whether each is data.
};

}  // namespace

Term random_program(Random& random, ProgramKind kind, std::vector<std::string> data) {
  return Writer(random, kind, std::move(data)).program();
}

}  // namespace support
