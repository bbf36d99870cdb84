// The base of gridjit.Function, which serves a call at one point with no Python frame, and the
// callback for SciPy's integrators.
#include <array>
#include <cmath>
#include <cstddef>

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "point.hpp"

// It must follow Python.h.
#include <structmember.h>

namespace gridjit::python {
namespace {

/// It never drops a point, since a callback may let another thread add one during a call.
struct Dispatcher {
  static constexpr std::size_t kMostPoints = 16;

  PyObject head;
  vectorcallfunc vectorcall;
  std::size_t count;
  std::array<const Point*, kMostPoints> points;
};

/// nanobind translates exceptions only as they leave a function that it has bound.
void set_python_error(const std::exception_ptr& thrown) noexcept {
  try {
    nb::cpp_function([&thrown] { std::rethrow_exception(thrown); })();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (...) {
    PyErr_NoMemory();
  }
}

PyObject* dispatch(PyObject* self, PyObject* const* arguments, std::size_t flagged_count,
                   PyObject* keywords) noexcept {
  const auto& dispatcher = *reinterpret_cast<const Dispatcher*>(self);
  const std::span given(arguments, static_cast<std::size_t>(PyVectorcall_NARGS(flagged_count)));
  try {
    for (std::size_t p = 0; keywords == nullptr && p < dispatcher.count; ++p) {
      PyObject* const result = dispatcher.points[p]->call(given);
      if (result != Py_None) return result;
      Py_DECREF(result);
    }
    return PyObject_Vectorcall(nb::getattr(self, "_call").ptr(), arguments, flagged_count,
                               keywords);
  } catch (...) {
    set_python_error(std::current_exception());
    return nullptr;
  }
}

PyObject* new_dispatcher(PyTypeObject* type, PyObject* /*arguments*/, PyObject* /*keywords*/) {
  // Before Python 3.12, a subclass does not inherit the flag.
  if (type->tp_call == PyVectorcall_Call) type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
  PyObject* const self = type->tp_alloc(type, 0);
  if (self != nullptr) reinterpret_cast<Dispatcher*>(self)->vectorcall = dispatch;
  return self;
}

void delete_dispatcher(PyObject* self) {
  for (const Point* point : reinterpret_cast<Dispatcher*>(self)->points) delete point;
  PyTypeObject* const type = Py_TYPE(self);
  type->tp_free(self);
  Py_DECREF(type);
}

nb::object dispatcher_type() {
  static std::array<PyMemberDef, 2> members{
      {{"__vectorcalloffset__", T_PYSSIZET, offsetof(Dispatcher, vectorcall), READONLY, nullptr}}};
  std::array<PyType_Slot, 5> slots{{{Py_tp_new, reinterpret_cast<void*>(new_dispatcher)},
                                    {Py_tp_dealloc, reinterpret_cast<void*>(delete_dispatcher)},
                                    {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                                    {Py_tp_members, members.data()}}};
  PyType_Spec spec{"gridjit._core.Dispatcher", sizeof(Dispatcher), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_VECTORCALL,
                   slots.data()};
  nb::object type = nb::steal(PyType_FromSpec(&spec));
  if (!type.is_valid()) throw nb::python_error();
  return type;
}

/// A point that does not fit is left to kernels.
void add_point(nb::handle self, const Point& point) {
  if (Py_TYPE(self.ptr())->tp_new != new_dispatcher) throw nb::type_error("it is no Dispatcher");
  auto& dispatcher = *reinterpret_cast<Dispatcher*>(self.ptr());
  const Function& function = point.function;
  if (dispatcher.count == Dispatcher::kMostPoints ||
      std::max(function.parameter_count(), function.result_count()) > Point::kMostDoubles)
    return;
  dispatcher.points[dispatcher.count] = new Point(point);
  ++dispatcher.count;
}

struct Integrand {
  Function function;
  /// It takes the same numbers, and raises what is wrong with them.
  nb::object checked;
};

/// QUADPACK cannot be stopped. So an exception stays set, and Python finds it when `quad` returns.
double integrand(int count, double* arguments, void* data) noexcept {
  const auto& [function, checked] = *static_cast<const Integrand*>(data);
  double value = std::nan("");
  std::exception_ptr thrown;
  try {
    if (std::cmp_equal(count, function.parameter_count()))
      function.array_pointer()(arguments, &value);
    if (!std::isnan(value)) return value;
  } catch (...) {
    thrown = std::current_exception();
  }
  const nb::gil_scoped_acquire acquired;
  if (PyErr_Occurred() != nullptr) return value;
  try {
    if (thrown) std::rethrow_exception(thrown);
    nb::list numbers;
    for (int i = 0; i < count; ++i) numbers.append(arguments[i]);
    checked(numbers);
  } catch (...) {
    set_python_error(std::current_exception());
  }
  return value;
}

/// SciPy reads the signature from a capsule's name, and passes its context as the last argument.
nb::object integrand_capsule(const Function& function, nb::object checked) {
  if (function.result_count() != 1)
    throw Error(ErrorKind::Type, "SciPy integrates a low-level function of one real value only");
  auto context = std::make_unique<Integrand>(Integrand{function, std::move(checked)});
  nb::object capsule = nb::steal(PyCapsule_New(
      reinterpret_cast<void*>(integrand), "double (int, double *, void *)",
      [](PyObject* own) { delete static_cast<Integrand*>(PyCapsule_GetContext(own)); }));
  if (!capsule.is_valid()) throw nb::python_error();
  PyCapsule_SetContext(capsule.ptr(), context.release());
  return capsule;
}

}  // namespace

void bind_function(nb::module_& module) {
  module.attr("Dispatcher") = dispatcher_type();
  nb::class_<Function>(module, "Function")
      .def("__init__",
           [](Function* function, const Engine& engine, std::string_view formula,
              const std::vector<std::string>& parameters, const Options& given) {
             const FunctionOptions options{.precision = given.precision.value_or(Precision::Double),
                                           .math = given.math};
             new (function) Function(
                 without_gil([&] { return engine.function(formula, parameters, options); }));
           })
      .def("integrand", integrand_capsule)
      .def("serve",
           [](const Function& function, nb::handle dispatcher,
              const std::vector<std::int64_t>& kinds, std::string_view dtype, const Shape& shape) {
             add_point(dispatcher, {function, kinds, parse_dtype(dtype), shape});
           });
}

}  // namespace gridjit::python
