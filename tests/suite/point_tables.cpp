// The host's tables, in functions of one point: on the CPU, and on a GPU inside another kernel.
#include <cfenv>
#include <cmath>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

const Axes& table_points() {
  static const Axes axes{
      {"x", Axis({-HUGE_VAL, -1e300, -2, -0.0, 0.3, 1, 1.5, 2, 4, 7, 1e300, INFINITY, NAN})},
      {"y", Axis({-9, 0.25, 3})}};
  return axes;
}

/// It may lie anywhere among its guard bytes, in any order.
Array table_of(const Shape& shape, DType dtype = DType::Float64) {
  Random random(static_cast<std::uint64_t>(shape[0]));
  return make_array(random_geometry(random, dtype, shape), scrambled(shape[0]));
}

const Inputs& host_tables() {
  static const Inputs all{{"xs", on_device(Values{-2, 0, 1, 1, 4})},
                          {"ys", on_device(std::vector<std::int32_t>{-1, 3, 8})},
                          {"one", on_device(Values{2})},
                          {"u", table_of({5})},
                          {"z", table_of({5}, DType::Complex128)},
                          {"F", table_of({5, 3}, DType::Float32)}};
  return all;
}

Values by_device_function(const std::string& formula, const FunctionOptions& options) {
  const DeviceFunction made = engine().device_function("f", formula, {"x", "y"}, options);
  const auto real = options.precision == Precision::Single ? "float" : "double";
  std::string call = "f(x, y";
  for (const Table& table : options.tables)
    call +=
        fmt::format(", Address{{{}ULL}}", reinterpret_cast<std::uintptr_t>(table.array().data()));
  const std::string source = fmt::format(
      "{}struct Address {{ unsigned long long at; template <class T> __device__ operator const "
      "T*() const {{ return (const T*)at; }} }};\n"
      "__device__ double pick(double c, double x, double y) {{ {} r[{}]; {}; return r[(int)c]; }}",
      made.source, real, made.result_count,
      made.result_count == 1 ? "r[0] = " + call + ")" : call + ", r)");
  Axes axes = table_points();
  axes.insert(axes.begin(), {"c", range(static_cast<std::int64_t>(made.result_count))});
  return flat(
      engine()
          .with_definitions(Definitions().add_native("pick", {.arity = 3, .cuda_source = source}))
          .eval("pick(c, x, y)", axes));
}

/// Each result at each point. A batch must agree, and no finite result may raise an exception.
Values by_host_function(const std::string& formula, const FunctionOptions& options) {
  const Function f = engine().function(formula, {"x", "y"}, options);
  const Values x = interpreted("x", table_points());
  const Values y = interpreted("y", table_points());
  Values all(f.result_count() * x.size());
  std::vector<Column<double>> columns;
  Values results(f.result_count());
  for (std::size_t i = 0; i < x.size(); ++i) {
    std::feclearexcept(FE_ALL_EXCEPT);
    f.array_pointer()(std::array{x[i], y[i]}.data(), results.data());
    if (std::fetestexcept(FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO) != 0 &&
        options.precision == Precision::Double)
      CHECK(!std::ranges::all_of(results, [](double r) { return std::isfinite(r); }));
    for (std::size_t c = 0; c < results.size(); ++c) all[c * x.size() + i] = results[c];
  }
  Values batched(all.size());
  for (std::size_t c = 0; c < results.size(); ++c)
    columns.emplace_back(std::span(batched).subspan(c * x.size(), x.size()));
  f.batch({x, y}, columns);
  CHECK_SAME(batched, all);
  return all;
}

void check_tables(const std::string& formula, const std::string& for_grid,
                  Precision precision = Precision::Double) {
  CAPTURE(formula, precision);
  FunctionOptions options{.precision = precision};
  for (const Input& input : host_tables())
    options.tables.emplace_back(input.name(), *input.array());
  const Values expected = values(for_grid, table_points(), host_tables(), {.precision = precision});
  if (backend().device.is_cuda()) CHECK_SAME(by_device_function(formula, options), expected);
  CHECK_SAME(by_host_function(formula, options), expected);
}

}  // namespace

