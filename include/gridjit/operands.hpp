// What a formula reads and writes.
#pragma once

#include <complex>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <gridjit/array.hpp>
#include <gridjit/export.hpp>
#include <gridjit/view.hpp>

namespace gridjit {

/// A named scalar or array. Its values are arguments of the kernel, so changing them compiles
/// nothing.
class Input {
 public:
  template <class T>
    requires std::is_floating_point_v<T>
  Input(std::string name, T value) : name_(std::move(name)), scalar_(static_cast<double>(value)) {}
  /// An integer acts as a whole literal does, with all its bits.
  template <class T>
    requires std::is_integral_v<T>
  Input(std::string name, T value)
      : name_(std::move(name)),
        scalar_(static_cast<double>(value)),
        bits_(static_cast<std::uint64_t>(+value)),
        dtype_(std::is_unsigned_v<T> && bits_ > kMostSigned ? DType::UInt64 : DType::Int64) {}
  template <Complex T>
  Input(std::string name, T value)
      : name_(std::move(name)), scalar_(value), dtype_(DType::Complex128) {}
  Input(std::string name, Array array)
      : name_(std::move(name)), dtype_(array.dtype()), array_(std::move(array)) {}
  /// The memory must last until the call's work is done.
  Input(std::string name, View view) : Input(std::move(name), Array(std::move(view))) {}

  /// This scalar, which keeps arithmetic in double beside float32 arrays, as NumPy's float64 does.
  [[nodiscard]] Input in_double() && {
    keeps_double_ = true;
    return std::move(*this);
  }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool keeps_double() const { return keeps_double_; }
  /// Of a scalar, float64, complex128, int64, or for an integer past that range uint64.
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] std::complex<double> scalar() const { return scalar_; }
  /// Of an integer scalar, its value modulo 2^64.
  [[nodiscard]] std::uint64_t integer_bits() const { return bits_; }
  /// Null for a scalar.
  [[nodiscard]] const Array* array() const { return array_ ? &*array_ : nullptr; }

 private:
  static constexpr std::uint64_t kMostSigned = std::numeric_limits<std::int64_t>::max();

  std::string name_;
  std::complex<double> scalar_;
  std::uint64_t bits_ = 0;
  DType dtype_ = DType::Float64;
  bool keeps_double_ = false;
  std::optional<Array> array_;
};

using Inputs = std::vector<Input>;

struct Output {
  std::string name;  ///< Empty for a formula's one result, whatever that is called.
  View view;
};

/// Memory to write results into: one view, or views by name, as in {{"v", v}, {"w", w}}.
class Outputs {
 public:
  Outputs() = default;
  Outputs(View view) { all_.push_back({{}, std::move(view)}); }
  template <Element T>
  Outputs(std::vector<T>& values) : Outputs(View(values)) {}
  Outputs(const Array& array) { add({}, array); }
  Outputs(std::initializer_list<Output> named) : all_(named) {}
  Outputs(std::vector<Output> named) : all_(std::move(named)) {}

  /// Unlike a view of it, this keeps the array alive and does not hand its address out.
  void add(std::string name, const Array& array) {
    if (array.owner_ != nullptr) owners_.push_back({all_.size(), array.owner_, array.block_});
    all_.push_back({std::move(name), array.view_});
  }
  /// `view` refers to one of these, and is no copy. If it was added as an array that owns its
  /// memory, the result shares that array.
  [[nodiscard]] Array array_of(const View& view) const {
    Array array(view);
    for (const Owner& owner : owners_) {
      if (&all_[owner.output].view != &view) continue;
      array.owner_ = owner.memory;
      array.block_ = owner.block;
    }
    return array;
  }

  [[nodiscard]] auto begin() const { return all_.begin(); }
  [[nodiscard]] auto end() const { return all_.end(); }
  [[nodiscard]] bool empty() const { return all_.empty(); }

 private:
  struct Owner {
    std::size_t output;
    std::shared_ptr<void> memory;
    runtime::TrackedBlock* block;
  };

  std::vector<Output> all_;
  std::vector<Owner> owners_;
};

struct Result {
  std::string name;  ///< Empty for a bare expression.
  Array array;
};

/// In the order of the `results` option, or else of their first assignments.
class GRIDJIT_API Results {
 public:
  explicit Results(std::vector<Result> all) : all_(std::move(all)) {}

  [[nodiscard]] const Array& operator[](std::string_view name) const;
  [[nodiscard]] auto begin() const { return all_.begin(); }
  [[nodiscard]] auto end() const { return all_.end(); }
  [[nodiscard]] std::size_t size() const { return all_.size(); }

 private:
  std::vector<Result> all_;
};

}  // namespace gridjit
