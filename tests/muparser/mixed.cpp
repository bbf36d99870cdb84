// A parser that a file of C++17 has made serves this one of C++20, also as the program exits.
#include <malloc.h>

#include <cstdlib>

#include "in_cpp17.hpp"

namespace {

constexpr const char* kFormula = "x > 0 & x < 3 ? 10*x : -1";

void evaluate_at_exit() {
  double x = 2;
  if (make_in_cpp17(&x, "x > 1 & x < 4 ? x*x*x : 0")->Eval() != 8) std::_Exit(3);
}

}  // namespace

int main() try {
  // Freed memory is overwritten, so a use of what the exit has destroyed shows.
  ::mallopt(M_PERTURB, 0xA5);
  std::atexit(evaluate_at_exit);
  double x = 2;
  const std::unique_ptr<gridjit::MuParser> parser = make_in_cpp17(&x, kFormula);
  gridjit::MuParser copy{gridjit::Engine({.disk_cache_bytes = 0})};
  copy = *parser;
  const std::vector<double> expected{-1, 10, 20, -1};
  const gridjit::Array grid = parser->EvalGrid({{"x", gridjit::range(4)}}, {.device = "cpu"});
  const bool is_right = size_in_cpp17() == sizeof(gridjit::MuParser) && parser->IsCompiled() &&
                        parser->Eval() == 20 && grid.to_vector<double>() == expected &&
                        grid_in_cpp17(copy, 4) == expected;
  return is_right ? 0 : 1;
} catch (...) {
  return 2;
}
