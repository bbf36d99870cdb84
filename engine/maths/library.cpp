// Compiles definitions to routines, by partial evaluation: a walk over the syntax appends an
// instruction for each operation on a register, and works out the rest at once. So in
// `poly(single ? a : b, x)` the choice and the coefficients vanish, and a chain of FMAs is left.
//
// Each call is first compiled as a routine of its own, for the types of its arguments and the
// values of those that are constant. If that turns out small, the function is walked again in
// place.
#include "engine/maths/library.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <mutex>
#include <numbers>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "engine/maths/definitions.hpp"
#include "engine/maths/routine_builder.hpp"
#include "runtime/digest.hpp"
#include "runtime/monitor.hpp"

namespace gridjit::maths {
namespace {

using frontend::Expr;
using frontend::ExprId;
using frontend::ExprKind;
using frontend::Operator;
using frontend::Statement;
using frontend::StatementKind;

constexpr std::size_t kMostInlined = 170;
constexpr std::size_t kMostInlinedIfRare = 20;

struct Intrinsic {
  std::string_view name;
  Op op;
  std::size_t arity;
};

// clang-format off
constexpr auto kIntrinsics = std::to_array<Intrinsic>({
  {"fma", Op::Fma, 3}, {"mad", Op::Mad, 3}, {"abs", Op::Abs, 1}, {"copysign", Op::CopySign, 2},
  {"sqrt", Op::Sqrt, 1}, {"floor", Op::Floor, 1}, {"ceil", Op::Ceil, 1}, {"trunc", Op::Trunc, 1},
  {"rint", Op::Rint, 1}, {"round", Op::Round, 1}, {"below", Op::Below, 2}, {"bitand", Op::And, 2},
  {"bitor", Op::Or, 2}, {"bitxor", Op::Xor, 2}, {"<<", Op::ShiftLeft, 2}, {">>", Op::ShiftRight, 2},
  {"bits", Op::Reinterpret, 1}, {"from_bits", Op::Reinterpret, 1},
});

constexpr auto kNumbers = std::to_array<std::pair<std::string_view, double>>({
  {"pi", std::numbers::pi}, {"e", std::numbers::e}, {"inf", HUGE_VAL}, {"nan", NAN},
  {"M_PI_2", M_PI_2}, {"M_PI_4", M_PI_4}, {"M_1_PI", M_1_PI}, {"M_2_PI", M_2_PI},
  {"M_2_SQRTPI", M_2_SQRTPI}, {"M_SQRT2", M_SQRT2}, {"M_SQRT1_2", M_SQRT1_2}, {"M_LN2", M_LN2},
  {"M_LN10", M_LN10}, {"M_LOG2E", M_LOG2E}, {"M_LOG10E", M_LOG10E},
});
// clang-format on

using Arguments = std::vector<Values>;

const Routine& specialise(std::string_view name, Type real, const Arguments& arguments);

Value scalar(const Values& values) {
  require(values.size() == 1, "this takes no vector");
  return values[0];
}

/// Walks one definition.
class Walker {
 public:
  Walker(RoutineBuilder& builder, const frontend::Syntax& syntax, bool is_rare)
      : b_(builder), syntax_(syntax), is_rare_(is_rare) {}

  /// Appends the function or intrinsic in place.
  static Values expand(RoutineBuilder& b, std::string_view name, const Arguments& arguments,
                       bool is_rare) {
    if (const frontend::Syntax* syntax = find_definition(name))
      return Walker(b, *syntax, is_rare).run(arguments);
    if (name == "poly" && arguments.size() == 2)
      return {b.polynomial(arguments[0], scalar(arguments[1]))};
    if (name == "len" && arguments.size() == 1)
      return {literal(static_cast<double>(arguments[0].size()))};
    Values operands;
    for (const Values& argument : arguments) operands.push_back(scalar(argument));
    if (name == "double" || name == "float") {
      const Type to = name == "double" ? Type::F64 : Type::F32;
      const Value x = scalar(operands);
      return {is_real(x.type) && x.type != to ? b.add(Op::Convert, {x}) : b.as(to, x)};
    }
    const auto* found = std::ranges::find(kIntrinsics, name, &Intrinsic::name);
    require(found != kIntrinsics.end() && found->arity == operands.size(),
            "there is no such name with that many arguments");
    return {b.add(found->op, std::move(operands))};
  }

 private:
  [[nodiscard]] std::string_view text(frontend::Span span) const {
    return syntax_.source.text(span);
  }

  Values run(const Arguments& arguments) {
    const Statement& own = syntax_.statements.back();
    blaming(own.name, [&] {
      require(own.parameters.size() == arguments.size(), "the count of arguments is wrong");
    });
    for (std::size_t i = 0; i < arguments.size(); ++i)
      locals_[text(own.parameters[i])] = arguments[i];
    while (next_ < own.block) run_statement();
    return evaluate(own.root);
  }

