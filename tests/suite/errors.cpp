// What is refused, and what the refusal says.
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

TEST_CASE("an error gives its place, a caret and a near name", "[once]") {
  const Error error = refusal([] { eval("σ = 1\nσ*wdith + 2", {}, {{"width", 2}}); });
  CHECK(error.kind() == ErrorKind::Name);
  const SourceSpan span = error.span().value_or(SourceSpan{});
  CHECK(std::tuple(span.line, span.column, span.offset, span.length) == std::tuple(2, 3, 10U, 5U));
  CHECK_THAT(error.what(), Contains("line 2, column 3") && Contains("did you mean 'width'?") &&
                               Contains("  σ*wdith + 2\n    ^"));
}

TEST_CASE("an error has a code and a subject", "[once]") {
  using enum ErrorCode;
  const auto [formula, code, subject] = GENERATE(table<const char*, ErrorCode, const char*>({
      {"2*θ", UnknownName, "θ"},
      {"sine(1)", UnknownFunction, "sine"},
      {"u[k]", UnboundIndex, "k"},
      {"v[i] = v[i-1]", NoValueYet, "v"},
      {"a = 1; repeat 2 { t = a; a = t }; t", NoValueYet, "t"},
      {"a; a = b; b = a", Cycle, "a"},
      {"u = 1", UnreadInput, "u"},
      {"u[0] = 5; sum(u)", UnreadInput, "u"},
      {"v[i,i] = u[i]", NeedsOut, "v"},
      {"sum(n^40 for n in range(99))", IntegerCheck, ""},
      {"1 +", Other, ""},
  }));
  CAPTURE(formula);
  const Values u{1, 2};
  const Error error = refusal([&, text = formula] { eval(text, {}, {{"u", View(u)}}); });
  CHECK(error.code() == code);
  CHECK(error.subject() == subject);
}

TEST_CASE("a description tells whole numbers from reals of the same type", "[once]") {
  const auto is_whole = [](const char* formula) {
    return engine().describe(formula, {}, {{"n", 3}, {"r", 3.0}}).results[0].is_whole;
  };
  for (const char* formula : {"2^10", "[n, 1]", "r > 1", "3^50"}) CHECK(is_whole(formula));
  for (const char* formula : {"1024.0", "[n, r]", "n/1", "1i", "v[0] = r; v[0] += 1"})
    CHECK_FALSE(is_whole(formula));
}

TEST_CASE("indices that are not in use at once share their places", "[once]") {
  const int count = GENERATE(70, 1000);
  // The local leaves k free and the function reduces over j, so both need places to themselves.
  std::string formula = "s = u[k]; f(c) = sum(c*u[j] for j); sum(s*f(1) for k)";
  formula += repeated(" + sum(i@*sum(u[i@]*f(i@_) for i@_ in range(3)) for i@)", count);
  const Values u{1, 2};
  CHECK(eval(formula, {}, {{"u", View(u)}}).item() == 9 + 18 * count);
}

TEST_CASE("too many indices at once are refused", "[once]") {
  std::string formula = "1";
  for (int n = 0; n < 63; ++n) formula = fmt::format("sum({} for i{} in range(1))", formula, n);
  CHECK_THAT(complaint(formula), Contains("the limit is 62"));
}

TEST_CASE("text with two readings is refused with both", "[once]") {
  const auto [formula, advice] = GENERATE(table<const char*, const char*>({
      {"1/2x", "1/(2*x) or (1/2)*x"},
      {"2^3x", "2^(3*x) or (2^3)*x"},
      {"1,5*x", "1.5"},
      {"x, 2*x", "[a, b]"},
      {"d = 1; 2d+1", "2*d+1"},
      {"j = 1; 2j", "2*j"},
      {"x>2 == x>3", "chain"},
      {"!x > 1", "(!x) > 1 or !(x > 1)"},
      {"if(x = 5, 1, 2)", "'=='"},
      {"(x>0)^(x>1)", "exclusive or"},
      {"i & 1", "bitand"},
      {"~i", "bitxor"},
      {"abs(i - 1) & 1", "bitand"},
      {"int(x)", "trunc(x) or round(x)"},
      {"np.max(x, 0)", "axis"},
      {"sum([x, x], 1)", "axis"},
      {"[1,0,0] × [0,1,0]", "cross(u, v)"},
      {"x²³", "x^23"},
      {"sum(n for n in 1:10)", "is 10 included"},
      {"k = 2\n-x^2", "new statement or a continuation"},
  }));
  CAPTURE(formula);
  CHECK_THAT(complaint(formula, {{"x", cells(0, 1, 2)}, {"i", range(2)}}), Contains(advice));
}

