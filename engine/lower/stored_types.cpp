#include "engine/lower/stored_types.hpp"

namespace gridjit::lower {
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

void refuse_loss(const Draft& draft, DType dtype, const Written& value) {
  for (const Number& component : value.value.components()) {
    if (component.imaginary && !is_complex(dtype)) {
      draft.source.fail(ErrorKind::Type, value.span,
                        fmt::format("this is complex, and cannot be stored as {}; write real(...) "
                                    "or abs(...), or ask for a complex type",
                                    dtype_name(dtype)));
    }
    if (draft.signature.dtype || ir::is_real(ir::type_of(dtype))) continue;
    if (dtype == DType::Bool && !draft.math.is_whole(component.real)) {
      draft.source.fail(ErrorKind::Type, value.span,
                        "this is real, but out holds bool; give an out of reals, or compare, as in "
                        "v != 0, or give dtype bool as well");
    }
    if (draft.math.is_whole(component.real)) continue;
    draft.source.fail(ErrorKind::Type, value.span,
                      fmt::format("this is real, but out holds {0}; give an out of reals, or to "
                                  "truncate, give dtype {0} as well",
                                  dtype_name(dtype)));
  }
}

}  // namespace

void choose_dtype(Draft& draft, ir::Source target, const Written& value) {
  ir::Buffer& buffer = draft.program.buffers[target.buffer];
  for (const Number& part : value.value.components())
    buffer.is_whole = buffer.is_whole && !part.imaginary && draft.math.is_whole(part.real);
  if (buffer.result && (draft.signature.results[*buffer.result].out || draft.signature.dtype)) {
    refuse_loss(draft, buffer.dtype, value);
    return;
  }
  const bool is_assigned = buffer.kind == ir::Buffer::Kind::Assigned;
  Contents alone;
  Contents& contents = is_assigned ? draft.findings.contents[buffer.name] : alone;
  for (const Number& component : value.value.components())
    note_content(contents, draft.math, component);
  const std::optional<DType> exact = exact_dtype(contents, is_assigned);
  if (target.version == 0) {
    buffer.dtype = exact.value_or(buffer.dtype);
  } else if (!ir::is_real(ir::type_of(buffer.dtype)) && exact != buffer.dtype) {
    draft.findings.is_new = true;
  }
  for (const Number& component : value.value.components()) {
    // Beside reals, a float32 would round a position or a count past 2^24.
    if (target.version == 0 && buffer.dtype == DType::Float32 &&
        draft.math.is_integer(component.real) && component.fault)
      buffer.dtype = DType::Float64;
    if (component.imaginary && !is_complex(buffer.dtype))
      buffer.dtype = buffer.dtype == DType::Float32 ? DType::Complex64 : DType::Complex128;
  }
}

void settle_dtypes(Draft& draft) {
  for (const ir::Buffer& buffer : draft.program.buffers) {
    const auto found = draft.findings.contents.find(buffer.name);
    if (buffer.kind != ir::Buffer::Kind::Assigned || !buffer.result ||
        found == draft.findings.contents.end())
      continue;
    if (exact_dtype(found->second, true) == exact_dtype(found->second, false)) continue;
    found->second.has_real = true;
    draft.findings.is_new = true;
  }
}

}  // namespace gridjit::lower
