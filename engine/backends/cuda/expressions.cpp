#include "engine/backends/cuda/expressions.hpp"

#include <array>
#include <set>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/step/branches.hpp"
#include "engine/step/cost.hpp"
#include "runtime/monitor.hpp"

namespace gridjit::cuda {
namespace {

using ir::NodeId;
using ir::Op;
using ir::Type;

constexpr std::string_view kPosition =
    R"(__device__ inline long long position(const Loop& loop, unsigned i) {
  return i < loop.wrap ? loop.first + i : loop.period == 1 ? 0 : i - loop.wrap;
}
)";

/// The intrinsics are never fused, even under fast maths.
constexpr std::string_view kCoordinate =
    R"(__device__ inline double coordinate(const Loop& loop, unsigned i) {
  if (loop.table) return loop.table[i];
  const double steps = __dadd_rn(i, i < loop.wrap ? loop.origin : loop.wrapped_origin);
  return i == loop.last ? loop.stop : __dadd_rn(__dmul_rn(steps, loop.step), loop.start);
}
)";

/// arguments.cpp explains it. The rare path is a call, since inline it makes rank 8 spill.
constexpr std::string_view kSingleCoordinate =
    R"(__device__ __noinline__ float rounded_coordinate(const Loop& loop, unsigned i) { return (float)coordinate(loop, i); }
__device__ inline float single_coordinate(const Loop& loop, unsigned i) {
  if (loop.table) return (float)loop.table[i];
  const unsigned long long fixed = (i < loop.wrap ? loop.fixed_origin : loop.fixed_wrapped_origin) +
                                   i * loop.fixed_step + __umulhi(i, loop.fixed_step_fraction);
  const float whole = __fsub_rn(__int_as_float(0x4b000000 | (int)(fixed >> 41)), 12582913.0f);
  const float one_and_fraction = __int_as_float(0x3f800000 | (int)(fixed >> 18 & 0x7fffff));
  const float below = __fadd_rn(whole, one_and_fraction);
  const float above = __fadd_rn(whole, __fadd_rn(one_and_fraction, 0x1p-21f));
  if (below == above && i != loop.last) return __fmul_rn(below, loop.unit);
  return rounded_coordinate(loop, i);
}
)";

constexpr std::string_view kToInteger = R"(__device__ inline long long to_integer(double x) {
  if (x >= 0x1p63) return 0x7fffffffffffffffLL;
  return x > -0x1p63 ? (long long)x : x != x ? 0 : -0x7fffffffffffffffLL - 1;
}
)";

constexpr std::string_view kToUnsigned = R"(__device__ inline long long to_unsigned(double x) {
  return x >= 0x1p64 ? -1 : x > 0 ? (long long)(unsigned long long)x : 0;
}
)";

constexpr std::string_view kFloorDivide =
    R"(__device__ inline long long floor_divide(long long x, long long y) {
  if (y == 0 || y == -1) return (long long)((unsigned long long)x * y);
  return x / y - (x % y != 0 && (x ^ y) < 0);
}
)";

constexpr std::string_view kModulo =
    R"(__device__ inline long long modulo(long long x, long long y) {
  if (y == 0 || y == -1) return 0;
  const long long rest = x % y;
  return rest != 0 && (rest ^ y) < 0 ? rest + y : rest;
}
)";

constexpr std::string_view kLoad =
    R"(template <class T> __device__ inline T load(const char* from) { return *(const T*)from; }
)";

constexpr std::string_view kLoadUnaligned =
    R"(template <class T> __device__ inline T load(const char* from) {
  T value;
  for (unsigned i = 0; i < sizeof(T); ++i) ((char*)&value)[i] = from[i];
  return value;
}
)";

bool is_fusable_sum(const ir::Node& node) {
  return node.op == Op::Add && ir::is_real(node.type) && node.payload == ir::kMayFuse;
}

}  // namespace

std::string literal(const ir::Node& node) {
  if (node.type == Type::Bool) return node.payload != 0 ? "true" : "false";
  if (node.type == Type::Int) {
    const auto value = static_cast<std::int64_t>(node.payload);
    return value >= 0 ? fmt::format("{}LL", value)
                      : fmt::format("((long long){:#x}ULL)", node.payload);
  }
  return real_literal(node.payload, node.type == Type::F32);
}

std::string_view type_name(Type type) {
  constexpr std::array kNames{"bool", "long long", "float", "double"};
  return kNames.at(static_cast<std::size_t>(type));
}

