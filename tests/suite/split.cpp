// Calls that are described, cut into blocks, or stopped.
#include <array>

#include "tests/support/suite.hpp"

using namespace support;
using gridjit::Array;
using gridjit::DType;

TEST_CASE("a description has each result's type and dimensions") {
  const gridjit::Axes axes{{"x", gridjit::linspace(0, 1, 9)}, {"y", gridjit::range(30)}};
  const Values u(5);
  const gridjit::Description found =
      engine().describe("d[i] = 1j*u[i-1]; f = [sum(x*y for y), 1]", axes, {{"u", u}},
                        {.region = {{2, {}}}, .results = {"f", "d"}});
  std::vector<std::string> lines;
  for (const gridjit::ResultInfo& result : found.results) {
    lines.push_back(fmt::format("{} {}", result.name, dtype_name(result.dtype)));
    for (const auto& [name, first, extent, holds_components] : result.dimensions)
      lines.back() += fmt::format(" {}:{}+{}", holds_components ? "*" : name, first, extent);
  }
  CHECK(lines == std::vector<std::string>{"f float64 *:0+2 x:2+7", "d complex128 i:2+4"});
  CHECK(found.subscripted == std::vector<std::string>{"u"});
  CHECK(engine().inputs_of("a*e + x", axes, {"e", "unused"}) == std::vector<std::string>{"a", "e"});
}

TEST_CASE("blocks of a split combine to a single call's result") {
  const gridjit::Axes axes{{"x", gridjit::range(40).window(3, 40)}};
  const gridjit::Split split = engine().split("x - mean(x^2)", axes);
  REQUIRE(split.stages().size() == 2);
  CHECK(split.stages()[0].loops[0].is_reduced);
  std::array parts{split.run(0, {{0, 20}}, {}).item<std::int64_t>(),
                   split.run(0, {{20, {}}}, {}).item<std::int64_t>()};
  const Array whole = eval("x - mean(x^2)", axes, {}, {.region = {{30, 33}}});
  const Array totals = split.combine(0, gridjit::View(parts.data(), {1, 2})).to(whole.device());
  CHECK_SAME(flat(split.run(1, {{30, 33}}, {totals.view()})), flat(whole));

  const auto cause = [](const auto& action) {
    return std::string(refusal([&] { static_cast<void>(action()); }).what());
  };
  const Array wrong = Array::empty({2}, DType::Int64, gridjit::Order::C, whole.device());
  CHECK_THAT(cause([&] { return split.run(1, {{0, 3}}, {wrong.view()}); }), Contains("shape (1)"));
  CHECK_THAT(cause([&] { return split.run(1, {{0, 3}}, {}); }), Contains("1 operands"));
  CHECK_THAT(cause([&] { return split.run(0, {{3, 3}}, {}); }), Contains("empty"));
  CHECK_THAT(cause([&] { return split.run(2, {}, {}); }), Contains("no stage 2"));
  CHECK_THAT(cause([&] { return split.combine(1, wrong.view()); }), Contains("no totals"));
}
