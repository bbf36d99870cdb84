// The constants and functions that a host adds to the language.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <gridjit/export.hpp>

namespace gridjit {

/// A function of real numbers that the host has written, for one device or for both.
struct NativeFunction {
  static constexpr std::size_t kMostArguments = 12;

  std::size_t arity = 0;
  /// Its form on the CPU. Several threads may call it at once, and one call may serve all points
  /// that have the same arguments. What it throws comes out of the evaluation.
  double (*callback)(void* data, const double* arguments) = nullptr;
  std::shared_ptr<void> data{};
  /// Its form on a GPU: CUDA C++ that defines `__device__ double NAME(double, ...)`.
  std::string cuda_source{};
  std::string cuda_name{};  ///< That NAME, by default the function's own.
};

/// A formula's own definitions, axes and declared inputs hide these, and they hide built-ins. Each
/// replaces an earlier one of its name.
class GRIDJIT_API Definitions {
 public:
  Definitions();
  /// A copy is cheap, so there is no move, and no object is ever left empty.
  Definitions(const Definitions&) = default;
  Definitions& operator=(const Definitions&) = default;
  ~Definitions() = default;

  Definitions& add_constant(const std::string& name, double value);
  Definitions& add_constant(const std::string& name, std::complex<double> value);
  /// An integer acts as a whole literal does, with all its bits.
  template <class T>
    requires std::is_integral_v<T>
  Definitions& add_constant(const std::string& name, T value) {
    return add_integer(name, static_cast<std::uint64_t>(+value), std::is_signed_v<T>);
  }

  /// One or more, as in "bump(s, w) = exp(-(s/w)^2)". They see their parameters, each other, and
  /// the definitions as they stand now.
  Definitions& add_functions(std::string_view text);

  Definitions& add_native(const std::string& name, NativeFunction function);

  /// The same for anything that can be called with a fixed number of doubles, of which it takes
  /// the fewest. A null pointer has no form on the CPU.
  template <class Callable>
    requires(!std::is_same_v<Callable, NativeFunction>)
  Definitions& add_native(const std::string& name, Callable callable,
                          const std::string& cuda_source = {}) {
    bool is_null = false;
    if constexpr (std::is_constructible_v<bool, Callable> && requires { callable = nullptr; })
      is_null = !callable;
    NativeFunction function = wrap(std::move(callable), std::index_sequence<>{});
    if (is_null) function.callback = nullptr;
    function.cuda_source = cuda_source;
    return add_native(name, std::move(function));
  }

 private:
  friend class Engine;
  struct State;

  /// nvcc reduces a `decltype` or an alias to `double` before the pack around it is expanded.
  template <std::size_t>
  struct Argument {
    using Type = double;
  };

  template <class Callable, std::size_t... kPlaces>
  static NativeFunction wrap(Callable callable, std::index_sequence<kPlaces...> /*places*/) {
    constexpr std::size_t kArity = sizeof...(kPlaces);
    if constexpr (std::is_invocable_r_v<double, Callable&, typename Argument<kPlaces>::Type...>) {
      const auto callback = [](void* data, [[maybe_unused]] const double* arguments) -> double {
        return (*static_cast<Callable*>(data))(arguments[kPlaces]...);
      };
      return {kArity, callback, std::make_shared<Callable>(std::move(callable))};
    } else if constexpr (kArity < NativeFunction::kMostArguments) {
      return wrap(std::move(callable), std::make_index_sequence<kArity + 1>{});
    } else {
      static_assert(sizeof(Callable) == 0,
                    "a native function takes up to 12 doubles and returns one");
    }
  }

  Definitions& add_integer(const std::string& name, std::uint64_t bits, bool is_signed);

  /// Copies the state first if it is shared.
  State& changed();

  std::shared_ptr<State> state_;
};

}  // namespace gridjit
