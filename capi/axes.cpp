#include "capi/handles.hpp"

using namespace gridjit;
using namespace gridjit::capi;

gridjit_status gridjit_linspace(double a, double b, int64_t n, gridjit_axis** axis) {
  return create(axis, [&](OwnedBlock&) { return linspace(a, b, n); });
}

gridjit_status gridjit_cells(double a, double b, int64_t n, gridjit_axis** axis) {
  return create(axis, [&](OwnedBlock&) { return cells(a, b, n); });
}

gridjit_status gridjit_periodic(double a, double b, int64_t n, gridjit_axis** axis) {
  return create(axis, [&](OwnedBlock&) { return periodic(a, b, n); });
}

gridjit_status gridjit_geomspace(double a, double b, int64_t n, gridjit_axis** axis) {
  return create(axis, [&](OwnedBlock&) { return geomspace(a, b, n); });
}

gridjit_status gridjit_range(int64_t n, gridjit_axis** axis) {
  return create(axis, [&](OwnedBlock&) { return range(n); });
}

gridjit_status gridjit_axis_create(const double* coordinates, int64_t n, gridjit_axis** axis) {
  return create(axis, [&](OwnedBlock&) {
    const std::span values = span_of(coordinates, n, "coordinates");
    return Axis(std::vector(values.begin(), values.end()));
  });
}

gridjit_status gridjit_axis_window(const gridjit_axis* axis, int64_t lo, int64_t hi,
                                   gridjit_axis** window) {
  return create(window, [&](OwnedBlock&) { return opened(axis).axis.window(lo, hi); });
}

gridjit_status gridjit_axis_size(const gridjit_axis* axis, int64_t* size) {
  return guarded([&] { given(size, "size") = opened(axis).axis.size(); });
}

gridjit_status gridjit_axis_read(const gridjit_axis* axis, int64_t first, int64_t count,
                                 double* coordinates) {
  return guarded([&] {
    const Axis& own = opened(axis).axis;
    const std::span values = span_of(coordinates, count, "coordinates");
    if (first < 0 || first > own.size() - count)
      refuse("the axis has " + std::to_string(own.size()) +
             " points, and not all that are asked for");
    for (double& value : values) value = own[first++];
  });
}
