#include "engine/api/point.hpp"

#include <cmath>

#include "engine/api/call.hpp"
#include "engine/api/device_choice.hpp"
#include "engine/api/function.hpp"
#include "engine/api/point_tables.hpp"
#include "engine/api/refuse.hpp"
#include "engine/backends/cpu/backend.hpp"
#include "engine/backends/cuda/backend.hpp"
#include "engine/backends/cuda/emit_source.hpp"
#include "engine/backends/cuda/identifier.hpp"
#include "engine/ranges/bounds.hpp"
#include "engine/run/arguments.hpp"

namespace gridjit::api {
namespace {

using ir::NodeId;
using ir::Op;

void require_scalars(const Call& call, const frontend::Source& text) {
  for (const ir::Assignment& assignment : call.program().assignments) {
    if (call.program().buffers[assignment.target.buffer].kind == ir::Buffer::Kind::Assigned)
      text.fail(ErrorKind::Type, assignment.span,
                "a function of one point has no arrays; for several results, write [a, b]");
    if (!call.program().scopes[assignment.scope].variables.empty())
      text.fail(ErrorKind::Type, assignment.span,
                "this has a value for each element of a table, but a function has one point; read "
                "the table by interp or by a subscript");
  }
}

/// Copies the tasks of a plan, which have no loops, into one step. What a
/// grid is told at each launch becomes a constant, but for the address of a table.
class TaskMerger {
 public:
  TaskMerger(const Call& call, const fuse::Plan& plan, std::vector<std::size_t> load_of_input,
             ir::Graph& graph)
      : call_(call), plan_(plan), load_of_input_(std::move(load_of_input)), graph_(graph) {}

  /// Returns its stores there.
  std::vector<NodeId> merge(const fuse::Task& task) {
    std::vector<NodeId> stores = task.step.outputs;
    ir::rewrite(task.step.graph, stores, [&](NodeId, const ir::Node& node) {
      if (node.op == Op::Load) return load(task, node);
      return node.op == Op::Parameter ? parameter(node) : graph_.add(node);
    });
    return stores;
  }

 private:
  NodeId input(std::size_t buffer, ir::Type type) {
    const std::size_t load = load_of_input_[call_.program().buffers[buffer].which];
    return graph_.add(Op::Load, type, {}, 2 * load, ir::kVarying);
  }

  /// A subscript that is known now, as in c[2], becomes a gather too.
  NodeId load(const fuse::Task& task, const ir::Node& node) {
    const fuse::Access& access = task.accesses[node.payload / 2];
    const std::size_t buffer = access.source.buffer;
    if (call_.program().buffers[buffer].rank == 0) return input(buffer, node.type);
    const DType dtype = ir::part_dtype(task.step.load_of(node).dtype);
    const std::byte* element =
        run::locate(outline(), task, access, run::whole_box(call_.ranges())).first;
    const ir::Bits offset = static_cast<ir::Bits>(element - outline().arrays[buffer].first) +
                            node.payload % 2 * dtype_size(dtype);
    const NodeId address =
        graph_.add(Op::Add, ir::Type::Int,
                   {input(buffer, ir::Type::Int), graph_.constant(ir::Type::Int, offset)});
    return graph_.add(Op::Gather, node.type, std::array{address}, static_cast<std::uint64_t>(dtype),
                      ir::kVarying);
  }

  NodeId parameter(const ir::Node& node) {
    using Kind = ir::Parameter::Kind;
    const ir::Parameter& parameter = plan_.parameters[node.payload];
    const std::size_t which = parameter.which;
    const auto whole = [&](std::int64_t value) {
      return graph_.constant(node.type, static_cast<ir::Bits>(value));
    };
    switch (parameter.kind) {
      case Kind::Seed:
        throw Error(ErrorKind::Type,
                    "rand and randn draw by the indices of a point, which a function of one point "
                    "lacks; pass the random number as a parameter");
      case Kind::Address: return input(which, ir::Type::Int);
      case Kind::Stride: return whole(outline().arrays[which].strides[parameter.at]);
      case Kind::ReadableBegin: return whole(0);
      case Kind::ReadableEnd:
      case Kind::Length: return whole(call_.ranges().buffers[which][parameter.at].length);
      default:
        return graph_.constant(node.type,
                               run::range_value(parameter, call_.ranges().variables[which]));
    }
  }

  const run::Job& outline() {
    return outline_ ? *outline_ : outline_.emplace(call_.make_outline());
  }

