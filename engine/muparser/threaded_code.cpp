#include "engine/muparser/threaded_code.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <vector>

#include "engine/muparser/callbacks.hpp"
#include "engine/muparser/shape.hpp"

namespace gridjit::muparser {
namespace {

/// How a step gets an operand. Last is the value of the step before.
enum class Read : std::uint8_t { Last, Memory, Product, Affine };

struct Operand {
  Read read = Read::Memory;
  bool is_stable = false;  ///< Whether it reads no variable, so that it may wait for a callback.
  const double* address = nullptr;
  const double* factor = nullptr;  ///< Of a product.
  double scale = 0;                ///< Of an affine operand, as is the next.
  double offset = 0;
};

using Run = decltype(Runner::run);

struct Step {
  Run run = nullptr;
  double value = 0;
  Operand left{};
  Operand right{};
  bool remembers = false;  ///< Whether `known_value` is its function's at `known_arguments`.
  std::array<std::uint64_t, 2> known_arguments{};
  double known_value = 0;
  Step* target = nullptr;  ///< A jump goes on after it.
  const MuToken* token = nullptr;
  const double* const* arguments = nullptr;
  double* gathered = nullptr;  ///< Room for the arguments as an array.
  const detail::MuEntry* entry = nullptr;
};

template <Read kRead>
double fetch(const Operand& operand, double last) {
  if constexpr (kRead == Read::Last) return last;
  if constexpr (kRead == Read::Memory) return *operand.address;
  if constexpr (kRead == Read::Product) return *operand.address * *operand.factor;
  return *operand.address * operand.scale + operand.offset;
}

[[gnu::always_inline]] inline double go_on(Step& step, double value) {
  step.value = value;
  Step* const next = &step + 1;
  return next->run(next, value);
}

/// It is quicker than reading the control register. In a directed mode, the two sums are equal.
bool rounds_to_nearest() {
  static const volatile double one = 1;
  const double base = one;
  return base + 0x3p-54 != base + 0x1p-54;
}

/// The host may have the processor take a subnormal for zero in one call and not in the next.
bool is_subnormal(std::uint64_t bits) { return bits << 1U != 0 && bits << 1U >> 53U == 0; }

/// For a function of nothing but its arguments and the floating-point mode. Only an ordinary value
/// is remembered, so what raises an exception or sets errno does that each time.
template <class Compute>
[[gnu::always_inline]] inline double remembered(Step& step, double a, double b,
                                                const Compute& compute) {
  const auto first = std::bit_cast<std::uint64_t>(a);
  const auto second = std::bit_cast<std::uint64_t>(b);
  if (first == step.known_arguments[0] && second == step.known_arguments[1]) {
    if (!rounds_to_nearest()) return compute();
    // Arguments must come twice, so that those which always change cost next to nothing.
    if (!step.remembers) {
      step.known_value = compute();
      step.remembers =
          std::isnormal(step.known_value) && !is_subnormal(first) && !is_subnormal(second);
    }
    return step.known_value;
  }
  step.known_arguments = {first, second};
  step.remembers = false;
  return compute();
}

template <MuOp kOp>
double operate(double a, double b) {
  if constexpr (kOp == MuOp::LessEqual) return a <= b;
  if constexpr (kOp == MuOp::GreaterEqual) return a >= b;
  if constexpr (kOp == MuOp::NotEqual) return a != b;
  if constexpr (kOp == MuOp::Equal) return a == b;
  if constexpr (kOp == MuOp::Less) return a < b;
  if constexpr (kOp == MuOp::Greater) return a > b;
  if constexpr (kOp == MuOp::Add) return a + b;
  if constexpr (kOp == MuOp::Subtract) return a - b;
  if constexpr (kOp == MuOp::Multiply) return a * b;
  if constexpr (kOp == MuOp::Divide) return a / b;
  if constexpr (kOp == MuOp::And) return a != 0 && b != 0;
  return a != 0 || b != 0;
}

/// Gives `use` the constant that `value` is, of those up to kMost.
template <auto kMost, class Use>
Run with_constant(decltype(kMost) value, const Use& use) {
  if constexpr (static_cast<int>(kMost) > 0) {
    if (value < kMost)
      return with_constant<static_cast<decltype(kMost)>(static_cast<int>(kMost) - 1)>(value, use);
  }
  return use(std::integral_constant<decltype(kMost), kMost>{});
}

template <class Action, Read kRead>
double run_unary(void* state, double last) {
  Step& step = *static_cast<Step*>(state);
  return Action{}(step, fetch<kRead>(step.left, last));
}

template <MuOp kOp, Read kLeft, Read kRight>
double run_binary(void* state, double last) {
  Step& step = *static_cast<Step*>(state);
  const double a = fetch<kLeft>(step.left, last);
  const double b = fetch<kRight>(step.right, last);
  if constexpr (kOp == MuOp::Power)
    return go_on(step, remembered(step, a, b, [=] { return std::pow(a, b); }));
  return go_on(step, operate<kOp>(a, b));
}

template <std::size_t... kPlaces>
double run_call(void* state, double /*last*/) {
  Step& step = *static_cast<Step*>(state);
  return go_on(step, call(step.token->callback, *step.arguments[kPlaces]...));
}

double run_call_on_array(void* state, double /*last*/) {
  Step& step = *static_cast<Step*>(state);
  const int count = -step.token->callback.count;
  for (int i = 0; i < count; ++i) step.gathered[i] = *step.arguments[i];
  return go_on(step, call(step.token->callback, static_cast<const double*>(step.gathered), count));
}

double run_results(void* state, double /*last*/) {
  const Step& step = *static_cast<Step*>(state);
  const int last = step.entry->result_count - 1;
  for (int i = 0; i < last; ++i) step.entry->results()[i] = *step.arguments[i];
  return *step.arguments[last];
}

// What steps of one operand do with it.
constexpr auto kKeep = [](Step& step, double x) { return go_on(step, x); };
constexpr auto kNegate = [](Step& step, double x) { return go_on(step, -x); };
constexpr auto kStore = [](Step& step, double x) { return go_on(step, *step.token->variable = x); };
constexpr auto kFuse = [](Step& step, double x) {
  return go_on(step, std::fma(x, step.token->factor, step.token->value));
};
constexpr auto kCall = [](Step& step, double x) {
  return go_on(step, call(step.token->callback, x));
};
constexpr auto kCallCostly = [](Step& step, double x) {
  return go_on(step, remembered(step, x, 0, [&] { return call(step.token->callback, x); }));
};
constexpr auto kBranch = [](Step& step, double x) {
  return x == 0 ? (step.target + 1)->run(step.target + 1, x) : go_on(step, x);
};
// The first side of a choice leaves its value where the second would.
constexpr auto kJoin = [](Step& step, double x) { return go_on(*step.target, x); };
constexpr auto kReturn = [](Step& /*step*/, double x) { return x; };

class ThreadedCode final : public Runner {
 public:
  ThreadedCode(const MuFormula& formula, const Vocabulary& vocabulary, const detail::MuEntry& entry)
      : vocabulary_(vocabulary),
        has_effects_(std::ranges::any_of(formula.tokens, [&](const MuToken& token) {
          return token.op == MuOp::Assign || vocabulary.calls_host(token);
        })) {
    // Steps point into these, so they never grow. A token has at most two steps, and one more that
    // reads its value early.
    const std::size_t size = formula.tokens.size();
    steps_.reserve(3 * size + 1);
    arguments_.reserve(size);
    gathered_.resize(size);
    for (const MuToken& token : formula.tokens) take(token);
    if (stack_.size() == 1) {
      add_unary(kReturn, pop());
    } else {
      const double* const* results = pop_arguments(stack_.size());
      steps_.push_back({.run = run_results, .arguments = results, .entry = &entry});
    }
    run = steps_.front().run;
    state = steps_.data();
  }

