// A host that was written for muparser, in C++17. Only the parser's type has changed.
#include <cmath>
#include <iostream>
#include <numeric>
#include <vector>

#include <gridjit/muparser.hpp>

int main() try {
  double x = 0;
  gridjit::MuParser parser;  // It was mu::Parser.
  parser.DefineVar("x", &x);
  parser.DefineConst("w", 0.1);
  parser.SetExpr("x < 0.5 ? 2*x : exp(-((x - 0.5)/w)^2)");

  constexpr int kCells = 2'000'000;
  double integral = 0;
  for (int i = 0; i < kCells; ++i) {
    x = (i + 0.5) / kCells;
    integral += parser.Eval() / kCells;
  }
  std::cout << integral << (parser.IsCompiled() ? ", compiled" : ", by muparser") << '\n';

  // What muparser cannot do: all the points at once, on the CPU or a GPU.
  std::vector<double> profile(1000);
  parser.EvalGridInto(profile.data(), {{"x", gridjit::cells(0, 1, 1000)}}, "auto");
  const double on_grid = std::accumulate(profile.begin(), profile.end(), 0.0) / 1000;
  std::cout << on_grid << " on a grid\n";
  return parser.IsCompiled() && std::abs(integral - on_grid) < 1e-6 ? 0 : 1;
} catch (const mu::ParserError& error) {
  std::cerr << error.GetMsg() << '\n';
  return 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
