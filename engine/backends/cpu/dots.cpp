#include "engine/backends/cpu/dots.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "engine/backends/cpu/folding.hpp"
#include "engine/backends/cpu/kernel_choice.hpp"
#include "engine/backends/cpu/module.hpp"
#include "runtime/threads.hpp"

namespace gridjit::cpu {
namespace {

class DotExecutable : public step::Executable {
 public:
  DotExecutable(const step::Step& step, const DotShape& shape, const runtime::CpuTarget& target,
                runtime::ModuleCache& modules)
      : spec_(step, target, {}),
        shape_(shape),
        module_(load_module(
            fmt::format("{}\ndots {} {}\n{}", spec_.identity, shape.row_index, shape.term_index,
                        spec_.spell_step()),
            spec_.natives, {}, modules,
            [&](runtime::CodeFormat format) { return emit_dots(spec_, shape_, format); })),
        function_(reinterpret_cast<DotFunction*>(module_->function(kDotFunction))) {}

  [[nodiscard]] bool suits(const step::Work& work) const override {
    return choose_kernel(spec_.step, work, spec_.target) == KernelChoice(shape_);
  }

  void run(const step::Work& work) const override {
    constexpr std::int64_t kWorthThreads = 1 << 19;
    const int usable = runtime::usable_threads(work.threads);
    const std::int64_t groups = (work.box[shape_.row_index].extent - 1) / DotShape::kRows + 1;
    runtime::parallel_for(groups, work.points() > kWorthThreads ? usable : 1,
                          [&](std::int64_t group, std::int64_t end) {
                            std::vector<Operand> loads(work.loads.size());
                            for (; group < end; ++group)
                              run_rows(work, group * DotShape::kRows, loads);
                          });
  }

 private:
  using Totals = std::array<double, DotShape::kMostOutputs * DotShape::kRows>;

  /// The last rows are moved back to fit, so some of them may be `done` already.
  void run_rows(const step::Work& work, std::int64_t done, std::vector<Operand>& loads) const {
    const std::int64_t first = std::min(done, work.box[shape_.row_index].extent - DotShape::kRows);
    const Totals totals = sum_rows(work, first, loads);
    for (std::size_t output = 0; output < spec_.step.outputs.size(); ++output) {
      for (std::int64_t row = done; row < first + DotShape::kRows; ++row) {
        const double total =
            totals[output * DotShape::kRows + static_cast<std::size_t>(row - first)];
        double& result = *reinterpret_cast<double*>(work.output.of_output(spec_.step, output) +
                                                    row * work.output.strides[shape_.row_index]);
        result = work.output.accumulates ? result + total : total;
      }
    }
    work.advance(
        static_cast<double>((first + DotShape::kRows - done) * work.box[shape_.term_index].extent));
  }

  Totals sum_rows(const step::Work& work, std::int64_t row, std::vector<Operand>& loads) const {
    constexpr std::int64_t kBlocksWithoutCompensation = 64;
    const step::Step& step = spec_.step;
    const std::int64_t length = work.box[shape_.term_index].extent;
    Totals totals{};
    Totals latest{};
    Totals errors{};
    for (std::int64_t begin = 0, end = 0; begin < length; begin = end) {
      end = begin + kBlocksWithoutCompensation * shape_.lanes;
      if (end + shape_.lanes > length) end = length;
      for (std::size_t i = 0; i < loads.size(); ++i) {
        const Strides& strides = work.stride_sets[step.loads[i].stride_set];
        loads[i] = {const_cast<std::byte*>(work.loads[i]) + row * strides[shape_.row_index] +
                        begin * strides[shape_.term_index],
                    strides[shape_.row_index]};
      }
      function_(loads.data(), work.uniforms.data(), begin == 0 ? totals.data() : latest.data(),
                end - begin);
      for (std::size_t i = 0; begin > 0 && i < totals.size(); ++i)
        ir::add_exactly(totals[i], errors[i], latest[i]);
    }
    add_errors(totals.data(), errors.data(), std::ssize(totals));
    return totals;
  }

  KernelSpec spec_;
  DotShape shape_;
  std::shared_ptr<const runtime::CpuModule> module_;
  DotFunction* function_;
};

}  // namespace

std::unique_ptr<step::Executable> compile_dots(const step::Step& step, const DotShape& shape,
                                               const runtime::CpuTarget& target,
                                               runtime::ModuleCache& modules) {
  return std::make_unique<DotExecutable>(step, shape, target, modules);
}

}  // namespace gridjit::cpu
