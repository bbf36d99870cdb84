// Random programs on random grids, against their syntax trees. GRIDJIT_TEST_PROGRAMS sets how many.
#include <cmath>

#include "tests/support/random_program.hpp"
#include "tests/support/smooth_program.hpp"
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

std::uint64_t count_programs(std::uint64_t usual) {
  const char* setting = std::getenv("GRIDJIT_TEST_PROGRAMS");
  return setting != nullptr ? std::stoull(setting) : backend().is_stand_in ? usual / 5 : usual;
}

/// Axes x0, x1 and so on, an array u on all of them, an array w on the last, and a region.
struct Trial {
  Trial(Random& random, ProgramKind kind) {
    const DType dtype = kind.is_single ? DType::Float32 : DType::Float64;
    const auto number = [&] {
      return kind.is_exact && random.one_in(4)
                 ? random.pick<double>(
                       {0, -0.0, 1, -1, 2.5, -0.5, 1e-40, 1e-310, 1e30, INFINITY, -HUGE_VAL, NAN})
                 : random.real(-3, 3);
    };
    const auto numbers = [&](std::int64_t count) {
      Values all;
      while (std::ssize(all) < count)
        all.push_back(kind.is_single ? static_cast<float>(number()) : number());
      return all;
    };
    const auto rank = static_cast<std::size_t>(random.whole(1, 4));
    const auto longest = static_cast<std::size_t>(random.whole(0, 9)) % rank;
    for (std::size_t d = 0; d < rank; ++d) {
      shape.push_back(d == longest ? random.pick({1, 8, 31, 33, 70, 131})
                                   : random.pick({1, 2, 3, 5}));
      const std::int64_t begin = random.one_in(2) ? 0 : random.whole(0, shape[d] / 2);
      const std::int64_t end = random.one_in(2) ? shape[d] : random.whole(begin + 1, shape[d]);
      options.region.emplace_back(begin, end);
      first.push_back(begin);
      part.push_back(end - begin);
      names.push_back(fmt::format("x{}", d));
      axes.push_back(
          {names.back(), random.one_in(2) ? Axis(numbers(shape[d])) : linspace(-2, 1.7, shape[d])});
    }
    names.insert(names.end(), {"u", "w"});
    u = numbers(97);
    w = numbers(shape.back());
    // A canvas would leave NaN unwritten.
    for (Values* all : {&u, &w})
      std::ranges::replace_if(*all, [](double x) { return std::isnan(x); }, 0);
    scalars = {{"a", number()}, {"b", number()}};
    inputs = {{"a", scalars["a"]},
              {"b", scalars["b"]},
              {"u", make_array(random_geometry(random, dtype, shape),
                               [&](const Point& p) { return u_at(p); })},
              {"w", make_array(random_geometry(random, dtype, {shape.back()}),
                               [&](const Point& p) { return w[static_cast<std::size_t>(p[0])]; })}};
    options.dtype = dtype;
    options.precision = precision_of(dtype);
    options.seed = static_cast<std::uint64_t>(random.whole(0, 999));
    options.threads = static_cast<int>(random.whole(1, 5));
  }

  [[nodiscard]] double u_at(const Point& p) const {
    std::int64_t hash = 0;
    for (const std::int64_t i : p) hash = hash * 31 + i;
    return u[static_cast<std::size_t>(hash) % u.size()];
  }

  [[nodiscard]] Values by_tree(const Term& program) const {
    const auto rounded = [&](double x) {
      return options.dtype == DType::Float32 ? static_cast<float>(x) : x;
    };
    std::vector<Values> coordinates;
    for (const NamedAxis& axis : axes) coordinates.push_back(axis.axis.coordinates());
    // The tests of noise compare these with the manual's generator.
    const Values draws = interpreted(fmt::format("[{}]", repeated("rand()", kDraws, ", ")), axes,
                                     {}, {.precision = options.precision, .seed = options.seed});
    return tabulate(part, [&](Point p) {
      Term::Names at = scalars;
      for (std::size_t d = 0; d < p.size(); ++d)
        at[names[d]] = rounded(coordinates[d][static_cast<std::size_t>(p[d] += first[d])]);
      for (std::int64_t draw = 0; draw < kDraws; ++draw) {
        std::int64_t place = draw;
        for (std::size_t d = 0; d < p.size(); ++d) place = place * shape[d] + p[d];
        at[fmt::format("r{}", draw)] = draws[static_cast<std::size_t>(place)];
      }
      at["u"] = u_at(p);
      at["w"] = w[static_cast<std::size_t>(p.back())];
      return rounded(program.value(at));
    });
  }

