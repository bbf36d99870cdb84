// A list of boxes gives what a run of each would, in one launch on a GPU.
#include <bit>
#include <thread>

#include <gridjit/gridjit.h>

#include "tests/support/driver.hpp"
#include "tests/support/suite.hpp"

#include "tests/stand_in/control.hpp"

using namespace gridjit;
using namespace support;

namespace {

using Boxes = std::vector<Kernel::Box>;
/// The inputs and axes of the box with this number.
using MakeBox = std::function<Kernel::Box(std::int64_t)>;

Array filled(const Shape& shape, double value, DType dtype = DType::Float64) {
  return make_array(shape, [=](const Point&) { return value; }, dtype);
}

Kernel::Box box_of(Inputs inputs, Axes axes = {}) {
  return {.out = {}, .inputs = std::move(inputs), .axes = std::move(axes)};
}

/// The first list is planned, and the others replay it with other scalars.
void check_against_runs(const Kernel& kernel, std::int64_t count, const MakeBox& make,
                        bool takes_time = false) {
  for (const double time : {0.25, -3.0, 0.5}) {
    const Inputs shared = takes_time ? Inputs{{"t", time}} : Inputs{};
    Boxes boxes;
    std::vector<std::pair<Array, Array>> due;
    for (std::int64_t number = 0; number < count; ++number) {
      Kernel::Box& box = boxes.emplace_back(make(number));
      Inputs all = shared;
      all.insert(all.end(), box.inputs.begin(), box.inputs.end());
      for (const auto& [name, alone] : kernel.eval_all(all, {.axes = box.axes, .seed = 7})) {
        due.emplace_back(filled(alone.shape(), 99, alone.dtype()), alone);
        box.out.add(name, due.back().first);
      }
    }
    kernel.run_boxes(boxes, shared, {.seed = 7});
    for (const auto& [together, alone] : due) CHECK_SAME(flat(together), flat(alone));
  }
}

/// Its values are no small whole numbers, so that the order of a sum shows.
Array uneven(const Shape& shape, std::int64_t seed) {
  return make_array(shape, [field = scrambled(seed)](const Point& at) { return field(at) / 7; });
}

Boxes blocks_of(const Array& whole, std::int64_t side) {
  Boxes boxes;
  for (std::int64_t i = 0; i < whole.shape()[0]; i += side) {
    for (std::int64_t j = 0; j < whole.shape()[1]; j += side)
      boxes.push_back({.out = whole, .region = {{i, i + side}, {j, j + side}}});
  }
  return boxes;
}

}  // namespace

TEST_CASE("boxes on windows of a grid have the bits of their own runs") {
  const Axis x = periodic(0, 6, 40);
  const Axis y = geomspace(1, 9, 300);
  const auto make = [&](std::int64_t n) {
    // One is empty, one is a line, and one goes round its axis twice.
    const std::int64_t rows = n == 3 ? 0 : n == 4 ? 1 : n == 5 ? 90 : 5 + n;
    return box_of({},
                  {{"x", x.window(3 * n - 2, 3 * n - 2 + rows)}, {"y", y.window(n, 9 + 17 * n)}});
  };
  const auto formula =
      GENERATE(as<std::string>{}, "sin(x - t)*exp(-y)", "[x*t, y, rand()]", "exp(1im*x*t)/y");
  CAPTURE(formula);
  check_against_runs(engine().compile(formula, {{"x", x}, {"y", y}}), 13, make, true);
}

TEST_CASE("boxes of arrays have the bits of their own runs") {
  const auto planes = [](std::int64_t n) { return box_of({{"u", uneven({20 + n, 70 - n}, n)}}); };
  const auto formula = GENERATE(
      as<std::string>{}, "v[i,j] = u[i,j] + t*(u[wrap(i-1),j] - u[i,clamp(j+1)])", "u - t*mean(u)",
      "a[i] = sum(u[i,j] for j); b[j] = t*max(u[i,j] for i)", "v[j,i] = t*u[i,j]",
      "v[i,j] = t*cumsum(u[i,j] for j)", "h[j] = t*sum(u[i,j]^2 for i if u[i,j] > 0)");
  CAPTURE(formula);
  check_against_runs(engine().compile(formula), 5, planes, true);
}

