#include "engine/api/point.hpp"

#include <cmath>

#include "engine/api/call.hpp"
#include "engine/api/device_choice.hpp"
#include "engine/api/refuse.hpp"
#include "engine/backends/cpu/backend.hpp"
#include "engine/backends/cpu/module.hpp"
#include "engine/backends/cuda/backend.hpp"
#include "engine/backends/cuda/emit_source.hpp"
#include "engine/backends/cuda/identifier.hpp"
#include "engine/ranges/bounds.hpp"
#include "engine/run/arguments.hpp"

namespace gridjit {

struct Function::Parts {
  std::shared_ptr<const runtime::CpuModule> module;
  std::shared_ptr<const api::Formula> owner_of_natives;
  std::size_t parameters;
  std::size_t results;
};

Function::Function(Parts parts)
    : of_arrays_(reinterpret_cast<ArrayPointer>(parts.module->function(cpu::kOfArrays))),
      of_scalars_(parts.results == 1
                      ? reinterpret_cast<ErasedPointer>(parts.module->function(cpu::kOfScalars))
                      : nullptr),
      parameters_(parts.parameters),
      results_(parts.results),
      scalar_parameters_(parts.results == 1 ? parts.parameters : SIZE_MAX) {
  code_ = std::make_shared<const Parts>(std::move(parts));
}

void Function::refuse_counts(std::size_t parameters, std::size_t results) const {
  if (parameters != parameters_)
    api::refuse("the function takes {} argument{}, not {}", parameters_,
                parameters_ == 1 ? "" : "s", parameters);
  api::refuse("the function has {} result{}, not {}; call it through values or array_pointer",
              results_, results_ == 1 ? "" : "s", results);
}

namespace api {
namespace {

using ir::NodeId;
using ir::Op;

void require_scalars(const Call& call, const frontend::Source& text) {
  for (const ir::Assignment& assignment : call.program().assignments) {
    if (call.program().buffers[assignment.target.buffer].kind == ir::Buffer::Kind::Assigned)
      text.fail(ErrorKind::Type, assignment.span,
                "a function of one point has no arrays; for several results, write [a, b]");
  }
}

/// Copies a task that has no loops into `graph`, and returns its stores there.
std::vector<NodeId> merge(const fuse::Task& task, const fuse::Plan& plan, const Call& call,
                          std::span<const std::size_t> parameter_of_input, ir::Graph& graph) {
  std::vector<NodeId> stores = task.step.outputs;
  ir::rewrite(task.step.graph, stores, [&](NodeId, ir::Node& node) {
    if (node.op == Op::Load) {
      const ir::Buffer& input =
          call.program().buffers[task.accesses[node.payload / 2].source.buffer];
      node.payload = 2 * parameter_of_input[input.which];
    } else if (node.op == Op::Parameter) {
      const ir::Parameter& parameter = plan.parameters[node.payload];
      if (parameter.kind == ir::Parameter::Kind::Seed) {
        throw Error(ErrorKind::Type,
                    "rand and randn draw by the indices of a point, which a function of one point "
                    "lacks; pass the random number as a parameter");
      }
      node.op = Op::Constant;
      node.payload = run::range_value(parameter, call.ranges().variables[parameter.which]);
    }
    return graph.add(node);
  });
  return stores;
}

/// Whether the point's integers fail their checks, unless it is known now that they cannot.
std::optional<NodeId> failure_of(NodeId error, const ir::Assignment& assignment, const Call& call,
                                 const frontend::Source& text, ir::Graph& graph) {
  if (graph[error].op == Op::Constant) {
    const auto known = static_cast<std::int64_t>(graph[error].payload);
    if (known > 0)
      ranges::refuse_error_value(call.program(), assignment, known, call.ranges(), text);
    return std::nullopt;
  }
  if (call.program().checks.empty()) {
    text.fail(ErrorKind::Type, assignment.span,
              "a function of one point cannot check subscripts or empty ranges as it runs");
  }
  return graph.add(Op::NotEqual, ir::Type::Bool, {error, graph.constant(ir::Type::Int, 0)});
}

/// By way of a call whose inputs are arrays of rank 0. Its parameters and results have `dtype`.
step::Point lower_point(const Formula& formula, const std::vector<std::string>& parameters,
                        const FunctionOptions& options, DType dtype,
                        const backends::Backend& backend) {
  Inputs scalars;
  Inputs arrays;
  double unread = 0;
  for (const std::string& name : parameters) {
    scalars.emplace_back(name, 0);
    arrays.emplace_back(name, View::dense(&unread, dtype, {}));
  }
  std::vector<std::size_t> parameter_of_input;
  for (const Input* input : formula.bind(scalars, false))
    parameter_of_input.push_back(static_cast<std::size_t>(input - scalars.data()));

  const Axes no_axes;
  const Options as_call{
      .precision = options.precision, .math = options.math, .results = options.results};
  const Call call(formula, no_axes, formula.bind(arrays, false), as_call);
  require_scalars(call, formula.text());
  const fuse::Plan plan = fuse::make_unrolled_plan(call.program(), call.ranges(), formula.text());
  require_natives_on(backend, call.program(), plan, formula.text());

  step::Step step;
  step.allows_fma = options.math == Math::Fast;

  step.loads.assign(parameters.size(), {dtype, 0});
  ir::Graph& graph = step.graph;
  const ir::Type type = ir::type_of(dtype);
  const NodeId nan = graph.constant(type, ir::real_bits(type, std::nan("")));
  for (const fuse::LoopNest& nest : plan.nests) {
    const auto merged = [&](std::size_t task) {
      return merge(plan.tasks[task], plan, call, parameter_of_input, graph);
    };
    std::optional<NodeId> fails;
    for (const auto& [a, check] : nest.checks) {
      const std::optional<NodeId> own =
          failure_of(merged(check)[0], call.program().assignments[a], call, formula.text(), graph);
      if (own) fails = fails ? graph.add(Op::Or, ir::Type::Bool, {*fails, *own}) : own;
    }
    for (NodeId value : merged(nest.task)) {
      if (graph[value].type != type) value = graph.add(Op::Convert, type, {value});
      // Its caller has no other way to learn of a failure.
      if (fails) value = graph.add(Op::Select, type, {*fails, nan, value});
      step.outputs.push_back(value);
    }
  }
  if (step.outputs.empty())
    throw Error(ErrorKind::Type,
                "the result has no components, since a function of one point has no axes");
  step.store_as(dtype);
  step.graph = ir::canonical(step.graph, step.outputs);
  return {.step = std::move(step), .takes_detours = call.program().takes_detours};
}

}  // namespace

Function make_function(const std::shared_ptr<const Formula>& formula,
                       const std::vector<std::string>& names, const FunctionOptions& options,
                       const backends::Toolchain& toolchain) {
  if (!options.variables.empty() && options.precision == Precision::Single)
    refuse("variables need double precision; in single, make them parameters, which are rounded");
  step::Point point = lower_point(*formula, names, options, DType::Float64, cpu::backend());
  point.variables = options.variables.size();
  std::vector<const void*> addresses;
  for (const auto& [name, address] : options.variables) {
    if (address == nullptr) refuse("the variable {} has no address", in_quotes(name));
    addresses.push_back(address);
  }
  const bool calls_natives = !ir::Natives(point.step.graph).all().empty();
  return Function({cpu::compile_point(point, addresses, toolchain),
                   calls_natives ? formula : nullptr, point.parameters(), point.step.sinks.size()});
}

DeviceFunction make_device_function(const std::string& name, const Formula& formula,
                                    const std::vector<std::string>& parameters,
                                    const FunctionOptions& options) {
  if (!cuda::is_identifier(name))
    refuse("{} cannot name a device function: it takes ASCII letters, digits and '_'",
           in_quotes(name));
  if (!options.variables.empty())
    refuse("a device function cannot read the host's variables; make them parameters");
  const DType dtype = options.precision == Precision::Single ? DType::Float32 : DType::Float64;
  const step::Point point = lower_point(formula, parameters, options, dtype, cuda::backend());
  return {cuda::emit_device_function(name, point), point.step.outputs.size()};
}

}  // namespace api
}  // namespace gridjit
