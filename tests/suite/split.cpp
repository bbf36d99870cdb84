// Calls that are described, cut into blocks, or stopped.
#include <array>

#include <gridjit/gridjit.h>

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

namespace {

constexpr std::int64_t kCutRows = 300;
constexpr std::int64_t kCutColumns = 250;

/// Element (i, j) of an array of kCutRows by kCutColumns, which repeats beyond its edges.
double cut_element(std::int64_t i, std::int64_t j) {
  const std::int64_t place = (i % kCutRows + kCutRows) % kCutRows * kCutColumns +
                             (j % kCutColumns + kCutColumns) % kCutColumns;
  return static_cast<double>(place * place % 1009);
}

/// On the device under test.
Array cut_part(const std::vector<gridjit::SplitReach>& reach) {
  const auto [rows, columns] = std::pair(reach.at(0), reach.at(1));
  const Array part = Array::empty({rows.end - rows.begin, columns.end - columns.begin},
                                  DType::Float64, gridjit::Order::C, gridjit::Device::cpu());
  auto* element = static_cast<double*>(part.data());
  for (std::int64_t i = rows.begin; i < rows.end; ++i) {
    for (std::int64_t j = columns.begin; j < columns.end; ++j) *element++ = cut_element(i, j);
  }
  return part.to(backend().device);
}

Array cut_array() { return cut_part({{0, kCutRows}, {0, kCutColumns}}); }

}  // namespace

TEST_CASE("a block of a stencil takes just its halo, or else the whole array") {
  const std::string formula = GENERATE("v[i,j] = u[i+1,j-2] - u[i-1,j]",
                                       "v[i,j] = u[wrap(i-1),wrap(j+2)] - u[wrap(i+1),wrap(j-1)]",
                                       "v[i,j] = u[clamp(i-2),j] - u[wrap(i+1),clamp(j+1)]",
                                       "v[i,j] = i > 0 and u[i-1,j] > 500 ? u[i-1,wrap(j+1)] : -1",
                                       "v[i,j] = sum(k*u[wrap(i+k),j] for k in range(-1, 3))");
  const gridjit::Region block =
      GENERATE(gridjit::Region{{0, 3}, {0, 2}}, gridjit::Region{{-5, {}}, {-1, {}}},
               gridjit::Region{{0, 280}, {9, {}}});
  CAPTURE(formula);
  const Array u = cut_array();
  const gridjit::Split split = engine().split(formula, {}, {{"u", u}});
  const std::vector<gridjit::SplitReach> reach = split.reach(0, block, 0);
  const Array from_halo = split.run(0, block, {cut_part(reach).view()});
  for (std::size_t d = 0; d < 2; ++d)
    CHECK(reach[d].end - reach[d].begin <= from_halo.shape()[d] + 3);

  const Array whole = eval(formula, {}, {{"u", u}});
  const Values all = flat(whole);
  const auto start = [&](std::size_t d) {
    return (block[d].begin.value_or(0) + whole.shape()[d]) % whole.shape()[d];
  };
  Values expected;
  for (std::int64_t i = 0; i < from_halo.shape()[0]; ++i) {
    const auto row = all.begin() + (start(0) + i) * whole.shape()[1] + start(1);
    expected.insert(expected.end(), row, row + from_halo.shape()[1]);
  }
  CHECK_SAME(flat(from_halo), expected);
  CHECK_SAME(flat(split.run(0, block, {u.view()})), expected);
}

TEST_CASE("a reduction over an index is a stage if it runs along a cut") {
  const Array u = cut_array();
  const std::string_view formula = "c[i] = sum(u[i,j]*u[i,wrap(j+1)] for j)";
  const gridjit::Split within = engine().split(formula, {}, {{"u", u}});
  CHECK(within.stages().size() == 1);
  CHECK(within.across({{"u", 0}}).stages().size() == 1);
  const gridjit::Split split = within.across({{"u", 1}});
  REQUIRE(split.stages().size() == 2);

  Signed parts(4);
  for (const std::size_t p : {0U, 1U}) {
    const gridjit::Region block{{7, 9}, p == 0 ? gridjit::Slice(0, 99) : gridjit::Slice(99, {})};
    const Signed words =
        split.run(0, block, {cut_part(split.reach(0, block, 0)).view()}).to_vector<std::int64_t>();
    for (const std::size_t row : {0U, 1U}) parts[2 * row + p] = words.at(row);
  }
  const Array totals = split.combine(0, gridjit::View(parts.data(), {1, 2, 2})).to(u.device());
  CHECK_SAME(flat(split.run(1, {{7, 9}}, {totals.view()})),
             values(formula, {}, {{"u", u}}, {.region = {{7, 9}}}));

  const auto cause = [](const auto& action) {
    return std::string(refusal([&] { static_cast<void>(action()); }).what());
  };
  CHECK_THAT(cause([&] { return within.across({{"w", 0}}); }), Contains("no input array"));
  CHECK_THAT(cause([&] { return within.across({{"u", 2}}); }), Contains("rank 2"));
  CHECK_THAT(cause([&] { return within.reach(0, {{0, 1}}, 1); }), Contains("no operand 1"));
  CHECK_THAT(cause([&] { return within.run(0, {{0, 5}}, {cut_part({{0, 4}, {0, 250}}).view()}); }),
             Contains("this block needs u"));
}

