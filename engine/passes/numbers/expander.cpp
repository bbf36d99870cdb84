// A format follows from a node's operands, but for three that depend on what comes later:
//
// - A loop's state must hold all of its values. In `n = 1; repeat 70 { n = 2*n }` it needs an
// excess.
// - An array must hold all that is stored in it: `v[i] = 0; v[i] += 0.5` is real from the start.
// - Arrays of float32 ask for single precision, unless an axis or an index turns out to count.
//
// Each can only widen, and choose_formats finds their fixed point. Whether an integer may overflow
// is a matter of range analysis on the very operations that compute it. So the transfer function is
// the expansion itself, into a scratch program, and the two cannot disagree.
#include "engine/passes/numbers/expander.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

#include "engine/hir/traversal.hpp"
#include "engine/passes/numbers/bins.hpp"
#include "engine/passes/numbers/complex_forms.hpp"
#include "engine/passes/numbers/counts.hpp"
#include "engine/passes/numbers/ingredients.hpp"
#include "engine/passes/numbers/liveness.hpp"
#include "engine/passes/numbers/loops.hpp"
#include "engine/passes/numbers/noise.hpp"
#include "engine/passes/numbers/precision.hpp"
#include "engine/passes/numbers/reads.hpp"
#include "engine/passes/numbers/reductions.hpp"
#include "engine/passes/numbers/shifts.hpp"
#include "engine/passes/numbers/stored_types.hpp"
#include "engine/passes/passes.hpp"

namespace gridjit::passes {

class Expander {
 public:
  using Id = hir::Id;

  Expander(const hir::Module& module, Formats start)
      : formats(std::move(start)),
        out(module, formats.precision),
        math_(out.math),
        algebra_(out.algebra) {}

  /// Its operands have been expanded.
  void expand(Id id) {
    const hir::Node& node = out.node(id);
    if (out.values.size() <= number(id)) out.values.resize(out.module.graph.size());
    math_.integers.place = node.site.span;
    math_.is_widened = follows_carried_local(id, node) || node.flags.in_double;
    out.module.blaming(node.site, [&] {
      out.values[number(id)] = value_of(id, node);
      // The graph also holds constants, conversions and integer shadows.
      hir::check_size(out.program.graph.size() / 4);
    });
    if (out[id].imaginary.has_value() != node.type.is_complex && node.op <= hir::Op::Rule)
      throw std::logic_error("gridjit: a number differs from its inferred type");
  }

  /// Once all nodes are expanded.
  Expansion finish() {
    Expansion made;
    math_.is_widened = false;
    for (const Id store : out.module.statements) add_assignment(store, made);
    ir::Program& program = out.program;
    for (const auto& [statement, buffer] : out.module.copies_out)
      program.assignments[statement].copies_out = buffer;
    for (const hir::ArrayLoop& loop : out.module.array_loops)
      program.array_loops.emplace_back(loop).count =
          out.quantity(out[loop.written_count].real.node);
    program.takes_detours = algebra_.takes_detours || out.module.names.has_derivatives;
    std::erase_if(program.axis_lookups, [&](const ir::AxisLookup& lookup) {
      return !ir::contains(out.numbered, out.space.of_axis(lookup.axis));
    });
    drop_unused(program);
    made.elements = out.elements;
    made.reductions = out.reductions;
    return made;
  }

  Formats formats;
  ProgramBuilder out;
  std::vector<Id> stale;  ///< The nodes whose formats have widened since they were expanded.

 private:
  using Op = hir::Op;
  using Operator = frontend::Operator;

  /// Whether it is one number for all points, which a loop's carried local enters. That stays
  /// double as a scalar input would, or `t = t + dt` would stall beside float32 arrays.
  bool follows_carried_local(Id id, const hir::Node& node) {
    const auto follows = [&](Id operand) { return out.of_locals.contains(operand); };
    const bool is_one_number = node.op != Op::Store && (node.type.all() & ~ir::kVarying) == 0;
    const bool does = node.op == Op::Read
                          ? out.module.buffers[node.row()].is_local
                          : is_one_number && std::ranges::any_of(node.operands, follows);
    if (does) out.of_locals.insert(id);
    return does;
  }

