// NumPy's headers are not included, so that building needs no NumPy. What is declared here is the
// same in versions 1 and 2 of its ABI, and `import_numpy` refuses a later one.
#include "numpy.hpp"

#include <algorithm>
#include <array>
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
}

std::optional<View> view_of_numpy(nb::handle array) {
  if (Py_TYPE(array.ptr()) != numpy_api.array_type) return std::nullopt;
  const NumpyArray& fields = fields_of(array);
  const auto number = static_cast<std::size_t>(fields.type->number);
  const std::optional<DType> dtype =
      number < kNumpyTypes.size() ? kNumpyTypes[number] : std::nullopt;
  if (!dtype || fields.type->byte_order == '>') return std::nullopt;
  return std::optional<View>(std::in_place, fields.data, *dtype,
                             Shape(fields.shape, fields.shape + fields.rank),
                             Strides(fields.strides, fields.strides + fields.rank));
}

bool is_writable_numpy(nb::handle array) { return (fields_of(array).flags & kNumpyWritable) != 0; }

bool is_numpy_float64(nb::handle value) { return Py_TYPE(value.ptr()) == numpy_api.float64_type; }

bool is_numpy_dtype(nb::handle value) {
  return PyObject_TypeCheck(value.ptr(), numpy_api.dtype_type) != 0;
}

nb::object to_numpy(const Array& array) {
  using Owner = std::shared_ptr<void>;
  nb::capsule owner(new Owner(detail::ArrayAccess::owner(array)),
                    [](void* held) noexcept { delete static_cast<Owner*>(held); });
  const auto number = std::ranges::find(kNumpyTypes, array.dtype()) - kNumpyTypes.begin();
  nb::object made = nb::steal(
      numpy_api.new_array(numpy_api.array_type, numpy_api.type_of_number(static_cast<int>(number)),
                          static_cast<int>(array.shape().size()), array.shape().data(),
                          array.byte_strides().data(), array.data(), kNumpyWritable, nullptr));
  if (!made.is_valid() || numpy_api.set_base(made.ptr(), owner.release().ptr()) != 0)
    throw nb::python_error();
  return made;
}

}  // namespace gridjit::python
