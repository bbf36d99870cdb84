// The rows as a host of muparser would run them: a parser per thread, a point at a time.
#pragma once

#include <string>

#include "workloads.hpp"

namespace bench {

/// `formula` is in muparser's dialect, and may assign to `r`. `x` holds the coordinates.
void run_muparser(const std::string& formula, const Workload& workload, const double* x,
                  double* out);

}  // namespace bench