TEST_CASE("an input that is cut is an operand for each way that it is read") {
  const Array u = cut_array();
  const gridjit::Split mirrored = engine().split("v[i,j] = u[i,j] - u[299-i,j]", {}, {{"u", u}});
  CHECK(mirrored.stages()[0].operands.size() == 1);
  const gridjit::Split twice = mirrored.across({{"u", 0}});
  const gridjit::Region corner{{0, 2}, {5, 6}};
  CHECK_SAME(flat(twice.run(0, corner,
                            {cut_part(twice.reach(0, corner, 0)).view(),
                             cut_part(twice.reach(0, corner, 1)).view()})),
             {cut_element(0, 5) - cut_element(299, 5), cut_element(1, 5) - cut_element(298, 5)});
}

TEST_CASE("C: a split tells a block's reach, and takes cuts") {
  const Values u(100);
  const std::array<std::int64_t, 1> shape{100};
  gridjit_view view{};
  view.data = const_cast<double*>(u.data());
  view.dtype = GRIDJIT_FLOAT64;
  view.rank = 1;
  view.shape = shape.data();
  gridjit_engine* own = nullptr;
  gridjit_arguments* arguments = nullptr;
  gridjit_split* within = nullptr;
  gridjit_split* split = nullptr;
  const gridjit_split_cut cut{"u", 0};
  REQUIRE(gridjit_engine_create(nullptr, &own) == GRIDJIT_OK);
  REQUIRE(gridjit_arguments_create(&arguments) == GRIDJIT_OK);
  REQUIRE(gridjit_set_array(arguments, "u", &view) == GRIDJIT_OK);
  REQUIRE(gridjit_split_create(own, "sum(u[i]*u[wrap(i-2)] for i)", arguments, &within) ==
          GRIDJIT_OK);
  REQUIRE(gridjit_split_across(within, 1, &cut, &split) == GRIDJIT_OK);
  const std::int64_t begin = 0;
  const std::int64_t end = 10;
  std::int64_t first = 0;
  std::int64_t past = 0;
  CHECK(gridjit_split_reach(split, 0, &begin, &end, 0, &first, &past) == GRIDJIT_OK);
  CHECK(std::pair(first, past) == std::pair<std::int64_t, std::int64_t>(-2, 10));
  CHECK(gridjit_split_reach(split, 0, &begin, &end, 0, nullptr, &past) != GRIDJIT_OK);
  for (const void* object : std::array<const void*, 4>{split, within, arguments, own})
    gridjit_free(object);
}

TEST_CASE("bins are a stage, whose blocks each give all the cells") {
  const gridjit::Axes axes{{"x", gridjit::range(3)}, {"y", gridjit::range(100)}};
  const gridjit::Split split = engine().split("sum(y for y if y % 3 in x)", axes);
  REQUIRE(split.stages().size() == 2);
  std::vector<std::int64_t> parts = split.run(0, {{0, 4}}, {}).to_host().to_vector<std::int64_t>();
  for (const std::int64_t word : split.run(0, {{4, {}}}, {}).to_host().to_vector<std::int64_t>())
    parts.push_back(word);
  const gridjit::View stacked(parts.data(), DType::Int64, {1, 3, 2}, {48, 8, 24});
  const Array totals = split.combine(0, stacked).to(backend().device);
  CHECK_SAME(flat(split.run(1, {{1, 3}}, {totals.view()})), Values{1617, 1650});
}

TEST_CASE("no block cuts a running reduction, or a loop over arrays") {
  const gridjit::Split split = engine().split("cumsum(x for x)", {{"x", gridjit::range(100)}});
  REQUIRE(split.stages().size() == 2);
  CHECK(split.stages()[0].loops.empty());
  const Array totals = split.run(0, {}, {});
  CHECK_SAME(flat(split.run(1, {{98, 100}}, {totals.view()})), Values{4851, 4950});

  const Array u = cut_array();
  const gridjit::Error error = refusal(
      [&] { static_cast<void>(engine().split("repeat 2 { u[i,j] += 1 }", {}, {{"u", u}})); });
  CHECK(error.kind() == gridjit::ErrorKind::Unsupported);
  CHECK_THAT(error.what(), Contains("a loop over arrays"));
}
