#include "engine/backends/cpu/sources.hpp"

#include <algorithm>

#include "runtime/cpu_target.hpp"

namespace gridjit::cpu {
namespace {

/// AxisDefinition::coordinate, in a form that vectorises. Positions are exact in a double.
template <class Real>
[[gnu::always_inline]] inline void fill_coordinates(const AxisDefinition& axis, std::int64_t first,
                                                    int count, Real* table) {
  if (axis.table != nullptr) {
    const double* given = axis.table->data() + first;
    for (int i = 0; i < count; ++i) table[i] = static_cast<Real>(given[i]);
    return;
  }
  const double origin = static_cast<double>(first) + axis.offset;
  const double step = axis.step;
  const double start = axis.start;
  for (int i = 0; i < count; ++i) table[i] = static_cast<Real>((origin + i) * step + start);
  if (axis.last >= first && axis.last < first + count) {
    table[axis.last - first] = static_cast<Real>(axis.stop);
  }
}

GRIDJIT_MULTIVERSION void fill_stretch(const ir::Node& source, const AxisDefinition& axis,
                                       std::int64_t first, int count, std::byte* table) {
  if (source.op == ir::Op::Position) {
    for (int i = 0; i < count; ++i) reinterpret_cast<std::int64_t*>(table)[i] = first + i;
  } else if (source.type == ir::Type::F32) {
    fill_coordinates(axis, first, count, reinterpret_cast<float*>(table));
  } else {
    fill_coordinates(axis, first, count, reinterpret_cast<double*>(table));
  }
}

}  // namespace

void fill_source(const ir::Node& source, const step::Interval& part, std::byte* table) {
  const AxisDefinition& axis = *part.axis;
  for (std::int64_t done = 0; done < part.extent;) {
    const std::int64_t first = part.position(done);
    const std::int64_t until_wrap = axis.period - std::max<std::int64_t>(first, 0);
    const auto count = static_cast<int>(std::min(part.extent - done, until_wrap));
    fill_stretch(source, axis, first, count,
                 table + static_cast<std::size_t>(done) * ir::size_of(source.type));
    done += count;
  }
}

}  // namespace gridjit::cpu
