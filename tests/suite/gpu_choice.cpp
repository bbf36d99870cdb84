// Which GPU a call takes, whether `auto` takes one at all, and how the card sizes its launches.
#include "tests/stand_in/control.hpp"
#include "tests/support/driver.hpp"
#include "tests/support/process.hpp"
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

/// It would take a CPU minutes on any grid, if it did not end at its first iteration.
constexpr const char* kSeemsLong =
    "s = norm(coords); repeat 1000000000 while s < 0 { s = sin(s) }; s";

/// Leaves the choice to `auto` while it lives.
struct WithoutPreset {
  WithoutPreset() { ::unsetenv("GRIDJIT_DEVICE"); }
  ~WithoutPreset() { ::setenv("GRIDJIT_DEVICE", "cuda", 1); }
  WithoutPreset(const WithoutPreset&) = delete;
  WithoutPreset& operator=(const WithoutPreset&) = delete;
};

/// Where the whole job would go, as its first point shows.
Device choice_for(std::string_view formula, const Axes& axes, const Options& options = {}) {
  const Split split = engine().split(formula, axes, {}, options);
  return split.run(0, Region(split.stages()[0].loops.size(), Slice(0, 1)), {}).device();
}

Axes square(std::int64_t side) {
  return {{"x", linspace(1, 2, side)}, {"y", linspace(1, 2, side)}};
}

}  // namespace

TEST_CASE("auto opens no driver for a small job", "[cuda]") {
  const auto opens_driver = [](const char* formula, const char* axis) {
    const Outcome outcome =
        run_gridjit({"eval", formula, axis}, {"GRIDJIT_DEVICE=", "LD_DEBUG=files"});
    CHECK(outcome.status == 0);
    return outcome.err.find("libcuda.so") != std::string::npos;
  };
  CHECK_FALSE(opens_driver("exp(-x*x)", "x=0..1:10"));
  CHECK_FALSE(opens_driver("sum(exp(-x*x))", "x=0..1:1000000"));
  CHECK(opens_driver(kSeemsLong, "x=0..1:1000"));
}

TEST_CASE("auto weighs the work against starting a GPU and copying the result", "[cuda]") {
  const WithoutPreset automatic;
  const Options one_thread{.threads = 1};
  CHECK(engine().eval("x*y", square(3)).device() == Device::cpu());
  CHECK(engine().compile("x*y", square(3)).eval().device() == Device::cpu());
  CHECK(engine().eval(kSeemsLong, square(40)).device().is_cuda());
  CHECK(engine().eval(kSeemsLong, square(3)).device() == Device::cpu());
  CHECK(choice_for("x*y", square(100000), one_thread) == Device::cpu());
  CHECK(choice_for("sum(x*y)", square(100000), one_thread).is_cuda());
  const auto with_count = [&](double n) {
    return engine()
        .eval("s = x*y; repeat n while s < 0 { s = sin(s) }; s", square(600), {{"n", n}},
              one_thread)
        .device();
  };
  CHECK(with_count(1) == Device::cpu());
  CHECK(with_count(1e4).is_cuda());
  // With a stream, the result is wanted on the GPU.
  CHECK(engine().eval("x*y", square(3), {}, {.stream = nullptr}).device() == Device::cuda());
}

TEST_CASE("auto knows each card's rate in double precision", "[cuda][stand-in]") {
  const WithoutPreset automatic;
  const char* integral = "sum(sin(sin(sin(sin(x*y)))))";
  CHECK(choice_for(integral, square(100000), {.threads = 1}) == Device::cuda(0));
  // A caller who has a current GPU gets no other.
  const CurrentContext consumer_card(1);
  CHECK(choice_for(integral, square(100000), {.threads = 1}) == Device::cpu());
  CHECK(choice_for(integral, square(100000), {.precision = Precision::Single, .threads = 1}) ==
        Device::cuda(1));
}

TEST_CASE("auto takes the CPU when the GPU lacks the memory or grants no context",
          "[cuda][stand-in]") {
  const WithoutPreset automatic;
  const CurrentContext context;
  const Kernel kernel = Engine().compile(kSeemsLong, square(40));
  {
    release_gpu_memory();
    const Array filler = Array::empty({static_cast<std::int64_t>(free_in_driver()) - 1000},
                                      DType::UInt8, Order::C, "cuda");
    CHECK(kernel.eval().device() == Device::cpu());
  }
  DRIVER_FUNCTION(stand_in_fail_next)("cuCtxPushCurrent", CUDA_ERROR_DEVICE_UNAVAILABLE);
  CHECK(kernel.eval().device() == Device::cpu());
  CHECK(kernel.eval().device() == Device::cuda(0));
}