  template <class Work>
  std::invoke_result_t<Work> blaming(frontend::Span span, const Work& work) {
    try {
      return work();
    } catch (const std::invalid_argument& mistake) {
      syntax_.source.fail(ErrorKind::Compiler, span,
                          fmt::format("in the maths library, {}", mistake.what()));
    }
  }

  void run_statement() {
    const Statement& statement = syntax_.statements[next_++];
    if (statement.kind == StatementKind::Repeat) {
      blaming(statement.whole, [&] { run_loop(statement); });
    } else {
      locals_[text(statement.name)] = evaluate(statement.root);
    }
  }

  void run_loop(const Statement& repeat) {
    const Value count = scalar(evaluate(repeat.root));
    require(count.type == Type::Literal, "a loop's count is constant");
    Instruction loop{.op = Op::Loop, .iterations = static_cast<std::int64_t>(count.real())};
    const auto is_at = [&](StatementKind kind) {
      return syntax_.statements[next_].kind == kind &&
             syntax_.statements[next_].depth == repeat.depth;
    };
    std::vector<std::string_view> state;
    for (; is_at(StatementKind::Carried); ++next_) {
      const auto local = locals_.find(text(syntax_.statements[next_].name));
      if (local == locals_.end()) continue;
      state.push_back(local->first);
      for (Value& value : local->second = b_.typed(local->second)) {
        loop.operands.push_back(value);
        value = loop.results.emplace_back(b_.new_register(value.type));
      }
    }
    const auto outside = locals_;
    loop.blocks.push_back(b_.block_of([&] {
      if (!is_at(StatementKind::While)) return Values{truth(true)};
      return Values{b_.as(Type::Truth, scalar(evaluate(syntax_.statements[next_++].root)))};
    }));
    loop.blocks.push_back(b_.block_of([&] {
      while (!is_at(StatementKind::Final)) run_statement();
      Values next;
      for (const std::string_view name : state) {
        require(locals_[name].size() == outside.at(name).size(), "the state changes its length");
        for (const Value value : locals_[name])
          next.push_back(b_.as(loop.results[next.size()].type, value));
      }
      return next;
    }));
    while (is_at(StatementKind::Final)) ++next_;
    locals_ = outside;
    b_.append(std::move(loop));
  }

  Values evaluate(ExprId id) {
    const Expr& expr = syntax_.exprs[id];
    return blaming(expr.span, [&]() -> Values {
      switch (expr.kind) {
        case ExprKind::Number: return {literal(expr.literal.value)};
        case ExprKind::Name: return look_up(text(expr.mark));
        case ExprKind::Choice: return choose(expr);
        default: break;
      }
      Arguments in;
      for (const ExprId child : expr.children) in.push_back(evaluate(child));
      if (expr.kind == ExprKind::Call) return call(text(expr.mark), in);
      if (expr.kind == ExprKind::Subscript) return {b_.look_up(in[0], scalar(in[1]))};
      Values scalars;
      for (const Values& each : in) scalars.push_back(scalar(each));
      if (expr.kind == ExprKind::Vector) return scalars;
      return {operate(expr.op, scalars.front(), scalars.back())};
    });
  }

  Values look_up(std::string_view name) {
    if (const auto local = locals_.find(name); local != locals_.end()) return local->second;
    if (name == "single") return {truth(b_.real == Type::F32)};
    if (name == "true" || name == "false") return {truth(name == "true")};
    for (const auto& [known, value] : kNumbers) {
      if (known == name) return {literal(value)};
    }
    return expand(b_, name, {}, is_rare_);
  }

  Value operate(Operator sign, Value a, Value b) {
    switch (sign) {
      case Operator::Negate: return b_.add(Op::Negate, {a});
      case Operator::Not: return b_.add(Op::Xor, {a, truth(true)});
      case Operator::Or: return b_.add(Op::Or, {a, b});
      case Operator::And:
      case Operator::Chain: return b_.add(Op::And, {a, b});
      case Operator::Less: return b_.add(Op::Less, {a, b});
      case Operator::LessEqual: return b_.add(Op::LessEqual, {a, b});
      case Operator::Greater: return b_.add(Op::Less, {b, a});
      case Operator::GreaterEqual: return b_.add(Op::LessEqual, {b, a});
      case Operator::Equal: return b_.add(Op::Equal, {a, b});
      case Operator::NotEqual: return b_.add(Op::NotEqual, {a, b});
      case Operator::Add: return b_.add(Op::Add, {a, b});
      case Operator::Subtract: return b_.add(Op::Subtract, {a, b});
      case Operator::Multiply: return b_.add(Op::Multiply, {a, b});
      case Operator::Divide: return b_.add(Op::Divide, {a, b});
      default: break;
    }
    require(sign == Operator::Power && b.type == Type::Literal, "there is no such operator");
    if (b.real() == 2) return b_.add(Op::Multiply, {a, a});
    require(a.type == Type::Literal && a.real() == 2 && b.real() == std::trunc(b.real()),
            "a power is a square, or a whole power of 2");
    return literal(std::ldexp(1, static_cast<int>(b.real())));
  }

