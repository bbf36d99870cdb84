// A formula of one point, for the host's own loops and kernels.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include <gridjit/export.hpp>
#include <gridjit/options.hpp>

namespace gridjit {

/// A name whose value each call reads from the host's memory.
struct Variable {
  std::string name;
  const double* address;
};

struct FunctionOptions {
  Precision precision = Precision::Double;
  Math math = Math::Precise;
  /// The locals to return in place of the formula's own result.
  std::vector<std::string> results{};
  /// Beside the parameters, and only on the CPU in double precision.
  std::vector<Variable> variables{};
};

/// Machine code for real scalars. It is immutable, cheap to copy, safe to call from many threads,
/// and outlives its engine. Like the host's own code, it runs in the caller's floating-point mode.
class GRIDJIT_API Function {
 public:
  /// It reads every argument before it writes a result.
  using ArrayPointer = void (*)(const double* arguments, double* results);
  using ErasedPointer = void (*)();

  /// Only the engine can make these.
  struct Parts;
  explicit Function(Parts parts);

  [[nodiscard]] std::size_t parameter_count() const { return parameters_; }
  /// The doubles that it gives: each component of each result, with two for a complex one.
  [[nodiscard]] std::size_t result_count() const { return results_; }

  /// For one result.
  template <class... Numbers>
    requires(std::is_arithmetic_v<Numbers> && ...)
  double operator()(Numbers... arguments) const {
    return pointer<double(std::conditional_t<true, double, Numbers>...)>()(
        static_cast<double>(arguments)...);
  }

  /// For any number: `auto [u, v] = f.values<2>(x, y)`.
  template <std::size_t kResults, class... Numbers>
    requires(std::is_arithmetic_v<Numbers> && ...)
  [[nodiscard]] std::array<double, kResults> values(Numbers... arguments) const {
    if (sizeof...(Numbers) != parameters_ || kResults != results_)
      refuse_counts(sizeof...(Numbers), kResults);
    const std::array<double, sizeof...(Numbers)> given{static_cast<double>(arguments)...};
    std::array<double, kResults> results;
    of_arrays_(given.data(), results.data());
    return results;
  }

  /// A plain C function, as in `f.pointer<double(double, double)>()`. Like `array_pointer`, it is
  /// valid while some copy of this object lives.
  template <class Signature>
  [[nodiscard]] Signature* pointer() const {
    return reinterpret_cast<Signature*>(erased_pointer(arity_of(static_cast<Signature*>(nullptr))));
  }
  /// The same for a count that is known only at run time.
  [[nodiscard]] ErasedPointer erased_pointer(std::size_t parameters) const {
    if (parameters != scalar_parameters_) refuse_counts(parameters, 1);
    return of_scalars_;
  }
  [[nodiscard]] ArrayPointer array_pointer() const { return of_arrays_; }

 private:
  template <class... Parameters>
  static constexpr std::size_t arity_of(double (* /*function*/)(Parameters...)) {
    static_assert((std::is_same_v<Parameters, double> && ...), "each parameter is a double");
    return sizeof...(Parameters);
  }

  [[noreturn]] void refuse_counts(std::size_t parameters, std::size_t results) const;

  std::shared_ptr<const void> code_;
  ArrayPointer of_arrays_;
  ErasedPointer of_scalars_;
  std::size_t parameters_;
  std::size_t results_;
  std::size_t scalar_parameters_;  ///< No count at all for several results, so a call checks once.
};

struct DeviceFunction {
  std::string source;
  std::size_t result_count = 0;  ///< As a Function's.
};

}  // namespace gridjit
