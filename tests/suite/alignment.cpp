// What lies along what: each use has the value that its writer meant, or is refused with both
// readings.
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

const Axes& four_by_three() {
  static const Axes axes{{"x", Values{0, 1, 2, 3}}, {"y", Values{1, 2, 3}}};
  return axes;
}

Array squares() { return on_device(Values{0, 1, 4, 9, 16}); }

}  // namespace

TEST_CASE("a bare reduction of arrays alone runs over their own dimensions") {
  const Inputs inputs{{"w", on_device(Values{1, 2, 3})},
                      {"u", squares()},
                      {"column", make_array({4, 1}, [](const Point& at) { return at[0] + 1; })},
                      {"many", on_device(Values(100, 1))}};
  const auto value = [&](const char* formula) { return values(formula, four_by_three(), inputs); };
  CHECK(value("sum(w)") == Values{6});
  CHECK(value("prod(w)") == Values{6});
  CHECK(value("argmax(w)") == Values{2});
  CHECK(value("sum(column)") == Values{10});
  CHECK(value("sum(column*w)") == Values{60});
  CHECK(value("[sum(u), max(u), mean(u), sum(many)]") == Values{30, 16, 6, 100});
  CHECK(value("sum((w - mean(w))^2)") == Values{2});
  CHECK(value("s = w; repeat 2 { s = 2*s }; sum(s)") == Values{24});
  CHECK(value("sum(x*y*sum(w))") == Values{216});
  CHECK(value("integrate(w)") == Values{12});
  CHECK(value("[sum(w*len(y)), sum(w*max(x)), sum(w*x[1]), sum(interp(w, y, y))]") ==
        Values{18, 18, 6, 6});
}

TEST_CASE("the derivative of a bare reduction runs over the same terms") {
  const Inputs inputs{{"w", on_device(Values{1, 2, 3})}, {"a", 2.0}};
  for (const Axes& axes : {four_by_three(), Axes{{"x", range(4)}}}) {
    CHECK(values("diff([sum(a*w), prod(a*w), nansum(a*w), mean(a*w), max(a*w)], a)", axes,
                 inputs) == Values{6, 72, 6, 2, 3});
    CHECK(values("diff(diff(sum((a*w - 1)^2), a), a)", axes, inputs) == Values{28});
  }
}

TEST_CASE("a term has the axes that it names, even if they fold away") {
  const Inputs inputs{{"w", on_device(Values{1, 2, 3})}};
  CHECK(values("m(s, n) = sum(w*s^n); [m(x, 0), m(x, 1)]", four_by_three(), inputs) ==
        Values{24, 36});
  CHECK(values("d = div(coords); [sum(w*d), sum(w*laplacian(x^2 + y^2)), sum(w + imag(x))]",
               four_by_three(), inputs) == Values{48, 96, 24});
}

TEST_CASE("a count over some axes but not all is refused") {
  const Inputs inputs{{"w", on_device(Values{1, 2, 3})}};
  for (const char* formula : {"sum(y)", "sum(y*w)", "nansum(index(y))", "prod(y)", "argmin(y)",
                              "sum(w[y])", "sum(w*rand())", "sum(sum(y*k for k in range(3)))",
                              "a = w; b = w; repeat 2 { a = b; b = y }; sum(a)"}) {
    CAPTURE(formula);
    CHECK_THAT(complaint(formula, four_by_three(), inputs),
               Contains("(... for y) or") && Contains("(... for x, y)"));
  }
  CHECK(values("[mean(y), max(x), sum(1), sum(x*w)]", four_by_three(), inputs) ==
        Values{2, 3, 12, 36});
  CHECK(values("sum(diff(x*y, x))", four_by_three()) == Values{24});
  CHECK(values("sum(x)", {{"x", range(4)}, {"y", Values{7}}}) == Values{6});
}

TEST_CASE("an array that would fit a reduced axis must say where it lies") {
  const Axes axes{{"x", Values{1, 2, 3}}, {"a", Values{1, 2, 3}}};
  const Inputs inputs{{"y", on_device(Values{2, 4, 6})}};
  for (const char* formula : {"sum((a*x - y)^2 for x)", "r = a*x - y; max(r for x)",
                              "integrate(y for x)", "sum(sum(k*x*y for k in range(20)) for x)"}) {
    CAPTURE(formula);
    CHECK_THAT(complaint(formula, axes, inputs), Contains("write y[x] or y[a]"));
  }
  CHECK_THAT(complaint("sum(a*x - y for x)", {axes[0], {"a", range(5)}}, inputs),
             Contains("write y[x] or y[a]"));
  CHECK(values("sum((a*x - y[x])^2 for x)", axes, inputs) == Values{14, 0, 14});
  CHECK(values("sum(x*y[a] for x)", axes, inputs) == Values{12, 24, 36});
  CHECK(values("sum(x*y for x)", axes, inputs, {.aligned = {"y"}}) == Values{12, 24, 36});
  CHECK(values("sum(x*y for x)", {{"x", range(4)}, axes[1]}, inputs) == Values{12, 24, 36});
  CHECK(values("sum(x*sum(y) for x)/144", axes, inputs) == Values{0.5});
}

