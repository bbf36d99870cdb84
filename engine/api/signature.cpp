#include "engine/api/signature.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include <gridjit/detail/array_access.hpp>

#include "engine/api/refuse.hpp"
#include "engine/ir/element.hpp"
#include "engine/run/footprint.hpp"
#include "engine/step/axis_definition.hpp"

namespace gridjit::api {
namespace {

using hir::OperandType;

OperandType type_of_array(const View& view, std::int64_t longest_known) {
  Shape shape = view.shape();
  for (std::int64_t& extent : shape) {
    if (extent > longest_known || (extent == 0 && longest_known == 1))
      extent = OperandType::kAnyExtent;
  }
  return {view.dtype(), shape};
}

/// Whether the types of the arrays allow single precision. Only choose_formats can tell whether the
/// formula also has axes, long integers or the old contents of an `out` among its numbers.
bool may_be_single(const hir::Signature& signature) {
  const auto is_single = [](const OperandType& type) {
    return ir::type_of(type.dtype) == ir::Type::F32;
  };
  bool has_single = false;
  for (const OperandType& type : signature.inputs) {
    if (type.shape && ir::type_of(type.dtype) == ir::Type::F64) return false;
    has_single = has_single || is_single(type);
  }
  return has_single || std::ranges::any_of(signature.results, [&](const hir::ResultType& result) {
           return !result.name.empty() && result.out && is_single(*result.out);
         });
}

void check_out(const Output& out, const Options& options) {
  const View& view = out.view;
  if (options.dtype && *options.dtype != view.dtype()) {
    refuse("dtype is {}, but out holds {}", dtype_name(*options.dtype), dtype_name(view.dtype()));
  }
  if (view.is_read_only()) refuse("out is a view of const elements");
  if (run::may_overlap_itself(run::Footprint::of(view))) {
    refuse("with the shape {} and the byte strides {}, elements of out may share memory",
           describe(view.shape()), describe(view.byte_strides()));
  }
  for (const Output& other : options.out) {
    if (&other == &out) break;
    if (other.view.device() == view.device() &&
        run::may_overlap(run::Footprint::of(view), run::Footprint::of(other.view))) {
      refuse("the outputs {} and {} may share memory", in_quotes(other.name), in_quotes(out.name));
    }
  }
}

}  // namespace

std::vector<const View*> match_outs(const std::vector<std::string>& results,
                                    const Options& options) {
  std::vector<const View*> outs(results.size());
  for (const Output& out : options.out) {
    if (out.name.empty() && results.size() > 1)
      refuse("the results are {}, so out must name each of its arrays", fmt::join(results, ", "));
    const auto r = static_cast<std::size_t>(
        out.name.empty() ? 0 : std::ranges::find(results, out.name) - results.begin());
    if (r == results.size()) {
      refuse("out has {}, but {}", in_quotes(out.name),
             results[0].empty() ? "the one result is an expression, which has no name"
                                : fmt::format("the results are {}", fmt::join(results, ", ")));
    }
    if (outs[r] != nullptr) refuse("out has {} twice", in_quotes(results[r]));
    check_out(out, options);
    outs[r] = &out.view;
  }
  return outs;
}

hir::Signature signature_of(const Axes& axes, std::span<const Input* const> inputs,
                            const std::vector<std::string>& results,
                            std::span<const View* const> outs, const Options& options,
                            bool has_colon) {
  hir::Signature signature{.dtype = options.dtype,
                           .components = options.components,
                           .math = options.math,
                           .overflow = options.overflow};
  signature.axes.reserve(axes.size());
  signature.inputs.reserve(inputs.size());
  for (const NamedAxis& named : axes) {
    const AxisDefinition& axis = named.axis.definition();
    const bool wraps = axis.period != AxisDefinition::kNever &&
                       (axis.first < 0 || axis.first + axis.size > axis.period);
    signature.axes.push_back(
        {axis.is_integer, axis.table == nullptr, wraps, axis.period != AxisDefinition::kNever});
  }
  bool keeps_double = false;
  for (const Input* input : inputs) {
    OperandType& type = signature.inputs.emplace_back();
    if (input == nullptr) continue;
    keeps_double = keeps_double || input->keeps_double();
    type.dtype = input->dtype();
    type.is_natural = type.dtype == DType::Int64 && input->scalar().real() >= 0;
    if (input->array() == nullptr) continue;
    type = type_of_array(detail::ArrayAccess::view(*input->array()),
                         has_colon ? hir::kLongestColon : 1);
  }
  for (std::size_t r = 0; r < results.size(); ++r) {
    signature.results.push_back({results[r]});
    if (outs[r] == nullptr) continue;
    signature.results.back().out = type_of_array(*outs[r], has_colon ? hir::kLongestColon : -1);
  }
  signature.is_precision_guessed = !options.precision && !keeps_double && may_be_single(signature);
  signature.precision = options.precision.value_or(
      signature.is_precision_guessed ? Precision::Single : Precision::Double);
  return signature;
}

std::string key_of(const hir::Signature& signature) {
  std::string key;
  key.reserve(128);
  const auto add = [&](auto... small) { key.append({static_cast<char>(small)...}); };
  const auto add_type = [&](const OperandType& type) {
    add(type.dtype, type.shape.has_value(), type.is_natural);
    if (!type.shape) return;
    for (const std::int64_t extent : *type.shape) add(',', extent, extent >> 8);
    add(';');
  };
  add(signature.precision, signature.math, signature.components, signature.dtype.has_value(),
      signature.dtype.value_or(DType::Bool), signature.overflow, signature.is_precision_guessed,
      signature.may_assume);
  for (const hir::AxisType& axis : signature.axes)
    add(axis.is_integer, axis.is_uniform, axis.wraps, axis.is_periodic);
  std::ranges::for_each(signature.inputs, add_type);
  for (const hir::ResultType& result : signature.results) {
    key += result.name;
    add('=', result.out.has_value());
    if (result.out) add_type(*result.out);
  }
  return key;
}

}  // namespace gridjit::api