 private:
  Operand pop() {
    const Operand top = stack_.back();
    stack_.pop_back();
    return top;
  }

  [[nodiscard]] Read read_of(const Operand& operand) const {
    const bool is_last =
        operand.read == Read::Memory && !steps_.empty() && operand.address == &steps_.back().value;
    return is_last ? Read::Last : operand.read;
  }

  Operand add(const Step& step) {
    return {.is_stable = true, .address = &steps_.emplace_back(step).value};
  }

  template <class Action>
  Operand add_unary(Action /*action*/, const Operand& operand, const MuToken* token = nullptr) {
    const Run own = with_constant<Read::Affine>(
        read_of(operand), [](auto read) -> Run { return run_unary<Action, read.value>; });
    return add({.run = own, .left = operand, .token = token});
  }

  Operand add_binary(MuOp op, const Operand& left, const Operand& right) {
    if (op == MuOp::Multiply && left.read == Read::Memory && right.read == Read::Memory)
      return {Read::Product, left.is_stable && right.is_stable, left.address, right.address};
    const Run own = with_constant<MuOp::Or>(op, [&]<class Op>(Op) {
      return with_constant<Read::Affine>(read_of(left), [&]<class Left>(Left) {
        return with_constant<Read::Affine>(read_of(right), []<class Right>(Right) -> Run {
          return run_binary<Op::value, Left::value, Right::value>;
        });
      });
    });
    return add({.run = own, .left = left, .right = right});
  }