TEST_CASE("wrong text is refused with its cause", "[once]") {
  const auto [formula, cause] = GENERATE(table<const char*, const char*>({
      {" # nothing", "empty"},
      {"sin(x", "never closed"},
      {"x)", "closes no bracket"},
      {"x +* 2", "operand is missing"},
      {"x x", "operator is missing"},
      {"x ? 1", "has no ':'"},
      {"sqr(x)", "did you mean 'sqrt'"},
      {"atan2(x)", "takes 2 arguments, not 1"},
      {"f(a) = a; f(1, 2)", "takes 1 argument, not 2"},
      {"x = 5", "is an axis"},
      {"a; a = b; b = a", "a -> b -> a"},
      {"f(s) = f(s); f(1)", "recursion"},
      {"[1,2] + [1,2,3]", "2 and 3"},
      {"[[1], 2]", "do not nest"},
      {"[1, 2][2]", "which number 2"},
      {"while = 2", "reserved"},
      {"x $ 2", "U+0024"},
      {"x + \xff", "not UTF-8"},
  }));
  CAPTURE(formula);
  CHECK_THAT(complaint(formula, {{"x", cells(0, 1, 2)}}), Contains(cause));
}

TEST_CASE("each limit is named, and can be reached", "[once]") {
  CHECK(eval(nested("(", "1", ")", 1000)).item() == 1);
  CHECK_THAT(complaint(nested("(", "1", ")", 1001)), Contains("1,000"));
  CHECK(eval("1" + std::string((1U << 24U) - 1, ' ')).item() == 1);
  CHECK_THAT(complaint("1" + std::string(1U << 24U, ' ')), Contains("16 MiB"));
  CHECK(eval(repeated("1", 1999000, "+")).item() == 1999000);
  CHECK_THAT(complaint(repeated("1", 2000002, "+")), Contains("2,000,000"));
  CHECK_THAT(complaint(repeated("a=1", 1000001, ";")), Contains("1,000,000 statements"));
  CHECK(eval(repeated("-", 50000) + "1").item() == 1);

  CHECK_THAT(complaint(repeated("x // @.5", 600000, "+"), {{"x", Values{1}}}),
             Contains("2 million"));

  CHECK(refusal([&] { eval(doubling_calls("1")); }).kind() == ErrorKind::Limit);
}

TEST_CASE("a refused call writes nothing") {
  const Axes axes = counting_axes({4, 5});
  const Geometry geometry = dense_geometry(DType::Float64, {4, 5});
  const Canvas canvas(geometry);
  const Bytes before = canvas.read();
  const View out = canvas.view(geometry);
  CHECK_THAT(complaint("x0 + c", axes, {}, {.out = out}), Contains("unknown name 'c'"));
  CHECK_THAT(complaint("coords", axes, {}, {.out = out}),
             Contains("(4, 5)") && Contains("(2, 4, 5)"));
  CHECK_THAT(complaint("1", axes, {}, {.out = out, .dtype = DType::Int8}), Contains("int8"));
  CHECK_THAT(complaint("1", axes, {}, {.out = out, .region = {{}, {}, {}}}), Contains("3 slices"));
  CHECK_THAT(complaint("1", axes, {}, {.out = out, .threads = -2}), Contains("threads is -2"));
  CHECK_THAT(complaint("1", axes, {{"c", 1}, {"c", 2}}, {.out = out}), Contains("twice"));
  const View shared(out.data(), DType::Float64, {4, 5}, {8, 8}, out.device());
  CHECK_THAT(complaint("1", axes, {}, {.out = shared}), Contains("may share memory"));
  const Device other = out.device().is_cuda() ? "cpu" : "cuda";
  CHECK_THAT(complaint("1", axes, {}, {.out = out, .device = other}),
             Contains("the arrays are on"));
  CHECK(canvas.read() == before);
}

TEST_CASE("a result too large for memory is refused with its size") {
  const Error large = refusal([] { eval("1", counting_axes({100000, 100000, 1000})); });
  CHECK(large.kind() == ErrorKind::Memory);
  CHECK_THAT(large.what(), Contains("80") && Contains("TB"));
  CHECK(refusal([] { eval("1", counting_axes(Shape(32, 1000))); }).kind() == ErrorKind::Memory);
}

TEST_CASE("bad options are refused with their cause", "[once]") {
  CHECK_THROWS_WITH(Device("gpu"), Contains("auto, cpu, cuda"));
  CHECK_THROWS_WITH(parse_dtype("float16"), Contains("float32"));
  CHECK_THROWS_WITH(parse_region("1:2:3"), Contains("no steps"));
  CHECK_THROWS_WITH(parse_region("1:a"), Contains("whole number"));
  CHECK_THROWS_WITH(Engine({.cpu_target = "z80"}), Contains("unknown CPU target"));
  Options options;
  for (const OptionInfo& option : option_table()) {
    for (const std::string_view word : option.words) set_option(options, option.name, word);
  }
  CHECK(std::tuple(options.order, options.math, options.dtype, options.precision) ==
        std::tuple(Order::F, Math::Fast, std::optional(DType::Complex128),
                   std::optional<Precision>()));
  const Error bad = refusal([&] { set_option(options, "dtype", "half"); });
  CHECK(std::tuple(bad.code(), bad.subject()) == std::tuple(ErrorCode::BadOptionValue, "dtype"));
  CHECK(refusal([&] { set_option(options, "oder", "F"); }).code() == ErrorCode::UnknownOption);
  CHECK(parse_listing("ir") == Listing::Ir);
  Values three(3);
  CHECK_THROWS_WITH(View(three, {2, 2}), Contains("has 3"));
}
