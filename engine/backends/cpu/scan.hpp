// Running reductions. A kernel stores a stretch of terms where their totals belong, and they are
// scanned in place while they are in the cache, in the order that step::scan_block gives. With many
// rows, each thread takes rows of its own. With few, the threads share each stretch.
#pragma once

#include <memory>

#include "engine/step/work.hpp"

namespace gridjit::cpu {

std::unique_ptr<step::Executable> make_scan(const step::Step& step,
                                            std::unique_ptr<step::Executable> terms);

}  // namespace gridjit::cpu