  const Call& call_;
  const fuse::Plan& plan_;
  std::vector<std::size_t> load_of_input_;
  ir::Graph& graph_;
  std::optional<run::Job> outline_;
};

/// Whether the point's integers or subscripts fail a check, unless it is known that they cannot.
std::optional<NodeId> failure_of(NodeId error, const ir::Assignment& assignment, const Call& call,
                                 const frontend::Source& text, ir::Graph& graph) {
  if (graph[error].op == Op::Constant) {
    const auto known = static_cast<std::int64_t>(graph[error].payload);
    if (known > 0)
      ranges::refuse_error_value(call.program(), assignment, known, call.ranges(), text);
    return std::nullopt;
  }
  return graph.add(Op::NotEqual, ir::Type::Bool, {error, graph.constant(ir::Type::Int, 0)});
}

/// By way of a call whose parameters are arrays of rank 0. They and the results have `dtype`.
step::Point lower_point(const Formula& formula, std::span<const std::string> names,
                        const FunctionOptions& options, std::span<const Table> tables, DType dtype,
                        const backends::Backend& backend) {
  const std::span parameters = names.first(names.size() - tables.size());
  Inputs scalars;
  Inputs arrays;
  double unread = 0;
  for (const std::string& name : parameters) {
    scalars.emplace_back(name, 0);
    arrays.emplace_back(name, View::dense(&unread, dtype, {}));
  }
  for (const Table& table : tables) {
    if (table.array().shape().empty())
      refuse("the table {} has no dimension; make it a parameter", in_quotes(table.name()));
    scalars.emplace_back(table.name(), table.array());
    arrays.emplace_back(table.name(), table.array());
  }
  std::vector<std::size_t> load_of_input;
  for (const Input* input : formula.bind(scalars, false))
    load_of_input.push_back(static_cast<std::size_t>(input - scalars.data()));

  const Axes no_axes;
  const Options as_call{
      .precision = options.precision, .math = options.math, .results = options.results};
  const Call call(formula, no_axes, formula.bind(arrays, false), as_call);
  require_scalars(call, formula.text());
  const fuse::Plan plan =
      fuse::make_unrolled_plan(call.program(), call.ranges(), formula.text(),
                               check_tables(call.program(), tables, formula.text()));
  require_natives_on(backend, call.program(), plan, formula.text());

  step::Step step;
  step.allows_fma = options.math == Math::Fast;
  step.is_point = true;
  step.loads.assign(parameters.size(), {dtype, 0});
  step.loads.resize(names.size(), {DType::Int64, 0});
  ir::Graph& graph = step.graph;
  const ir::Type type = ir::type_of(dtype);
  const NodeId nan = graph.constant(type, ir::real_bits(type, std::nan("")));
  TaskMerger merger(call, plan, std::move(load_of_input), graph);
  const auto merged = [&](std::size_t task) { return merger.merge(plan.tasks[task]); };
  for (const fuse::LoopNest& nest : plan.nests) {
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
  step::Point point{.step = std::move(step),
                    .variables = options.variables.size(),
                    .takes_detours = call.program().takes_detours};
  for (const Table& table : tables) point.tables.push_back(table.array().dtype());
  return point;
}

}  // namespace

std::vector<std::string> names_of_point(std::vector<std::string> parameters,
                                        const FunctionOptions& options) {
  for (const Variable& variable : options.variables) parameters.push_back(variable.name);
  for (const Table& table : options.tables) parameters.push_back(table.name());
  return parameters;
}

Function make_function(const std::shared_ptr<const Formula>& formula,
                       const std::vector<std::string>& names, const FunctionOptions& options,
                       const backends::Toolchain& toolchain) {
  if (!options.variables.empty() && options.precision == Precision::Single)
    refuse("variables need double precision; in single, make them parameters, which are rounded");
  std::vector<Table> tables = tables_on_host(options.tables, formula->inputs());
  step::Point point = lower_point(*formula, names, options, tables, DType::Float64, cpu::backend());
  const bool calls_natives = !ir::Natives(point.step.graph).all().empty();
  return Function(std::make_shared<const Function::Parts>(
      std::move(point), options.variables, std::move(tables), calls_natives ? formula : nullptr,
      toolchain));
}

DeviceFunction make_device_function(const std::string& name, const Formula& formula,
                                    const std::vector<std::string>& names,
                                    const FunctionOptions& options) {
  if (!cuda::is_identifier(name))
    refuse("{} cannot name a device function: it takes ASCII letters, digits and '_'",
           in_quotes(name));
  if (!options.variables.empty())
    refuse("a device function cannot read the host's variables; make them parameters");
  const DType dtype = options.precision == Precision::Single ? DType::Float32 : DType::Float64;
  require_aligned_strides(options.tables);
  const step::Point point =
      lower_point(formula, names, options, options.tables, dtype, cuda::backend());
  return {cuda::emit_device_function(name, point), point.step.outputs.size()};
}

}  // namespace gridjit::api
