#include "engine/passes/numbers/stored_types.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace gridjit::passes {
namespace {

void note_content(Contents& contents, const Arithmetic& math, const Number& number) {
  if (number.imaginary || !math.is_whole(number.real)) {
    contents.has_real = true;
  } else if (math.is_integer(number.real) || number.real.is_count) {
    (number.real.is_unsigned ? contents.has_unsigned : contents.has_signed) = true;
  } else {
    (number.real.whole ? contents.has_whole : contents.has_truth) = true;
  }
}

/// Nothing for reals.
std::optional<DType> exact_dtype(const Contents& contents, bool keeps_wholes) {
  if (contents.has_real) return std::nullopt;
  if (contents.has_signed) return DType::Int64;
  if (contents.has_unsigned) return DType::UInt64;
  if (contents.has_whole) return keeps_wholes ? std::optional(DType::Int64) : std::nullopt;
  return contents.has_truth ? std::optional(DType::Bool) : std::nullopt;
}

void refuse_loss(const ProgramBuilder& out, DType dtype, const hir::Node& store) {
  const frontend::Span span = out.module.span_of_operand(store, 1);
  for (const Number& component : out.numbers(out.module.graph.components(store.operands[1]))) {
    if (component.imaginary && !is_complex(dtype)) {
      out.module.source.fail(
          ErrorKind::Type, span,
          fmt::format("this is complex, and cannot be stored as {}; write real(...) "
                      "or abs(...), or ask for a complex type",
                      dtype_name(dtype)));
    }
    if (out.module.signature.dtype || ir::is_real(ir::type_of(dtype))) continue;
    if (dtype == DType::Bool && !out.math.is_whole(component.real)) {
      out.module.source.fail(
          ErrorKind::Type, span,
          "this is real, but out holds bool; give an out of reals, or compare, as in "
          "v != 0, or give dtype bool as well");
    }
    if (out.math.is_whole(component.real)) continue;
    out.module.source.fail(
        ErrorKind::Type, span,
        fmt::format("this is real, but out holds {0}; give an out of reals, or to "
                    "truncate, give dtype {0} as well",
                    dtype_name(dtype)));
  }
}

}  // namespace

bool choose_dtype(ProgramBuilder& out, Formats& formats, const hir::Node& store,
                  std::size_t version) {
  ir::Buffer& buffer = out.program.buffers[store.row()];
  const std::vector<hir::Id> components = out.module.graph.components(store.operands[1]);
  for (const Number& part : out.numbers(components))
    buffer.is_whole = buffer.is_whole && !part.imaginary && out.math.is_whole(part.real);
  if (out.module.buffers[store.row()].has_dtype) {
    refuse_loss(out, buffer.dtype, store);
    return false;
  }
  const bool is_assigned = buffer.kind == ir::Buffer::Kind::Assigned;
  Contents alone;
  Contents& contents = is_assigned ? formats.contents[store.row()] : alone;
  for (const hir::Id id : components) note_content(contents, out.math, out[id]);
  contents.has_real = contents.has_real || store.type.is_complex;
  const std::optional<DType> exact = exact_dtype(contents, is_assigned);
  if (version == 1) {
    // Beside reals, a float32 would round a position or a count past 2^24. A loop resumes
    // from the clock that it returned.
    const auto needs_double = [&](hir::Id id) {
      if (buffer.rank == 0 && out.of_locals.contains(id)) return true;
      return out.math.is_integer(out[id].real) && out.node(id).type.shape != 0;
    };
    const bool is_single =
        out.program.is_single && !buffer.is_local && std::ranges::none_of(components, needs_double);
    buffer.dtype = exact.value_or(is_single ? DType::Float32 : DType::Float64);
  } else if (!ir::is_real(ir::type_of(buffer.dtype)) && exact != buffer.dtype) {
    return true;
  }
  if (store.type.is_complex && !is_complex(buffer.dtype))
    buffer.dtype = buffer.dtype == DType::Float32 ? DType::Complex64 : DType::Complex128;
  return false;
}

std::vector<hir::Id> settle_dtypes(const hir::Module& module, Formats& formats) {
  std::vector<hir::Id> stale;
  for (auto& [buffer, contents] : formats.contents) {
    if (!module.buffers[buffer].result ||
        exact_dtype(contents, true) == exact_dtype(contents, false))
      continue;
    contents.has_real = true;
    stale.push_back(first_store(module, buffer));
  }
  return stale;
}

hir::Id first_store(const hir::Module& module, std::size_t buffer) {
  return *std::ranges::find(module.statements, buffer,
                            [&](hir::Id id) { return module.graph[id].row(); });
}

}  // namespace gridjit::passes
