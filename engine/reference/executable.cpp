#include "engine/reference/executable.hpp"

#include <cstring>

#include "engine/ir/interpreter.hpp"

namespace gridjit::reference {
namespace {

class Interpreter : public plan::Executable {
 public:
  explicit Interpreter(const ir::Step& step) : step_(step), varying_(step.graph.ids()) {
    std::erase_if(varying_, [&](ir::NodeId id) { return step.graph[id].indices == 0; });
  }

  void run(const plan::Work& work) const override {
    std::vector<ir::Bits> values = work.uniforms;
    std::vector<std::int64_t> at(step_.rank);
    do {
      for (const ir::NodeId id : varying_) values[number(id)] = evaluate(id, work, at, values);
      store(work, at, values);
    } while (advance(work, at));
  }

 private:
  [[nodiscard]] ir::Bits evaluate(ir::NodeId id, const plan::Work& work,
                                  std::span<const std::int64_t> at,
                                  std::span<const ir::Bits> values) const {
    const ir::Node& node = step_.graph[id];
    if (!node.is_source()) return ir::evaluate(step_.graph, node, values);
    const plan::Interval& interval = work.box[node.payload];
    const std::int64_t position = interval.position(at[node.payload]);
    if (node.op == ir::Op::Position) return static_cast<ir::Bits>(position);
    return ir::real_bits(node.type, interval.axis->coordinate(position));
  }

  void store(const plan::Work& work, std::span<const std::int64_t> at,
             std::span<const ir::Bits> values) const {
    std::byte* address = work.output.data;
    for (std::size_t i = 0; i < at.size(); ++i) address += at[i] * work.output.strides[i];
    for (const ir::NodeId id : step_.stores) {
      std::memcpy(address, &values[number(id)], dtype_size(step_.dtype));
      address += work.output.component_stride;
    }
  }

  static bool advance(const plan::Work& work, std::span<std::int64_t> at) {
    for (std::size_t i = at.size(); i-- > 0;) {
      if (++at[i] < work.box[i].extent) return true;
      at[i] = 0;
    }
    return false;
  }

  const ir::Step& step_;
  std::vector<ir::NodeId> varying_;
};

}  // namespace

std::unique_ptr<plan::Executable> make_executable(const ir::Step& step) {
  return std::make_unique<Interpreter>(step);
}

}  // namespace gridjit::reference