  Number value_of(Id id, const hir::Node& node) {
    const auto in = [&](std::size_t i) -> const Number& { return out[node.operands[i]]; };
    switch (node.op) {
      case Op::Literal: return literal(std::get<hir::Literal>(node.attribute));
      case Op::Axis: return axis(node.row());
      case Op::Position: out.numbered |= ir::only(node.row()); return out.position(node.row());
      case Op::Input: return input(node.row());
      case Op::Spacing:
        return out.parameter(ir::Type::F64, {ir::Parameter::Kind::Spacing, node.row()});
      case Op::Direction:
        return out.parameter(ir::Type::F64, {ir::Parameter::Kind::Direction, node.row()});
      case Op::Length:
        if (!node.flags.in_function)
          out.program.extent_lookups.push_back({node.row(), node.part(), node.site.span});
        return reads_.length(node.row(), node.part());
      case Op::Draw: return expand_draw(out, node);
      case Op::Operator:
        return node.operands.size() == 1 ? algebra_.unary(node.sign(), in(0))
                                         : binary(node, in(0), in(1));
      case Op::Choice:
        if (out.node(node.operands[0]).op == Op::IsSingle) return in(is_true(in(0)) ? 1 : 2);
        return algebra_.select(in(0), in(1), in(2));
      case Op::Call: return call(node, out.numbers(node.operands));
      case Op::Native: return call_native(node);
      case Op::Norm: return algebra_.norm(out.numbers(node.operands));
      case Op::Alias:
      case Op::Opaque:
      case Op::Wrap:
      case Op::Clamp: return in(0);
      case Op::Real: return as_real(node, in(0));
      case Op::NumpyDot: return numpy_dot(out.numbers(node.operands));
      case Op::Rule: return in(1);
      case Op::Component: return totals_.at(node.operands[0])[node.part()];
      case Op::Store:
        reads_.note_version(id);
        if (choose_dtype(out, formats, node, reads_.source(id).version))
          stale.push_back(first_store(out.module, node.row()));
        return {};
      case Op::Broadcast: return reads_.broadcast(id);
      case Op::Read: return reads_.read(id);
      case Op::Search: return search(out, reads_, node);
      case Op::Entry: return reads_.entry(node);
      case Op::IfSorted:
        algebra_.takes_detours = true;
        out.program.tables.push_back(node.site.span);
        return Scalar{math_.integers.checked(in(0).real.node, in(1).real.node, ir::kUnsortedTable)};
      case Op::Count: return Scalar{expand_count(out, node)};
      case Op::Bin: return expand_bin(out, id);
      case Op::Place: {
        const std::array element{out.elements.at(node.operands[0])};
        out.keys[id] = out.program.graph.add(ir::Op::Place, ir::Type::Int, element, node.part());
        return {};
      }
      case Op::Reduce: totals_[id] = expand_reduction(out, reads_, id); return {};
      case Op::Iteration: return loops_.iteration(node);
      case Op::Sweep: {
        // As it varies, no range or address that is found before the launch can depend on it.
        const Scalar done =
            out.parameter(ir::Type::Int, {ir::Parameter::Kind::Iteration, node.row()});
        return math_.leaf(ir::Op::Parameter, ir::Type::Int, math_.node(done).payload, ir::kVarying);
      }
      case Op::Carried: return loops_.carried(node);
      case Op::Loop: loops_.close(id, stale); return {};
      case Op::Final: return loops_.final(node);
      case Op::Derivative: return in_place_of(in(node.operands.size() - 4), in(0));
      case Op::IsSingle: return math_.truth(is_single(out.numbers(node.operands)));
      case Op::Threshold:
        return math_.real(threshold(out.module.labels[node.row()],
                                    is_true(in(0)) ? ir::Type::F32 : ir::Type::F64));
      case Op::Seldom:
        return Scalar{out.program.graph.add(
            ir::Op::Or, ir::Type::Bool, std::array{in(0).real.node, in(0).real.node}, ir::kSeldom)};
      case Op::Beside: note_arrays_beside_vectors(out, node); return {};
      default: return {};
    }
  }

  [[nodiscard]] bool is_true(const Number& constant) const {
    return math_.node(constant.real).payload != 0;
  }

  [[nodiscard]] bool is_single(std::span<const Number> numbers) const {
    return math_.working_type() == ir::Type::F32 &&
           std::ranges::any_of(
               numbers, [&](const Number& n) { return (algebra_.indices_of(n) & ir::kData) != 0; });
  }