TEST_CASE("boxes take long sums, products of matrices, gathers and scatters") {
  check_against_runs(engine().compile("sum(u)"), 3, [](std::int64_t n) {
    return box_of({{"u", uneven({n == 1 ? 50 : 70000 + n}, n)}});
  });
  check_against_runs(engine().compile("c[i,j] = sum(a[i,k]*b[k,j] for k)"), 2, [](std::int64_t n) {
    return box_of({{"a", uneven({64 + n, 70}, n)}, {"b", uneven({70, 65}, n + 5)}});
  });
  const auto listed = [](std::int64_t n) {
    return box_of(
        {{"u", uneven({40}, n)},
         {"k", make_array(
                   {40}, [=](const Point& at) { return static_cast<double>((at[0] * 7 + n) % 40); },
                   DType::Int32)}});
  };
  check_against_runs(engine().compile("v[i] = u[k[i]]"), 4, listed);
  check_against_runs(engine().compile("v[i] = 0*u[i]; v[k[i]] += u[i]"), 4, listed);
}

TEST_CASE("boxes may be regions of one array, and update their own elements") {
  const Axes axes{{"x", linspace(0, 1, 24)}, {"y", linspace(-1, 1, 36)}};
  const Array whole = filled({24, 36}, 99);
  engine().compile("x + 10*y", axes).run_boxes(blocks_of(whole, 6));
  CHECK_SAME(flat(whole), values("x + 10*y", axes));

  const Values doubled = values("2*u", {}, {{"u", whole}});
  const Kernel twice = engine().compile(GENERATE("2*u", "u[i,j] *= 2"), {}, {"u"});
  twice.run_boxes(blocks_of(whole, 12), {{"u", whole}});
  CHECK_SAME(flat(whole), doubled);
}

TEST_CASE("each box may step its own array in place") {
  const std::string step = "u[i] += 0.25*(u[i-1] - 2*u[i] + u[i+1])";
  // Copies of the longer ones are too large to hold all at once.
  const std::int64_t length = backend().is_fast() ? GENERATE(50, 1500000) : 50;
  Boxes boxes;
  std::vector<Array> expected;
  for (std::int64_t n = 0; n < 6; ++n) {
    const Array u = eval("sin(n*x)", {{"x", range(length)}}, {{"n", n}});
    const Array& copy = expected.emplace_back(eval("u", {}, {{"u", u}}));
    for (int time = 0; time < 2; ++time) eval(step, {}, {{"u", copy}}, {.out = copy});
    boxes.push_back({u, {{"u", u}}});
  }
  const Kernel kernel = engine().compile(step, {}, {"u"});
  kernel.run_boxes(boxes);
  kernel.run_boxes(boxes);
  for (std::size_t n = 0; n < boxes.size(); ++n)
    CHECK_SAME(flat(*boxes[n].inputs[0].array()), flat(expected[n]));
}

TEST_CASE("boxes take loops that the host runs, before and after their first result") {
  const std::string loop =
      GENERATE("repeat 140 { s = mean(cos(u[k]*s) for k) }",
               "repeat 50 while s < 40 { s = s + max(abs(u[k]) + s/9 for k) }");
  check_against_runs(engine().compile("v[i] = 2*u[i]; s = 1; " + loop + "; w[i] = u[i]*s"), 2,
                     [](std::int64_t n) { return box_of({{"u", uneven({1100}, n)}}); });
}