std::string_view type_name(DType dtype) {
  constexpr std::array kNames{"unsigned char",      "signed char",   "short",          "int",
                              "long long",          "unsigned char", "unsigned short", "unsigned",
                              "unsigned long long", "float",         "double"};
  return kNames.at(static_cast<std::size_t>(dtype));
}

Expressions::Expressions(const step::Step& step, const Layout& layout, bool is_guest)
    : step_(step),
      graph_(&step.graph),
      layout_(layout),
      loop_of_(step.rank),
      calls_out_of_line_(step::has_many_calls(step.graph)),
      spells_rounding_(is_guest && !step.allows_fma),
      natives_(step.graph) {
  for (std::size_t loop = 0; loop < layout.order.size(); ++loop)
    loop_of_[layout.order[loop]] = loop;
  ir::for_each_node(step.graph,
                    [&](const ir::Node& node) { may_fuse_ = may_fuse_ || is_fusable_sum(node); });
}

std::string Expressions::name(ir::NodeId id) const {
  const ir::Node& node = (*graph_)[id];
  if (node.op == Op::Constant) return literal(node);
  return fmt::format("{}v{}", node.indices == 0 ? "a." : "", number(id));
}

std::string Expressions::stored(std::size_t output) const {
  const ir::NodeId id = step_.outputs[output];
  const bool is_word = !step_.sequel.folds.empty() && step_.graph[id].type == ir::Type::Int;
  return is_word ? fmt::format("__longlong_as_double({})", name(id)) : "(Element)" + name(id);
}

std::string Expressions::helpers() const {
  std::string text = routines_.text();
  for (const auto& [function, definition] : helpers_) text += "\n" + definition;
  return text + loop_functions_;
}

std::string Expressions::helper(const std::string& function, std::string_view definition) {
  helpers_.try_emplace(function, definition);
  return function;
}

std::string Expressions::value(const ir::Node& node, const Scope& scope) {
  if (node.is_source()) return node.op == Op::Load ? load(node) : source(node);
  if (node.op == Op::Native) return native(node);
  const std::string x = name(node.operands().front());
  const std::string y = name(node.operands().back());
  if (is_fusable_sum(node) && scope.products.contains(node.slots[1])) {
    const ir::Node& product = (*graph_)[node.slots[1]];
    return fmt::format("__fma{}_rn({}, {}, {})", node.type == Type::F32 ? "f" : "",
                       name(product.slots[0]), name(product.slots[1]), x);
  }
  const auto infix = [&](std::string_view symbol) { return fmt::format("{} {} {}", x, symbol, y); };
  switch (node.op) {
    case Op::Gather: return read(type_name(static_cast<DType>(node.payload)), "(const char*)" + x);
    case Op::Convert: return conversion(node);
    case Op::ToUnsigned: return fmt::format("{}({})", helper("to_unsigned", kToUnsigned), x);
    case Op::Negate:
      return ir::is_real(node.type) ? "-" + x : fmt::format("(long long)(0ULL - {})", x);
    case Op::Add: return arithmetic(node, "+", "add");
    case Op::Subtract: return arithmetic(node, "-", "sub");
    case Op::Multiply: return arithmetic(node, "*", "mul");
    case Op::Divide: return arithmetic(node, "/", "div");
    case Op::FloorDivide:
      return fmt::format("{}({}, {})", helper("floor_divide", kFloorDivide), x, y);
    case Op::Modulo: return fmt::format("{}({}, {})", helper("modulo", kModulo), x, y);
    case Op::Less: return infix("<");
    case Op::LessEqual: return infix("<=");
    case Op::Equal: return infix("==");
    case Op::NotEqual: return infix("!=");
    case Op::And: return infix("&");
    case Op::Or: return infix("|");
    case Op::Xor: return infix("^");
    case Op::ShiftRight: return fmt::format("(long long)((unsigned long long){} >> {})", x, y);
    case Op::Select: return fmt::format("{} ? {} : {}", x, name(node.slots[1]), y);
    case Op::Call: return call(node);
    default: throw std::logic_error("gridjit: this node is an argument of its kernel");
  }
}

std::string Expressions::source(const ir::Node& node) {
  const std::string at = fmt::format("a.loop[{0}], i{0}", loop_of_[node.payload]);
  if (node.op == Op::Position) return fmt::format("{}({})", helper("position", kPosition), at);
  std::string function = helper("coordinate", kCoordinate);
  if (node.type == Type::F32) function = helper("single_coordinate", kSingleCoordinate);
  return fmt::format("{}({})", function, at);
}