  Scalar literal(const hir::Literal& literal) {
    using Kind = hir::Literal::Kind;
    const auto whole = static_cast<std::int64_t>(literal.bits);
    if (literal.kind == Kind::Real) return math_.real(literal.value);
    if (literal.kind == Kind::Truth) return math_.truth(literal.value != 0);
    if (literal.kind == Kind::Integer) return {math_.integers.constant(whole)};
    if (static_cast<double>(whole) == literal.value) return math_.whole(whole);
    Integers& z = math_.integers;
    const ir::NodeId real = z.real_constant(literal.value);
    return Arithmetic::with_whole(real, z.normalised(z.nearest(z.constant(whole), false, real)));
  }

  Scalar axis(std::size_t which) {
    const std::size_t index = out.space.of_axis(which);
    const Scalar at = out.position(index);
    if (out.module.signature.axes[which].is_integer) return at;
    return math_.leaf(ir::Op::Coordinate, math_.working_type(), index, math_.node(at).indices);
  }

  Number input(std::size_t which) {
    using Kind = ir::Parameter::Kind;
    const hir::OperandType& type = out.module.signature.inputs[which];
    Number value = out.parameter(ir::Type::F64, {Kind::RealPart, which});
    if (is_complex(type.dtype))
      value.imaginary = out.parameter(ir::Type::F64, {Kind::ImaginaryPart, which});
    if (ir::type_of(type.dtype) != ir::Type::Int) return value;
    Scalar bits = out.parameter(ir::Type::Int, {Kind::WholePart, which, type.is_natural ? 1U : 0U});
    bits.is_unsigned = type.dtype == DType::UInt64;
    // Only an Int wraps, and a generator's seed has to.
    return math_.wraps() ? bits : Arithmetic::with_whole(value.real.node, math_.integer(bits));
  }

  Number as_real(const hir::Node& node, const Number& value) {
    if (!node.flags.in_double || !value.imaginary) return algebra_.as_real(value);
    return algebra_.complex(value.real, *value.imaginary);
  }

  Number binary(const hir::Node& node, Number a, Number b) {
    const Operator sign = node.sign();
    if (sign == Operator::Power && node.flags.in_function) {
      // Beside a real base, NumPy rounds a large odd exponent to an even one.
      if (node.flags.as_numpy && !math_.seems_whole(a.real)) b = algebra_.as_real(b);
      const Number power = algebra_.apply(*ir::find_function("pow"), std::array{a, b});
      return node.flags.as_numpy ? numpy_power(a, b).value_or(power) : power;
    }
    if (node.flags.as_numpy && sign == Operator::Modulo) b = numpy_divisor(a, b);
    // NumPy gives a real beside a complex number the imaginary part +0.
    if (node.flags.as_numpy && a.imaginary.has_value() != b.imaginary.has_value()) {
      Number& real = a.imaginary ? b : a;
      real = algebra_.complex(real.real, math_.real(0));
    }
    return algebra_.binary(sign, a, b);
  }

  Number call(const hir::Node& node, std::vector<Number> arguments) {
    const ir::Function& function = node.function();
    if (function.form == ir::Form::Shift)
      return expand_shift(out, function.name() == "left_shift", arguments, node.site.span);
    if (node.flags.as_numpy) arguments[1] = numpy_divisor(arguments[0], arguments[1]);
    return algebra_.apply(function, arguments);
  }

  [[nodiscard]] bool are_whole(const Number& a, const Number& b) const {
    return !a.imaginary && !b.imaginary && math_.is_whole(a.real) && math_.is_whole(b.real);
  }

  /// NumPy divides truth values and whole scalars as integers, so a divisor of 0 gives no NaN. As
  /// an Int it fails the call instead.
  Number numpy_divisor(const Number& dividend, const Number& divisor) {
    const ir::Node& known = math_.node(divisor.real);
    const bool may_be_zero = known.op != ir::Op::Constant || known.payload == 0;
    return are_whole(dividend, divisor) && may_be_zero ? Arithmetic::of(math_.integer(divisor.real))
                                                       : divisor;
  }

  /// NumPy's power of integers is an integer even where the exponent varies, and `^` is then real.
  std::optional<Number> numpy_power(const Number& base, const Number& exponent) {
    if (!are_whole(base, exponent) || math_.node(exponent.real).indices == 0) return std::nullopt;
    const Scalar count{math_.integers.checked(
        math_.integers.saturated(math_.integer(exponent.real)),
        math_.binary(Operator::Less, exponent.real, math_.whole(0)).node,
        "NumPy takes no integer to a negative integer power; for the fraction, write a^n")};
    return math_.power_of_wholes(Arithmetic::of(math_.integer(base.real)), count);
  }

