#include "muparser_peer.hpp"

#include <muParser.h>

namespace bench {

void run_muparser(const std::string& formula, const Workload& workload, const double* x,
                  double* out) {
  const gridjit::Axes axes = workload.axes();
  const std::int64_t n = workload.extent;
  const std::size_t last = workload.rank - 1;
  const auto begin = [&](std::size_t i) {
    return workload.region.empty() ? 0 : workload.region[i].begin.value_or(0);
  };
  const auto end = [&](std::size_t i) {
    return n + (workload.region.empty() ? 0 : workload.region[i].end.value_or(0));
  };
  std::int64_t rows = 1;
  for (std::size_t i = 0; i < last; ++i) rows *= n;
#pragma omp parallel
  {
    std::vector<double> point(workload.rank + 16);  // Padded, so that threads share no cache line.
    double r = 0;
    mu::Parser parser;
    for (std::size_t i = 0; i < axes.size(); ++i) parser.DefineVar(axes[i].name, &point[i]);
    parser.DefineVar("r", &r);
    parser.SetExpr(formula);
#pragma omp for
    for (std::int64_t row = 0; row < rows; ++row) {
      bool is_inside = true;
      std::int64_t rest = row;
      for (std::size_t i = last; i-- > 0; rest /= n) {
        point[i] = x[rest % n];
        is_inside = is_inside && rest % n >= begin(i) && rest % n < end(i);
      }
      for (std::int64_t k = begin(last), stop = is_inside ? end(last) : 0; k < stop; ++k) {
        point[last] = x[k];
        out[row * n + k] = parser.Eval();
      }
    }
  }
}

}  // namespace bench
