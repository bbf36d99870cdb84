// A replacement for mu::Parser that compiles a formula once it has been used enough. It needs
// C++17, and muparser 2.3.3 or later, which the host links itself.
#pragma once

#if __cplusplus < 201703L
// Unlike #error, a missing file stops the compiler, so no errors follow from this one.
#include "gridjit/muparser.hpp needs C++17 or later: compile with -std=c++17"
#endif

#include <type_traits>

#include <muParser.h>

#include <gridjit/detail/muparser_bytecode.hpp>
#include <gridjit/error.hpp>
#if __cplusplus >= 202002L
#include <gridjit/engine.hpp>
#endif

namespace gridjit {

/// muparser itself parses, reports errors, and evaluates until compiling pays. By default,
/// compiled code gives the same bits for a point. Like mu::Parser, it serves one thread at a time.
/// The class is the same in every standard, so files of C++17 and C++20 can share an object.
class MuParser : public mu::Parser {
 public:
  MuParser() = default;
  /// By default, parsers share an engine that keeps nothing on disk.
  explicit MuParser(const Engine& engine) { gridjit_code_.set_engine(engine); }
  MuParser(const mu::Parser& other) : mu::Parser(other) {}
  MuParser(const MuParser& other) : mu::Parser(other) {
    gridjit_code_.copy_settings(other.gridjit_code_);
  }
  MuParser& operator=(const MuParser& other) {
    if (this == &other) return *this;
    mu::Parser::operator=(other);
    gridjit_code_.copy_settings(other.gridjit_code_);
    return *this;
  }
  ~MuParser() override = default;

  double Eval() const {
    return gridjit_code_.evaluate(gridjit_bytecode_.is_marked(), nullptr,
                                  [this] { return mu::Parser::Eval(); });
  }

  /// The results lie in muparser's own array, which each later call for a point updates.
  double* Eval(int& count) const {
    gridjit_code_.evaluate(gridjit_bytecode_.is_marked(), &count,
                           [&] { return *mu::Parser::Eval(count); });
    return gridjit_code_.results();
  }

  /// Bulk mode, in which each variable is an array of `size`.
  void Eval(double* results, int size) { gridjit_code_.evaluate_bulk(results, size); }

  /// What Eval would return with the variables of the axes' names at each point of the grid. No
  /// variable changes. It throws mu::ParserError for a bad formula, and otherwise gridjit::Error.
  /// Calling these needs C++20.
  inline Array EvalGrid(const Axes& axes) const;
  inline Array EvalGrid(const Axes& axes, const Options& options) const;

  /// The same into the host's memory, with the last axis running fastest.
  void EvalGridInto(double* results, const Axes& axes, Device device = Device::cpu()) const {
    gridjit_code_.evaluate_grid(results, axes, device);
  }

  /// Compiles this formula now, and for bulks at the next one. It returns whether it could, and
  /// throws what Eval would for a bad formula, or a gridjit::Error for a false declaration.
  bool Compile() const { return gridjit_code_.compile_now(); }

  /// Compiles each formula after so many calls of this parser, or points of its bulks, rather than
  /// when that pays. A negative number means never.
  void SetCompileAfter(std::int64_t calls) { gridjit_code_.set_compile_after(calls); }

  /// Lets machine code for a point have gridjit's sin, pow and the like, which are quicker and may
  /// differ in the last bits. The parser goes over to them after a fixed count of its own calls.
  void EnableGridjitFunctions(bool is_on = true) { gridjit_code_.enable_gridjit_functions(is_on); }

  /// Whether compiled code serves Eval of one point, and whether it served the latest bulk.
  [[nodiscard]] bool IsCompiled() const { return gridjit_code_.is_compiled(); }
  [[nodiscard]] bool IsBulkCompiled() const { return gridjit_code_.is_bulk_compiled(); }
  /// Whether that code for one point is machine code, rather than threaded code.
  [[nodiscard]] bool IsMachineCode() const { return gridjit_code_.is_machine_code(); }
  /// Why muparser evaluates one point; empty if it does not.
  [[nodiscard]] std::string WhyNotCompiled() const { return gridjit_code_.why_not_compiled(); }

  /// Declares that a callback, of a function or an operator, equals a gridjit formula, as in
  /// `Declare(both, {"a", "b"}, "a != 0 && b != 0")`. The two are compared on trial arguments
  /// before the formula first takes the callback's place. If they differ, Compile and the grids
  /// throw a gridjit::Error that says where, and Eval stays with muparser.
  template <class... Doubles>
  void Declare(double (*callback)(Doubles...), const std::vector<std::string>& parameters,
               const std::string& formula) {
    static_assert((std::is_same_v<Doubles, double> && ...), "each parameter is a double");
    gridjit_code_.declare(
        {reinterpret_cast<void (*)()>(callback), nullptr, static_cast<int>(sizeof...(Doubles))},
        parameters, formula);
  }

  /// The same for one of gridjit's functions, as in `Declare(my_pow, "pow")`.
  template <class... Doubles>
  void Declare(double (*callback)(Doubles...), const std::string& builtin) {
    std::vector<std::string> parameters;
    std::string list;
    while (parameters.size() != sizeof...(Doubles)) {
      parameters.push_back("a" + std::to_string(parameters.size() + 1));
      list += (list.empty() ? "" : ", ") + parameters.back();
    }
    Declare(callback, parameters, builtin + "(" + list + ")");
  }

  /// Gives a function of DefineFun its form on a GPU: `__device__ double NAME(double, ...)`.
  void DefineCudaFun(const std::string& name, const std::string& source) {
    gridjit_code_.define_cuda_function(name, source);
  }

 private:
  // With names that hide nothing in a host's subclass.
  mutable detail::MuBytecode gridjit_bytecode_{*this};
  mutable detail::MuCode gridjit_code_{gridjit_bytecode_};
};

#if __cplusplus >= 202002L
inline Array MuParser::EvalGrid(const Axes& axes) const { return EvalGrid(axes, Options{}); }
inline Array MuParser::EvalGrid(const Axes& axes, const Options& options) const {
  return gridjit_code_.evaluate_grid(axes, options);
}
#endif

}  // namespace gridjit
