#include "engine/backends/cuda/routines.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/backends/cuda/source_writer.hpp"
#include "runtime/digest.hpp"

namespace gridjit::cuda {
namespace {

std::string_view name_of(maths::Type type) {
  constexpr std::array kNames{"bool", "unsigned", "unsigned long long", "float", "double"};
  return kNames.at(static_cast<std::size_t>(type));
}

std::string name_of(const maths::Value& value) {
  if (!value.is_constant) return fmt::format("r{}", value.payload);
  if (value.type == maths::Type::Truth) return value.payload != 0 ? "true" : "false";
  if (is_real(value.type)) return real_literal(value.payload, is_narrow(value.type));
  return fmt::format("{:#x}{}", value.payload, is_narrow(value.type) ? "U" : "ULL");
}

std::vector<std::string> names_of(std::span<const maths::Value> values) {
  std::vector<std::string> names;
  for (const maths::Value& value : values) names.push_back(name_of(value));
  return names;
}

/// In the operands {0}, {1} and {2}. For doubles {d} is "d" and {f} is empty; for floats both are
/// "f".
std::string_view pattern_for(maths::Op op, maths::Type from) {
  using enum maths::Op;
  const bool real = is_real(from);
  switch (op) {
    case Negate: return "-{0}";
    case Add: return real ? "__{d}add_rn({0}, {1})" : "{0} + {1}";
    case Subtract: return real ? "__{d}sub_rn({0}, {1})" : "{0} - {1}";
    case Multiply: return "__{d}mul_rn({0}, {1})";
    case Divide: return "__{d}div_rn({0}, {1})";
    case Fma:
    case Mad: return "__fma{f}_rn({0}, {1}, {2})";
    case Abs: return "fabs{f}({0})";
    case CopySign: return "copysign{f}({0}, {1})";
    case Sqrt: return "__{d}sqrt_rn({0})";
    case Floor: return "floor{f}({0})";
    case Ceil: return "ceil{f}({0})";
    case Trunc: return "trunc{f}({0})";
    case Rint: return "rint{f}({0})";
    case Round: return "round{f}({0})";
    case Less: return real ? "{0} < {1}" : "({signed}){0} < ({signed}){1}";
    case LessEqual: return real ? "{0} <= {1}" : "({signed}){0} <= ({signed}){1}";
    case Equal: return "{0} == {1}";
    case NotEqual: return "{0} != {1}";
    case Below: return "{0} < {1}";
    case And: return "{0} & {1}";
    case Or: return "{0} | {1}";
    case Xor: return "{0} ^ {1}";
    case ShiftLeft: return "{0} << {1}";
    case ShiftRight: return "{0} >> {1}";
    case Select: return "{0} ? {1} : {2}";
    case Convert: return is_narrow(from) ? "(double){0}" : "(float){0}";
    case Reinterpret:
      if (real) return is_narrow(from) ? "__float_as_int({0})" : "__double_as_longlong({0})";
      return is_narrow(from) ? "__int_as_float({0})" : "__longlong_as_double({0})";
    default: throw std::logic_error("gridjit: this instruction is a statement");
  }
}

std::string spell(const maths::Instruction& instruction, std::vector<std::string> operands) {
  const maths::Type from = instruction.operands.back().type;
  const bool narrow = is_narrow(from);
  operands.resize(3);
  return fmt::format(fmt::runtime(pattern_for(instruction.op, from)), operands[0], operands[1],
                     operands[2], fmt::arg("d", narrow ? "f" : "d"),
                     fmt::arg("f", narrow ? "f" : ""),
                     fmt::arg("signed", narrow ? "int" : "long long"));
}

}  // namespace

/// Writes one function.
class Routines::Writer {
 public:
  Writer(Routines& all, std::string function, bool is_inlined)
      : all_(all), function_(std::move(function)), is_inlined_(is_inlined) {}

  void run(const maths::Routine& routine) && {
    const maths::Values& results = routine.body.results;
    std::string type(name_of(results[0].type));
    w_.line("");
    if (results.size() > 1) {
      type = function_ + "_results";
      std::string members;
      for (std::size_t i = 0; i < results.size(); ++i)
        members += fmt::format("{} s{}; ", name_of(results[i].type), i);
      w_.line("struct {} {{ {}}};", type, members);
    }
    std::vector<std::string> parameters;
    for (const maths::Value& parameter : routine.parameters)
      parameters.push_back(fmt::format("{} {}", name_of(parameter.type), name_of(parameter)));
    w_.line("__device__ {} {} {}({}) {{", is_inlined_ ? "inline" : "__noinline__", type, function_,
            fmt::join(parameters, ", "));
    write(routine.body);
    w_.line("return {{{}}};", fmt::join(names_of(results), ", "));
    w_.close();
    if (!constants_.empty()) {
      all_.text_ += fmt::format("\nstatic __constant__ double {}_k[] = {{{}}};", function_,
                                fmt::join(constants_, ", "));
    }
    all_.text_ += w_.text();
  }