TEST_CASE("a box that writes what another touches is refused") {
  const Array whole = uneven({12, 12}, 1);
  const Values before = flat(whole);
  const auto complaint_of = [&](std::string_view formula, const Boxes& boxes) {
    const Kernel kernel = engine().compile(formula, {}, {"u"});
    return std::string(refusal([&] { kernel.run_boxes(boxes, {{"u", whole}}); }).what());
  };
  CHECK_THAT(complaint_of("v[i,j] = u[i,clamp(j+1)]", blocks_of(whole, 6)),
             Contains("writes the out of v where boxes[") && Contains("reads u"));
  const Array other = filled({12, 12}, 99);
  Boxes overlapping = blocks_of(other, 6);
  overlapping[3].region = {{6, 12}, {5, 12}};
  // The second time, their plans are known.
  for (int time = 0; time < 2; ++time)
    CHECK_THAT(complaint_of("2*u", overlapping),
               Contains("boxes[2] writes out where boxes[3] writes"));
  CHECK_SAME(flat(whole), before);
  CHECK_SAME(flat(other), Values(144, 99));

  // A halo that reaches one element into a neighbour, and one that stops short of it.
  const Kernel ahead = engine().compile("v[i] = u[i+k]", {}, {"u", "k"});
  const Array line = eval("x", {{"x", linspace(0, 11, 12)}});
  const Boxes apart{{.out = line, .region = {{0, 3}}}, {.out = line, .region = {{5, 8}}}};
  ahead.run_boxes(apart, {{"u", line}, {"k", 2}});
  CHECK_SAME(flat(line), Values{2, 3, 4, 3, 4, 7, 8, 9, 8, 9, 10, 11});
  CHECK_THAT(refusal([&] { ahead.run_boxes(apart, {{"u", line}, {"k", 3}}); }).what(),
             Contains("boxes[1] writes the out of v where boxes[0] reads u"));
}

TEST_CASE("boxes may write a row and a column of one array, unless they cross") {
  const Array whole = filled({4, 4}, 0);
  const auto line = [&](std::ptrdiff_t first, std::int64_t step) {
    return View(static_cast<double*>(whole.data()) + first, DType::Float64, {3}, {8 * step},
                whole.device());
  };
  const Kernel fill = engine().compile("a + x", {{"x", range(3)}});
  const Kernel::Box row{line(5, 1), {{"a", 10}}};
  const Kernel::Box column{line(0, 4), {{"a", 20}}};
  fill.run_boxes(Boxes{row, column});
  fill.run_boxes(Boxes{column, row});
  CHECK_SAME(flat(whole), Values{20, 0, 0, 0, 21, 10, 11, 12, 22, 0, 0, 0, 0, 0, 0, 0});
  CHECK_THAT(refusal([&] { fill.run_boxes(Boxes{row, {line(3, 4), {{"a", 30}}}}); }).what(),
             Contains("boxes[0] writes out where boxes[1] writes"));
}

TEST_CASE("boxes call native functions, and their scalars may change their ranges") {
  const Engine own = engine().with_definitions(Definitions().add_native(
      "third", [](double s) { return s / 3; },
      "__device__ double third(double s) { return s / 3; }"));
  std::int64_t made = 0;
  check_against_runs(
      own.compile("v[i] = third(u[i+k]) - u[i]", {}, {"u", "k"}), 5,
      [&](std::int64_t n) { return box_of({{"u", uneven({30}, n)}, {"k", ++made % 3}}); });
}

TEST_CASE("a refusal names its box, and leaves the outs of all untouched") {
  const Kernel gather = engine().compile("v[i] = u[k[i]]");
  const Inputs table{{"u", on_device(Values{5, 6, 7})}};
  const Array first = filled({2}, 99);
  const auto list_with = [&](Kernel::Box last) {
    return Boxes{{first, {{"k", on_device(Signed{2, 0})}}}, std::move(last)};
  };
  const auto refusal_with = [&](Kernel::Box last) {
    return refusal([&] { gather.run_boxes(list_with(last), table); });
  };
  const Inputs good{{"k", on_device(Signed{1, 1})}};
  const Error outside = refusal_with({filled({2}, 0), {{"k", on_device(Signed{1, 3})}}});
  CHECK(outside.kind() == ErrorKind::Bounds);
  CHECK(outside.span().has_value());
  CHECK_THAT(std::string(outside.cause()), Catch::StartsWith("boxes[1]: "));
  CHECK_THAT(refusal_with({filled({5}, 0), good}).what(), Contains("boxes[1]: "));
  CHECK_THAT(refusal_with({{}, good}).what(), Contains("boxes[1]: run needs an out"));
  CHECK_THAT(refusal_with({filled({2}, 0), {good[0], table[0]}}).what(), Contains("twice"));
  if (backend().device.is_cuda()) {
    Values on_host(2);
    CHECK_THAT(refusal_with({on_host, good}).what(), Contains("but boxes[0] is on cuda"));
  }
  CHECK_SAME(flat(first), Values{99, 99});
  gather.run_boxes(list_with({filled({2}, 0), good}), table);
  CHECK_SAME(flat(first), Values{7, 5});
  gather.run_boxes({}, table);

  const Kernel steps = engine().compile("repeat 3 { u[i] = u[i]/2 }", {}, {"u"});
  CHECK_THAT(refusal([&] { steps.run_boxes(Boxes{{first, {{"u", first}}}}); }).what(),
             Contains("no loop over arrays"));
}

