// NumPy's headers are not included, so that building needs no NumPy. What is declared here is the
// same in versions 1 and 2 of its ABI, and `import_numpy` refuses a later one.
#include "numpy.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include <gridjit/detail/array_access.hpp>

namespace gridjit::python {
namespace {

/// The start of a PyArray_Descr.
struct NumpyType {
  PyObject head;
  PyTypeObject* scalar_type;
  char kind;
  char letter;
  char byte_order;
  char flags;
  int number;
};

/// The start of a PyArrayObject.
struct NumpyArray {
  PyObject head;
  char* data;
  int rank;
  const std::int64_t* shape;
  const std::int64_t* strides;
  PyObject* base;
  const NumpyType* type;
  int flags;
};

constexpr int kNumpyWritable = 0x400;

/// By NumPy's number, up to the long double. Both long and long long have 64 bits.
constexpr std::array<std::optional<DType>, 16> kNumpyTypes{
    DType::Bool,    DType::Int8,  DType::UInt8,     DType::Int16,     DType::UInt16, DType::Int32,
    DType::UInt32,  DType::Int64, DType::UInt64,    DType::Int64,     DType::UInt64, DType::Float32,
    DType::Float64, std::nullopt, DType::Complex64, DType::Complex128};
static_assert(sizeof(long) == 8 && sizeof(Py_ssize_t) == 8);

struct NumpyApi {
  PyTypeObject* array_type;
  PyTypeObject* dtype_type;
  PyTypeObject* float64_type;
  PyTypeObject* int64_type;
  PyObject* (*type_of_number)(int);
  /// It takes over the reference to `type`.
  PyObject* (*new_array)(PyTypeObject*, PyObject* type, int rank, const std::int64_t* shape,
                         const std::int64_t* strides, void* data, int flags, PyObject*);
  /// It takes over the reference to `base`.
  int (*set_base)(PyObject* array, PyObject* base);
};
NumpyApi numpy_api;

const NumpyArray& fields_of(nb::handle array) {
  return *reinterpret_cast<const NumpyArray*>(array.ptr());
}

/// None unless it is an ndarray, of no subclass, whose type gridjit has in this byte order.
std::optional<DType> native_type_of(nb::handle array) {
  if (Py_TYPE(array.ptr()) != numpy_api.array_type) return std::nullopt;
  const NumpyType& type = *fields_of(array).type;
  const auto number = static_cast<std::size_t>(type.number);
  return number < kNumpyTypes.size() && type.byte_order != '>' ? kNumpyTypes[number] : std::nullopt;
}

PyObject* new_type(DType dtype) {
  return numpy_api.type_of_number(
      static_cast<int>(std::ranges::find(kNumpyTypes, dtype) - kNumpyTypes.begin()));
}

}  // namespace

void import_numpy() {
  const nb::module_ numpy = nb::module_::import_("numpy");
  const bool is_first =
      std::string_view(nb::str(numpy.attr("__version__")).c_str()).starts_with("1.");
  const nb::object capsule = nb::module_::import_(is_first ? "numpy.core._multiarray_umath"
                                                           : "numpy._core._multiarray_umath")
                                 .attr("_ARRAY_API");
  auto* const* table = static_cast<void**>(PyCapsule_GetPointer(capsule.ptr(), nullptr));
  if (table == nullptr) throw nb::python_error();
  const auto fetch = [&]<class Entry>(Entry& entry, std::size_t slot) {
    entry = reinterpret_cast<Entry>(table[slot]);
  };
  unsigned (*abi_version)() = nullptr;
  fetch(abi_version, 0);
  if (abi_version() >> 24U > 2)
    throw nb::import_error("this version of gridjit needs NumPy 1 or 2");
  fetch(numpy_api.array_type, 2);
  fetch(numpy_api.dtype_type, 3);
  fetch(numpy_api.type_of_number, 45);
  fetch(numpy_api.new_array, 94);
  fetch(numpy_api.set_base, 282);
  numpy_api.float64_type = reinterpret_cast<PyTypeObject*>(numpy.attr("float64").ptr());
  numpy_api.int64_type = reinterpret_cast<PyTypeObject*>(numpy.attr("int64").ptr());
}

std::optional<View> view_of_numpy(nb::handle array) {
  const std::optional<DType> dtype = native_type_of(array);
  if (!dtype) return std::nullopt;
  const NumpyArray& fields = fields_of(array);
  return std::optional<View>(std::in_place, fields.data, *dtype,
                             Shape(fields.shape, fields.shape + fields.rank),
                             Strides(fields.strides, fields.strides + fields.rank));
}

bool is_writable_numpy(nb::handle array) { return (fields_of(array).flags & kNumpyWritable) != 0; }

bool is_numpy_float64(nb::handle value) { return Py_TYPE(value.ptr()) == numpy_api.float64_type; }

bool is_numpy_int64(nb::handle value) { return Py_TYPE(value.ptr()) == numpy_api.int64_type; }

bool is_numpy_dtype(nb::handle value) {
  return PyObject_TypeCheck(value.ptr(), numpy_api.dtype_type) != 0;
}

bool read_numpy_vector(nb::handle array, std::int64_t length, double* into) {
  if (native_type_of(array) != DType::Float64) return false;
  const NumpyArray& fields = fields_of(array);
  if (fields.rank != 1 || fields.shape[0] != length) return false;
  // The elements may be unaligned.
  for (std::int64_t i = 0; i < length; ++i)
    std::memcpy(into + i, fields.data + (i * fields.strides[0]), sizeof(double));
  return true;
}

PyObject* new_numpy(DType dtype, const Shape& shape, const void* elements) {
  PyObject* const made =
      numpy_api.new_array(numpy_api.array_type, new_type(dtype), static_cast<int>(shape.size()),
                          shape.data(), nullptr, nullptr, 0, nullptr);
  std::size_t bytes = dtype_size(dtype);
  for (const std::int64_t extent : shape) bytes *= static_cast<std::size_t>(extent);
  if (made != nullptr) std::memcpy(fields_of(made).data, elements, bytes);
  return made;
}

nb::object to_numpy(const Array& array) {
  using Owner = std::shared_ptr<void>;
  nb::capsule owner(new Owner(detail::ArrayAccess::owner(array)),
                    [](void* held) noexcept { delete static_cast<Owner*>(held); });
  nb::object made = nb::steal(numpy_api.new_array(
      numpy_api.array_type, new_type(array.dtype()), static_cast<int>(array.shape().size()),
      array.shape().data(), array.byte_strides().data(), array.data(), kNumpyWritable, nullptr));
  if (!made.is_valid() || numpy_api.set_base(made.ptr(), owner.release().ptr()) != 0)
    throw nb::python_error();
  return made;
}

}  // namespace gridjit::python
