#include "engine/backends/reference/executable.hpp"

#include <bit>
#include <cstring>

#include "engine/ir/interpreter.hpp"
#include "runtime/quad.hpp"

namespace gridjit::reference {
namespace {

class Interpreter : public step::Executable {
 public:
  explicit Interpreter(const step::Step& step) : step_(step), varying_(step.graph.ids()) {
    std::erase_if(varying_, [&](ir::NodeId id) { return step.graph[id].indices == 0; });
  }

  [[nodiscard]] bool suits(const step::Work& /*work*/) const override { return true; }

  void run(const step::Work& work) const override {
    Point point{std::vector<std::int64_t>(step_.rank), work.uniforms,
                std::vector<ir::Bits>(step_.outputs.size())};
    do {
      compute(work, point);
      const std::int64_t offset = offset_of(point, work.output.strides);
      const std::vector<ir::Bits>& results =
          step_.folds() ? reduce(work, point, offset) : point.outputs;
      for (std::size_t s = 0; s < results.size(); ++s) {
        std::memcpy(work.output.of_output(step_, s) + offset, &results[s],
                    dtype_size(step_.output_dtype()));
      }
    } while (advance(work, point, ~step_.reduced));
  }

 private:
  struct Point {
    std::vector<std::int64_t> at;
    std::vector<ir::Bits> values;
    std::vector<ir::Bits> outputs;
    std::vector<ir::Bits> totals{};
  };

  static std::int64_t offset_of(const Point& point, const Strides& strides) {
    std::int64_t offset = 0;
    for (std::size_t i = 0; i < point.at.size(); ++i) offset += point.at[i] * strides[i];
    return offset;
  }

  void compute(const step::Work& work, Point& point) const {
    work.advance(1);
    for (const ir::NodeId id : varying_)
      point.values[number(id)] = evaluate(step_.graph[id], work, point);
    for (std::size_t s = 0; s < point.outputs.size(); ++s)
      point.outputs[s] = point.values[number(step_.outputs[s])];
  }

  [[nodiscard]] ir::Bits evaluate(const ir::Node& node, const step::Work& work,
                                  const Point& point) const {
    if (node.op == ir::Op::Repeat)
      return ir::evaluate(step_.graph, node, point.values, runtime::checkpoint);
    if (node.op == ir::Op::Load) {
      const step::Load& load = step_.load_of(node);
      const DType dtype = ir::part_dtype(load.dtype);
      return ir::read_element(work.loads[node.payload / 2] +
                                  offset_of(point, work.stride_sets[load.stride_set]) +
                                  node.payload % 2 * dtype_size(dtype),
                              dtype);
    }
    if (!node.is_source()) return ir::evaluate(step_.graph, node, point.values);
    const step::Interval& interval = work.box[node.payload];
    const std::int64_t position = interval.position(point.at[node.payload]);
    if (node.op == ir::Op::Position) return static_cast<ir::Bits>(position);
    return ir::real_bits(node.type, interval.axis->coordinate(position));
  }

  /// `point` has its first term. A long sum is also taken in extended precision, and that counts.
  const std::vector<ir::Bits>& reduce(const step::Work& work, Point& point,
                                      std::int64_t offset) const {
    point.totals = point.outputs;
    std::vector<runtime::Quad> sums;
    for (const ir::Bits bits : point.totals) sums.push_back(std::bit_cast<double>(bits));
    const auto add_term = [&] {
      for (const step::Sink& sink : step_.sinks) {
        ir::visit_fold(sink.fold().op, sink.fold().type, [&]<class Folding>(Folding) {
          const std::size_t last = sink.last();
          auto a = std::bit_cast<typename Folding::Value>(point.totals[sink.first]);
          auto a2 = std::bit_cast<typename Folding::Second>(point.totals[last]);
          const auto b = std::bit_cast<typename Folding::Value>(point.outputs[sink.first]);
          Folding::combine(a, a2, b, std::bit_cast<typename Folding::Second>(point.outputs[last]));
          if constexpr (Folding::kRounds) {
            sums[last] += b;
            if (work.points(step_.reduced) > ir::kShortSum) a = static_cast<double>(sums[last]);
          }
          point.totals[last] = std::bit_cast<ir::Bits>(a2);
          point.totals[sink.first] = std::bit_cast<ir::Bits>(a);
        });
      }
    };
    while (advance(work, point, step_.reduced)) {
      compute(work, point);
      add_term();
    }
    if (work.output.accumulates) {
      for (std::size_t s = 0; s < point.outputs.size(); ++s)
        point.outputs[s] = ir::read_element(work.output.of_output(step_, s) + offset, DType::Int64);
      add_term();
    }
    return point.totals;
  }

  static bool advance(const step::Work& work, Point& point, ir::IndexSet along) {
    for (std::size_t i = point.at.size(); i-- > 0;) {
      if (!ir::contains(along, i)) continue;
      if (++point.at[i] < work.box[i].extent) return true;
      point.at[i] = 0;
    }
    return false;
  }

  const step::Step& step_;
  std::vector<ir::NodeId> varying_;
};

}  // namespace

std::unique_ptr<step::Executable> make_executable(const step::Step& step) {
  return std::make_unique<Interpreter>(step);
}

}  // namespace gridjit::reference
