// What a formula reads and writes.
#pragma once

#include <complex>
#include <initializer_list>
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
    requires std::is_arithmetic_v<T>
  Input(std::string name, T value) : name_(std::move(name)), scalar_(static_cast<double>(value)) {}
  template <Complex T>
  Input(std::string name, T value)
      : name_(std::move(name)), scalar_(value), dtype_(DType::Complex128) {}
  Input(std::string name, Array array)
      : name_(std::move(name)), dtype_(array.dtype()), array_(std::move(array)) {}
  /// The memory must last until the call's work is done.
  Input(std::string name, View view) : Input(std::move(name), Array(std::move(view))) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Of a scalar, float64 or complex128.
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] std::complex<double> scalar() const { return scalar_; }
  /// Null for a scalar.
  [[nodiscard]] const Array* array() const { return array_ ? &*array_ : nullptr; }

 private:
  std::string name_;
  std::complex<double> scalar_;
  DType dtype_ = DType::Float64;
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
    all_.push_back({std::move(name), array.view_});
    if (array.block_ != nullptr) on_gpus_.push_back(array);
  }
  /// `view` is one of these. If it was added as an array on a GPU, the result shares that array.
  [[nodiscard]] Array array_of(const View& view) const {
    for (const Array& array : on_gpus_) {
      if (array.view_.data() == view.data()) return array;
    }
    return Array(view);
  }

  [[nodiscard]] auto begin() const { return all_.begin(); }
  [[nodiscard]] auto end() const { return all_.end(); }
  [[nodiscard]] bool empty() const { return all_.empty(); }

 private:
  std::vector<Output> all_;
  std::vector<Array> on_gpus_;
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
