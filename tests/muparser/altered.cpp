// With a muparser whose rint rounds halves to even, MuParser must not put gridjit's in its place.
#include <iostream>

#include <gridjit/muparser.hpp>

// The loader prefers this to the library's own.
template <>
__attribute__((visibility("default"), used)) double mu::MathImpl<double>::Rint(double v) {
  return std::rint(v);
}

int main() try {
  double x = 2.5;
  gridjit::MuParser parser;
  parser.DefineVar("x", &x);
  // It is long enough for machine code to be tried.
  std::string formula = "rint(x) + x";
  for (int term = 0; term < 20; ++term) formula += " + x - x";
  parser.SetExpr(formula);
  parser.SetCompileAfter(0);
  double bulk = 0;
  parser.Eval(&bulk, 1);
  const double point = parser.Eval();
  const double grid =
      parser.EvalGrid({{"x", gridjit::Axis(std::vector{x})}}, {.device = "cpu"}).item();
  std::cout << point << ", " << bulk << " and " << grid << '\n';
  return point == 4.5 && bulk == 4.5 && grid == 4.5 && !parser.IsMachineCode() ? 0 : 1;
} catch (...) {
  return 2;
}