TEST_CASE("C takes a list of boxes, which may share an out") {
  const auto new_arguments = [] {
    gridjit_arguments* made = nullptr;
    REQUIRE(gridjit_arguments_create(&made) == GRIDJIT_OK);
    return std::shared_ptr<gridjit_arguments>(made, gridjit_free);
  };
  const Array line = eval("1.0*x", {{"x", range(6)}});
  const std::string device = backend().device.name();
  const gridjit_view view{.data = line.data(),
                          .dtype = GRIDJIT_FLOAT64,
                          .rank = 1,
                          .shape = line.shape().data(),
                          .order = GRIDJIT_ORDER_C,
                          .byte_strides = nullptr,
                          .device = device.c_str(),
                          .struct_size = 0};
  const auto shared = new_arguments();
  gridjit_set_array(shared.get(), "u", &view);
  gridjit_set_out(shared.get(), nullptr, &view);
  const std::array owned{new_arguments(), new_arguments()};
  gridjit_set_scalar(owned[0].get(), "a", 10);
  gridjit_set_option(owned[0].get(), "region", "1:3");
  gridjit_set_scalar(owned[1].get(), "a", -1);
  gridjit_set_option(owned[1].get(), "region", "4:");
  const std::array<const gridjit_arguments*, 2> boxes{owned[0].get(), owned[1].get()};

  gridjit_engine* own_engine = nullptr;
  gridjit_kernel* kernel = nullptr;
  REQUIRE(gridjit_engine_create(nullptr, &own_engine) == GRIDJIT_OK);
  REQUIRE(gridjit_compile(own_engine, "a*u", nullptr, &kernel) == GRIDJIT_OK);
  CHECK(gridjit_kernel_run_boxes(kernel, shared.get(), 2, boxes.data()) == GRIDJIT_OK);
  CHECK(gridjit_kernel_run_boxes(kernel, shared.get(), 2, nullptr) == GRIDJIT_ERROR_ARGUMENT);
  gridjit_set_option(owned[1].get(), "math", "fast");
  CHECK(gridjit_kernel_run_boxes(kernel, shared.get(), 2, boxes.data()) == GRIDJIT_ERROR_ARGUMENT);
  CHECK_THAT(gridjit_error_message(), Contains("boxes[1]: a box takes no option but region"));
  CHECK_SAME(flat(line), Values{0, 10, 20, 3, -4, -5});
  gridjit_free(kernel);
  gridjit_free(own_engine);
}

TEST_CASE("boxes draw fresh random numbers unless they have a seed") {
  const Kernel noise = engine().compile("rand()", {{"x", range(8)}});
  const Array a = filled({8}, 0);
  const Array b = filled({8}, 0);
  noise.run_boxes(Boxes{{a}, {b}});
  CHECK(flat(a) != flat(b));
}

TEST_CASE("a list of boxes can be followed and stopped") {
  const Axes axes{{"x", linspace(0, 1, 24)}, {"y", linspace(-1, 1, 36)}};
  const Array whole = filled({24, 36}, 99);
  const auto run_with = [&](const Options& options) {
    engine().compile("x + 10*y", axes).with_options(options).run_boxes(blocks_of(whole, 6));
  };
  Values shares;
  run_with({.progress = [&](double share) { shares.push_back(share); }});
  CHECK(std::ranges::is_sorted(shares));
  CHECK(std::ranges::count(shares, 1.0) == 1);

  // The host is asked by the clock, so the list grows until it lasts long enough.
  const Array line = Array::empty({1 << 20}, DType::Float64, Order::C, backend().device);
  const Kernel ramp =
      engine().compile("2*x", {{"x", range(1 << 20)}}).with_options({.should_stop = [] {
        return true;
      }});
  Boxes points;
  const auto run_ever_more = [&] {
    for (std::int64_t n = 0; n < 1 << 20; ++n) {
      points.push_back({.out = line, .region = {{n, n + 1}}});
      if (std::has_single_bit(points.size())) ramp.run_boxes(points);
    }
  };
  CHECK(refusal(run_ever_more).kind() == ErrorKind::Cancelled);
}