TEST_CASE("any axis may be a subscript") {
  const Inputs inputs{{"u", squares()}};
  const Axis x = linspace(10, 20, 5);
  CHECK(values("u[x]", {{"x", x}}, inputs) == Values{0, 1, 4, 9, 16});
  CHECK(values("u[x]", {{"x", x.window(2, 4)}}, inputs) == Values{4, 9});
  CHECK(values("v[x] = u[x] + x", {{"x", x}}, inputs) == Values{10, 13.5, 19, 26.5, 36});
  CHECK_THAT(complaint("u[x]", {{"x", linspace(0, 1, 4)}}, inputs),
             Contains("the axis x has 4 points in all, but dimension 0 of u has extent 5"));
  CHECK_THAT(complaint("u[x+1]", {{"x", Values{0, 2}}}, inputs), Contains("index(x) or round(x)"));
  for (const Axis& whole : {Axis(Values{2, 0, 1, 4, 4}), linspace(4, 0, 5), linspace(-2, 2, 5)})
    CHECK_THAT(complaint("u[x]", {{"x", whole}}, inputs), Contains("round(x) for those"));
  CHECK(values("u[x]", {{"x", linspace(0, 4, 5)}}, inputs) == Values{0, 1, 4, 9, 16});
  CHECK(values("u[round(x)]", {{"x", Values{2, 0, 1}}}, inputs) == Values{4, 0, 1});
}

TEST_CASE("an array that could hold a vector's components is refused beside one") {
  const Inputs inputs{{"c", on_device(Values{10, 20})},
                      {"g", make_array({2, 4, 3}, [](const Point& at) { return at[0]; })},
                      {"u", make_array({2, 2}, [](const Point& at) { return at[1]; })}};
  const Axes square = counting_axes({2, 2});
  for (const char* formula : {"coords - c", "hypot(2*c, coords)", "c > 0 ? coords : 0"}) {
    CAPTURE(formula);
    CHECK_THAT(complaint(formula, square, inputs), Contains("write c[:]"));
  }
  CHECK_THAT(complaint("coords - c", four_by_three(), inputs), Contains("write c[:]"));
  CHECK_THAT(complaint("c - [1, 2]", {}, inputs), Contains("write c[:]"));
  CHECK_THAT(complaint("g - grad(x*y)", four_by_three(), inputs), Contains("write g[:, x, y]"));
  CHECK(values("sum(g[:, x, y] - grad(x*y))", four_by_three(), inputs).at(11) == 1 - 3 - 3);
  CHECK(values("coords*u", square, inputs) == Values{0, 0, 0, 1, 0, 1, 0, 1});
  CHECK(values("[c, 2*c]*c", {}, inputs) == Values{100, 400, 200, 800});
  CHECK(values("[1, 2]*sum(c)", {}, inputs) == Values{30, 60});
}

TEST_CASE("a stencil's result keeps its indices, or the use is refused") {
  const Inputs inputs{{"u", squares()}, {"w", on_device(Values{1, 1, 1})}};
  const std::string stencils =
      "f[i] = u[i+1] - u[i]; b[i] = u[i] - u[i-1]; d[i] = u[i+1] - u[i-1]; ";
  for (const char* use : {"f - b", "b - f", "d[argmax(d)]", "d*w", "sum(f*b)"}) {
    CAPTURE(use);
    CHECK_THAT(complaint(stencils + use, {}, inputs), Contains("starts at index 1"));
  }
  CHECK_THAT(complaint(stencils + "d*x", {{"x", range(3)}}, inputs), Contains("on the axis x"));
  CHECK(values(stencils + "d*x", {{"x", range(5).window(1, 4)}}, inputs) == Values{4, 16, 36});
  CHECK(values(stencils + "[sum(d), max(d*d), d[argmax(d[i] for i)]]", {}, inputs) ==
        Values{24, 144, 12});
  CHECK_THAT(complaint(stencils + "sum(d)/len(d)", {}, inputs), Contains("either count"));

  const auto into = [&](const char* formula, std::size_t length) {
    return values(formula, {}, inputs, {.out = on_device(Values(length, -9))});
  };
  CHECK_THAT(refusal([&] { into("d[i] = u[i+1] - u[i-1]", 3); }).what(),
             Contains("i = 0 or i = 1"));
  CHECK_THAT(refusal([&] { into("d[i] = u[i] - u[i-1]", 4); }).what(), Contains("i = 0 or i = 1"));
  CHECK_THAT(complaint("d[i] = w[i]*(u[i+1] - 2*u[i] + u[i-1])", {}, inputs),
             Contains("i = 0 or i = 1"));
  CHECK_THAT(complaint("d[i] = w[i]*(u[i+1] - u[i-1])", {}, inputs), Contains("i = 0 or i = 1"));
  CHECK_THAT(refusal([&] { into("d[i] = u[i+1] - u[i]", 2); }).what(), Contains("has extent 2"));
  CHECK_THAT(refusal([&] { into("d[i] = u[i+1] - u[i]", 50); }).what(), Contains("has extent 50"));
  CHECK(into("d[i] = u[i+2] - u[i]", 3) == Values{4, 8, 12});
  CHECK(into("d[i] = u[i-1]", 5) == Values{-9, 0, 1, 4, 9});
}

TEST_CASE("the arrays of a staggered grid need not agree in extent") {
  const Array e = squares();
  const Array h = on_device(Values(4, 1));
  CHECK(values("H[i] += E[i+1] - E[i]", {}, {{"E", e}}, {.out = h}) == Values{2, 4, 6, 8});
  CHECK(values("E[i] += H[i] - H[i-1]", {}, {{"H", h}}, {.out = e}) == Values{0, 3, 6, 11, 16});
  CHECK(values("v[i] = (E[i+1] - E[i])*H[i]", {}, {{"E", e}, {"H", h}}) == Values{6, 12, 30, 40});
  CHECK_THAT(complaint("v[i] = E[i]*H[i]", {}, {{"E", e}, {"H", h}}), Contains("has extent 5"));
  // A read in a branch narrows nothing, so it relies on the extents to agree.
  CHECK_THAT(complaint("E[i] = H[i-1] + (i > 1 ? H[i] : 0)", {}, {{"H", h}}, {.out = e}),
             Contains("has extent 5"));
}
