#include "engine/api/call.hpp"

#include <algorithm>

#include "engine/api/geometry.hpp"
#include "engine/api/refuse.hpp"
#include "engine/api/targets.hpp"
#include "engine/ir/interpreter.hpp"
#include "runtime/cuda_device.hpp"

namespace gridjit::api {
namespace {

lower::Signature signature_of(const Axes& axes, const Options& options) {
  std::optional<DType> dtype = options.dtype;
  if (options.out) {
    if (dtype && *dtype != options.out->dtype()) {
      refuse("dtype is {}, but out holds {}", dtype_name(*dtype), dtype_name(options.out->dtype()));
    }
    dtype = options.out->dtype();
  }
  lower::Signature signature{.rank = axes.size()};
  signature.precision =
      options.precision.value_or(dtype == DType::Float32 ? Precision::Single : Precision::Double);
  signature.dtype =
      dtype.value_or(signature.precision == Precision::Single ? DType::Float32 : DType::Float64);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].axis.definition().is_integer) signature.integer_axes |= ir::only(i);
  }
  return signature;
}

Shape extents_of(const Axes& axes) {
  Shape extents;
  for (const NamedAxis& named : axes) extents.push_back(named.axis.size());
  return extents;
}

/// A misaligned or foreign address would fault in the kernel, and take the whole context with it.
void check_gpu_memory(const View& out) {
  if (out.size() == 0) return;
  auto low_bits = reinterpret_cast<std::uintptr_t>(out.data());
  for (std::size_t i = 0; i < out.shape().size(); ++i) {
    if (out.shape()[i] > 1) low_bits |= static_cast<std::uintptr_t>(out.byte_strides()[i]);
  }
  if (low_bits % dtype_size(out.dtype()) != 0) {
    refuse("on a GPU, the elements of out must be aligned to their size of {} bytes",
           dtype_size(out.dtype()));
  }
  const runtime::CudaDevice& device = runtime::CudaDevice::get(out.device().index());
  const runtime::CudaDevice::Scope scope(device);
  const ByteRange range = byte_range(out);
  if (!device.can_address(range.begin) || !device.can_address(range.end - 1)) {
    refuse("out is said to be on {}, but that GPU cannot address all of it", out.device().name());
  }
}

}  // namespace

Call::Call(const Formula& formula, const Axes& axes, const Options& options)
    : formula_(formula),
      axes_(axes),
      options_(options),
      compiled_(formula.program(signature_of(axes, options))),
      extents_(extents_of(axes)),
      selection_(select(options.region, extents_)) {
  if (options.threads < 0)
    refuse("threads is {}; give a positive number, or 0 for all", options.threads);
  if (options.out) check_out(*options.out);
}

Shape Call::with_components(Shape extents) const {
  if (program().is_vector) {
    extents.insert(options_.components == Components::First ? extents.begin() : extents.end(),
                   static_cast<std::int64_t>(program().step.stores.size()));
  }
  return extents;
}

void Call::check_out(const View& out) const {
  const Shape whole = with_components(extents_);
  const Shape part = with_components(selection_.shape);
  if (out.shape() != whole && out.shape() != part) {
    refuse("out has the shape {}, but the result has the shape {}{}", describe(out.shape()),
           describe(whole), whole == part ? "" : ", or " + describe(part) + " within the region");
  }
  if (may_overlap_itself(out)) {
    refuse("with the shape {} and the byte strides {}, elements of out may share memory",
           describe(out.shape()), describe(out.byte_strides()));
  }
}

Device Call::device() const {
  const Device chosen = choose_device(
      options_.device, options_.out ? std::optional(options_.out->device()) : std::nullopt,
      !axes_.empty() || options_.stream);
  if (options_.stream && !chosen.is_cuda())
    refuse("a stream is given, but the call runs on the CPU");
  return chosen;
}

plan::Work Call::work_for(void* data, const Shape& shape, Strides strides) const {
  plan::Work work{.output = {.data = static_cast<std::byte*>(data)},
                  .order = options_.order,
                  .threads = options_.threads,
                  .stream = options_.stream.value_or(nullptr)};
  if (program().is_vector) {
    const auto component =
        options_.components == Components::First ? strides.begin() : strides.end() - 1;
    work.output.component_stride = *component;
    strides.erase(component);
  }
  const bool is_whole = data != nullptr && shape == with_components(extents_);
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    const AxisDefinition& axis = axes_[i].axis.definition();
    work.box.push_back({axis.first + selection_.begin[i], selection_.shape[i], &axis});
    if (is_whole) work.output.data += selection_.begin[i] * strides[i];
  }
  work.output.strides = std::move(strides);
  return work;
}

plan::Work Call::outline() const {
  if (const std::optional<View>& out = options_.out)
    return work_for(out->data(), out->shape(), out->byte_strides());
  const Shape shape = with_components(selection_.shape);
  return work_for(nullptr, shape, dense_strides(shape, program().step.dtype, options_.order));
}

void Call::compile(const Toolchain& toolchain) const {
  // Which of two devices it will run on is not known until there is an `out`.
  if (!options_.out && named_device(options_.device) == Device() && gpu_problem(0).empty()) return;
  // Only the order of the strides matters here, and a grid too large to store may yet be run in
  // parts.
  plan::Work work;
  if (options_.out) {
    work = outline();
  } else {
    const Shape shape = with_components(Shape(axes_.size(), 2));
    work = work_for(nullptr, shape, dense_strides(shape, program().step.dtype, options_.order));
    for (plan::Interval& interval : work.box) interval.extent = 2;
  }
  static_cast<void>(compiled_.step.executable(toolchain, device(), work));
}

std::vector<double> Call::parameters(const Inputs& inputs) const {
  const std::vector<double> scalars = formula_.bind(inputs);
  std::vector<double> values;
  for (const ir::Parameter& parameter : program().parameters) {
    if (parameter.kind == ir::Parameter::Kind::Input) {
      values.push_back(scalars[parameter.which]);
      continue;
    }
    const auto& [name, axis] = axes_[parameter.which];
    const std::optional<double> spacing = axis.definition().spacing;
    if (!spacing && axis.size() > 0)
      refuse("spacing({0}) needs an axis with a uniform step, which {0} lacks", name);
    values.push_back(spacing.value_or(0));
  }
  return values;
}

Array Call::run(const Toolchain& toolchain, const Inputs& inputs) const {
  const std::vector<double> values = parameters(inputs);
  const Device chosen = device();
  if (options_.out && chosen.is_cuda()) check_gpu_memory(*options_.out);
  Array result = options_.out ? Array(*options_.out)
                              : Array::empty(with_components(selection_.shape),
                                             program().step.dtype, options_.order, chosen);
  plan::Work work = work_for(result.data(), result.shape(), result.byte_strides());
  if (work.points() == 0 || result.size() == 0) return result;
  work.uniforms = ir::evaluate_uniforms(program().step.graph, values);
  compiled_.step.executable(toolchain, chosen, work)->run(work);
  if (chosen.is_cuda() && !options_.stream)
    runtime::CudaDevice::get(chosen.index()).synchronize(nullptr);
  return result;
}

}  // namespace gridjit::api
