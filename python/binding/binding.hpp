// The parts of the module gridjit._core, which the Python package is written on.
#pragma once

#include <nanobind/nanobind.h>

#include <gridjit/error.hpp>

namespace gridjit::python {

namespace nb = nanobind;

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

/// A gridjit.Error.
nb::object to_python(const Error& error);

void bind_arrays(nb::module_& module);
void bind_definitions(nb::module_& module);
void bind_engine(nb::module_& module);
void bind_function(nb::module_& module);
void bind_split(nb::module_& module);

}  // namespace gridjit::python