TEST_CASE("cuda is the GPU that is current when it is used", "[cuda][stand-in]") {
  const Kernel kernel = engine().compile("x*y", square(3), {}, {.device = "cuda"});
  const Array on_first = kernel.eval();
  std::optional<Array> on_second;
  {
    const CurrentContext second(1);
    on_second = kernel.eval();
    CHECK(on_second->device() == Device::cuda());
    CHECK(Device("cuda").name() == "cuda:1");
    CHECK(on_first.to("cuda").device() == Device::cuda(1));
    CHECK(Array::empty({1}, DType::Float64, Order::C, "cuda").device() == Device::cuda(1));
    // The environment's "cuda" is the same, and arrays or a number still decide.
    CHECK(engine().eval("x*y", square(3)).device() == Device::cuda(1));
    CHECK(engine().eval("2*u", {}, {{"u", on_first}}).device() == Device::cuda(0));
    CHECK(engine().eval("x*y", square(3), {}, {.device = "cuda:0"}).device() == Device::cuda(0));
  }
  CHECK(on_first.device() == Device::cuda(0));
  CHECK(on_second->device() == Device::cuda(1));
  CHECK_SAME(flat(*on_second), flat(on_first));
}

TEST_CASE("a launch is sized by the card's rate, and by a count that is an input",
          "[cuda][stand-in]") {
  const auto launches = [](const char* device, Precision precision, double turns) {
    const std::size_t before = DRIVER_FUNCTION(stand_in_calls)("cuLaunchKernel");
    const Array result =
        eval("s = x; repeat n while s < 0 { s = sin(s) }; s", {{"x", linspace(0, 1, 1 << 17)}},
             {{"n", turns}}, {.device = device, .precision = precision});
    CHECK(flat(result).back() == 1);
    return DRIVER_FUNCTION(stand_in_calls)("cuLaunchKernel") - before;
  };
  CHECK(launches("cuda:0", Precision::Double, 100) == 1);
  CHECK(launches("cuda:1", Precision::Single, 100) == 1);
  CHECK(launches("cuda:1", Precision::Double, 100) == 8);
  CHECK(launches("cuda:0", Precision::Double, 1e6) == 128);
}

TEST_CASE("a launch is sized by counts inside a loop, and by orders along an axis",
          "[cuda][stand-in]") {
  const std::size_t before = DRIVER_FUNCTION(stand_in_calls)("cuLaunchKernel");
  eval("s = x; repeat 2 { repeat n while s < 0 { s = sin(s) } }; s",
       {{"x", linspace(0, 1, 1 << 14)}}, {{"n", 1e6}});
  CHECK(DRIVER_FUNCTION(stand_in_calls)("cuLaunchKernel") == before + 16);
  const auto plan = [](const Axis& orders) {
    return engine().show(Listing::Plan, "jn(2*n, x)", {{"n", orders}, {"x", linspace(0, 1, 1024)}});
  };
  CHECK_THAT(plan(range(16)), Contains("cuda: 1 launch"));
  CHECK_THAT(plan(range(400016).window(400000, 400016)), Contains("cuda: 16 launches"));
  CHECK_THAT(plan(geomspace(1e5, 4e5, 16)), Contains("cuda: 16 launches"));
}

TEST_CASE("a driver that cannot be used is told from a missing NVRTC", "[cuda][stand-in]") {
  const auto problem = [](std::vector<std::string> settings) {
    return run_gridjit({"eval", "x", "x=0..1:4"}, std::move(settings)).err;
  };
  CHECK_THAT(problem({"STAND_IN_IS_STUB=1"}),
             Contains("stand-in/libcuda.so.1 is the CUDA toolkit's stub"));
  CHECK_THAT(problem({"GRIDJIT_NVRTC=/none"}), Contains("pip install 'nvidia-cuda-nvrtc==13.*')"));
  CHECK_THAT(problem({"GRIDJIT_NVRTC=/none", "STAND_IN_VERSION=12020"}),
             Contains("pip install nvidia-cuda-nvrtc-cu12)"));
}

TEST_CASE("NVRTC's wheel is found beside a Python on the path", "[once]") {
  const std::string own = cuda_info().compilers.at(0);
  const std::size_t begin = own.find('(') + 1;
  const std::filesystem::path library = own.substr(begin, own.rfind(',') - begin);
  const TemporaryFolder environment;
  const auto wheel = environment.path() / "lib/python3.12/site-packages/nvidia/cu13/lib";
  std::filesystem::create_directories(wheel);
  std::filesystem::create_directory(environment / "bin");
  // A link would be reported as the library that it leads to.
  std::filesystem::copy_file(library, wheel / "libnvrtc.so.13");
  CHECK_THAT(run_gridjit({"info"}, {"GRIDJIT_NVRTC=", "PATH=" + environment / "bin"}).out,
             Contains(wheel.string()));
}