  /// Into an out with random strides.
  Values by_engine(Random& random, const std::string& formula) const {
    const Geometry geometry = random_geometry(random, options.dtype.value_or(DType::Float64), part);
    const Canvas canvas(geometry);
    Options with_out = options;
    with_out.out = canvas.view(geometry);
    return values(formula, axes, inputs, with_out);
  }

  Shape shape;
  Shape first;
  Shape part;
  std::vector<std::string> names;
  Values u;
  Values w;
  Term::Names scalars;
  Axes axes;
  Inputs inputs;
  Options options;
};

}  // namespace

TEST_CASE("random programs of exact operations have the bits of their syntax trees",
          "[differential]") {
  for (std::uint64_t seed = 0; seed < count_programs(200); ++seed) {
    Random random(seed);
    const ProgramKind kind{.is_single = random.one_in(3)};
    const Trial trial(random, kind);
    const Term program = random_program(random, kind, trial.names);
    CAPTURE(seed, program.text, kind.is_single, trial.shape, trial.scalars.at("a"),
            trial.scalars.at("b"));
    const Values expected = trial.by_tree(program);
    CHECK_SAME(trial.by_engine(random, program.text), expected);
    CHECK_SAME(interpreted(program.text, trial.axes, trial.inputs, trial.options), expected);
  }
}

TEST_CASE(
    "random programs that round are near their syntax trees, with the same bits in any layout",
    "[differential]") {
  for (std::uint64_t seed = 0; seed < count_programs(30); ++seed) {
    Random random(seed);
    const ProgramKind kind{.is_single = random.one_in(3), .is_exact = false};
    const Trial trial(random, kind);
    const Term program = random_program(random, kind, trial.names);
    CAPTURE(seed, program.text, kind.is_single, trial.shape);
    const Values found = trial.by_engine(random, program.text);
    if (backend().has_fma())
      CHECK_SAME(found, interpreted(program.text, trial.axes, trial.inputs, trial.options));
    const double tolerance = kind.is_single ? 2e-5 : 1e-13;
    CHECK_SAME(found, trial.by_tree(program), tolerance);

    Options other{.dtype = trial.options.dtype, .order = Order::F};
    other.precision = trial.options.precision;
    other.seed = trial.options.seed;
    const Array whole = eval(program.text, trial.axes, trial.inputs, other);
    other.region = trial.options.region;
    CHECK_SAME(interpreted("whole", {}, {{"whole", whole}}, other), found);
    other.math = Math::Fast;
    CHECK_SAME(values(program.text, trial.axes, trial.inputs, other), found, tolerance);
  }
}

TEST_CASE("derivatives of random smooth programs are right or NaN, at ties too", "[differential]") {
  const Values grid{-1, -0.5, 0, 0.375, 1};
  const Axes axes{{"x", grid}, {"y", grid}};
  double points = 0;
  double unknown = 0;
  for (std::uint64_t seed = 0; seed < count_programs(40); ++seed) {
    Random random(seed);
    const bool is_single = random.one_in(3);
    // The second direction is 0 for a first derivative.
    const auto [pattern, along_x, along_y] = random.pick<std::tuple<const char*, double, double>>(
        {{"diff({}, x)", 0, 0}, {"diff(diff({}, x), x)", 1, 0}, {"diff(diff({}, x), y)", 0, 1}});
    std::string formula;
    const SmoothTerm f = random_smooth_term(random, static_cast<int>(random.whole(1, 3)), formula);
    formula += fmt::format(fmt::runtime(pattern), f.text);
    const Values found =
        values(formula, axes, {}, {.precision = is_single ? Precision::Single : Precision::Double});
    for (std::size_t i = 0; i < found.size(); ++i, ++points) {
      const Jet jet =
          f.jet({grid[i / grid.size()], 1, along_x}, {grid[i % grid.size()], 0, along_y});
      CAPTURE(seed, formula, is_single, grid[i / grid.size()], grid[i % grid.size()]);
      if (std::isnan(found[i])) {
        ++unknown;
      } else {
        CHECK_SAME({found[i]}, {along_x + along_y == 0 ? jet.first : jet.both},
                   is_single ? 1e-4 : 1e-12);
      }
    }
  }
  CHECK(unknown <= points / 10);
}