/// The inner loops come first, so that the compiler can take their part out of the sweep. Likewise
/// the loops that a fold keeps come before those of its terms.
std::string Expressions::address(const ir::Node& load) const {
  std::string text = fmt::format("a.load[{}]", load.payload / 2);
  for (const ir::IndexSet part : {~step_.reduced, step_.reduced}) {
    std::string offset;
    for (std::size_t loop = step_.rank; loop-- > 0;) {
      if (!ir::contains(load.indices & part, layout_.order[loop])) continue;
      offset += fmt::format("{}i{} * a.walk[{}][{}]", offset.empty() ? "" : " + ", loop,
                            step_.load_of(load).stride_set, loop);
    }
    if (!offset.empty()) text += " + (" + offset + ")";
  }
  return text;
}

std::string Expressions::load(const ir::Node& node) {
  const DType dtype = ir::part_dtype(step_.load_of(node).dtype);
  return read(
      type_name(dtype),
      address(node) + (node.payload % 2 == 0 ? "" : fmt::format(" + {}", dtype_size(dtype))));
}

std::string Expressions::read(std::string_view type, const std::string& address) {
  return fmt::format("{}<{}>({})", helper("load", layout_.is_unaligned ? kLoadUnaligned : kLoad),
                     type, address);
}

std::string Expressions::conversion(const ir::Node& node) {
  const std::string x = name(node.slots[0]);
  if (node.type == Type::Int && ir::is_real((*graph_)[node.slots[0]].type)) {
    return fmt::format("{}({})", helper("to_integer", kToInteger), x);
  }
  return fmt::format("({}){}", type_name(node.type), x);
}

/// Signed overflow is undefined in C++, and ours wraps.
std::string Expressions::arithmetic(const ir::Node& node, std::string_view symbol,
                                    std::string_view intrinsic) const {
  if (spells_rounding_ && ir::is_real(node.type)) {
    return fmt::format("__{}{}_rn({}, {})", node.type == Type::F32 ? 'f' : 'd', intrinsic,
                       name(node.slots[0]), name(node.slots[1]));
  }
  const std::string plain =
      fmt::format("{} {} {}", name(node.slots[0]), symbol, name(node.slots[1]));
  return ir::is_real(node.type) ? plain : fmt::format("(long long)((unsigned long long){})", plain);
}

/// A namespace keeps the host's names from ours, and from those of its other sources.
std::string Expressions::native(const ir::Node& node) {
  const NativeFunction& function = ir::native_of(node).function;
  const std::string space = fmt::format("native{}", natives_.number_of(node));
  helper(space, fmt::format("namespace {} {{\n{}\n\n}}\n", space, function.cuda_source));
  std::string arguments;
  for (const ir::NodeId id : node.operands().subspan(1))
    arguments += (arguments.empty() ? "" : ", ") + name(id);
  return fmt::format("{} ? (double){}::{}({}) : 0.0", name(node.slots[0]), space,
                     function.cuda_name, arguments);
}

std::string Expressions::call(const ir::Node& node) {
  std::vector<std::string> arguments;
  for (const NodeId operand : node.operands()) arguments.push_back(name(operand));
  const bool is_inlined = !calls_out_of_line_ && ir::callee(node).code != ir::Code::Special;
  return routines_.call(ir::routine_of(node), arguments, is_inlined);
}

std::string Expressions::statement(NodeId id, bool declares, Scope& scope) {
  runtime::checkpoint();
  const ir::Node& node = (*graph_)[id];
  const std::string left =
      declares ? fmt::format("const {} {}", type_name(node.type), name(id)) : name(id);
  if (may_fuse_ && node.op == Op::Multiply) scope.products.insert(id);
  if (node.op == Op::Load && layout_.aligns_pairs && is_complex(step_.load_of(node).dtype)) {
    // The compiler joins two reads only if they are one in the source.
    const auto [pair, is_new] =
        scope.finals.try_emplace({&step_.load_of(node), {}}, fmt::format("pair{}", number(id)));
    const std::string whole = read(fmt::format("Pack<{}, 2>", type_name(node.type)), address(node));
    return fmt::format("{}{} = {}.part[{}];",
                       is_new ? fmt::format("const auto {} = {}; ", pair->second, whole) : "", left,
                       pair->second, node.payload % 2);
  }
  const bool is_loop = node.op == Op::Repeat;
  if (!is_loop && (node.op != Op::Call || !ir::callee(node).is_complex))
    return fmt::format("{} = {};", left, value(node, scope));
  const auto [run, is_new] =
      scope.finals.try_emplace(ir::run_of(node), fmt::format("last{}", number(id)));
  const std::string start = is_new ? fmt::format("const auto {} = {}; ", run->second,
                                                 is_loop ? loop_call(node) : call(node))
                                   : "";
  return fmt::format("{}{} = {}.s{};", start, left, run->second,
                     is_loop ? ir::exit_of(node).slot : ir::part_of(node));
}

