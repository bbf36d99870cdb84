// A host that was written for muparser. Only the parser's type has changed.
#include <iostream>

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
  const gridjit::Array profile = parser.EvalGrid({{"x", gridjit::cells(0, 1, 1000)}});
  const double on_grid = gridjit::Engine().eval("mean(u)", {}, {{"u", profile}}).item();
  std::cout << on_grid << " on " << profile.device().name() << '\n';
  return parser.IsCompiled() && std::abs(integral - on_grid) < 1e-6 ? 0 : 1;
} catch (const mu::ParserError& error) {
  std::cerr << error.GetMsg() << '\n';
  return 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