TEST_CASE("a function interpolates in the host's tables with a grid's bits") {
  for (const std::string formula :
       {"[interp(x, xs, u), interp(y, one, one), imag(interp(x, xs, z))]",
        "y > 0 ? interp([x, y], [xs, ys], F) : 7",
        "[diff(interp(x, xs, u), x), diff(interp([x, y], [xs, ys], F), y)]",
        "v = y; repeat 3 { v = interp(v, xs, u)/2 }; v"})
    check_tables(formula, formula);
  const std::string both = "interp([x, y], [xs, ys], F) + interp(x, xs, u)";
  check_tables(both, both, Precision::Single);
}

TEST_CASE("a function reads a table by subscripts, and gives NaN outside it") {
  const std::string known = "[sum(u[k]*y^k for k), F[-1, 1]*len(ys), imag(z[2]), max(u[k] for k)]";
  check_tables(known, known);
  check_tables("u[x]", "x == floor(x) and 0 <= x < 5 ? u[floor(x)] : nan");
  check_tables("F[wrap(x), 2]", "x == floor(x) and abs(x) < 99 ? F[wrap(floor(x)), 2] : nan");
}

TEST_CASE("a function gives NaN for the max or the argmin of no elements") {
  for (const std::string fold : {"max", "argmin"}) {
    const std::string some = fold + "(xs[k] for k if xs[k] > x)";
    check_tables(some, "x < 4 ? " + some + " : nan");
  }
}

TEST_CASE("a table is copied unless it is in place, and no address reaches the disk cache") {
  const TemporaryFolder folder;
  Values knots = linspace(0, 299'999, 300'000).coordinates();
  Values heights = knots;
  const auto made = [&](const Engine& own, Table table) {
    return own.function("interp(x, xs, ys)", {"x"}, {.tables = {{"xs", knots}, std::move(table)}});
  };
  const Function copied = made(Engine({.cache_dir = folder.path()}), {"ys", heights});
  const Engine second({.cache_dir = folder.path()});
  const Function live = made(second, Table::in_place("ys", heights));
  CHECK(second.statistics().compiled == 0);
  // An array keeps its memory alive.
  const Function owning =
      made(second, Table::in_place("ys", eval("2*i", {{"i", Axis(knots)}}).to_host()));
  heights[8] = 18;
  knots.assign(1, 0);
  CHECK(std::tuple(copied(7.5), live(7.5), owning(7.5)) == std::tuple(7.5, 12.5, 15));
  Values x(9, 7.5);
  CHECK_THAT(refusal([&] { live.batch({x}, {std::span(heights).subspan(3, 9)}); }).what(),
             Contains("within a table"));
  live.batch({x}, {x});
  CHECK(x == Values(9, 12.5));
}

TEST_CASE("a function refuses the tables that a grid does") {
  const auto refused = [](const char* formula, const std::vector<Table>& tables) -> std::string {
    return refusal([&] {
             if (backend().device.is_cuda()) {
               std::ignore = engine().device_function("f", formula, {"x"}, {.tables = tables});
             } else {
               std::ignore = engine().function(formula, {"x"}, {.tables = tables});
             }
           })
        .what();
  };
  const Array three = on_device(Values{1, 2, 3});
  for (const Array& knots : {on_device(Values{1, 3, 2}), on_device(Values{1, NAN, 2}),
                             on_device(Values{1, 2}), table_of({3, 1})}) {
    CHECK(refused("interp(x, xs, ys)", {{"xs", knots}, {"ys", three}}) ==
          complaint("interp(x, xs, ys)", {{"x", range(2)}}, {{"xs", knots}, {"ys", three}}));
  }
  const Array none = Array::empty({0});
  CHECK_THAT(refused("x > 0 ? interp(x, e, e) : 0", {{"e", none}}), Contains("empty"));
  CHECK_THAT(refused("u[x]", {{"u", none}}), Contains("empty"));
  CHECK_THAT(refused("u[3]", {{"u", three}}), Contains("subscript"));
  CHECK_THAT(refused("x + u", {{"u", three}}), Contains("each element of a table"));
  CHECK_THAT(refused("x + u", {{"u", Array::empty({})}}), Contains("no dimension"));
  CHECK_THAT(refused("x", {{"x", three}}), Contains("twice"));
  CHECK_THAT(refused("interp(x, u, u)", {Table::in_place("u", three.to_host())}),
             Contains("cannot be read in place"));
}
