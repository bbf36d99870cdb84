// gridjit::MuParser with SetByteCode, which muparser 2.3.3 lacks.
#include <gridjit/muparser.hpp>

#include "tests/support/suite.hpp"

namespace {

struct Restoring {
  Restoring() {
    parser.DefineVar("x", &x);
    parser.DefineConst("c", 1);
  }

  mu::ParserByteCode bytecode_of(const char* formula) {
    parser.SetExpr(formula);
    parser.Eval();
    return parser.GetByteCode();
  }

  double x = 3;
  gridjit::MuParser parser;
  mu::Parser& base = parser;
};

}  // namespace

TEST_CASE_METHOD(Restoring, "MuParser alternates between saved bytecodes, and compiles both") {
  parser.SetCompileAfter(500);
  const std::array saved{bytecode_of("x*x+1"), bytecode_of("100*x*x")};
  int wrong = 0;
  int compiled = 0;
  for (std::size_t call = 0; call < 5000 && compiled < 1000; ++call) {
    base.SetByteCode(saved.at(call % 2));
    wrong += parser.Eval() != (call % 2 == 0 ? 10 : 900) ? 1 : 0;
    compiled = parser.IsCompiled() ? compiled + 1 : 0;
  }
  CHECK(wrong == 0);
  CHECK(compiled == 1000);
}

TEST_CASE_METHOD(Restoring, "MuParser takes a restored bytecode as muparser does") {
  parser.SetCompileAfter(GENERATE(0, 2, -1));
  const mu::ParserByteCode saved = bytecode_of("x*x + c");
  const mu::ParserByteCode other = bytecode_of("100*x*x");
  parser.DefineConst("c", 2);
  for (int round = 0; round < 5; ++round) {
    parser.SetByteCode(saved);
    CHECK(parser.GetExpr().starts_with("x*x + c"));
    CHECK(parser.Eval() == 10);
    parser.SetByteCode(other);
    int count = 0;
    CHECK(parser.Eval(count)[0] == 900);
    parser.SetByteCode(saved);
    CHECK(parser.EvalGrid({{"x", gridjit::range(3)}}).to_vector<double>() ==
          support::Values{1, 2, 5});
    // A bulk parses the text anew.
    double bulk = 0;
    parser.Eval(&bulk, 1);
    CHECK(bulk == 11);
  }
}

TEST_CASE_METHOD(Restoring, "MuParser takes the bytecode of another parser") {
  Restoring second;
  second.x = 5;
  mu::Parser plain;
  plain.DefineVar("y", &second.x);
  plain.SetExpr("y*y*y");
  plain.Eval();
  for (const auto& [foreign, expected] :
       {std::pair(second.bytecode_of("x*x+1"), 26), {plain.GetByteCode(), 125}}) {
    bytecode_of("x*x+1");
    REQUIRE(parser.Compile());
    base.SetByteCode(foreign);
    CHECK(parser.Eval() == expected);
    CHECK(parser.Compile());
    CHECK(parser.Eval() == expected);
  }
}

TEST_CASE_METHOD(Restoring, "MuParser writes no result where muparser has freed its stack") {
  parser.SetExpr("x*x + 1");
  REQUIRE(parser.Compile());
  const mu::ParserByteCode saved = parser.GetByteCode();
  parser.SetExpr("x/(x/(x/(x/(x/(x/(x/(x/(x/(x/x)))))))))");
  parser.GetUsedVar();
  parser.SetByteCode(saved);
  x = 4;
  int count = 0;
  const double* results = parser.Eval(count);
  CHECK(parser.IsCompiled());
  CHECK(results[0] == 17);
  CHECK(results == base.Eval(count));
}

TEST_CASE_METHOD(Restoring, "MuParser compiles once a host has stopped switching") {
  parser.SetExpr("x");
  REQUIRE(parser.Compile());
  const std::array saved{bytecode_of("x*x+1"), bytecode_of("100*x*x")};
  int wrong = 0;
  for (std::size_t call = 0; call < 10'000; ++call) {
    if (call < 5000) parser.SetByteCode(saved.at(call % 2));
    wrong += parser.Eval() != (call < 5000 && call % 2 == 0 ? 10 : 900) ? 1 : 0;
  }
  CHECK(wrong == 0);
  CHECK(parser.IsCompiled());
}
