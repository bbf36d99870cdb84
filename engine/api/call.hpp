// One call of a formula: it checks the arguments against each other, and then does the work.
#pragma once

#include <optional>

#include <gridjit/array.hpp>
#include <gridjit/axis.hpp>
#include <gridjit/options.hpp>

#include "engine/api/formula.hpp"
#include "engine/api/region.hpp"

namespace gridjit::api {

class Call {
 public:
  /// The arguments must outlive it.
  Call(const Formula& formula, const Axes& axes, const Options& options);

  [[nodiscard]] const ir::Program& program() const { return compiled_.program; }
  [[nodiscard]] Device device() const;
  /// The work as far as it is known without inputs, and without allocating the result.
  [[nodiscard]] plan::Work outline() const;

  void compile(const Toolchain& toolchain) const;
  [[nodiscard]] Array run(const Toolchain& toolchain, const Inputs& inputs) const;

 private:
  /// `extents`, with the dimension of a vector's components.
  [[nodiscard]] Shape with_components(Shape extents) const;
  void check_out(const View& out) const;
  [[nodiscard]] plan::Work work_for(void* data, const Shape& shape, Strides strides) const;
  [[nodiscard]] std::vector<double> parameters(const Inputs& inputs) const;

  const Formula& formula_;
  const Axes& axes_;
  const Options& options_;
  const CompiledProgram& compiled_;
  Shape extents_;
  Selection selection_;
};

}  // namespace gridjit::api
