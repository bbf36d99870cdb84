#include "engine/api/call.hpp"

#include <algorithm>
#include <cmath>

#include <gridjit/detail/array_access.hpp>

#include "engine/api/device_choice.hpp"
#include "engine/api/geometry.hpp"
#include "engine/api/refuse.hpp"
#include "engine/api/signature.hpp"
#include "engine/ir/interpreter.hpp"
#include "engine/ranges/bounds.hpp"
#include "engine/ranges/proof.hpp"
#include "engine/run/arguments.hpp"
#include "engine/run/axis_tables.hpp"

namespace gridjit::api {
namespace {

using detail::ArrayAccess;
using BufferKind = ir::Buffer::Kind;

}  // namespace

std::string role_of(const ir::Buffer& buffer) {
  if (buffer.kind == BufferKind::Input) return buffer.name;
  return buffer.name.empty() ? "out" : "the out of " + buffer.name;
}

std::vector<std::int64_t> evaluate_quantities(const ir::Program& program,
                                              const frontend::Source& text, const Axes& axes,
                                              const std::vector<const Input*>& inputs,
                                              const ranges::Ranges& so_far) {
  if (program.quantities.empty() && program.must_be_whole.empty()) return {};
  std::vector<ir::Bits> parameters;
  parameters.reserve(program.parameters.size());
  // No quantity depends on the seed or on a range.
  bool has_all_lengths = true;
  for (const ir::Parameter& parameter : program.parameters) {
    parameters.push_back(parameter.is_given() ? run::given_value(parameter, axes, inputs) : 0);
    if (parameter.kind != ir::Parameter::Kind::Length) continue;
    const std::vector<ranges::Dimension>& dimensions = so_far.buffers[parameter.which];
    has_all_lengths = has_all_lengths && !dimensions.empty();
    if (!dimensions.empty())
      parameters.back() = static_cast<ir::Bits>(dimensions[parameter.at].length);
  }
  const std::vector<ir::Bits> values = ir::evaluate_uniforms(program.quantity_graph, parameters);
  for (const ir::WholeNumber& whole : program.must_be_whole) {
    const double value = ir::real_value(ir::Type::F64, values[number(whole.real)]);
    if (!has_all_lengths || (value == std::trunc(value) && std::abs(value) <= 0x1p53)) continue;
    text.fail(ErrorKind::Argument, whole.span,
              fmt::format("scalars in a subscript, a range, a count or a shift must be whole, "
                          "and at most 2^53, but one here is {}",
                          value));
  }
  std::vector<std::int64_t> found;
  found.reserve(program.quantities.size());
  for (const ir::NodeId id : program.quantities)
    found.push_back(static_cast<std::int64_t>(values[number(id)]));
  return found;
}

std::uint64_t seed_for(const ir::Program& program, const Options& options) {
  if (options.seed) return *options.seed;
  const bool draws =
      std::ranges::count(program.parameters, ir::Parameter::Kind::Seed, &ir::Parameter::kind) > 0;
  return draws ? fresh_seed() : 0;
}

void note_use(const Array& array, void* stream) {
  if (runtime::TrackedBlock* block = ArrayAccess::block(array)) block->note_use(stream);
}

void note_input_uses(std::span<const Input* const> inputs, void* stream) {
  for (const Input* input : inputs) {
    if (input->array() != nullptr) note_use(*input->array(), stream);
  }
}

void Target::require_addressable(const run::Footprint& array,
                                 const std::function<std::string()>& role) const {
  if (!array.is_empty() && !memory.can_address(array.bytes()))
    refuse("{} is said to be on {}, but that GPU cannot address all of it", role(), device.name());
}

Call::Call(const Formula& formula, const Axes& axes, std::vector<const Input*> inputs,
           const Options& options)
    : formula_(formula),
      axes_(axes),
      inputs_(std::move(inputs)),
      options_(options),
      results_(formula.results(options.results)),
      outs_(match_outs(results_, options)),
      signature_(signature_of(axes, inputs_, results_, outs_, options, formula.has_colon())) {
  infer();
  if (!ranges::proves_assumptions(program(), ranges())) {
    signature_.may_assume = false;
    // The checks compute in doubles, which must not sway the precision.
    signature_.precision = program().is_single ? Precision::Single : Precision::Double;
    signature_.is_precision_guessed = false;
    unproved_ = std::move(inference_);
    infer();
  }
  plan_ = inference_.compiled->plan(ranges());
  seed_ = seed_for(program(), options);
  if (options.threads < 0)
    refuse("threads is {}; give a positive number, or 0 for all", options.threads);
}

void Call::infer() {
  inference_.compiled = formula_.program(signature_);
  inference_.ranges = find_ranges();
}

const View* Call::supplied(const ir::Buffer& buffer) const {
  if (buffer.kind == BufferKind::Input) return &ArrayAccess::view(*inputs_[buffer.which]->array());
  return buffer.result ? outs_[*buffer.result] : nullptr;
}

const View* Call::input_named(const std::string& name) const {
  for (const Input* input : inputs_) {
    if (input != nullptr && input->array() != nullptr && input->name() == name)
      return &ArrayAccess::view(*input->array());
  }
  return nullptr;
}

bool Call::is_updated_in_place(const ir::Buffer& assigned) const {
  const View* out = supplied(assigned);
  const View* input = input_named(assigned.name);
  return out != nullptr && input != nullptr && input->data() == out->data() &&
         input->byte_strides() == out->byte_strides();
}

ranges::Ranges Call::find_ranges() const {
  ranges::check_axis_lookups(program(), axes_, formula_.text());
  const std::vector<ir::Buffer>& buffers = program().buffers;
  ranges::Givens givens{
      formula_.text(), axes_, options_.region, [this](const ranges::Ranges& so_far) {
        return evaluate_quantities(program(), formula_.text(), axes_, inputs_, so_far);
      }};
  givens.aligned = options_.aligned;
  givens.is_updated_in_place = [&](std::size_t b) { return is_updated_in_place(buffers[b]); };
  givens.shape_of_input = [&](std::size_t b) {
    const View* input = input_named(buffers[b].name);
    return input != nullptr ? &input->shape() : nullptr;
  };
  std::vector<Shape> of_axes(buffers.size());
  std::vector<std::size_t> assigned_outs;
  givens.shapes.reserve(buffers.size());
  for (std::size_t b = 0; b < buffers.size(); ++b) {
    const View* view = supplied(buffers[b]);
    givens.shapes.push_back(view != nullptr ? &view->shape() : nullptr);
    if (buffers[b].is_of_axis()) {
      givens.shapes.back() = &(of_axes[b] = {run::length_of_table(
                                   axes_[buffers[b].which].axis.definition(), buffers[b].kind)});
    }
    if (buffers[b].kind == BufferKind::Assigned && view != nullptr) assigned_outs.push_back(b);
  }
  if (options_.region.empty() || assigned_outs.empty())
    return ranges::find_ranges(program(), givens);

  // An out may have the region's shape, which shows only once the ranges are found without it.
  ranges::Givens without = givens;
  for (const std::size_t b : assigned_outs) without.shapes[b] = nullptr;
  std::optional<ranges::Ranges> ranges;
  try {
    ranges = ranges::find_ranges(program(), without);
  } catch (const Error&) {
    ranges.reset();
  }
  const bool fits = ranges && std::ranges::all_of(assigned_outs, [&](std::size_t b) {
                      return *givens.shapes[b] == ranges->held_shape(b) &&
                             *givens.shapes[b] != ranges->full_shape(b);
                    });
  return fits ? *ranges : ranges::find_ranges(program(), givens);
}

Device Call::device() const {
  const ir::Buffer* first = nullptr;
  for (const ir::Buffer& buffer : program().buffers) {
    if (supplied(buffer) == nullptr) continue;
    if (first == nullptr) first = &buffer;
    if (supplied(buffer)->device() == supplied(*first)->device()) continue;
    refuse("{} is on {}, but {} is on {}; the arrays of one call must be on one device",
           role_of(*first), supplied(*first)->device().name(), role_of(buffer),
           supplied(buffer)->device().name());
  }
  const Device chosen =
      device_for(first != nullptr ? std::optional(supplied(*first)->device()) : std::nullopt);
  if (options_.stream && !backends::backend_of(chosen).has_streams())
    refuse("a stream is given, but the call runs on the CPU");
  return chosen;
}

Device Call::device_for(std::optional<Device> of_arrays, bool in_blocks) const {
  Device chosen = given_device(options_.device, of_arrays);
  if (chosen == Device())
    chosen = automatic_device(make_job(), options_.stream.has_value(), in_blocks);
  require_natives_on(backends::backend_of(chosen));
  return chosen;
}

void Call::require_natives_on(const backends::Backend& backend) const {
  api::require_natives_on(backend, program(), plan(), formula_.text());
}

run::Job Call::make_job(const ir::Program& variant, const run::CompiledPlan& compiled,
                        const ranges::Ranges& its_ranges) const {
  return {formula_.text(), variant, compiled, its_ranges,
          axes_,           inputs_, outs_,    {options_.stream.value_or(nullptr), options_.threads},
          options_.order,  seed_};
}

run::Job Call::make_outline() const {
  run::Job job = make_job();
  for (std::size_t b = 0; b < program().buffers.size(); ++b) {
    const ir::Buffer& buffer = program().buffers[b];
    if (const View* view = supplied(buffer)) {
      job.arrays.push_back(run::Footprint::of(*view));
      continue;
    }
    // A grid too large to store may yet be run in parts, with strides in the same order.
    Shape shape = ranges().held_shape(b);
    double size = 1;
    for (const std::int64_t extent : shape) size *= static_cast<double>(extent);
    for (std::int64_t& extent : shape)
      extent = size < 0x1p56 ? extent : std::min<std::int64_t>(extent, 3);
    job.arrays.push_back({nullptr, dtype_size(buffer.dtype), shape,
                          dense_strides(shape, buffer.dtype, options_.order)});
  }
  return job;
}

void Call::outline(const run::Perform& visit) const {
  run::Job job = make_outline();
  run::run_job(job, visit);
}

void Call::check() const {
  const Device chosen = device();
  if (const std::string problem = backends::backend_of(chosen).problem(chosen); !problem.empty())
    throw Error(ErrorKind::Device, problem);
  for (const ir::Parameter& parameter : plan().parameters) {
    if (parameter.is_given() && parameter.kind >= ir::Parameter::Kind::Spacing)
      run::given_value(parameter, axes_, inputs_);
  }
}

void Call::compile(const backends::Toolchain& toolchain) const {
  const Device chosen = device();
  // An `out` may yet bring it back to the CPU, and the other compiler's time would be wasted.
  if (chosen != Device::cpu() && options_.out.empty() &&
      given_device(options_.device, {}) == Device())
    return;
  const backends::Backend& backend = backends::backend_of(chosen);
  outline([&](std::size_t task, const step::Work& work) {
    static_cast<void>(plan_->steps[task].executable(backend, chosen, toolchain, work));
  });
}

std::vector<std::shared_ptr<const void>> Call::place_buffers(
    run::Job& job, std::span<std::optional<run::Footprint>> placed) const {
  std::vector<std::shared_ptr<const void>> tables;
  job.arrays.reserve(placed.size());
  for (std::size_t b = 0; b < placed.size(); ++b) {
    const ir::Buffer& buffer = job.program.buffers[b];
    if (std::optional<run::Footprint>& given = placed[b]; given || !buffer.has_memory) {
      job.arrays.push_back(given ? std::move(*given) : run::Footprint{nullptr, 0, {0}, {0}});
      continue;
    }
    const Shape shape = job.ranges.held_shape(b);
    job.arrays.push_back({nullptr, dtype_size(buffer.dtype), shape,
                          dense_strides(shape, buffer.dtype, options_.order)});
    if (buffer.kind == BufferKind::Assigned) continue;
    tables.push_back(run::tabulate_axis(axes_[buffer.which], buffer.kind, job));
    job.arrays.back().first = static_cast<const std::byte*>(tables.back().get());
  }
  if (std::ranges::any_of(plan().tasks,
                          [](const fuse::Task& task) { return !task.gathered.empty(); })) {
    tables.push_back(job.memory->temporary(dtype_size(DType::Complex128), job.queue.stream));
    job.nothing = tables.back().get();
  }
  return tables;
}

void Call::perform(run::Job job, const Target& target, const backends::Toolchain& toolchain,
                   std::span<std::optional<run::Footprint>> placed,
                   std::span<const std::optional<Array>> results, const run::Block* block,
                   run::Recorder* recorder) const {
  using Waits = step::Work::Waits;
  job.memory = recorder != nullptr ? recorder : &target.memory;
  if (!options_.stream && (options_.should_stop || options_.progress))
    job.waits = options_.progress ? Waits::AfterEach : Waits::AfterLong;
  const auto run_step = [&](std::size_t task, const step::Work& work) {
    const std::shared_ptr<const step::Executable> executable =
        job.compiled.steps[task].executable(target.backend, target.device, toolchain, work);
    if (recorder != nullptr) recorder->note_launch(job, task, work, executable);
    target.memory.launch(executable, work);
  };
  const auto note_uses = [&] {
    if (target.memory.defers()) return;
    note_input_uses(inputs_, job.queue.stream);
    for (const std::optional<Array>& result : results) {
      if (result) note_use(*result, job.queue.stream);
    }
  };
  try {
    std::vector<std::shared_ptr<const void>> tables = place_buffers(job, placed);
    if (block != nullptr) {
      run::run_block(job, std::ref(run_step), *block);
    } else {
      job.may_overwrite_inputs = may_overwrite_inputs(job.arrays);
      run::run_job(job, std::ref(run_step));
    }
    tables.clear();
    if (!options_.stream) target.memory.synchronize(nullptr);
  } catch (...) {
    note_uses();
    throw;
  }
  if (options_.stream) note_uses();
  if (options_.progress) options_.progress(1);
}

bool Call::may_overwrite_inputs(std::span<const run::Footprint> arrays) const {
  const std::vector<ir::Buffer>& buffers = program().buffers;
  for (std::size_t written = 0; written < buffers.size(); ++written) {
    if (buffers[written].kind == BufferKind::Assigned) return true;
    for (std::size_t read = 0; buffers[written].result && read < buffers.size(); ++read) {
      if (read != written && run::may_overlap(arrays[written], arrays[read])) return true;
    }
  }
  return false;
}

std::vector<Result> Call::run(const Target& target, const backends::Toolchain& toolchain) const {
  Placed placed = place(target, toolchain);
  perform(target, toolchain, placed.buffers, placed.results);
  return named(std::move(placed));
}

Call::Placed Call::place(const Target& target, const backends::Toolchain& toolchain) const {
  void* const stream = options_.stream.value_or(nullptr);
  target.memory.check_stream(stream);
  // A host's source may not compile, which must show before any statement writes to an out.
  if (!program().natives.empty() && target.backend.compiles_natives() && plan().nests.size() > 1 &&
      !options_.out.empty())
    compile(toolchain);
  const std::vector<ir::Buffer>& buffers = program().buffers;
  std::vector<std::optional<run::Footprint>> placed(buffers.size());
  std::vector<std::optional<Array>> arrays(results_.size());
  for (std::size_t b = 0; b < buffers.size(); ++b) {
    const View* view = supplied(buffers[b]);
    if (view != nullptr)
      target.require_addressable(placed[b].emplace(run::Footprint::of(*view)),
                                 [&] { return role_of(buffers[b]); });
    const std::optional<std::size_t> r = buffers[b].result;
    if (!r) continue;
    const Array& result = arrays[*r].emplace(
        view != nullptr ? options_.out.array_of(*view)
                        : allocate_array(ranges().held_shape(b), buffers[b].dtype, options_.order,
                                         target.device, target.memory, stream));
    if (view == nullptr) placed[b] = run::Footprint::of(ArrayAccess::view(result));
  }
  return {std::move(placed), std::move(arrays)};
}

std::vector<Result> Call::named(Placed placed) const {
  std::vector<Result> results;
  results.reserve(placed.results.size());
  for (std::size_t r = 0; r < placed.results.size(); ++r) {
    if (std::optional<Array>& array = placed.results[r])
      results.push_back({results_[r], std::move(*array)});
  }
  return results;
}

}  // namespace gridjit::api