  Number numpy_dot(std::span<const Number> in) {
    const auto is_truth = [&](const Number& n) {
      return math_.node(n.real).type == ir::Type::Bool;
    };
    return std::ranges::all_of(in.subspan(1), is_truth)
               ? algebra_.binary(Operator::Greater, in[0], math_.whole(0))
               : in[0];
  }

  Number call_native(const hir::Node& node) {
    const ir::Native* native = std::get<const ir::Native*>(node.attribute);
    std::vector<ir::NativeUse>& uses = out.program.natives;
    if (std::ranges::count(uses, native, &ir::NativeUse::native) == 0)
      uses.push_back({native, node.site.span});
    std::vector operands{math_.truth(true).node};
    for (const Number& argument : out.numbers(node.operands)) {
      if (argument.imaginary)
        refuse(fmt::format("{} takes real arguments, not complex ones", native->name));
      operands.push_back(math_.as(ir::Type::F64, argument.real));
    }
    return math_.as_real({out.program.graph.add(ir::Op::Native, ir::Type::F64, operands,
                                                reinterpret_cast<std::uintptr_t>(native))});
  }

  /// What stands in for a derivative's plain formula computes both sides of each choice, so its own
  /// checks would report what the formula never reads.
  Number in_place_of(Number value, const Number& plain) {
    ir::Graph& graph = out.program.graph;
    const auto guard = [&](Scalar& part, Scalar original) {
      if (graph[part.node].op != ir::Op::Constant && part.node != original.node)
        part = {graph.add(ir::Op::InPlaceOf, graph[part.node].type, {part.node, original.node})};
    };
    guard(value.real, plain.real);
    if (value.imaginary) guard(*value.imaginary, plain.imaginary.value_or(plain.real));
    return value;
  }

  void add_assignment(Id id, Expansion& made) {
    const hir::Node& store = out.node(id);
    const hir::Node& value = out.node(store.operands[1]);
    ir::Assignment assignment{reads_.source(id), out.module.span_of_operand(store, 1)};
    if (value.type.is_vector()) assignment.components = value.operands.size();
    auto& left = made.left.emplace_back();
    for (std::size_t i = 2; i < store.operands.size(); ++i) {
      const bool is_colon = out.node(store.operands[i]).op == Op::Colon;
      math_.integers.place = store.site.span;
      left.push_back(is_colon ? std::nullopt : std::optional(reads_.subscript(store, i, i - 2)));
      if (is_colon)
        assignment.components = static_cast<std::size_t>(out.module.colon_extent(id, i - 2));
    }
    math_.integers.place = assignment.span;
    const DType dtype = out.program.buffers[store.row()].dtype;
    for (std::size_t c = 0; c < assignment.components; ++c) {
      const Number& component = out[out.module.graph.component(store.operands[1], c)];
      const std::array parts{component.real, algebra_.imaginary_of(component)};
      for (const Scalar part : std::span(parts).first(ir::parts_of(dtype))) {
        assignment.stores.push_back(
            math_.for_storing(part, ir::part_dtype(dtype), out.module.signature.dtype.has_value()));
      }
    }
    out.program.assignments.push_back(std::move(assignment));
  }

