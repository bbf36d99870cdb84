// A replacement for mu::Parser that compiles a formula once it has been used enough. It needs
// muparser 2.3.3 or later, which the host links itself.
#pragma once

#include <muParser.h>

#include <gridjit/detail/muparser_grid.hpp>

namespace gridjit {

/// muparser itself parses, reports errors, and evaluates until compiling pays. That depends on the
/// count of calls alone, so a run repeats exactly. Like mu::Parser, it serves one thread at a time.
class MuParser : public mu::Parser {
 public:
  MuParser() = default;
  /// By default, parsers share an engine that keeps nothing on disk.
  explicit MuParser(const Engine& engine) : gridjit_settings_{engine} {}
  MuParser(const mu::Parser& other) : mu::Parser(other) {}
  MuParser(const MuParser& other) : mu::Parser(other), gridjit_settings_(other.gridjit_settings_) {}
  MuParser& operator=(const MuParser& other) {
    if (this == &other) return *this;
    mu::Parser::operator=(other);
    gridjit_settings_ = other.gridjit_settings_;
    gridjit_code_.forget();
    return *this;
  }
  ~MuParser() override = default;

  double Eval() const { return gridjit_code_.evaluate(); }
  double* Eval(int& count) const { return gridjit_code_.evaluate(count); }

  /// Bulk mode, in which each variable is an array of `size`.
  void Eval(double* results, int size) {
    if (gridjit_code_.evaluate_bulk(results, size)) return;
    mu::Parser::Eval(results, size);
    gridjit_code_.refresh();
  }

  /// What Eval would return with the variables of the axes' names at each point of the grid. No
  /// variable changes. It throws mu::ParserError for a bad formula, and otherwise gridjit::Error.
  Array EvalGrid(const Axes& axes, const Options& options = {}) const {
    return detail::MuGrid(*this, gridjit_code_, gridjit_settings_, axes).evaluate(options);
  }

  /// Compiles this formula now, and for bulks at the next one. It returns whether it could, and
  /// throws what Eval would for a bad formula.
  bool Compile() const { return gridjit_code_.compile_now(); }

  /// Compiles each formula after so many calls, or points of bulks, rather than when that pays. A
  /// negative number means never.
  void SetCompileAfter(std::int64_t calls) {
    gridjit_settings_.compile_after = calls < 0 ? detail::kMuNever : calls;
    gridjit_code_.forget();
  }

  /// Whether compiled code serves Eval of one point, and whether it served the latest bulk.
  [[nodiscard]] bool IsCompiled() const { return gridjit_code_.is_compiled(); }
  [[nodiscard]] bool IsBulkCompiled() const { return gridjit_code_.is_bulk_compiled(); }
  /// Why muparser evaluates one point; empty if it does not.
  [[nodiscard]] std::string WhyNotCompiled() const { return gridjit_code_.why_not_compiled(); }

  /// Gives a function of DefineFun its form on a GPU: `__device__ double NAME(double, ...)`.
  void DefineCudaFun(const std::string& name, const std::string& source) {
    gridjit_settings_.cuda_sources[name] = source;
  }

 private:
  // With names that hide nothing in a host's subclass.
  detail::MuSettings gridjit_settings_;
  mutable detail::MuCode gridjit_code_{*this, gridjit_settings_};
};

}  // namespace gridjit
