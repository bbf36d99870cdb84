// Writes the CUDA source of a step, for its exact rank and loop order.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/backends/cuda/expressions.hpp"
#include "engine/backends/cuda/placement.hpp"
#include "engine/step/step.hpp"

namespace gridjit::cuda {

struct KernelSource {
  std::string name;  ///< It holds a hash of the rest of the text.
  std::string text;
};

/// Whether a launch has the arguments of one box, or a `BoxList`.
enum class Boxes : std::uint8_t { One, List };

KernelSource emit_source(const step::Step& step, const Layout& layout, const Placement& placement,
                         Boxes boxes = Boxes::One);

std::uint32_t block_threads(const Placement& placement);

/// The four kinds of kernel. Each writes the statements of one whose arguments are `a` and whose
/// block is `own_block`, and returns what they need declared besides the helpers of `spelling`.
std::string write_map(const step::Step& step, const Layout& layout, const Placement& placement,
                      Expressions& spelling, SourceWriter& writer);
std::string write_reduction(const step::Step& step, const Layout& layout,
                            const Placement& placement, Expressions& spelling, SourceWriter& w);
std::string write_contraction(const step::Step& step, const Layout& layout, const Tiling& tiling,
                              Expressions& spelling, SourceWriter& writer);
std::string write_transpose(const step::Step& step, const Layout& layout, const Tiling& tiling,
                            Expressions& spelling, SourceWriter& w);

/// A function of one point, for a kernel of the host's. `name` is an identifier. All else that it
/// defines is in a namespace of its own.
std::string emit_device_function(const std::string& name, const step::Point& point);

struct PointCode {
  std::string functions;
  std::vector<std::string> lines;  ///< They define a variable for each of the step's stores.
};

/// Computes `nodes` where the sources and hoisted values are variables already.
PointCode emit_point_code(const step::Step& step, std::span<const ir::NodeId> nodes,
                          Expressions& spelling);

}  // namespace gridjit::cuda
