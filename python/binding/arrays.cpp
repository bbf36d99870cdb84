#include "arrays.hpp"

#include <gridjit/detail/array_access.hpp>

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "numpy.hpp"

namespace gridjit::python {
namespace {

using Code = nb::dlpack::dtype_code;

[[noreturn]] void refuse(const std::string& cause) { throw Error(ErrorKind::Argument, cause); }

nb::dlpack::dtype dlpack_type(DType dtype) {
  return visit_dtype(dtype, []<class T>(T) {
    if constexpr (Complex<T>) {
      return nb::dlpack::dtype{static_cast<std::uint8_t>(Code::Complex), 8 * sizeof(T), 1};
    } else {
      return nb::dtype<T>();
    }
  });
}

DType dtype_from(nb::dlpack::dtype type) {
  for (auto each = std::uint8_t{0}; each <= static_cast<std::uint8_t>(DType::Complex128); ++each) {
    if (dlpack_type(DType{each}) == type) return DType{each};
  }
  refuse(
      "its elements are no booleans, integers, or floats of 32 or 64 bits; convert it to float32");
}

/// The format is that of the struct module, and its byte order is native.
DType dtype_from(const Py_buffer& buffer) {
  const std::string_view format = buffer.format;
  Code code = std::string_view("bhilq").find(format.back()) != std::string_view::npos ? Code::Int
                                                                                      : Code::UInt;
  if (format.back() == '?') code = Code::Bool;
  if (format.back() == 'f' || format.back() == 'd')
    code = format.find('Z') == std::string_view::npos ? Code::Float : Code::Complex;
  return dtype_from(
      {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * buffer.itemsize), 1});
}

nb::object exported(const Array& array) {
  const std::vector<std::size_t> shape(array.shape().begin(), array.shape().end());
  Strides strides = array.byte_strides();
  const auto element = static_cast<std::int64_t>(dtype_size(array.dtype()));
  for (std::size_t d = 0; d < shape.size(); ++d) {
    if (strides[d] % element != 0 && shape[d] > 1)
      refuse("DLPack has no strides of part of an element");
    strides[d] /= element;
  }
  const nb::capsule owner(new Array(array),
                          [](void* held) noexcept { delete static_cast<Array*>(held); });
  return nb::cast(nb::ndarray<nb::array_api>(
      array.data(), shape.size(), shape.data(), owner, strides.data(), dlpack_type(array.dtype()),
      array.device().is_cuda() ? nb::device::cuda::value : nb::device::cpu::value,
      array.device().index()));
}

template <class Tensor>
Array from_dlpack(nb::handle capsule, const char* otherwise) {
  const auto tensor = std::make_shared<Tensor>();
  if (!nb::try_cast(capsule, *tensor, false)) refuse(otherwise);
  const int type = tensor->device_type();
  const bool is_on_gpu = type == nb::device::cuda::value || type == nb::device::cuda_managed::value;
  if (!is_on_gpu && type != nb::device::cpu::value && type != nb::device::cuda_host::value)
    refuse("it is neither on the CPU nor on a CUDA GPU");
  const DType dtype = dtype_from(tensor->dtype());
  Strides strides(tensor->stride_ptr(), tensor->stride_ptr() + tensor->ndim());
  for (std::int64_t& stride : strides) stride *= static_cast<std::int64_t>(dtype_size(dtype));
  return Array(View(const_cast<void*>(tensor->data()), dtype,
                    Shape(tensor->shape_ptr(), tensor->shape_ptr() + tensor->ndim()), strides,
                    is_on_gpu ? Device::cuda(tensor->device_id()) : Device::cpu()),
               tensor);
}

/// Another view of its memory, from `offset` bytes on. The package keeps within the array.
Array restrided(const Array& array, std::int64_t offset, const Shape& shape,
                const Strides& strides) {
  using detail::ArrayAccess;
  void* const data = static_cast<std::byte*>(ArrayAccess::view(array).data()) + offset;
  return ArrayAccess::make(View(data, array.dtype(), shape, strides, array.device()),
                           ArrayAccess::owner(array), ArrayAccess::block(array));
}

void* stream_from(std::uintptr_t handle) { return reinterpret_cast<void*>(handle); }

}  // namespace

Loans::~Loans() {
  for (Py_buffer& buffer : buffers_) PyBuffer_Release(&buffer);
}

Array Loans::array_of(nb::handle array) {
  return nb::isinstance<Array>(array) ? *nb::inst_ptr<Array>(array) : Array(view_of(array));
}

