#include "engine/backends/cuda/expressions.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <stdexcept>

#include <fmt/core.h>

#include "engine/step/cost.hpp"

namespace gridjit::cuda {
namespace {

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

/// fmt leaves this format to printf, whose decimal point is the locale's.
std::string hexadecimal(double value) {
  std::array<char, 32> digits{};
  char* end =
      std::to_chars(digits.begin(), digits.end(), std::abs(value), std::chars_format::hex).ptr;
  return (std::signbit(value) ? "-0x" : "0x") + std::string(digits.data(), end);
}

std::string spell_call(const ir::Function& function, Type type, const std::string& x,
                       const std::string& y) {
  const std::string_view suffix = type == Type::F32 ? "f" : "";
  if (function.cuda.find('{') != std::string_view::npos) {
    return fmt::format(fmt::runtime(function.cuda), x, y, fmt::arg("f", suffix));
  }
  return fmt::format("{}{}({})", function.cuda, suffix, function.arity() == 1 ? x : x + ", " + y);
}

}  // namespace

std::string literal(const ir::Node& node) {
  if (node.type == Type::Bool) return node.payload != 0 ? "true" : "false";
  if (node.type == Type::Int) {
    const auto value = static_cast<std::int64_t>(node.payload);
    return value >= 0 ? fmt::format("{}LL", value)
                      : fmt::format("((long long){:#x}ULL)", node.payload);
  }
  const bool single = node.type == Type::F32;
  const double value = ir::real_value(node.type, node.payload);
  if (value != 0 && !(single ? std::isnormal(static_cast<float>(value)) : std::isnormal(value))) {
    return single ? fmt::format("__int_as_float((int){:#x}U)", node.payload)
                  : fmt::format("__longlong_as_double((long long){:#x}ULL)", node.payload);
  }
  const bool is_short = std::abs(value) < 1e6 && 2 * value == std::trunc(2 * value);
  const std::string text =
      (is_short ? fmt::format("{:.1f}", value) : hexadecimal(value)) + (single ? "f" : "");
  return std::signbit(value) ? "(" + text + ")" : text;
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

Expressions::Expressions(const step::Step& step, const step::Layout& layout, bool is_guest)
    : step_(step),
      graph_(&step.graph),
      layout_(layout),
      loop_of_(step.rank),
      calls_out_of_line_(step::has_many_calls(step.graph)),
      spells_rounding_(is_guest && !step.may_fuse),
      natives_(step.graph) {
  for (std::size_t loop = 0; loop < layout.order.size(); ++loop)
    loop_of_[layout.order[loop]] = loop;
}

std::string Expressions::name(ir::NodeId id) const {
  const ir::Node& node = (*graph_)[id];
  if (node.op == Op::Constant) return literal(node);
  return fmt::format("{}v{}", node.indices == 0 ? "a." : "", number(id));
}

std::string Expressions::helpers() const {
  std::string text;
  for (const auto& [function, definition] : helpers_) text += "\n" + definition;
  return text + loop_functions_;
}

std::string Expressions::helper(const std::string& function, std::string_view definition) {
  helpers_.try_emplace(function, definition);
  return function;
}

std::string Expressions::value(const ir::Node& node) {
  if (node.is_source()) return node.op == Op::Load ? load(node) : source(node);
  if (node.op == Op::Native) return native(node);
  const std::string x = name(node.operands().front());
  const std::string y = name(node.operands().back());
  const auto infix = [&](std::string_view symbol) { return fmt::format("{} {} {}", x, symbol, y); };
  switch (node.op) {
    case Op::Gather: return element(static_cast<DType>(node.payload), "(const char*)" + x);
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

/// The inner loops come first, so that the compiler can take their part out of the sweep.
std::string Expressions::load(const ir::Node& node) {
  const step::Load& found = step_.load_of(node);
  const DType dtype = ir::part_dtype(found.dtype);
  std::string offset;
  for (std::size_t loop = step_.rank; loop-- > 0;) {
    if (!ir::contains(node.indices, layout_.order[loop])) continue;
    offset +=
        fmt::format("{}i{} * a.walk[{}][{}]", offset.empty() ? "" : " + ", loop, found.walk, loop);
  }
  return element(
      dtype,
      fmt::format("a.load[{}]{}{}", node.payload / 2, offset.empty() ? "" : " + (" + offset + ")",
                  node.payload % 2 == 0 ? "" : fmt::format(" + {}", dtype_size(dtype))));
}

std::string Expressions::element(DType dtype, const std::string& address) {
  return fmt::format("{}<{}>({})", helper("load", layout_.is_unaligned ? kLoadUnaligned : kLoad),
                     type_name(dtype), address);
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
  const ir::Function& function = ir::callee(node);
  const std::string x = name(node.operands().front());
  const std::string y = name(node.operands().back());
  const bool is_ours = !function.cuda_definition.empty();
  if (is_ours) helper(std::string(function.name()), function.cuda_definition);
  if (is_ours || !calls_out_of_line_ || !ir::is_transcendental(node))
    return spell_call(function, node.type, x, y);
  const std::string_view type = type_name(node.type);
  const std::string wrapper = fmt::format("{}_of_{}", function.name(), type);
  const bool is_binary = node.arity() == 2;
  helper(wrapper, fmt::format("__device__ __noinline__ {0} {1}({0} x{2}) {{ return {3}; }}\n", type,
                              wrapper, is_binary ? fmt::format(", {} y", type) : "",
                              spell_call(function, node.type, "x", "y")));
  return fmt::format("{}({})", wrapper, is_binary ? x + ", " + y : x);
}

}  // namespace gridjit::cuda
