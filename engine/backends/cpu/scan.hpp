// Running reductions. A kernel stores a piece of the terms where their totals belong, and they are
// scanned in place while they are in the cache, in the order that step::scan_block gives. With many
// rows, each thread takes rows of its own. With few it is a chained scan: each thread takes the
// next piece, and waits only for the last total of the piece before.
#pragma once

#include <memory>

#include "engine/step/work.hpp"

namespace gridjit::cpu {

std::unique_ptr<step::Executable> make_scan(const step::Step& step,
                                            std::unique_ptr<step::Executable> terms);

}  // namespace gridjit::cpu