  /// Reads now the variables that the stack would read later, since they may change before that.
  void settle() {
    for (Operand& operand : stack_) {
      if (!operand.is_stable) operand = add_unary(kKeep, operand);
    }
  }

  const double* const* pop_arguments(std::size_t count) {
    const std::size_t first = arguments_.size();
    for (std::size_t i = stack_.size() - count; i < stack_.size(); ++i) {
      const Operand& operand = stack_[i];
      arguments_.push_back(
          (operand.read == Read::Memory ? operand : add_unary(kKeep, operand)).address);
    }
    stack_.resize(stack_.size() - count);
    return arguments_.data() + first;
  }

  Operand add_call(const MuToken& token) {
    const int count = token.callback.count;
    if (count == 1) {
      const Operand argument = pop();
      const Builtin* builtin = vocabulary_.builtin(token);
      if (builtin != nullptr && builtin->name == "-") return add_unary(kNegate, argument);
      if (builtin != nullptr && !builtin->is_exact) return add_unary(kCallCostly, argument, &token);
      if (vocabulary_.calls_host(token)) settle();
      return add_unary(kCall, argument, &token);
    }
    const double* const* arguments = pop_arguments(operand_count(token));
    if (vocabulary_.calls_host(token)) settle();
    const auto of_fixed = []<std::size_t... kPlaces>(std::index_sequence<kPlaces...>) -> Run {
      return run_call<kPlaces...>;
    };
    return add({.run = count < 0 ? run_call_on_array : with_places(operand_count(token), of_fixed),
                .token = &token,
                .arguments = arguments,
                .gathered = gathered_.data()});
  }

  Operand value_of(const MuToken& token) {
    const Operand variable{.address = token.variable};
    const Operand square{Read::Product, false, token.variable, token.variable};
    switch (token.op) {
      case MuOp::Value: return {.is_stable = true, .address = &token.value};
      case MuOp::Variable: return variable;
      case MuOp::Square: return square;
      case MuOp::Cube: return add_binary(MuOp::Multiply, square, variable);
      case MuOp::Fourth:
        return add_binary(MuOp::Multiply, add_binary(MuOp::Multiply, square, variable), variable);
      case MuOp::Affine:
        if (vocabulary_.dialect->fuses) return add_unary(kFuse, variable, &token);
        return {Read::Affine, false, token.variable, nullptr, token.factor, token.value};
      case MuOp::Call: return add_call(token);
      default: break;
    }
    const Operand right = pop();
    const Operand left = pop();
    if (token.op != MuOp::Assign) return add_binary(token.op, left, right);
    settle();
    return add_unary(kStore, right, &token);
  }

  void take(const MuToken& token) {
    if (token.op == MuOp::If) {
      const Operand condition = pop();
      // A step inside one side could not settle what both need.
      if (has_effects_) settle();
      add_unary(kBranch, condition);
      jumps_.push_back(&steps_.back());
    } else if (token.op == MuOp::Else) {
      add_unary(kJoin, pop());
      std::exchange(jumps_.back(), &steps_.back())->target = &steps_.back();
    } else if (token.op == MuOp::EndIf) {
      if (read_of(stack_.back()) != Read::Last) stack_.back() = add_unary(kKeep, stack_.back());
      jumps_.back()->target = &steps_.back();
      jumps_.pop_back();
    } else {
      stack_.push_back(value_of(token));
    }
  }

  std::vector<Step> steps_;
  std::vector<const double*> arguments_;
  std::vector<double> gathered_;

  // For the constructor alone.
  const Vocabulary& vocabulary_;
  bool has_effects_;
  std::vector<Operand> stack_;
  std::vector<Step*> jumps_;  ///< Those that have no target yet.
};

}  // namespace

std::unique_ptr<Runner> make_threaded_code(const MuFormula& formula, const Vocabulary& vocabulary,
                                           const detail::MuEntry& entry) {
  return std::make_unique<ThreadedCode>(formula, vocabulary, entry);
}

}  // namespace gridjit::muparser
