// The module itself: its errors, its axes, and what it knows of the machine.
#include <array>

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <gridjit/gridjit.hpp>

#include "binding.hpp"
#include "numpy.hpp"

namespace gridjit::python {
namespace {

using namespace nb::literals;

const char* name_of(ErrorKind kind) {
  constexpr std::array kNames{"syntax", "name",   "type",   "limit",  "unsupported", "argument",
                              "extent", "bounds", "memory", "device", "compiler",    "cancelled"};
  return kNames.at(static_cast<std::size_t>(kind));
}

/// A message may quote a path that is not UTF-8.
nb::object decoded(std::string_view text) {
  return nb::steal(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // A signal's handler has raised what stopped the call.
    if (error.kind() == ErrorKind::Cancelled && PyErr_Occurred() != nullptr) return;
    const nb::object raised = to_python(error);
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

void bind_axes(nb::module_& module) {
  using Coordinates = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  nb::class_<Axis>(module, "Axis")
      .def("__len__", &Axis::size)
      .def("at", &Axis::operator[])
      .def("window", &Axis::window)
      .def("coordinates", [](const Axis& axis) {
        auto* const values = new std::vector<double>(axis.coordinates());
        const nb::capsule owner(
            values, [](void* held) noexcept { delete static_cast<std::vector<double>*>(held); });
        return nb::ndarray<nb::numpy, double>(values->data(), {values->size()}, owner);
      });
  module.def("linspace", linspace).def("cells", cells).def("periodic", periodic);
  module.def("geomspace", geomspace).def("range", range);
  module.def("table", [](const Coordinates& values) {
    return Axis(std::vector(values.data(), values.data() + values.size()));
  });
}

nb::dict info() {
  const CpuInfo cpu = cpu_info();
  const CudaInfo cuda = cuda_info();
  const nb::handle dict(reinterpret_cast<PyObject*>(&PyDict_Type));
  nb::list gpus;
  for (const GpuInfo& gpu : cuda.gpus) {
    gpus.append(dict("name"_a = gpu.name, "arch"_a = gpu.arch, "memory_bytes"_a = gpu.memory_bytes,
                     "problem"_a = gpu.problem));
  }
  return nb::borrow<nb::dict>(dict("cpu"_a = cpu.name, "cpu_targets"_a = cpu_targets(),
                                   "threads"_a = cpu.threads, "llvm"_a = cpu.compiler,
                                   "driver"_a = cuda.driver, "nvrtc"_a = cuda.compilers,
                                   "gpus"_a = gpus, "cuda_problem"_a = cuda.problem));
}

}  // namespace

nb::object to_python(const Error& error) {
  const nb::module_ errors = nb::module_::import_("gridjit._errors");
  nb::object span = nb::none();
  if (const std::optional<SourceSpan>& at = error.span())
    span = errors.attr("Span")(at->line, at->column, at->offset, at->length);
  return errors.attr("Error")(decoded(error.what()), name_of(error.kind()), decoded(error.cause()),
                              span, error_code_name(error.code()), decoded(error.subject()));
}

}  // namespace gridjit::python

NB_MODULE(_core, module) {
  using namespace gridjit::python;
  // Daemon threads and other libraries' caches hold arrays until the process ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  import_numpy();
  bind_axes(module);
  bind_arrays(module);
  bind_definitions(module);
  bind_engine(module);
  bind_function(module);
  bind_split(module);
  module.def("version", gridjit::version).def("info", info);
  module.def("cpu_threads", [] { return gridjit::cpu_info().threads; });
  module.def("release_gpu_memory", gridjit::release_gpu_memory,
             nb::call_guard<nb::gil_scoped_release>());
  module.def("add_nvrtc_folder",
             [](const nb::bytes& folder) { gridjit::add_nvrtc_folder(folder.c_str()); });
}
