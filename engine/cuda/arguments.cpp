#include "engine/cuda/arguments.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include "engine/cuda/expressions.hpp"

namespace gridjit::cuda {
namespace {

struct Header {
  plan::LaunchGrid grid;
  std::byte* out;
  std::int64_t component_stride;
};

struct Loop {
  plan::Divisor extent{};
  std::int64_t stride = 0, first = 0, period = 0, last = 0;
  double offset = 0, step = 0, start = 0, stop = 0;
  const void* table = nullptr;
};

constexpr std::string_view kDeclarations =
    R"(struct Divisor { unsigned value, multiplier, shift, padding; };

struct Loop {
  Divisor extent;
  long long stride, first, period, last;
  double offset, step, start, stop;
  const double* table;
};

struct Arguments {
  Divisor column_blocks, padded_run;
  unsigned run, head, slots, rows_per_step, rows_per_block, lane_pitch, thread_pitch, blocks;
  char* out;
  long long component_stride;
)";

/// A kernel of rank 0 has one loop of extent 1.
std::size_t loop_count(const ir::Step& step) { return std::max<std::size_t>(step.rank, 1); }

std::size_t size_of_arguments(const ir::Step& step, const plan::Placement& placement) {
  return sizeof(Header) + loop_count(step) * sizeof(Loop) +
         placement.uniforms.size() * sizeof(ir::Bits);
}

template <class Plain>
void append(std::vector<std::byte>& bytes, const Plain& value) {
  bytes.resize(bytes.size() + sizeof value);
  std::memcpy(&bytes[bytes.size() - sizeof value], &value, sizeof value);
}

}  // namespace

bool passes_by_pointer(const ir::Step& step, const plan::Placement& placement) {
  return size_of_arguments(step, placement) > 4096;
}

std::string declare_arguments(const ir::Step& step, const plan::Placement& placement) {
  std::string text(kDeclarations);
  text += fmt::format("  Loop loop[{}];  // Outermost first.\n", loop_count(step));
  for (const ir::NodeId id : placement.uniforms) {
    text += fmt::format("  alignas(8) {} v{};\n", type_name(step.graph[id].type), number(id));
  }
  return text +
         fmt::format("}};\nstatic_assert(sizeof(Arguments) == {}, \"as the host packs it\");\n",
                     size_of_arguments(step, placement));
}

std::vector<std::byte> pack_arguments(const plan::Layout& layout, const plan::Placement& placement,
                                      const plan::LaunchGrid& grid, const plan::Work& work,
                                      std::span<const void* const> tables) {
  std::vector<std::byte> bytes;
  append(bytes, Header{grid, work.output.data, work.output.component_stride});
  if (layout.order.empty()) append(bytes, Loop{});
  for (const std::size_t index : layout.order) {
    const plan::Interval& interval = work.box[index];
    const AxisDefinition& axis = *interval.axis;
    append(bytes, Loop{plan::divisor(interval.extent), work.output.strides[index],
                       interval.position(0), axis.period, axis.last, axis.offset, axis.step,
                       axis.start, axis.stop, tables[index]});
  }
  for (const ir::NodeId id : placement.uniforms) append(bytes, work.uniforms[number(id)]);
  return bytes;
}

}  // namespace gridjit::cuda
