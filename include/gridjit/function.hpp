// A formula of one point, for the host's own loops and kernels.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <gridjit/array.hpp>
#include <gridjit/column.hpp>
#include <gridjit/export.hpp>
#include <gridjit/options.hpp>

namespace gridjit {

namespace detail {
struct BatchAccess;

/// Where the count of a batch comes from, and so what is left to check.
enum class BatchCount : std::uint8_t {
  Inferred,  ///< From a column. Each length that is known must equal it.
  Given,     ///< No length may be less.
  Bare,      ///< The columns have no lengths.
  Checked,   ///< Their overlaps too.
};
}  // namespace detail

/// A name whose value each call reads from the host's memory.
struct Variable {
  std::string name;
  const double* address;
};

/// An array that the formula reads, by `interp` or by subscripts. A Function takes a copy of it.
class Table {
 public:
  Table(std::string name, Array array) : name_(std::move(name)), array_(std::move(array)) {}
  Table(std::string name, View view) : Table(std::move(name), Array(std::move(view))) {}

  /// Each call reads the array itself, so the host may change its elements between calls. The
  /// memory of a view must outlast the function. Knots, being checked once, cannot be in place.
  static Table in_place(std::string name, Array array) {
    Table table(std::move(name), std::move(array));
    table.is_in_place_ = true;
    return table;
  }
  static Table in_place(std::string name, View view) {
    return in_place(std::move(name), Array(std::move(view)));
  }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Array& array() const { return array_; }
  [[nodiscard]] bool is_in_place() const { return is_in_place_; }

 private:
  std::string name_;
  Array array_;
  bool is_in_place_ = false;
};

struct FunctionOptions {
  Precision precision = Precision::Double;
  Math math = Math::Precise;
  /// The locals to return in place of the formula's own result.
  std::vector<std::string> results{};
  /// Beside the parameters, and only on the CPU in double precision.
  std::vector<Variable> variables{};
  /// A device function takes a pointer for each, to an array of the same type, shape and strides.
  std::vector<Table> tables{};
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
  explicit Function(std::shared_ptr<const Parts> parts);

  [[nodiscard]] std::size_t parameter_count() const { return parameters_; }
  /// The doubles that it gives: each component of each result, with two for a complex one.
  [[nodiscard]] std::size_t result_count() const { return results_; }

  /// For one result.
  template <class... Numbers>
    requires(std::is_arithmetic_v<Numbers> && ...)
  double operator()(Numbers... arguments) const {
    // Not through `pointer`, on which nvcc crashes where there are no arguments.
    using Pointer = double (*)(std::conditional_t<true, double, Numbers>...);
    return reinterpret_cast<Pointer>(erased_pointer(sizeof...(Numbers)))(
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

  /// Many points at once, in vectors, with the bits of single calls: `f.batch({x, y, t}, {u})`.
  /// A result may overwrite an argument of its own point, and any other overlap is refused. The
  /// first batch compiles; the others allocate nothing and take no lock.
  void batch(Columns<const double> arguments, Columns<double> results) const {
    run_batch({arguments.data(), results.data(), sizeof(Column<double>),
               length_of(arguments, results), Count::Inferred},
              arguments.size(), results.size());
  }
  /// The same for the first `count` points, of columns that may be longer.
  void batch(std::size_t count, Columns<const double> arguments, Columns<double> results) const {
    run_batch({arguments.data(), results.data(), sizeof(Column<double>), count, Count::Given},
              arguments.size(), results.size());
  }
  /// Compiles now what the first batch would.
  void compile_batch() const;

 private:
  friend struct detail::BatchAccess;

  using Count = detail::BatchCount;
  /// It returns false, and does nothing, if a length or an overlap needs a closer look.
  using BatchPointer = bool (*)(const void* arguments, const void* results, std::size_t pitch,
                                std::size_t count, Count kind);

  /// Each column starts with its address and its stride, and the next is `pitch` bytes on.
  struct Batch {
    const void* arguments;
    const void* results;
    std::size_t pitch;
    std::size_t count;
    Count kind;
  };

  /// The first that is known.
  static std::size_t length_of(Columns<const double> arguments, Columns<double> results) {
    constexpr std::size_t kUnknown = Column<double>::kUnknownSize;
    if (!results.empty() && results[0].size() != kUnknown) return results[0].size();
    for (const Column<double>& column : results) {
      if (column.size() != kUnknown) return column.size();
    }
    for (const Column<const double>& column : arguments) {
      if (column.size() != kUnknown) return column.size();
    }
    return kUnknown;
  }

  void run_batch(const Batch& batch, std::size_t arguments, std::size_t results) const {
    if (arguments != parameters_ || results != results_) refuse_columns(arguments, results);
    const BatchPointer code = of_columns_->load(std::memory_order_acquire);
    if (code == nullptr ||
        !code(batch.arguments, batch.results, batch.pitch, batch.count, batch.kind))
      check_and_run(batch);
  }
  void check_and_run(Batch batch) const;
  void check_lengths(const Batch& batch) const;

  template <class... Parameters>
  static constexpr std::size_t arity_of(double (* /*function*/)(Parameters...)) {
    static_assert((std::is_same_v<Parameters, double> && ...), "each parameter is a double");
    return sizeof...(Parameters);
  }

  [[noreturn]] void refuse_counts(std::size_t parameters, std::size_t results) const;
  [[noreturn]] void refuse_columns(std::size_t arguments, std::size_t results) const;

  std::shared_ptr<const Parts> parts_;
  const std::atomic<BatchPointer>* of_columns_;  ///< In those. Null until it has been compiled.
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