  Values choose(const Expr& choice) {
    const Expr& test = syntax_.exprs[choice.children[0]];
    const bool is_rare = test.kind == ExprKind::Call && text(test.mark) == "rare";
    const auto block_of = [&](ExprId id) { return b_.block_of([&] { return evaluate(id); }); };
    Block condition = block_of(is_rare ? test.children.at(0) : choice.children[0]);
    const Value holds = b_.as(Type::Truth, scalar(condition.results));
    if (holds.is_constant) return evaluate(choice.children[holds.payload != 0 ? 1 : 2]);
    const bool was_rare = std::exchange(is_rare_, is_rare_ || is_rare);
    Block first = block_of(choice.children[1]);
    is_rare_ = was_rare;
    return b_.choose(std::move(condition), std::move(first), block_of(choice.children[2]), is_rare);
  }

  Values call(std::string_view name, const Arguments& arguments) {
    if (find_definition(name) == nullptr) return expand(b_, name, arguments, is_rare_);
    Values registers;
    for (const Values& argument : arguments)
      std::ranges::remove_copy_if(argument, std::back_inserter(registers), &Value::is_constant);
    const auto first_real = std::ranges::find_if(registers, is_real, &Value::type);
    const Type real = first_real == registers.end() ? b_.real : first_real->type;
    const Routine& callee = specialise(name, real, arguments);
    if (size_of(callee.body) > (is_rare_ ? kMostInlinedIfRare : kMostInlined)) {
      return b_.append(
          {.op = Op::Call, .operands = registers, .is_rare = is_rare_, .callee = &callee},
          callee.body.results);
    }
    const Type outer = std::exchange(b_.real, real);
    Values results = expand(b_, name, arguments, is_rare_);
    if (real != outer) results = b_.typed(results);
    b_.real = outer;
    return results;
  }

  RoutineBuilder& b_;
  const frontend::Syntax& syntax_;
  bool is_rare_;
  std::map<std::string_view, Values> locals_;
  std::size_t next_ = 0;  ///< Among the statements.
};

/// By symbol. The mutex guards the definitions too.
struct Compiled {
  std::mutex mutex;
  std::map<std::string, Routine> routines;
};

Compiled& all_compiled() {
  static auto* const all = new Compiled;
  return *all;
}

/// Its parameters are the arguments that are not constant.
const Routine& specialise(std::string_view name, Type real, const Arguments& arguments) {
  std::map<std::string, Routine>& compiled = all_compiled().routines;
  std::string symbol = fmt::format("{}_{}", name, real == Type::F32 ? "f32" : "f64");
  std::string details;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    for (const Value& value : arguments[i]) {
      if (value.type == real && !value.is_constant && arguments[i].size() == 1) continue;
      details += fmt::format("{} {} {} {};", i, static_cast<int>(value.type), value.is_constant,
                             value.is_constant ? value.payload : 0);
    }
  }
  if (!details.empty()) symbol += "_" + runtime::digest(details).substr(0, 12);
  if (const auto known = compiled.find(symbol); known != compiled.end()) return known->second;

  Routine made{symbol, real};
  RoutineBuilder b(made);
  b.real = real;
  Arguments given = arguments;
  for (Values& argument : given) {
    for (Value& value : argument) {
      if (!value.is_constant) value = made.parameters.emplace_back(b.new_register(value.type));
    }
  }
  made.body.results = b.typed(Walker::expand(b, name, given, false));
  return compiled.emplace(symbol, std::move(made)).first->second;
}

}  // namespace

const Routine& routine(std::string_view name, Type real, std::size_t arity) {
  // A poll could stop the parser halfway, or reach a host that calls gridjit while the lock is
  // held.
  const runtime::Monitor::Scope unwatched(nullptr);
  const std::lock_guard lock(all_compiled().mutex);
  return specialise(name, real, Arguments(arity, {Value{real}}));
}

const Routine& compiled_routine(const std::string& symbol) {
  const std::lock_guard lock(all_compiled().mutex);
  return all_compiled().routines.at(symbol);
}

}  // namespace gridjit::maths
