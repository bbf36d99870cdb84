// A host's constants and functions, and the three kinds of callback that Python has.
#include <dlfcn.h>

#include <array>
#include <utility>

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "arrays.hpp"
#include "held.hpp"

namespace gridjit::python {
namespace {

struct Callback {
  std::size_t arity;
  void* address;
  /// It keeps the code at `address` alive.
  std::shared_ptr<PyObject> object;
};

using Trampoline = double (*)(void* callback, const double* arguments);
template <std::size_t>
using Argument = double;

double call_python(void* data, const double* arguments) {
  const auto& callback = *static_cast<const Callback*>(data);
  const nb::gil_scoped_acquire acquired;
  // In SciPy's integrators, an earlier point's exception is still set.
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  nb::list numbers;
  for (std::size_t i = 0; i < callback.arity; ++i) numbers.append(arguments[i]);
  const nb::object result = nb::handle(callback.object.get())(*numbers);
  // NumPy's complex numbers would convert, and lose their imaginary parts.
  if (PyFloat_Check(result.ptr()) == 0 && PyLong_Check(result.ptr()) == 0 &&
      nb::bool_(nb::module_::import_("numpy").attr("iscomplexobj")(result)))
    throw nb::type_error("a callback returns a real number, but this gave a complex one");
  const double value = PyFloat_AsDouble(result.ptr());
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

template <std::size_t... kPlaces>
double call_c(void* data, [[maybe_unused]] const double* arguments) {
  using Entry = double (*)(Argument<kPlaces>...);
  return reinterpret_cast<Entry>(static_cast<const Callback*>(data)->address)(
      arguments[kPlaces]...);
}

/// Numba's own convention returns a status. If that tells of an exception, the object raises it.
template <std::size_t... kPlaces>
double call_numba(void* data, const double* arguments) {
  using Entry = int (*)(double* value, void** exception, Argument<kPlaces>...);
  const auto code = reinterpret_cast<Entry>(static_cast<const Callback*>(data)->address);
  double value = 0;
  void* exception = nullptr;
  return code(&value, &exception, arguments[kPlaces]...) == 0 ? value
                                                              : call_python(data, arguments);
}

/// Null past the most arguments, which the library refuses.
template <std::size_t... kPlaces>
Trampoline trampoline_for(std::size_t arity, bool is_numba) {
  constexpr std::size_t kArity = sizeof...(kPlaces);
  if (arity == kArity) return is_numba ? call_numba<kPlaces...> : call_c<kPlaces...>;
  if constexpr (kArity < NativeFunction::kMostArguments) {
    return trampoline_for<kPlaces..., kArity>(arity, is_numba);
  } else {
    return nullptr;
  }
}

/// Without an `address`, it calls `object`, unless that is None.
void add_native(Definitions& definitions, const std::string& name, std::size_t arity,
                nb::handle object, std::uintptr_t address, bool is_numba,
                const std::string& cuda_source, const std::string& cuda_name) {
  NativeFunction function{.arity = arity, .cuda_source = cuda_source, .cuda_name = cuda_name};
  if (!object.is_none()) {
    function.callback = address == 0 ? call_python : trampoline_for(arity, is_numba);
    function.data =
        std::make_shared<Callback>(Callback{arity, reinterpret_cast<void*>(address), hold(object)});
  }
  definitions.add_native(name, std::move(function));
}

void add_constant(Definitions& definitions, nb::handle name, nb::handle value) {
  const std::optional<Input> number = scalar_from(name, value);
  if (!number) throw nb::type_error("a constant is a number");
  if (number->dtype() == DType::Int64) {
    definitions.add_constant(number->name(), static_cast<std::int64_t>(number->integer_bits()));
  } else if (number->dtype() == DType::UInt64) {
    definitions.add_constant(number->name(), number->integer_bits());
  } else if (number->dtype() == DType::Float64) {
    definitions.add_constant(number->name(), number->scalar().real());
  } else {
    definitions.add_constant(number->name(), number->scalar());
  }
}

}  // namespace

void bind_definitions(nb::module_& module) {
  nb::class_<Definitions>(module, "Definitions")
      .def(nb::init<>())
      .def("add_constant", add_constant)
      .def("add_functions",
           [](Definitions& definitions, std::string_view text) { definitions.add_functions(text); })
      .def("add_native", add_native, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg());
  module.def("is_name", [](const std::string& text) {
    try {
      Definitions().add_constant(text, 0);
      return true;
    } catch (const Error&) {
      return false;
    }
  });
  module.def("is_in_library", [](std::uintptr_t address) {
    Dl_info found;
    return ::dladdr(reinterpret_cast<void*>(address), &found) != 0;
  });
}

}  // namespace gridjit::python
