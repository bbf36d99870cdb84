#include "engine/lower/assignments.hpp"

#include <algorithm>
#include <bit>

#include "engine/lower/forgotten_counts.hpp"
#include "engine/lower/noise.hpp"
#include "engine/lower/stored_types.hpp"

namespace gridjit::lower {

DType Assignments::dtype_for(std::optional<std::size_t> result) const {
  const Signature& signature = draft_.signature;
  const DType working = signature.precision == Precision::Single ? DType::Float32 : DType::Float64;
  if (!result) return working;
  const std::optional<OperandType>& out = signature.results[*result].out;
  return out ? out->dtype : signature.dtype.value_or(working);
}

ir::Source Assignments::array_named(const std::string& name, std::size_t rank) {
  if (const auto found = latest_.find(name); found != latest_.end()) return found->second;
  ir::Buffer buffer{.kind = ir::Buffer::Kind::Assigned, .name = name};
  Shape extents(rank, OperandType::kAnyExtent);
  for (std::size_t r = 0; r < draft_.signature.results.size(); ++r) {
    const ResultType& result = draft_.signature.results[r];
    if (result.name != name) continue;
    buffer.result = r;
    if (result.out) extents = result.out->shape.value_or(extents);
  }
  if (extents.size() != rank) {
    refuse(fmt::format("{} has {} subscripts, but its out has {} dimensions", name, rank,
                       extents.size()),
           ErrorKind::Extent);
  }
  buffer.dtype = dtype_for(buffer.result);
  return latest_[name] = {arrays_.add_buffer(buffer, extents)};
}

bool Assignments::has_out(ir::Source array) const {
  const std::optional<std::size_t> result = program_.buffers[array.buffer].result;
  return result && draft_.signature.results[*result].out;
}

ir::Assignment Assignments::begin(ir::Source target, const Written& value) {
  choose_dtype(draft_, target, value);
  ++target.version;
  ir::Assignment assignment{.target = target,
                            .span = value.span,
                            .scope = program_.scopes.size(),
                            .variables = {program_.variables.size()}};
  program_.scopes.emplace_back();
  for (const Number& component : value.value.components())
    assignment.fault = draft_.algebra.worse(assignment.fault, component.fault);
  return assignment;
}

std::size_t Assignments::add_variable(const ir::Assignment& assignment, std::size_t index) {
  if (const std::optional<std::size_t> known = program_.find_variable(assignment.scope, index))
    return *known;
  ir::Scope& scope = program_.scopes[assignment.scope];
  scope.bound |= ir::only(index);
  scope.variables.push_back(program_.variables.size());
  program_.variables.push_back(draft_.variable_for(index, assignment.span));
  return scope.variables.back();
}

void Assignments::add_place(ir::Assignment& assignment, const Written& written) {
  const ir::Subscript subscript =
      arrays_.read_subscript(written, assignment.target.buffer, assignment.left.size());
  if (subscript.is_from_end && assignment.target.version == 1 && !has_out(assignment.target)) {
    draft_.source.fail(ErrorKind::Extent, written.span,
                       "this array has no end to count from yet; assign to all of it first, or "
                       "supply it as out");
  }
  const bool is_constant = subscript.kind == ir::Subscript::Kind::Computed && subscript.affine &&
                           subscript.affine->terms.empty();
  if (!subscript.affine || (!is_constant && subscript.kind != ir::Subscript::Kind::Plain)) {
    draft_.source.fail(ErrorKind::Type, written.span,
                       "a left subscript is an index or a constant; shift the right side instead");
  }
  draft_.require_whole(subscript.reals, written.span);
  ir::Affine affine = *subscript.affine;
  ir::Place place;
  if (is_constant) {
    place.constant = affine.offset;
  } else {
    place.variable = affine.terms[0].index = add_variable(assignment, affine.terms[0].index);
    program_.variables[*place.variable].is_on_left = true;
    program_.variables[*place.variable].span = written.span;
  }
  assignment.uses.push_back({assignment.target, assignment.left.size(), subscript.kind, true,
                             affine, written.span, false, true, subscript.is_whole_axis});
  assignment.left.push_back(place);
}

void Assignments::add_components(ir::Assignment& assignment, const Value& value) {
  const std::size_t buffer = assignment.target.buffer;
  std::int64_t& extent = arrays_.extents(buffer)[assignment.left.size()];
  const auto length = static_cast<std::int64_t>(value.components().size());
  if (value.is_vector() && extent != OperandType::kAnyExtent && extent != length) {
    refuse(fmt::format("the vector has {} components, but dimension {} of {} has extent {}", length,
                       assignment.left.size(), program_.buffers[buffer].name, extent),
           ErrorKind::Extent);
  }
  if (value.is_vector()) extent = length;
  assignment.components =
      static_cast<std::size_t>(arrays_.colon_extent(buffer, assignment.left.size()));
  assignment.left.emplace_back();
}

void Assignments::read_right_side(ir::Assignment& assignment, const Value& value) {
  stored_.push_back({value, bind_scopes(draft_, assignment)});
  for (const Number& component : value.components()) {
    const ir::IndexSet stray = draft_.algebra.indices_of(component) &
                               ir::first_indices(ir::kMostIndices) &
                               ~program_.scopes[assignment.scope].bound;
    if (stray != 0)
      refuse_stray(draft_, static_cast<std::size_t>(std::countr_zero(stray)), {}, assignment.span);
  }
}

void Assignments::end(ir::Assignment assignment) {
  assignment.variables[1] = program_.variables.size();
  program_.assignments.push_back(std::move(assignment));
}

ir::Source Assignments::assign(ir::Source array, std::span<const Written> subscripts,
                               const Written& right) {
  if (!arrays_.check_subscripts(array.buffer, subscripts) && right.value.is_vector()) {
    refuse("the right side is a vector, so the left needs a ':' for its components, as in v[i,:]");
  }
  ir::Assignment assignment = begin(array, right);
  for (const Written& written : subscripts) {
    if (written.value.role == Value::Role::Colon) {
      add_components(assignment, right.value);
    } else {
      add_place(assignment, written);
    }
  }
  read_right_side(assignment, right.value);
  refuse_forgotten_counts(program_, assignment, draft_.source);
  arrays_.note_assigned(array.buffer, right.value);
  end(std::move(assignment));
  return latest_[program_.buffers[array.buffer].name] = program_.assignments.back().target;
}

void Assignments::add_grid_result(std::size_t result, const Written& value) {
  const std::size_t buffer = arrays_.add_buffer({.kind = ir::Buffer::Kind::Grid,
                                                 .name = draft_.signature.results[result].name,
                                                 .dtype = dtype_for(result),
                                                 .result = result},
                                                {});
  ir::Assignment assignment = begin({buffer}, value);
  ir::IndexSet free = 0;
  for (const Number& component : value.value.components())
    free |= draft_.algebra.indices_of(component) & draft_.dimensions();
  for (std::size_t index = 0; index < ir::kMostIndices; ++index) {
    if (ir::contains(free, index)) add_variable(assignment, index);
  }
  read_right_side(assignment, value.value);

  ir::IndexSet reduced = 0;
  for (std::size_t s = assignment.scope + 1; s < program_.scopes.size(); ++s)
    reduced |= program_.scopes[s].bound;
  std::vector<std::size_t> in_order;
  for (std::size_t index = ir::kMostIndices; index-- > 0;) {
    if (!ir::contains(free | (draft_.axes() & ~reduced), index)) continue;
    in_order.push_back(add_variable(assignment, index));
    assignment.left.push_back({in_order.back()});
  }
  program_.scopes[assignment.scope].variables = in_order;
  if (value.value.is_vector()) {
    assignment.components = value.value.components().size();
    assignment.left.emplace(draft_.signature.components == Components::First
                                ? assignment.left.begin()
                                : assignment.left.end());
  }
  program_.buffers[buffer].rank = assignment.left.size();
  end(std::move(assignment));
}

void Assignments::finish() {
  settle_dtypes(draft_);
  for (std::size_t a = 0; a < stored_.size(); ++a) {
    ir::Assignment& assignment = program_.assignments[a];
    const DType dtype = program_.buffers[assignment.target.buffer].dtype;
    const Value& value = stored_[a].value;
    draft_.math.integers.place = assignment.span;
    spread_draws(draft_, value, program_.scopes[assignment.scope].bound);
    for (std::size_t c = 0; c < assignment.components; ++c) {
      const Number& component = value.components()[value.is_vector() ? c : 0];
      const std::array parts{component.real, component.imaginary.value_or(draft_.math.real(0))};
      for (const Scalar part : std::span(parts).first(ir::parts_of(dtype))) {
        assignment.stores.push_back(draft_.math.for_storing(part, ir::part_dtype(dtype),
                                                            draft_.signature.dtype.has_value()));
      }
    }
    assignment.may_fuse = a > 0 && may_fuse(a);
  }
}

bool Assignments::has_left_of(const ir::Assignment& a, const ir::Assignment& b) const {
  return std::ranges::equal(a.left, b.left, [&](const ir::Place& p, const ir::Place& q) {
    if (!p.variable || !q.variable) return p.variable == q.variable && p.constant == q.constant;
    return *p.variable - a.variables[0] == *q.variable - b.variables[0] &&
           program_.variables[*p.variable].axis == program_.variables[*q.variable].axis;
  });
}

bool Assignments::reads_own_element(const ir::Assignment& assignment,
                                    const Sighting& sighting) const {
  const auto is_same = [&](const ir::Place& place, const ir::Subscript& subscript) {
    if (!subscript.affine) return false;
    if (place.variable) {
      return subscript.kind == ir::Subscript::Kind::Plain &&
             subscript.affine->terms[0].index == program_.variables[*place.variable].index;
    }
    if (subscript.kind != ir::Subscript::Kind::Computed || !subscript.affine->terms.empty())
      return false;
    if (place.constant) return *place.constant == subscript.affine->offset;
    const ir::Node& component = program_.graph[subscript.node];
    return component.op == ir::Op::Constant && component.payload < assignment.components;
  };
  return !sighting.is_in_reduction &&
         std::ranges::equal(assignment.left, program_.reads[sighting.read].subscripts, is_same);
}

bool Assignments::may_fuse(std::size_t assignment) const {
  const ir::Assignment& before = program_.assignments[assignment - 1];
  const ir::Assignment& update = program_.assignments[assignment];
  if (before.target.buffer != update.target.buffer || !has_left_of(before, update)) return false;
  for (std::size_t a = assignment; a < stored_.size(); ++a) {
    for (const Sighting& sighting : stored_[a].reads) {
      if (program_.reads[sighting.read].source != before.target) continue;
      if (a != assignment || !reads_own_element(update, sighting)) return false;
    }
  }
  return true;
}

}  // namespace gridjit::lower
