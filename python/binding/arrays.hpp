// Passes arrays between Python and gridjit without copying them.
#pragma once

#include <forward_list>
#include <optional>

#include <gridjit/gridjit.hpp>

#include "binding.hpp"

namespace gridjit::python {

/// Keeps Python's buffers where they are while a call runs without the GIL.
class Loans {
 public:
  Loans() = default;
  ~Loans();
  Loans(const Loans&) = delete;
  Loans& operator=(const Loans&) = delete;

  /// Of a _core.Array, or a NumPy array whose type is native.
  View view_of(nb::handle array);
  /// The same, but the pool still knows every use of an array of gridjit's.
  Array array_of(nb::handle array);
  /// From floats, complex numbers and arrays by name.
  Inputs inputs_of(const nb::dict& values);
  /// From None, an array, or arrays by name.
  Outputs outputs_of(nb::handle out);

 private:
  std::forward_list<Py_buffer> buffers_;
  std::forward_list<nb::object> arrays_;
};

std::string name_from(nb::handle key);
/// None if it is no number, or an integer that 64 bits cannot hold.
std::optional<Input> scalar_from(nb::handle key, nb::handle value);

/// A NumPy array if it is on the host, else a _core.Array.
nb::object to_python(const Array& array);

}  // namespace gridjit::python
