// Statements that would quietly lose or invent elements are refused.
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

Inputs one_two_three() { return {{"u", on_device(Values{1, 2, 3})}}; }

Options into_nines(const Shape& shape) {
  return {.out = make_array(shape, [](const Point&) { return 9; })};
}

}  // namespace

TEST_CASE("a recurrence is refused where it would read what out held") {
  const Inputs inputs = one_two_three();
  for (const char* formula :
       {"c[0] = u[0]; c[i] = c[i-1] + u[i]", "c[-1] = 0; c[i] = c[i+1]*u[i]",
        "c[0] = 1; c[i] = i > 0 ? c[i-1] : c[i]", "c[0] = 1; c[i] = c[clamp(i-1)] + u[i]",
        "c[i] = c[i-1] + u[i]", "c[i] = 0; c[0] = u[0]; c[i] = c[i-1] + u[i]",
        "c[i] = 1; c[i] = c[i-1] + c[i-2]"}) {
    CAPTURE(formula);
    CHECK_THAT(complaint(formula, {}, inputs, into_nines({3})), Contains("running sum"));
  }
  CHECK_THAT(complaint("c[0,j] = 1; c[i,j] = 2*c[i-1,j]", {}, {}, into_nines({3, 2})),
             Contains("running sum"));
  CHECK_THAT(complaint("c[0] = u[0]; c[i] = c[i-1] + u[i]", {}, inputs), Contains("running sum"));
  CHECK(values("c[i] = sum(j <= i ? u[j] : 0 for j)", {{"i", range(3)}}, inputs) ==
        Values{1, 3, 6});
}

TEST_CASE("a shifted read of what was written, or of data in out, is no recurrence") {
  const Inputs inputs = one_two_three();
  CHECK(values("v[0] = 5; v[i] = u[i] - u[i-1]; v[i] = v[i] + v[i-1]", {}, inputs,
               into_nines({3})) == Values{5, 6, 2});
  CHECK(values("v[0] += 1; v[i] = v[i-1]", {}, {}, into_nines({3})) == Values{10, 10, 9});
  CHECK(values("v[i] = 0; v[0] = 4; v[i] = (v[i-1] + v[i+1])/2", {}, {}, into_nines({3})) ==
        Values{4, 2, 0});
  const Array v = on_device(Values{1, 2, 4, 8});
  const char* relax = "v[0] = 0; v[i] = (v[i-1] + v[i+1])/2";
  CHECK(values(relax, {}, {{"v", v}}, {.out = v}) == Values{0, 2, 5, 8});
  CHECK_THAT(complaint(relax, {}, {{"v", v}}, into_nines({4})), Contains("no value of their own"));
}

TEST_CASE("a statement that overwrites all of an unread one is refused") {
  const Inputs inputs = one_two_three();
  for (const char* formula :
       {"v[i] = 2*u[i]; v[p] = 0", "v[0] = 0; v[i] = u[i]", "v[1] = 0; v[2] = 1; v[1] = 2",
        "v[i] = u[i-1] + u[i+1]; v[0] = 0; v[p] = 0", "v[i] += u[i]; v[p] = 0"}) {
    CAPTURE(formula);
    CHECK_THAT(complaint(formula, {}, inputs, into_nines({3})), Contains("overwrites all"));
  }

  CHECK(values("v[i] = u[i]; s = sum(v); v[i] = s", {}, inputs) == Values{6, 6, 6});
  CHECK(values("v[i,j] = 0; v[i,i] = 1", {}, {}, into_nines({2, 2})) == Values{1, 0, 0, 1});
  // These overwrite everything only by chance.
  CHECK(values("v[i] = 1; v[0] = 2; v[-1] = 3", {}, {}, into_nines({1})) == Values{3});
  CHECK(values("v[i] = 0; v[i] = u[i+k]", {}, {inputs[0], {"k", 0}}, into_nines({3})) ==
        Values{1, 2, 3});
}

