// What is compiled, and what is not compiled again.
#include <thread>

#include "tests/support/process.hpp"
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;
namespace fs = std::filesystem;

namespace {

const Axes& plane() {
  static const Axes axes = counting_axes({5, 9});
  return axes;
}

/// The modules of one formula.
std::uint64_t one() { return backend().is_interpreter() ? 0 : 1; }

/// Checks the answer of a new engine, and returns what it compiled.
std::uint64_t compiled_by_new_engine(const std::string& folder) {
  const Engine fresh({.cache_dir = folder});
  CHECK(fresh.eval("x0*x1", plane()).to_vector<double>().back() == 32);
  return fresh.statistics().compiled;
}

}  // namespace

TEST_CASE("a changed scalar, extent, axis or region compiles nothing") {
  const Engine fresh({.disk_cache_bytes = 0});
  const Kernel kernel = fresh.compile("c*x0 + x1", plane());
  CHECK(fresh.statistics().compiled == one());
  CHECK(kernel.eval({{"c", 2}}).to_vector<double>().back() == 16);
  CHECK(kernel.eval({{"c", 0}}, {.axes = counting_axes({300, 1})}).shape() == Shape{300, 1});
  CHECK(kernel.eval({{"c", 1}}, {.axes = {{"x1", Values{0.5}}}}).to_vector<double>().back() == 4.5);
  CHECK(kernel.eval({{"c", 3}}, {.region = {{1, 2}, {4, 5}}}).item() == 7);
  const Geometry geometry = dense_geometry(DType::Float64, {5, 9}, Order::C, 1);
  const Canvas canvas(geometry);
  kernel.run(canvas.view(geometry), {{"c", -1}});
  CHECK(canvas.first_difference(paint(geometry, [](auto at) { return at[1] - at[0]; })) == -1);
  fresh.eval("k*u  +  v # renamed", {{"u", cells(0, 1, 77)}, {"v", linspace(0, 1, 3)}}, {{"k", 1}});
  CHECK(fresh.statistics().compiled == one());
}

TEST_CASE("a second process compiles nothing") {
  const TemporaryFolder folder;
  const auto run = [&](const char* axis) {
    return run_gridjit({"eval", "exp(-x*c)", axis, "c=2", "--verbose"},
                       {"GRIDJIT_CACHE_DIR=" + folder / "cache"});
  };
  CHECK_THAT(run("x=0..1:9").err, Contains("compiled: " + std::to_string(one())));
  CHECK_THAT(run("x=0..5:77").err,
             Contains("compiled: 0, from the disk cache: " + std::to_string(one())));
}

TEST_CASE("a damaged or unusable cache costs a compile, never an error") {
  const TemporaryFolder folder;
  CHECK(compiled_by_new_engine(folder / "cache") == one());
  CHECK(compiled_by_new_engine(folder / "cache") == 0);
  std::error_code absent;
  for (const auto& file : fs::directory_iterator(folder / "cache", absent)) {
    const std::string entry = file.path();
    std::string bytes = read_file(entry);
    bytes[bytes.size() / 2] ^= 1;
    for (const std::string& damaged : {bytes, bytes.substr(0, 100), std::string()}) {
      write_file(entry, damaged);
      CHECK(compiled_by_new_engine(folder / "cache") == 1);
    }
    // Code that another user could have written is never loaded.
    fs::permissions(folder / "cache", fs::perms::others_write, fs::perm_options::add);
    CHECK(compiled_by_new_engine(folder / "cache") == 1);
  }
  write_file(folder / "file", "");
  CHECK(compiled_by_new_engine(folder / "file/cache") == one());
}

TEST_CASE("the caches are bounded, and kernels outlive them") {
  const TemporaryFolder folder;
  constexpr std::uint64_t kCap = 12000;
  std::optional<Engine> small(EngineOptions{
      .cache_dir = folder / "cache", .disk_cache_bytes = kCap, .memory_cache_entries = 2});
  const Kernel first = small->compile("x0 + x1", plane());
  for (int i = 1; i <= 12; ++i) small->eval("x0*x1 + " + std::to_string(i), plane());
  CHECK(small->statistics().resident == 3 * one());
  CHECK(small->cache_usage().bytes <= kCap);
  small->clear_cache();
  CHECK(small->cache_usage().entries == 0);
  CHECK(small->statistics().resident == one());
  small.reset();
  CHECK(first.eval().to_vector<double>().back() == 12);
}

