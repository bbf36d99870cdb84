#include "engine/backends/cuda/addresses.hpp"

#include <span>

#include "engine/backends/cuda/expressions.hpp"

namespace gridjit::cuda {
namespace {

constexpr std::string_view kStore =
    R"(template <class T> __device__ inline void store(char* to, T value) { *(T*)to = value; }
)";

constexpr std::string_view kStoreUnaligned =
    R"(__device__ inline void store(char* to, Element value) {
  for (unsigned i = 0; i < sizeof value; ++i) to[i] = ((const char*)&value)[i];
}
)";

}  // namespace

void write_indices(const Layout& layout, ir::IndexSet indices, std::string_view number,
                   SourceWriter& w, std::string_view outermost) {
  std::vector<std::size_t> loops;
  for (std::size_t loop = layout.order.size(); loop-- > 0;) {
    if (ir::contains(indices, layout.order[loop])) loops.push_back(loop);
  }
  if (loops.empty()) return;
  w.line("unsigned {0}_rest = {0};", number);
  for (const std::size_t loop : std::span(loops).first(loops.size() - 1)) {
    w.line("const unsigned i{0} = split({1}_rest, a.loop[{0}].extent);", loop, number);
  }
  w.line("const unsigned {}{} = {}_rest;", outermost, loops.back(), number);
}

std::string output_address(const step::Step& step, const Layout& layout) {
  std::string address = "a.out";
  for (std::size_t loop = 0; loop < step.rank; ++loop) {
    if (!ir::contains(step.reduced, layout.order[loop]))
      address += fmt::format(" + i{0} * a.loop[{0}].stride", loop);
  }
  return address;
}

std::string declare_stores(const step::Step& step, const Layout& layout) {
  return fmt::format("\ntypedef {} Element;\n{}", type_name(step.output_dtype()),
                     layout.is_unaligned ? kStoreUnaligned : kStore);
}

void open_output_loop(const step::Step& step, SourceWriter& w) {
  // As many as 32 sinks of two parts each.
  w.line("#pragma unroll{}", step.outputs.size() <= (step.stores_apart ? 64 : 32) ? "" : " 1");
  w.line("for (unsigned c = 0; c < {}; ++c) {{", step.outputs.size());
}

std::string_view output_offset(const step::Step& step, const Layout& layout) {
  if (layout.interleaved) return "c * sizeof(Element)";
  if (step.parts() == 1) return step.stores_apart ? "a.offset[c]" : "c * a.component_stride";
  return step.stores_apart ? "a.offset[c / 2] + c % 2 * sizeof(Element)"
                           : "c / 2 * a.component_stride + c % 2 * sizeof(Element)";
}

std::string store_output(const step::Step& step, const Layout& layout, std::string_view address,
                         std::string_view values) {
  const std::string_view offset = output_offset(step, layout);
  if (!stores_pairs(step, layout))
    return fmt::format("store({} + {}, {}[c]);", address, offset, values);
  return fmt::format(
      "if (c % 2 == 0) store({0} + {1}, Pack<Element, 2>{{{{{2}[c], {2}[c | 1]}}}});", address,
      offset, values);
}

}  // namespace gridjit::cuda
