// Loop collapsing. The points of a 10,000,000 by 3 grid would fill no vector three at a time, so
// its two loops are flattened into one run.
#pragma once

#include "engine/step/layout.hpp"

namespace gridjit::cpu {

struct Layout : step::Layout {
  /// The inner loops of a large box that run as one, since the innermost is short.
  ir::IndexSet flattened = 0;
};

Layout plan_layout(const step::Step& step, const step::Work& work);

/// Whether a kernel made for `layout` is as good for `work` as any. It serves every loop order.
bool suits(const Layout& layout, const step::Step& step, const step::Work& work);

/// Whether a run of `loops` need not take in the next. Flattening costs copies, of inputs and
/// of an output that has a gap, so it stops early.
bool is_long_run(std::int64_t length, int loops, bool before_gap, std::int64_t lanes);

}  // namespace gridjit::cpu