TEST_CASE("threads that ask for one kernel compile it once", "[threads]") {
  const Engine fresh({.disk_cache_bytes = 0});
  Values answers(8);
  {
    std::vector<std::jthread> threads;
    threads.reserve(answers.size());
    for (std::size_t t = 0; t < answers.size(); ++t) {
      threads.emplace_back([&, t] {
        const std::string formula = "c*x0 - x1" + std::string(t % 2, ' ');
        for (int i = 0; i < 20; ++i) {
          answers[t] += fresh.eval(formula, plane(), {{"c", t}}).to_vector<double>().back();
        }
      });
    }
  }
  CHECK(answers == tabulate({8}, [](auto at) { return 20 * (4 * at[0] - 8); }));
  CHECK(fresh.statistics().compiled == one());
}

TEST_CASE("the cache's key leaves out nothing that shapes a kernel") {
  const TemporaryFolder folder;
  const Axes axes{{"x", linspace(0.1, 1, 5)}, {"y", linspace(1, 3, 9)}};
  const auto array = [](DType dtype, Order order = Order::C) {
    return Inputs{{"u", make_array({5, 9}, scrambled(1), dtype, order)}};
  };
  struct Variant {
    const char* formula;
    Inputs inputs{};
    Options options{};
    Axes own_axes{};
  };
  // Neighbours differ in one thing.
  const std::vector<Variant> variants{{"x*y + 0.1"},
                                      {"x*y + 0.1", {}, {.math = Math::Fast}},
                                      {"x*y + 0.1", {}, {.dtype = DType::Float32}},
                                      {"x*y + 0.1", {}, {.precision = Precision::Single}},
                                      {"x*y + 0.10000000000000002"},
                                      {"x*y + 0.1", {}, {}, {axes[1], axes[0]}},
                                      {"x*y + 0.1", {}, {}, {{"x", range(5)}, axes[1]}},
                                      {"0.0*x"},
                                      {"-0.0*x"},
                                      {"sin(x*y)"},
                                      {"cos(x*y)"},
                                      {"[x, y]"},
                                      {"[x, y]", {}, {.components = Components::Last}},
                                      {"complex(x, y)"},
                                      {"u*x", {{"u", 2}}},
                                      {"u*x", {{"u", std::complex(2.0, 1.0)}}},
                                      {"u*x", array(DType::Float64)},
                                      {"u*x", array(DType::Float64, Order::F)},
                                      {"u*x", array(DType::Int64)},
                                      {"u*x", array(DType::UInt64)},
                                      {"u*x", array(DType::Int8)},
                                      {"u*x", array(DType::UInt8)},
                                      {"sum(x*y)"},
                                      {"max(x*y)"},
                                      {"min(x*y)"},
                                      {"s = x; repeat 2 { s = s*y }"},
                                      {"s = x; repeat 3 { s = s*y }"},
                                      {"s = x; repeat 3 { s = s + y }"},
                                      {"s = x; t = y; repeat 3 { s = s*t; t = t + 1 }; s"},
                                      {"s = x; t = y; repeat 3 { s = s*t; t = t + 1 }; t"}};
  const Engine shared({.cache_dir = folder / "cache"});
  for (const auto& [formula, inputs, options, own_axes] : variants) {
    CAPTURE(formula);
    const auto by = [&](const Engine& own) {
      return flat(own.eval(formula, own_axes.empty() ? axes : own_axes, inputs, options));
    };
    const Values alone = by(Engine({.disk_cache_bytes = 0}));
    CHECK_SAME(by(Engine({.cache_dir = folder / "cache"})), alone);
    CHECK_SAME(by(shared), alone);
  }
  for (const std::string& target : cpu_targets()) {
    const Engine other({.cache_dir = folder / "targets", .cpu_target = target});
    other.eval("x*y", axes, {}, {.device = "cpu"});
    CHECK(other.statistics().from_disk == 0);
  }
}
