// The types of array elements.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include <gridjit/export.hpp>

namespace gridjit {

enum class DType : std::uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float32,
  Float64,
  Complex64,
  Complex128,
};

/// NumPy's name for the type, such as "float32".
GRIDJIT_API std::string_view dtype_name(DType dtype);
GRIDJIT_API DType parse_dtype(std::string_view name);
/// Bytes per element.
GRIDJIT_API std::size_t dtype_size(DType dtype);

template <class T>
concept Complex = std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;

/// A C++ type that has a DType.
template <class T>
concept Element = Complex<T> || (std::is_arithmetic_v<T> && !std::is_const_v<T> && sizeof(T) <= 8);

constexpr bool is_complex(DType dtype) {
  return dtype == DType::Complex64 || dtype == DType::Complex128;
}

template <Element T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::Bool;
  } else if constexpr (Complex<T>) {
    return sizeof(T) == 8 ? DType::Complex64 : DType::Complex128;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::Float32 : DType::Float64;
  } else if constexpr (sizeof(T) == 1) {
    return std::is_signed_v<T> ? DType::Int8 : DType::UInt8;
  } else if constexpr (sizeof(T) == 2) {
    return std::is_signed_v<T> ? DType::Int16 : DType::UInt16;
  } else if constexpr (sizeof(T) == 4) {
    return std::is_signed_v<T> ? DType::Int32 : DType::UInt32;
  } else {
    return std::is_signed_v<T> ? DType::Int64 : DType::UInt64;
  }
}

/// Calls `visitor` with a zero of the C++ type that `dtype` stands for.
template <class Visitor>
decltype(auto) visit_dtype(DType dtype, const Visitor& visitor) {
  switch (dtype) {
    case DType::Bool: return visitor(bool{});
    case DType::Int8: return visitor(std::int8_t{});
    case DType::Int16: return visitor(std::int16_t{});
    case DType::Int32: return visitor(std::int32_t{});
    case DType::Int64: return visitor(std::int64_t{});
    case DType::UInt8: return visitor(std::uint8_t{});
    case DType::UInt16: return visitor(std::uint16_t{});
    case DType::UInt32: return visitor(std::uint32_t{});
    case DType::UInt64: return visitor(std::uint64_t{});
    case DType::Float32: return visitor(float{});
    case DType::Complex64: return visitor(std::complex<float>{});
    case DType::Complex128: return visitor(std::complex<double>{});
    case DType::Float64: break;
  }
  return visitor(double{});
}

}  // namespace gridjit