TEST_CASE("threads may run lists of one kernel at once", "[threads]") {
  const Axes axes{{"x", linspace(0, 1, 96)}, {"y", linspace(-1, 1, 96)}};
  const Kernel kernel = engine().compile("sin(t*x*y)", axes);
  const std::vector<Array> wholes{filled({96, 96}, 0), filled({96, 96}, 0), filled({96, 96}, 0)};
  {
    std::vector<std::jthread> threads;
    for (std::size_t n = 0; n < wholes.size(); ++n) {
      threads.emplace_back([&, n] {
        for (int time = 0; time < 3; ++time)
          kernel.run_boxes(blocks_of(wholes[n], 16), {{"t", 0.5 + static_cast<double>(n)}});
      });
    }
  }
  for (std::size_t n = 0; n < wholes.size(); ++n)
    CHECK_SAME(flat(wholes[n]), flat(kernel.eval({{"t", 0.5 + static_cast<double>(n)}})));
}

TEST_CASE("all boxes share each launch", "[cuda][stand-in]") {
  const auto launches = [](std::string_view formula, const Shape& out) {
    Boxes boxes;
    for (std::int64_t n = 0; n < 40; ++n) {
      const Shape shape{20 + n % 3, 30};
      boxes.push_back({filled(out.empty() ? shape : out, 0), {{"u", uneven(shape, n)}}});
    }
    const std::size_t before = DRIVER_FUNCTION(stand_in_calls)("cuLaunchKernel");
    engine().compile(formula).run_boxes(boxes, {{"t", 0.5}});
    return DRIVER_FUNCTION(stand_in_calls)("cuLaunchKernel") - before;
  };
  CHECK(launches("v[i,j] = u[i,j] + t*(u[wrap(i-1),j] - u[i,clamp(j+1)])", {}) == 1);
  CHECK(launches("u - t*mean(u)", {}) == 2);
}

TEST_CASE("a list of boxes that would run too long takes several launches", "[cuda][stand-in]") {
  const Kernel kernel = engine().compile("s = x; repeat n while s < 0 { s = sin(s) }; s",
                                         {{"x", linspace(0, 1, 1 << 17)}});
  const Array out = Array::empty({1 << 17}, DType::Float64, Order::C, "cuda:1");
  Boxes boxes;
  for (std::int64_t first = 0; first < 1 << 17; first += 1 << 10)
    boxes.push_back({.out = out, .region = {{first, first + (1 << 10)}}});
  const std::size_t before = DRIVER_FUNCTION(stand_in_calls)("cuLaunchKernel");
  kernel.run_boxes(boxes, {{"n", 100}});
  const std::size_t launches = DRIVER_FUNCTION(stand_in_calls)("cuLaunchKernel") - before;
  CHECK((launches > 2 && launches <= 8));
  CHECK_SAME(flat(out), values("x", {{"x", linspace(0, 1, 1 << 17)}}));
}

TEST_CASE("a list of boxes on a stream returns once it is queued", "[cuda]") {
  const OwnStream stream;
  const Kernel kernel = engine().compile("u - t*mean(u)");
  Boxes boxes;
  std::vector<Array> outs;
  for (std::int64_t n = 0; n < 4; ++n)
    boxes.push_back({outs.emplace_back(filled({20, 30}, 0)), {{"u", uneven({20, 30}, n)}}});
  kernel.run_boxes(boxes, {{"t", 0.5}}, {.stream = stream.get()});
  if (backend().is_stand_in) CHECK(DRIVER_FUNCTION(stand_in_queued)() > 0);
  boxes.clear();  // The inputs must outlast their owners.
  for (std::int64_t n = 0; n < 4; ++n) {
    CHECK_SAME(flat(outs[static_cast<std::size_t>(n)]),
               flat(kernel.eval({{"u", uneven({20, 30}, n)}, {"t", 0.5}})));
  }
}