  Arithmetic& math_;
  Algebra& algebra_;
  Reads reads_{out};
  Loops loops_{out, formats};
  std::unordered_map<Id, std::vector<Number>> totals_;  ///< By Reduce.
};

namespace {

/// About how many operations the node becomes, so that a refusal need not wait for them.
std::size_t expanded_size(const hir::Graph& graph, const hir::Node& node) {
  using frontend::Operator;
  if (node.operands.empty()) return 0;
  const auto is_complex = [&](hir::Id id) { return graph[id].type.is_complex; };
  if (node.op == hir::Op::Norm) return 5 * node.operands.size();
  if (node.is(Operator::FloorDivide) || node.is(Operator::Modulo)) return 12;
  if (std::ranges::none_of(node.operands, is_complex)) return 1;
  if (node.op == hir::Op::Call) return 1 + complex_form_of(node.function().name()).size() / 2;
  return node.is(Operator::Divide) && is_complex(node.operands[1]) ? 100 : 3;
}

void settle(Expander& scratch) {
  const hir::Module& module = scratch.out.module;
  hir::Worklist work(module.graph);
  do {
    for (const hir::Id id : std::exchange(scratch.stale, {})) work.invalidate(id);
    while (scratch.stale.empty()) {
      const std::optional<hir::Id> id = work.next();
      if (!id) break;
      scratch.expand(*id);
    }
    if (scratch.stale.empty()) scratch.stale = settle_dtypes(module, scratch.formats);
  } while (!scratch.stale.empty());
}

}  // namespace

Formats choose_formats(const hir::Module& module) {
  std::size_t size = 0;
  for (const hir::Id id : module.graph.ids()) {
    const hir::Node& node = module.graph[id];
    module.blaming(node.site, [&] { hir::check_size(size += expanded_size(module.graph, node)); });
  }
  if (module.signature.is_precision_guessed) {
    Expander single(module, {Precision::Single});
    settle(single);
    single.finish();
    if (may_stay_single(single.out.program)) return single.formats;
  }
  Formats formats{module.signature.is_precision_guessed ? Precision::Double
                                                        : module.signature.precision};
  const auto is_open = [](const hir::Buffer& buffer) {
    return buffer.kind == ir::Buffer::Kind::Assigned && !buffer.has_dtype;
  };
  if (module.states.empty() && std::ranges::none_of(module.buffers, is_open)) return formats;
  Expander scratch(module, formats);
  settle(scratch);
  return scratch.formats;
}

Expansion expand_numbers(const hir::Module& module, Formats formats) {
  Expander expander(module, std::move(formats));
  for (const hir::Id id : module.graph.ids()) {
    expander.expand(id);
    if (!expander.stale.empty()) throw std::logic_error("gridjit: a format has not settled");
  }
  Expansion expansion = expander.finish();
  expansion.program = std::move(expander.out.program);
  return expansion;
}

Constants::Constants(const hir::Module& module) : module_(module) {}

Constants::~Constants() = default;

Expander* Constants::expanded(hir::Id id) {
  const hir::Type& type = module_.graph[id].type;
  if (type.is_vector() || type.is_complex || type.all() != 0) return nullptr;
  if (!scratch_) scratch_ = std::make_unique<Expander>(module_, Formats{Precision::Double});
  is_expanded_.resize(module_.graph.size());
  for (std::vector path{id}; !path.empty();) {
    const hir::Node& node = module_.graph[path.back()];
    if (node.op == hir::Op::Diff) return nullptr;
    const bool is_derivative = node.op == hir::Op::Derivative;
    const std::span<const hir::Id> in =
        node.operands.first(node.operands.size() - (is_derivative ? 3 : 0));
    const auto missing =
        std::ranges::find_if(in, [&](hir::Id i) { return !is_expanded_[number(i)]; });
    if (missing != in.end()) {
      path.push_back(*missing);
      continue;
    }
    if (!is_expanded_[number(path.back())]) scratch_->expand(path.back());
    is_expanded_[number(path.back())] = true;
    path.pop_back();
  }
  return scratch_.get();
}

std::optional<double> Constants::real(hir::Id id) {
  if (!module_.graph[id].type.is_constant) return std::nullopt;
  const auto* literal = std::get_if<hir::Literal>(&module_.graph[id].attribute);
  if (literal != nullptr && literal->kind <= hir::Literal::Kind::Whole) return literal->value;
  const Expander* in = expanded(id);
  if (in == nullptr) return std::nullopt;
  const ir::Node& node = in->out.math.node(in->out[id].real);
  if (node.op != ir::Op::Constant || node.type != ir::Type::F64) return std::nullopt;
  return ir::real_value(node.type, node.payload);
}

bool Constants::is_false(hir::Id truth) {
  Expander* in = module_.graph[truth].type.is_constant ? expanded(truth) : nullptr;
  return in != nullptr && in->out[truth].real.node == in->out.math.truth(false).node;
}

bool Constants::is_whole(hir::Id id) {
  const Expander* in = expanded(id);
  return in != nullptr && in->out[id].real.whole;
}

bool Constants::leaves_remainder(hir::Id dividend, hir::Id divisor) {
  if (!is_whole(dividend) || !is_whole(divisor)) return false;
  ProgramBuilder& out = scratch_->out;
  const ir::Node rest = out.math.node(
      out.math.binary(frontend::Operator::Modulo, out[dividend].real, out[divisor].real));
  return rest.op == ir::Op::Constant && std::abs(ir::real_value(rest.type, rest.payload)) > 0;
}

}  // namespace gridjit::passes