TEST_CASE("a count whose input was forgotten does not become an index") {
  const Inputs inputs = one_two_three();
  for (const char* formula : {"v[end] = 0", "u[N] = u[N-1]", "v[i] = u[i]; v[Nx] += 1",
                              "v[i] = u[i]; v[n] = v[0]", "v[imax] = 0"}) {
    CAPTURE(formula);
    CHECK_THAT(complaint(formula, {}, inputs, into_nines({3})), Contains("write -1 for the last"));
  }
  CHECK(values("v[N] = u[N]; v[N] += 1", {}, inputs) == Values{2, 3, 4});
  CHECK(values("v[n] = 0", {}, {}, into_nines({2})) == Values{0, 0});
}

TEST_CASE("a negative constant counts from the end, and len and size give extents") {
  Inputs inputs = one_two_three();
  inputs.emplace_back("m", make_array({2, 5}, [](const Point& at) { return 10 * at[0] + at[1]; }));
  CHECK(values("v[i] = 2*u[i]; v[-1] = 0; v[0] = v[-2]", {}, inputs) == Values{4, 4, 0});
  CHECK(values("v[i] = u[i]; v[len(v) - 2] = 7", {}, inputs) == Values{1, 7, 3});
  CHECK(values("v[i] = u[len(u) - 1 - i]", {}, inputs) == Values{3, 2, 1});
  CHECK(values("[u[-1], m[-1, -2], [4, 5][-1], u[0] > 0 ? u[-3] : u[-4]]", {}, inputs) ==
        Values{3, 13, 5, 1});
  CHECK(values("[len(m), size(m, 1), size(m, -1), len([1, 2]), sum(k for k in range(len(u)))]", {},
               inputs) == Values{2, 5, 5, 2, 3});
  CHECK(values("x[-1] + len(x)", {{"x", Values{5, 7}}}) == Values{9, 9});
  CHECK_THAT(complaint("u[-4]", {}, inputs), Contains("has extent 3"));
  CHECK_THAT(complaint("u[k]", {}, {inputs[0], {"k", -1}}), Contains("reaches -1"));
  for (const char* formula : {"v[i] = u[-1-i]", "v[i] = u[-i]", "sum(u[i]*u[-i-1] for i)"})
    CHECK_THAT(complaint(formula, {}, inputs), Contains("write size(u, 0) - 1 - i"));
  CHECK(values("sum(u[i]*u[k-i] for i)", {}, {inputs[0], {"k", 0}}) == Values{1});
  CHECK_THAT(complaint("v[-1] = 0"), Contains("no end to count from"));
  CHECK_THAT(complaint("size(m, 2)", {}, inputs), Contains("count from 0"));
  CHECK_THAT(complaint("len(2*u)", {}, inputs), Contains("has a length"));
}

TEST_CASE("a real input does not capture an index") {
  Inputs inputs{{"u", make_array({2, 3}, [](const Point&) { return 1; })}, {"k", 1.0}};
  CHECK_THAT(complaint("v[i,k] = 2*u[i,k]", {}, inputs), Contains("could be meant as an index"));
  CHECK_THAT(complaint("v[k] = k^2", {}, inputs, into_nines({3})), Contains("as an index"));
  CHECK(values("v[k] = 0", {}, inputs, into_nines({3})) == Values{9, 0, 9});
  CHECK(values("v[i,k] = 2*u[i,k]", {}, {inputs[0], {"k", 1}}) == Values{2, 2});
}

TEST_CASE("a local does not silently replace an array input") {
  const Inputs inputs = one_two_three();
  CHECK_THAT(complaint("u = 1", {}, inputs), Contains("never read"));
  CHECK_THAT(complaint("u = 1; 2*u", {}, inputs), Contains("never read"));
  CHECK(values("u = u + 1; 2*u", {}, inputs) == Values{4, 6, 8});
}

TEST_CASE("a reduction over an input that was assigned in part is refused") {
  const Inputs inputs = one_two_three();
  for (const char* formula :
       {"u[0] += 1; sum(u)", "u[0] = u[1]; max(u[j] for j)", "u[i] += u[i-1]; u/mean(u)"}) {
    CAPTURE(formula);
    CHECK_THAT(complaint(formula, {}, inputs), Contains("should this take the rest too"));
  }
  CHECK(values("u[i] = u[i]; u[0] += 1; sum(u)", {}, inputs) == Values{7});
  CHECK(values("u[i] += u[i-1]; 2*u", {}, inputs) == Values{6, 10});
}
