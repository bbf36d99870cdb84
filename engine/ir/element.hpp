// How the elements of arrays appear in the graph.
#pragma once

#include <cstddef>

#include <gridjit/dtype.hpp>

#include "engine/ir/graph.hpp"

namespace gridjit::ir {

/// The reals that make up an element.
constexpr std::size_t parts_of(DType dtype) { return is_complex(dtype) ? 2 : 1; }

constexpr DType part_dtype(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::Complex64 ? DType::Float32 : DType::Float64;
}

constexpr bool is_signed_integer(DType dtype) {
  return dtype >= DType::Int8 && dtype <= DType::Int64;
}

/// Of each part, once it is loaded.
constexpr Type type_of(DType dtype) {
  if (part_dtype(dtype) == DType::Float32) return Type::F32;
  if (part_dtype(dtype) == DType::Float64) return Type::F64;
  return dtype == DType::Bool ? Type::Bool : Type::Int;
}

/// The element that holds a value of the graph as it is.
constexpr DType dtype_of(Type type) {
  if (is_real(type)) return type == Type::F32 ? DType::Float32 : DType::Float64;
  return type == Type::Bool ? DType::Bool : DType::Int64;
}

}  // namespace gridjit::ir
