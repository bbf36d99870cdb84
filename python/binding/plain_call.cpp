#include "plain_call.hpp"

#include "arrays.hpp"
#include "numpy.hpp"

namespace gridjit::python {

PlainCall::PlainCall(nb::handle named_axes, nb::handle values, nb::handle out) {
  const auto add_all = [&](nb::handle given, auto& list, auto add) {
    if (!PyDict_CheckExact(given.ptr())) return given.is_none();
    list.reserve(static_cast<std::size_t>(PyDict_GET_SIZE(given.ptr())));
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    for (Py_ssize_t at = 0, left = PyDict_GET_SIZE(given.ptr()); left > 0; --left) {
      if (PyDict_Next(given.ptr(), &at, &key, &value) == 0 || !(this->*add)(key, value))
        return false;
    }
    return true;
  };
  if (!out.is_none()) {
    std::optional<View> view = view_of_numpy(out);
    if (!view || !is_writable_numpy(out)) return;
    outputs = std::move(*view);
  }
  is_plain_ = add_all(named_axes, axes, &PlainCall::add_axis) &&
              add_all(values, inputs, &PlainCall::add_input);
}

/// A gridjit.Axis has the module's in an attribute.
bool PlainCall::add_axis(nb::handle key, nb::handle value) {
  static const nb::handle attribute = PyUnicode_InternFromString("_axis");
  const nb::object name = nb::borrow(key);
  const nb::object held = nb::borrow(value);
  const nb::object axis = nb::getattr(held, attribute, held);
  if (!nb::isinstance<Axis>(axis)) return false;
  axes.push_back({name_from(name), *nb::inst_ptr<Axis>(axis)});
  return true;
}

bool PlainCall::add_input(nb::handle key, nb::handle value) {
  if (std::optional<View> view = view_of_numpy(value)) {
    arrays_.reserve(inputs.capacity());
    arrays_.push_back(nb::borrow(value));
    inputs.emplace_back(name_from(key), std::move(*view));
    return true;
  }
  const bool is_number = PyFloat_CheckExact(value.ptr()) || PyLong_CheckExact(value.ptr()) ||
                         PyComplex_CheckExact(value.ptr()) || is_numpy_float64(value);
  std::optional<Input> scalar = is_number ? scalar_from(key, value) : std::nullopt;
  if (scalar) inputs.push_back(std::move(*scalar));
  return scalar.has_value();
}

}  // namespace gridjit::python
