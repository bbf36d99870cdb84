// The parts of the module gridjit._core, which the Python package is written on.
#pragma once

#include <nanobind/nanobind.h>

namespace gridjit::python {

namespace nb = nanobind;

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

void bind_arrays(nb::module_& module);
void bind_engine(nb::module_& module);
void bind_split(nb::module_& module);

}  // namespace gridjit::python
