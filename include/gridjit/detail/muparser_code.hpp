// What MuParser and the library know of each other, in C++17 and without muparser's types. It is
// part of gridjit/muparser.hpp, and no interface of its own.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <gridjit/axis.hpp>
#include <gridjit/device.hpp>
#include <gridjit/export.hpp>

namespace gridjit {

class Array;
class Engine;
struct Options;

namespace muparser {
struct Dialect;
class Evaluator;
}  // namespace muparser

namespace detail {

/// Those up to Or take two operands from the stack.
enum class MuOp : std::uint8_t {
  LessEqual,
  GreaterEqual,
  NotEqual,
  Equal,
  Less,
  Greater,
  Add,
  Subtract,
  Multiply,
  Divide,
  Power,
  And,
  Or,
  Assign,
  If,
  Else,
  EndIf,
  Value,
  Variable,
  Square,  ///< Of the variable, as are the next two.
  Cube,
  Fourth,
  Affine,  ///< variable*factor + value
  Call,
  StringCall,
  BulkCall,
  Unknown,
};

struct MuCallback {
  void (*function)() = nullptr;
  void* data = nullptr;  ///< Unless null, it is the first argument.
  int count = 0;         ///< Of its doubles; negative if it takes them as an array.
};

/// What an operation does not use is zero.
struct MuToken {
  MuOp op = MuOp::Unknown;
  double* variable = nullptr;
  double factor = 0;
  double value = 0;
  MuCallback callback;
};

/// A bytecode, in reverse Polish order.
struct MuFormula {
  std::vector<MuToken> tokens;
  int result_count = 0;
};

/// What a new mu::Parser makes of a text.
struct MuTrial {
  MuFormula formula;
  std::vector<double> results;                  ///< None if it refused.
  std::map<std::string, MuCallback> functions;  ///< Its own, with the signs as "-" and "+".
};

/// A mu::Parser, as the library drives it. See MuBytecode.
class MuSource {
 public:
  [[nodiscard]] virtual bool is_marked() const = 0;
  [[nodiscard]] virtual bool is_empty() const = 0;
  /// Whether the bytecode ends where it should, with nothing after that but a mark.
  [[nodiscard]] virtual bool is_regular() const = 0;
  /// Whether Eval would run it, rather than throw.
  [[nodiscard]] virtual bool is_ready() const = 0;
  /// Whether the bytecode may have been restored, and so mean something else than the text does.
  [[nodiscard]] virtual bool may_be_restored() const = 0;

  /// For these two, the bytecode must be regular.
  virtual void read(MuFormula& formula) const = 0;
  virtual void mark() = 0;

  /// It does not evaluate, unless that is the way to an error.
  virtual void parse_text() = 0;
  virtual double evaluate() = 0;
  virtual double* evaluate(int& count) = 0;
  virtual void evaluate_bulk(double* results, int size) = 0;
  /// Throws a mu::ParserError.
  virtual void fail(const char* message) const = 0;

  [[nodiscard]] virtual std::vector<double>& stack() const = 0;
  [[nodiscard]] virtual const std::map<std::string, double*>& variables() const = 0;
  [[nodiscard]] virtual std::map<std::string, MuCallback> functions() const = 0;

  /// `text` has semicolons for commas, and `xyz` are its variables x, y and z.
  [[nodiscard]] virtual MuTrial try_text(const char* text, double* xyz) const = 0;
  /// Where the library keeps what trials show. Each plugin of a host may have its own muparser.
  [[nodiscard]] virtual std::atomic<const muparser::Dialect*>& dialect() const = 0;

 protected:
  ~MuSource() = default;
};

/// All that a call needs while the bytecode is as it was.
struct MuEntry {
  /// Whether this call, which it counts, may go straight to `evaluate` or to muparser.
  bool admits(bool is_marked) { return is_marked && --calls_left >= 0; }

  double evaluate(int* count) const {
    if (count != nullptr) *count = result_count;
    const double last = run(state, 0);
    return results()[result_count - 1] = last;
  }

  /// Where muparser leaves them, and a host may go on reading.
  [[nodiscard]] double* results() const { return stack->data() + 1; }

  double (*run)(void* state, double) = nullptr;  ///< Null while muparser evaluates.
  void* state = nullptr;
  std::int64_t calls_left = 0;  ///< Until the library is to hear of them.
  std::vector<double>* stack = nullptr;
  int result_count = 0;
};

/// The library's half of a MuParser.
class GRIDJIT_API MuCode {
 public:
  explicit MuCode(MuSource& source);
  ~MuCode();
  MuCode(const MuCode&) = delete;
  MuCode& operator=(const MuCode&) = delete;

  void copy_settings(const MuCode& other);
  void set_engine(const Engine& engine);
  void set_compile_after(std::int64_t calls);
  void enable_gridjit_functions(bool is_on);
  void declare(MuCallback callback, const std::vector<std::string>& parameters,
               const std::string& formula);
  void define_cuda_function(const std::string& name, const std::string& source);

  /// It returns the last result, and leaves them all at `results`. `by_muparser` is inline, since
  /// muparser takes less time for a lone number than a call through the library would.
  template <class ByMuparser>
  double evaluate(bool is_marked, int* count, const ByMuparser& by_muparser) {
    if (!entry_.admits(is_marked)) return evaluate_with_care(count);
    return entry_.run != nullptr ? entry_.evaluate(count) : by_muparser();
  }
  [[nodiscard]] double* results() const { return entry_.results(); }
  void evaluate_bulk(double* results, int size);
  Array evaluate_grid(const Axes& axes, const Options& options);
  void evaluate_grid(double* results, const Axes& axes, Device device);
  bool compile_now();

  [[nodiscard]] bool is_compiled() const;
  [[nodiscard]] bool is_machine_code() const;
  [[nodiscard]] bool is_bulk_compiled() const;
  [[nodiscard]] std::string why_not_compiled() const;

 private:
  double evaluate_with_care(int* count);

  MuEntry entry_;
  std::unique_ptr<muparser::Evaluator> evaluator_;
};

}  // namespace detail
}  // namespace gridjit
