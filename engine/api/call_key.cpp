#include "engine/api/call_key.hpp"

#include <algorithm>
#include <bit>

#include <gridjit/detail/array_access.hpp>

#include "engine/step/axis_definition.hpp"

namespace gridjit::api {

template <class... Number>
void CallKey::add(Number... numbers) {
  if (size_ + sizeof...(numbers) > words_.size()) {
    is_usable_ = false;
    return;
  }
  std::size_t at = size_;
  ((words_[at++] = static_cast<std::uint64_t>(numbers)), ...);
  size_ = at;
}

template <class... Small>
void CallKey::add_small(Small... values) {
  static_assert(sizeof...(values) <= sizeof(std::uint64_t));
  std::uint64_t word = 0;
  ((word = word << 8U | static_cast<std::uint8_t>(values)), ...);
  add(word);
}

CallKey::CallKey(const Axes& axes, const Inputs& inputs, const Options& options) {
  add(axes.size(), inputs.size(), options.out.end() - options.out.begin());
  for (const NamedAxis& named : axes) add_axis(named.axis.definition());
  for (const Input& input : inputs) {
    add_text(input.name());
    const bool is_negative = input.dtype() == DType::Int64 && input.scalar().real() < 0;
    add_small(input.dtype(), input.keeps_double(), is_negative, input.array() != nullptr);
    if (input.array() != nullptr) add_array(detail::ArrayAccess::view(*input.array()));
  }
  for (const Output& out : options.out) {
    add_text(out.name);
    add_array(out.view);
  }
  add_options(options);
  for (std::size_t a = 0; a < array_count_; ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      if (arrays_[a].begin < arrays_[b].end && arrays_[b].begin < arrays_[a].end)
        add(a, b, arrays_[a].begin - arrays_[b].begin);
    }
  }
}

void CallKey::add_text(std::string_view text) {
  add(text.size());
  for (; !text.empty(); text.remove_prefix(std::min(text.size(), sizeof(std::uint64_t)))) {
    std::uint64_t word = 0;
    for (const char letter : text.substr(0, sizeof word))
      word = word << 8U | static_cast<std::uint8_t>(letter);
    add(word);
  }
}

void CallKey::add_axis(const AxisDefinition& axis) {
  // A longer table would hold much memory after its caller has dropped it.
  constexpr std::int64_t kLongestKeptTable = 1 << 14;
  if (axis.table != nullptr && axis.length > kLongestKeptTable) {
    is_usable_ = false;
    return;
  }
  const auto bits = [](double value) { return std::bit_cast<std::uint64_t>(value); };
  add_small(axis.is_integer, axis.spacing.has_value());
  add(axis.first, axis.size, axis.length, axis.period, axis.last, bits(axis.offset),
      bits(axis.step), bits(axis.start), bits(axis.stop), bits(axis.spacing.value_or(0)));
  add_text(axis.table != nullptr ? axis.table->digest() : std::string_view());
}

void CallKey::add_array(const View& view) {
  // An empty array has no bytes by which to tell whether it is updated in place.
  if (view.size() == 0 || array_count_ == arrays_.size()) {
    is_usable_ = false;
    return;
  }
  const auto first = reinterpret_cast<std::uintptr_t>(view.data());
  const std::size_t element = dtype_size(view.dtype());
  add_small(view.dtype(), view.is_read_only(), view.device().kind(), first & (element - 1));
  add(view.device().index(), view.shape().size());
  Addresses addresses{first, first + element};
  for (std::size_t d = 0; d < view.shape().size(); ++d) {
    add(view.shape()[d], view.byte_strides()[d]);
    const std::int64_t reach = (view.shape()[d] - 1) * view.byte_strides()[d];
    (reach < 0 ? addresses.begin : addresses.end) += static_cast<std::uintptr_t>(reach);
  }
  arrays_[array_count_++] = addresses;
}

void CallKey::add_options(const Options& options) {
  // A new option stops this from compiling, until it has been given its place here.
  const auto& [out, region, dtype, order, components, device, stream, precision, math, overflow,
               threads, seed, results, should_stop, progress, aligned] = options;
  // The runner adds up the cost that progress is a share of.
  if (progress) is_usable_ = false;
  add_small(dtype.has_value(), dtype.value_or(DType::Bool), precision.has_value(),
            precision.value_or(Precision::Double), order, components, math, overflow);
  add_small(device.kind(), stream.has_value(), should_stop != nullptr);
  add(device.index(), threads, region.size(), results.size(), aligned.size());
  for (const Slice& slice : region) {
    add_small(slice.begin.has_value(), slice.end.has_value());
    add(slice.begin.value_or(0), slice.end.value_or(0));
  }
  for (const std::string& name : results) add_text(name);
  for (const std::string& name : aligned) add_text(name);
}

}  // namespace gridjit::api
