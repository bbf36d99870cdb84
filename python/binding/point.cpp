#include "point.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "numpy.hpp"

namespace gridjit::python {
namespace {

bool read_integer(PyObject* argument, std::int64_t bits, double*& next) {
  if (!PyLong_CheckExact(argument) && !is_numpy_int64(argument)) return false;
  int overflow = 0;
  const std::int64_t whole = PyLong_AsLongLongAndOverflow(argument, &overflow);
  const std::int64_t limit = std::int64_t{1} << (bits - 1);
  if (overflow != 0 || whole < -limit || whole >= limit) return false;
  // Four at a time, since a loop over bits would take as long as the rest of the call.
  static constexpr auto kDigits = [] {
    std::array<std::array<double, 4>, 16> digits{};
    for (unsigned digit = 0; digit < 16; ++digit) {
      for (unsigned bit = 0; bit < 4; ++bit) digits[digit][bit] = (digit >> bit) & 1U;
    }
    return digits;
  }();
  for (int bit = 0; bit < bits; bit += 4)
    next = std::ranges::copy(kDigits[(static_cast<std::uint32_t>(whole) >> bit) % 16], next).out;
  return true;
}

PyObject* result_of(const Point& point, const double* results) {
  if (!point.shape.empty()) return new_numpy(point.dtype, point.shape, results);
  switch (point.dtype) {
    case DType::Float64:
    case DType::Float32: return PyFloat_FromDouble(results[0]);
    case DType::Complex128:
    case DType::Complex64: return PyComplex_FromDoubles(results[0], results[1]);
    case DType::Bool: return PyBool_FromLong(results[0] != 0 ? 1 : 0);
    default:
      return std::abs(results[0]) < 0x1p53 ? PyLong_FromDouble(results[0]) : Py_NewRef(Py_None);
  }
}

}  // namespace

PyObject* Point::call(std::span<PyObject* const> arguments) const {
  std::array<double, kMostDoubles> numbers;
  double* next = numbers.data();
  bool suits = arguments.size() == kinds.size();
  for (std::size_t i = 0; suits && i < arguments.size(); ++i) {
    PyObject* const argument = arguments[i];
    if (kinds[i] == kReal) {
      suits = PyFloat_CheckExact(argument) || is_numpy_float64(argument);
      if (suits) *next++ = PyFloat_AS_DOUBLE(argument);
    } else if (kinds[i] < 0) {
      suits = read_integer(argument, -kinds[i], next);
    } else {
      suits = read_numpy_vector(argument, kinds[i], next);
      next += kinds[i];
    }
  }
  if (!suits) return Py_NewRef(Py_None);

  function.array_pointer()(numbers.data(), numbers.data());
  for (const double result : std::span(numbers.data(), function.result_count())) {
    // A point has NaN for any error.
    if (std::isnan(result)) return Py_NewRef(Py_None);
  }
  return result_of(*this, numbers.data());
}

}  // namespace gridjit::python
