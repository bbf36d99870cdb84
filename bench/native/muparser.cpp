// muparser over a grid, with a parser for each thread.
#include <cstdint>
#include <vector>

#include <muParser.h>

using Count = std::int64_t;

/// `names` are the axes, then the locals, then the constants. The strides of `out` count doubles;
/// without any, it gets the sum.
extern "C" void run_muparser(const char* formula, const char* const* names, std::size_t rank,
                             std::size_t locals, std::size_t constant_count,
                             const double* constants, const double* const* axes,
                             const Count* extents, const Count* strides, double* out) {
  const std::size_t last = rank - 1;
  Count rows = 1;
  for (std::size_t d = 0; d < last; ++d) rows *= extents[d];
  double sum = 0;
#pragma omp parallel reduction(+ : sum)
  {
    std::vector<double> values(rank + locals + 16);  // Padded, so that threads share no cache line.
    mu::Parser parser;
    for (std::size_t i = 0; i < rank + locals; ++i) parser.DefineVar(names[i], &values[i]);
    for (std::size_t i = 0; i < constant_count; ++i)
      parser.DefineConst(names[rank + locals + i], constants[i]);
    parser.SetExpr(formula);
#pragma omp for
    for (Count row = 0; row < rows; ++row) {
      Count at = 0;
      Count rest = row;
      for (std::size_t d = last; d-- > 0; rest /= extents[d]) {
        values[d] = axes[d][rest % extents[d]];
        if (strides != nullptr) at += rest % extents[d] * strides[d];
      }
      for (Count k = 0; k < extents[last]; ++k) {
        values[last] = axes[last][k];
        if (strides != nullptr) {
          out[at + k] = parser.Eval();
        } else {
          sum += parser.Eval();
        }
      }
    }
  }
  if (strides == nullptr) *out = sum;
}
