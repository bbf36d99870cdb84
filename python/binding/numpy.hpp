// Reads and makes NumPy's arrays through its C ABI. The buffer protocol and DLPack would each take
// longer than a small call's work.
#pragma once

#include <optional>

#include <gridjit/gridjit.hpp>

#include "binding.hpp"

namespace gridjit::python {

/// Must come before the rest.
void import_numpy();

/// None unless it is an ndarray, of no subclass, whose type gridjit has in this byte order. The
/// view lasts while a reference to the array is held, since NumPy then refuses to resize it.
std::optional<View> view_of_numpy(nb::handle array);
/// Of an array that has such a view.
bool is_writable_numpy(nb::handle array);
bool is_numpy_float64(nb::handle value);
bool is_numpy_int64(nb::handle value);
bool is_numpy_dtype(nb::handle value);

/// Copies `array` if it is such an ndarray of float64, of one dimension and this length.
bool read_numpy_vector(nb::handle array, std::int64_t length, double* into);
/// A new array in C order with a copy of `elements`, or null if Python has an exception.
PyObject* new_numpy(DType dtype, const Shape& shape, const void* elements);

/// It shares the memory of `array`, which is on the host and owns it.
nb::object to_numpy(const Array& array);

}  // namespace gridjit::python