View Loans::view_of(nb::handle array) {
  if (nb::isinstance<Array>(array))
    return nb::inst_ptr<Array>(arrays_.emplace_front(nb::borrow(array)))->view();
  Py_buffer& buffer = buffers_.emplace_front();
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_RECORDS_RO) != 0) {
    buffers_.pop_front();
    throw nb::python_error();
  }
  return {buffer.buf, dtype_from(buffer), Shape(buffer.shape, buffer.shape + buffer.ndim),
          Strides(buffer.strides, buffer.strides + buffer.ndim)};
}

Inputs Loans::inputs_of(const nb::dict& values) {
  Inputs inputs;
  inputs.reserve(values.size());
  for (const auto [key, value] : values) {
    std::optional<Input> scalar = scalar_from(key, value);
    inputs.push_back(scalar ? std::move(*scalar) : Input(name_from(key), array_of(value)));
  }
  return inputs;
}

Outputs Loans::outputs_of(nb::handle out) {
  if (out.is_none()) return {};
  if (!nb::isinstance<nb::dict>(out)) return array_of(out);
  Outputs named;
  for (const auto [key, value] : nb::borrow<nb::dict>(out))
    named.add(name_from(key), array_of(value));
  return named;
}

std::string name_from(nb::handle key) {
  std::string name;
  if (!nb::try_cast(key, name))
    refuse(std::string("a name is a string, which ") + nb::repr(key).c_str() + " is not");
  return name;
}

std::optional<Input> scalar_from(nb::handle key, nb::handle value) {
  PyObject* const number = value.ptr();
  if (PyLong_Check(number)) {
    if (std::int64_t whole = 0; nb::try_cast(value, whole)) return Input(name_from(key), whole);
    if (std::uint64_t whole = 0; nb::try_cast(value, whole)) return Input(name_from(key), whole);
    return std::nullopt;
  }
  const bool is_real = PyFloat_Check(number);
  if (!is_real && !PyComplex_Check(number)) return std::nullopt;
  Input input = is_real ? Input(name_from(key), PyFloat_AsDouble(number))
                        : Input(name_from(key), std::complex(PyComplex_RealAsDouble(number),
                                                             PyComplex_ImagAsDouble(number)));
  // The package lets no subclasses of these through but NumPy's float64 and complex128.
  if (PyFloat_CheckExact(number) || PyComplex_CheckExact(number)) return input;
  return std::move(input).in_double();
}

nb::object to_python(const Array& array) {
  if (!array.device().is_accelerator()) return to_numpy(array);
  // Freeing it may wait for the GPU.
  const std::shared_ptr<Array> owner(new Array(array), [](Array* held) {
    std::optional<nb::gil_scoped_release> released;
    if (PyGILState_Check() != 0) released.emplace();
    delete held;
  });
  using detail::ArrayAccess;
  return nb::cast(ArrayAccess::make(ArrayAccess::view(array), owner, ArrayAccess::block(array)));
}

void bind_arrays(nb::module_& module) {
  nb::class_<Array>(module, "Array")
      .def_prop_ro("shape", &Array::shape)
      .def_prop_ro("strides", &Array::byte_strides)
      .def_prop_ro("dtype", [](const Array& array) { return dtype_name(array.dtype()); })
      .def_prop_ro("device", [](const Array& array) { return array.device().name(); })
      .def_prop_ro(
          "address",
          [](const Array& array) { return reinterpret_cast<std::uintptr_t>(array.data()); })
      .def("exported", exported)
      .def("restrided", restrided);
  module.def("from_dlpack", [](nb::handle capsule, bool is_written) {
    return is_written ? from_dlpack<nb::ndarray<>>(capsule, "it is read-only")
                      : from_dlpack<nb::ndarray<nb::ro>>(capsule, "its __dlpack__ gave no tensor");
  });
  module.def("copy_to", [](nb::handle source, std::string_view device) {
    Loans loans;
    const Array array = loans.array_of(source);
    if (array.device() == Device(device)) return nb::borrow(source);
    return to_python(without_gil([&] { return array.to(device); }));
  });
  module.def("resolve_device", [](std::string_view device) { return Device(device).name(); });

  nb::class_<Event>(module, "Event")
      .def("__init__",
           [](Event* event, std::string_view device, std::uintptr_t stream) {
             new (event) Event(device, stream_from(stream));
           })
      .def("is_done", &Event::is_done)
      .def("wait", &Event::wait, nb::call_guard<nb::gil_scoped_release>())
      .def("precede",
           [](const Event& event, std::uintptr_t stream) { event.precede(stream_from(stream)); });
}

}  // namespace gridjit::python
