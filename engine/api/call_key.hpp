// All that decides the plan of a formula's call, but for the scalars that its ranges depend on.
//
// It has the names, types, shapes and strides of the operands, the axes and the options. Of the
// addresses it has only what planning looks at: whether elements are aligned, and how far apart any
// two arrays are whose bytes overlap. So `a*u` has one key for all values of a and all dense u of
// one shape, and another for when `out` is u.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include <gridjit/axis.hpp>
#include <gridjit/options.hpp>

namespace gridjit::api {

/// It allocates nothing.
class CallKey {
 public:
  CallKey(const Axes& axes, const Inputs& inputs, const Options& options);

  /// False for a call that is planned each time, such as one with very many operands.
  [[nodiscard]] bool is_usable() const { return is_usable_; }
  [[nodiscard]] std::string_view bytes() const {
    return {reinterpret_cast<const char*>(words_.data()), size_ * sizeof words_[0]};
  }
  /// The arrays among the inputs, and then the outs.
  [[nodiscard]] std::size_t array_count() const { return array_count_; }
  [[nodiscard]] std::span<std::byte> array(std::size_t number) const {
    return {reinterpret_cast<std::byte*>(arrays_[number].begin),
            arrays_[number].end - arrays_[number].begin};
  }

 private:
  struct Addresses {
    std::uintptr_t begin;
    std::uintptr_t end;
  };

  template <class... Number>
  void add(Number... numbers);
  /// Each is below 256, and they share a word.
  template <class... Small>
  void add_small(Small... values);
  void add_text(std::string_view text);
  void add_axis(const AxisDefinition& axis);
  void add_array(const View& view);
  void add_options(const Options& options);

  // Only the first of each are set, since clearing them would take longer than all the rest.
  std::array<std::uint64_t, 1024> words_;
  std::size_t size_ = 0;
  std::array<Addresses, 64> arrays_;
  std::size_t array_count_ = 0;
  bool is_usable_ = true;
};

}  // namespace gridjit::api
