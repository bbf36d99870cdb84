#include <gridjit/detail/array_access.hpp>

#include "capi/handles.hpp"

namespace gridjit::capi {
namespace {

// The two enumerations agree but for bool, since in C a zero is what a host has left out.
static_assert(static_cast<int>(DType::Int8) == GRIDJIT_INT8 &&
              static_cast<int>(DType::Complex128) == GRIDJIT_COMPLEX128);

bool is_dtype(int dtype) { return dtype >= GRIDJIT_INT8 && dtype <= GRIDJIT_BOOL; }

DType checked_dtype(int dtype) {
  if (dtype == GRIDJIT_NO_DTYPE) refuse("the dtype is missing; give one such as GRIDJIT_FLOAT64");
  if (!is_dtype(dtype)) refuse(std::to_string(dtype) + " is no gridjit_dtype");
  return dtype == GRIDJIT_BOOL ? DType::Bool : static_cast<DType>(dtype);
}

Order order_of(const gridjit_view& view) {
  const int order = view.order;
  if (order != GRIDJIT_ORDER_C && order != GRIDJIT_ORDER_F)
    refuse(std::to_string(order) + " is no gridjit_order");
  return order == GRIDJIT_ORDER_C ? Order::C : Order::F;
}

Device device_of(const gridjit_view& view) {
  return view.device == nullptr ? Device::cpu() : Device(view.device);
}

Shape by_dimension(const gridjit_view& view, const std::int64_t* values) {
  const std::span all = span_of(values, view.rank, "the shape");
  return {all.begin(), all.end()};
}

Shape shape_of(const gridjit_view& view) {
  if (view.rank == 0 && view.shape != nullptr)
    refuse("the view has a shape but no rank; set its rank, or for one element a NULL shape");
  return by_dimension(view, view.shape);
}

}  // namespace

gridjit_dtype c_dtype(DType dtype) {
  return dtype == DType::Bool ? GRIDJIT_BOOL : static_cast<gridjit_dtype>(dtype);
}

View view_of(const gridjit_view* view) {
  const gridjit_view& own = filled(view, "the view");
  const DType dtype = checked_dtype(own.dtype);
  const Shape shape = shape_of(own);
  if (own.byte_strides == nullptr)
    return View::dense(own.data, dtype, shape, order_of(own), device_of(own));
  return {own.data, dtype, shape, by_dimension(own, own.byte_strides), device_of(own)};
}

gridjit_array handle_of(Array array, OwnedBlock& owned) {
  const View& own = detail::ArrayAccess::view(array);
  const auto has_order = [&](Order order) {
    return array.byte_strides() ==
           View::dense(own.data(), array.dtype(), array.shape(), order).byte_strides();
  };
  const bool is_fortran = has_order(Order::F) && !has_order(Order::C);
  const gridjit_view view{own.data(),
                          c_dtype(array.dtype()),
                          static_cast<int>(array.shape().size()),
                          array.shape().empty() ? nullptr : owned.keep(array.shape()).data(),
                          is_fortran ? GRIDJIT_ORDER_F : GRIDJIT_ORDER_C,
                          owned.keep(array.byte_strides()).data(),
                          owned.text(array.device().name()),
                          sizeof(gridjit_view)};
  return {std::move(array), view};
}

}  // namespace gridjit::capi

using namespace gridjit;
using namespace gridjit::capi;

gridjit_status gridjit_parse_dtype(const char* name, gridjit_dtype* dtype) {
  return guarded([&] { given(dtype, "dtype") = c_dtype(parse_dtype(text_of(name, "the name"))); });
}

const char* gridjit_dtype_name(gridjit_dtype dtype) {
  return is_dtype(dtype) ? dtype_name(checked_dtype(dtype)).data() : nullptr;
}

size_t gridjit_dtype_size(gridjit_dtype dtype) {
  return is_dtype(dtype) ? dtype_size(checked_dtype(dtype)) : 0;
}

gridjit_status gridjit_array_empty(const gridjit_view* like, gridjit_array** array) {
  return create(array, [&](OwnedBlock& owned) {
    const gridjit_view& own = filled(like, "the view");
    return handle_of(
        Array::empty(shape_of(own), checked_dtype(own.dtype), order_of(own), device_of(own)),
        owned);
  });
}

gridjit_status gridjit_array_wrap(const gridjit_view* view, gridjit_array** array) {
  return create(array, [&](OwnedBlock& owned) { return handle_of(Array(view_of(view)), owned); });
}

gridjit_status gridjit_array_to(const gridjit_array* array, const char* device,
                                gridjit_array** moved) {
  return create(moved, [&](OwnedBlock& owned) {
    return handle_of(opened(array).array.to(text_of(device, "the device")), owned);
  });
}

const gridjit_view* gridjit_array_view(const gridjit_array* array) {
  if (!is_handle(array)) return nullptr;
  static_cast<void>(array->array.view());  // Only now does the address leave gridjit.
  return &array->view;
}

gridjit_status gridjit_array_read(const gridjit_array* array, gridjit_dtype dtype, int64_t count,
                                  void* elements) {
  return guarded([&] {
    const Array& own = opened(array).array;
    if (count != own.size())
      refuse("the array has " + std::to_string(own.size()) + " elements, not " +
             std::to_string(count));
    visit_dtype(checked_dtype(dtype), [&]<class T>(T) {
      std::ranges::copy(own.to_vector<T>(),
                        span_of(static_cast<T*>(elements), count, "elements").begin());
    });
  });
}
