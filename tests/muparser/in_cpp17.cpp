#include "in_cpp17.hpp"

namespace {

double both(double a, double b) { return a != 0 && b != 0 ? 1 : 0; }

}  // namespace

std::size_t size_in_cpp17() { return sizeof(gridjit::MuParser); }

std::unique_ptr<gridjit::MuParser> make_in_cpp17(double* x, const char* formula) {
  auto parser = std::make_unique<gridjit::MuParser>();
  parser->DefineVar("x", x);
  parser->DefineOprt("&", both, mu::prLAND);
  parser->Declare(both, {"a", "b"}, "a != 0 && b != 0");
  parser->SetExpr(formula);
  parser->Compile();
  return parser;
}

std::vector<double> grid_in_cpp17(const gridjit::MuParser& parser, int count) {
  std::vector<double> values(static_cast<std::size_t>(count));
  parser.EvalGridInto(values.data(), {{"x", gridjit::range(count)}}, "cpu");
  return values;
}
