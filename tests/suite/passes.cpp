// Single passes of the compiler, by what `show ir` prints before and after each.
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

std::string ir_of(std::string_view formula) {
  const Inputs inputs{{"u", on_device(Values(40, 1))}, {"k", on_device(Signed(40, 0))}};
  return engine().show(Listing::Ir, formula, {{"x", linspace(0, 1, 4)}}, inputs);
}

/// It starts with a line break, as a raw string does. A pass that changes nothing has only that.
std::string ir_after(std::string_view pass, std::string_view formula) {
  const std::string listing = ir_of(formula);
  const std::size_t title = listing.find(fmt::format("# after {}", pass));
  REQUIRE(title != std::string::npos);
  const std::size_t begin = listing.find('\n', title);
  return listing.substr(begin, listing.find("\n\n", begin) + 1 - begin);
}

}  // namespace

TEST_CASE("show ir lists every pass in order, and only what it changes", "[once]") {
  CHECK(ir_of("-x") == R"(# after build
%0 = - x : real {x}
%1 = store(@result, %0)

# after infer_types: no change

# after expand_vectors: no change

# after bind_draws: no change

# after differentiate: no change

# after expand_numbers
%0 = coordinate #0 : f64
%1 = negate %0 : f64
store result.1 = %1 : float64

# after bind_indices
%0 = coordinate #0 : f64
%1 = negate %0 : f64
store result.1 = %1 : float64
  for x

# after insert_checks: no change

)");
}

TEST_CASE("build inlines functions and shares equal calls, but folds nothing", "[once]") {
  CHECK(ir_after("build", "f(t) = t*t; g(t) = f(t) + f(t); g(x) - g(x)") == R"(
%0 = x * x : real {x}
%1 = %0 + %0 : real {x}
%2 = %1 - %1 : real {x}
%3 = store(@result, %2)
)");
}

TEST_CASE("build keeps apart the equal calls that draw a random number", "[once]") {
  CHECK(ir_after("build", "f(t) = t*rand(); f(x) - f(x)") == R"(
%0 = rand 0() : real
%1 = x * %0 : real {x}
%2 = rand 1() : real
%3 = x * %2 : real {x}
%4 = %1 - %3 : real {x}
%5 = store(@result, %4)
)");
}

TEST_CASE("infer_types widens a loop's state to a fixed point", "[once]") {
  // It takes two rounds: b is complex only because a is.
  const char* formula = "a = 0; b = 0; repeat 3 { b = b + a; a = x*1i }; b";
  CHECK_THAT(ir_after("build", formula), Contains("final(%6, %1) : real {x}"));
  CHECK(ir_after("infer_types", formula) == R"(
%0 = count(3)
%1 = carried(0) : complex {loop 1}
%2 = complex(0.0, 1.0) : complex
%3 = x * %2 : complex {x}
repeat {
  %4 = carried(0) : complex {loop 1}
  %5 = %1 + %4 : complex {loop 1}
}
%6 = loop(%0, true, true, %1, 0, %5, %4, 0, %3) : tuple {x}
%7 = final(%6, %1) : complex {x}
%8 = store(@result, %7)
)");
}

TEST_CASE("expand_vectors leaves scalars", "[once]") {
  const char* formula = "dot([x, 1], [2, x])";
  CHECK_THAT(ir_after("build", formula), Contains("vector(x, 1) : real[2] {x}"));
  CHECK(ir_after("expand_vectors", formula) == R"(
%0 = x * 2 : real {x}
%1 = 1 * x : real {x}
%2 = %0 + %1 : real {x}
%3 = store(@result, %2)
)");
}

TEST_CASE("bind_draws gives a draw the indices of the points that use it", "[once]") {
  const char* formula = "x*sum(rand() for j in range(30))";
  CHECK_THAT(ir_after("expand_vectors", formula), Contains("rand 0() : real {j}\n"));
  CHECK(ir_after("bind_draws", formula) == R"(
%0 = count(30)
%1 = for j(%0)
for {
  %2 = rand 0() : real {j, x}
}
%3 = reduce sum(%2, %1) : tuple {x}
%4 = component 0(%3) : real {x}
%5 = x * %4 : real {x}
%6 = store(@result, %5)
)");
}

TEST_CASE("a draw has the indices of its reduction even if no operator takes it", "[once]") {
  CHECK_THAT(ir_after("infer_types", "sum(u[j]*interp(rand(), [0, 1], [2, 3]) for j)"),
             Contains("rand 0() : real {j}"));
}

TEST_CASE("differentiate sees a complex call whole", "[once]") {
  const char* formula = "diff(sin(x*1i), x)";
  CHECK_THAT(ir_after("expand_vectors", formula), Contains("diff(%2, x) : complex {x}"));
  CHECK(ir_after("differentiate", formula) == R"(
%0 = complex(0.0, 1.0) : complex
%1 = x * %0 : complex {x}
%2 = sin(%1) : complex {x}
%3 = to_float(%1) : complex {x}
%4 = cos(%3) : complex {x}
%5 = %4 * %0 : complex {x}
%6 = to_float(%5) : complex {x}
%7 = derivative(%5, %6, x, %2, %2) : complex {x}
%8 = store(@result, %7)
)");
}

TEST_CASE("expand_numbers takes complex numbers apart, and folds constants", "[once]") {
  CHECK(ir_after("expand_numbers", "complex(x, 1 + 2) - complex(4, x)") == R"(
%0 = coordinate #0 : f64
%1 = subtract %0, 4.0 : f64
%2 = subtract 3.0, %0 : f64
store result.1 = %1, %2 : complex128
)");
}

TEST_CASE("equal sums are one", "[once]") {
  CHECK(ir_after("expand_numbers", "sum(u[j] for j)*x - sum(u[j] for j)") == R"(
%0 = position #61 : int
%1 = element u.0 %0 : f64
%2 = reduce sum %1 : f64
%3 = coordinate #0 : f64
%4 = multiply %2, %3 : f64
%5 = subtract %4, %2 : f64
store result.1 = %5 : float64
)");
}

TEST_CASE("bind_indices finds each subscript, and whether a choice guards it", "[once]") {
  CHECK_THAT(ir_after("bind_indices", "v[i] = k[i] + (i > 0 ? u[i-1] : 0)"), Catch::EndsWith(R"(
  for i
  writes dimension 0 of v.1
  reads dimension 0 of k.0
  reads dimension 0 of u.0, guarded
)"));
}

TEST_CASE("insert_checks checks in a kernel only what a call cannot settle", "[once]") {
  CHECK(ir_after("insert_checks", "v[i] = u[i+1]") == "\n");
  // The error value passes through the same choice as the element.
  const std::string listing = ir_after("insert_checks", "v[i] = i > 0 ? u[k[i]] : 0");
  CHECK_THAT(listing, Contains("%1 = less 0, %0 : bool\n"));
  CHECK_THAT(listing, Contains(R"(
%17 = select %1, %16, 0 : int
%18 = element u.0 %6 : f64
%19 = select %1, %18, 0.0 : f64
check %17
store v.1 = %19 : float64
)"));
}