 private:
  void write(const maths::Block& block) {
    for (const maths::Instruction& next : block.code) {
      switch (next.op) {
        case maths::Op::Lookup: write_lookup(next); break;
        case maths::Op::Choose: write_choice(next); break;
        case maths::Op::Loop: write_loop(next); break;
        case maths::Op::Call: write_call(next); break;
        default: define(next.results[0], spell(next, operands_of(next)));
      }
    }
  }

  /// An immediate operand holds only the upper half of a double, so a full one takes two
  /// instructions to load. An operand in constant memory takes none. There is only 64 kB of that
  /// memory, so it serves the inlined functions alone.
  std::vector<std::string> operands_of(const maths::Instruction& instruction) {
    std::vector<std::string> names = names_of(instruction.operands);
    for (std::size_t i = 0; is_inlined_ && i < names.size(); ++i) {
      const maths::Value& value = instruction.operands[i];
      if (!value.is_constant || value.type != maths::Type::F64 ||
          static_cast<std::uint32_t>(value.payload) == 0 || !std::isnormal(value.real()))
        continue;
      const auto place = std::ranges::find(constants_, names[i]) - constants_.begin();
      if (place == std::ssize(constants_)) constants_.push_back(names[i]);
      names[i] = fmt::format("{}_k[{}]", function_, place);
    }
    return names;
  }

  /// A routine may compute what it does not use, and a host may take warnings as errors.
  void define(const maths::Value& result, const std::string& value) {
    w_.line("[[maybe_unused]] const {} {} = {};", name_of(result.type), name_of(result), value);
  }

  void write_lookup(const maths::Instruction& lookup) {
    const std::string entries =
        fmt::format("{}", fmt::join(names_of(std::span(lookup.operands).subspan(1)), ", "));
    const std::string table = "table_" + runtime::digest(entries).substr(0, 12);
    if (all_.defined_.insert(table).second) {
      all_.text_ += fmt::format("\n__device__ const {} {}[] = {{{}}};\n",
                                name_of(lookup.results[0].type), table, entries);
    }
    define(lookup.results[0], fmt::format("{0}[{1} > 0 ? {1} < {2} ? (int){1} : {2} : 0]", table,
                                          name_of(lookup.operands[0]), lookup.operands.size() - 2));
  }

  void write_choice(const maths::Instruction& choice) {
    for (const maths::Value& result : choice.results)
      w_.line("[[maybe_unused]] {} {};", name_of(result.type), name_of(result));
    const auto write_side = [&](const maths::Block& side) {
      write(side);
      for (std::size_t i = 0; i < choice.results.size(); ++i)
        w_.line("{} = {};", name_of(choice.results[i]), name_of(side.results[i]));
    };
    // To compute the usual side in any case spares it a jump.
    const bool mends = choice.is_rare && !may_loop(choice.blocks[2]);
    if (mends) write_side(choice.blocks[2]);
    write(choice.blocks[0]);
    const std::string holds = name_of(choice.blocks[0].results[0]);
    w_.line("if ({}) {{", choice.is_rare ? fmt::format("__builtin_expect({}, 0)", holds) : holds);
    write_side(choice.blocks[1]);
    if (!mends) {
      w_.line("}} else {{");
      write_side(choice.blocks[2]);
    }
    w_.close();
  }

  void write_loop(const maths::Instruction& loop) {
    const maths::Values& state = loop.results;
    for (std::size_t i = 0; i < state.size(); ++i)
      w_.line("{} {} = {};", name_of(state[i].type), name_of(state[i]), name_of(loop.operands[i]));
    w_.line("#pragma unroll 1");
    w_.line("for (int left = {}; left > 0; --left) {{", loop.iterations);
    write(loop.blocks[0]);
    w_.line("if (!{}) break;", name_of(loop.blocks[0].results[0]));
    write(loop.blocks[1]);
    // One value of the state may move to another's place.
    for (std::size_t i = 0; i < state.size(); ++i)
      w_.line("const {} next{} = {};", name_of(state[i].type), i,
              name_of(loop.blocks[1].results[i]));
    for (std::size_t i = 0; i < state.size(); ++i) w_.line("{} = next{};", name_of(state[i]), i);
    w_.close();
  }

  void write_call(const maths::Instruction& call) {
    const std::string value = all_.call(*call.callee, names_of(call.operands), false);
    if (call.results.size() == 1) {
      define(call.results[0], value);
      return;
    }
    w_.line("const auto all{} = {};", call.results[0].payload, value);
    for (std::size_t i = 0; i < call.results.size(); ++i)
      define(call.results[i], fmt::format("all{}.s{}", call.results[0].payload, i));
  }

  Routines& all_;
  std::string function_;
  bool is_inlined_;
  std::vector<std::string> constants_;
  SourceWriter w_;
};

std::string Routines::call(const maths::Routine& routine, const std::vector<std::string>& arguments,
                           bool is_inlined) {
  const std::vector<maths::Instruction>& code = routine.body.code;
  if (code.size() == 1 && code[0].op >= maths::Op::Abs && code[0].op <= maths::Op::Round)
    return spell(code[0], arguments);
  const std::string function = (is_inlined ? "" : "call_") + routine.symbol;
  if (defined_.insert(function).second) Writer(*this, function, is_inlined).run(routine);
  return fmt::format("{}({})", function, fmt::join(arguments, ", "));
}

}  // namespace gridjit::cuda