std::string Expressions::define(NodeId id, Scope& scope) { return statement(id, true, scope); }

std::vector<std::string> Expressions::define_all(std::span<const NodeId> nodes) {
  Scope scope;
  std::vector<std::string> lines;
  for (const NodeId id : nodes) lines.push_back(define(id, scope));
  return lines;
}

std::vector<std::string> Expressions::define_with_branches(std::span<const NodeId> nodes,
                                                           std::span<const NodeId> outputs) {
  std::vector<std::string> lines;
  std::set<NodeId> declared;
  std::vector<Scope> scopes(1);
  for (const auto& [kind, id, when, kept, is_rare] :
       step::order_with_branches(*graph_, nodes, outputs)) {
    if (kind == step::Instruction::Kind::Compute) {
      lines.push_back(statement(id, !declared.contains(id), scopes.back()));
    } else if (kind == step::Instruction::Kind::Enter) {
      for (const NodeId later : kept) {
        if (declared.insert(later).second)
          lines.push_back(fmt::format("{} {} = 0;", type_name((*graph_)[later].type), name(later)));
      }
      lines.push_back(fmt::format("if ({}{}) {{", when ? "" : "!", name(id)));
      scopes.push_back(scopes.back());
    } else {
      lines.emplace_back("}");
      scopes.pop_back();
    }
  }
  return lines;
}

std::string Expressions::loop_call(const ir::Node& repeat) {
  std::vector<std::string> arguments;
  for (const NodeId operand : repeat.operands()) arguments.push_back(name(operand));
  return fmt::format("{}({})", loop_function(repeat), fmt::join(arguments, ", "));
}

/// Its parameters are the node's operands, and it returns the whole state.
std::string Expressions::loop_function(const ir::Node& repeat) {
  const ir::Loop& loop = ir::loop_of(repeat);
  const auto [entry, is_new] = loop_numbers_.try_emplace(&loop, loop_numbers_.size());
  std::string function = fmt::format("repeat{}", entry->second);
  if (!is_new) return function;
  std::vector<std::string> parameters;
  std::vector<std::string> members;
  std::vector<std::string> state;
  for (const NodeId operand : repeat.operands()) {
    const std::string_view type = type_name((*graph_)[operand].type);
    if (parameters.size() >= ir::Loop::kFirstState && state.size() < loop.exits.size()) {
      members.push_back(fmt::format("{} s{};", type, state.size()));
      state.push_back(fmt::format("p{}", parameters.size()));
    }
    parameters.push_back(fmt::format("{} p{}", type, parameters.size()));
  }

  const ir::Graph* outer = std::exchange(graph_, &loop.body);
  SourceWriter w;
  w.line("");
  w.line("struct State{} {{ {} }};", entry->second, fmt::join(members, " "));
  w.line("__device__ inline State{} {}({}) {{", entry->second, function,
         fmt::join(parameters, ", "));
  w.line("#pragma unroll 1");
  w.line("for (long long left = p{}; left > 0; --left) {{", ir::Loop::kTurns);
  for (const NodeId id : loop.body.ids()) {
    const ir::Node& node = loop.body[id];
    if (node.op == ir::Op::Carried)
      w.line("const {} {} = p{};", type_name(node.type), name(id), node.payload);
  }
  w.lines(define_with_branches(loop.body.operations(), loop.outputs));
  w.line("if (!{}) break;", name(loop.outputs.back()));
  for (std::size_t slot = 0; slot < state.size(); ++slot)
    w.line("{} = {};", state[slot], name(loop.outputs[slot]));
  w.close();
  w.line("return {{{}}};", fmt::join(state, ", "));
  w.close();
  graph_ = outer;
  loop_functions_ += w.text();
  return function;
}

}  // namespace gridjit::cuda
