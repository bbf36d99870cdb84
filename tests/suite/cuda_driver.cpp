// Contexts, streams, memory and failures of the CUDA driver.
#include "tests/stand_in/control.hpp"
#include "tests/support/driver.hpp"
#include "tests/support/process.hpp"
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

CUcontext current_context() {
  CUcontext context = nullptr;
  CALL_DRIVER(cuCtxGetCurrent, &context);
  return context;
}

/// With nothing idle in the pool, what is left is in use or has leaked.
std::size_t resources_held() {
  release_gpu_memory();
  return DRIVER_FUNCTION(stand_in_resources)();
}

Axes tabled_plane() { return {{"x", Values{1, 2, 4}}, {"y", range(50)}}; }

}  // namespace

TEST_CASE("the caller's context stays current", "[cuda]") {
  eval("x*y", tabled_plane());
  CHECK(current_context() == nullptr);
  const CurrentContext context;
  eval("x*y", tabled_plane());
  CHECK(current_context() == context.get());
}

TEST_CASE("with a stream, a call returns once its work is queued", "[cuda]") {
  const CurrentContext context;
  CUstream stream = nullptr;
  CALL_DRIVER(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  {
    const Array result = eval("x*y", tabled_plane(), {}, {.stream = stream});
    if (backend().is_stand_in) CHECK(DRIVER_FUNCTION(stand_in_queued)() > 0);
    CALL_DRIVER(cuStreamSynchronize, stream);
    CHECK(result.to_vector<double>().back() == 196);
    // This engine and its module are gone before the kernel runs.
    Engine().eval("x + y", tabled_plane(), {}, {.out = result.view(), .stream = stream});
    CHECK(result.to_vector<double>().back() == 53);
  }
  CALL_DRIVER(cuStreamDestroy, stream);
  CHECK_THAT(complaint("1", {}, {}, {.device = "cpu", .stream = stream}), Contains("stream"));
}

TEST_CASE("memory that a kernel would fault on is refused", "[cuda]") {
  Values on_host(150);
  const View mislabelled(on_host.data(), {3, 50}, Order::C, "cuda");
  CHECK_THAT(complaint("x", tabled_plane(), {}, {.out = mislabelled}), Contains("cannot address"));
  CHECK_THAT(complaint("x", tabled_plane(), {}, {.device = "cuda:99"}), Contains("no cuda:99"));
}

TEST_CASE("a small grid takes one launch, and is finished on return", "[cuda][stand-in]") {
  const std::size_t before = DRIVER_FUNCTION(stand_in_calls)("cuLaunchKernel");
  const Array result = eval("sin(x0)*cos(x1)*exp(x2)", counting_axes({9, 9, 9}));
  CHECK(DRIVER_FUNCTION(stand_in_calls)("cuLaunchKernel") == before + 1);
  CHECK(DRIVER_FUNCTION(stand_in_queued)() == 0);
}

TEST_CASE("a stream that is capturing a graph is refused, and goes on capturing", "[cuda]") {
  const OwnStream stream(CU_STREAM_DEFAULT);
  const Array out = eval("x*y", tabled_plane());
  const Event earlier(Device::cuda(), nullptr);
  std::optional<Array> handed_out = eval("x*y", tabled_plane());
  CHECK(handed_out->data() != nullptr);
  std::optional<Engine> own(std::in_place);
  own->eval("x - y", tabled_plane());
  CALL_DRIVER(cuStreamBeginCapture, stream.get(), CU_STREAM_CAPTURE_MODE_GLOBAL);
  const std::string capturing = "is capturing a CUDA graph";
  CHECK_THAT(complaint("x*y", tabled_plane(), {}, {.out = out, .stream = stream.get()}),
             Contains(capturing));
  CHECK_THAT(complaint("sum(x*y)", tabled_plane(), {}, {.stream = stream.get()}),
             Contains(capturing));
  // The default stream would wait for this one.
  CHECK_THAT(complaint("x*y", tabled_plane()), Contains(capturing));
  CHECK_THAT(refusal([&] { Event(Device::cuda(), stream.get()).wait(); }).what(),
             Contains(capturing));
  CHECK_THAT(refusal([&] { earlier.precede(stream.get()); }).what(), Contains(capturing));
  // Neither asking nor dropping spoils it. Without a pool, dropping must wait for the GPU.
  CHECK_NOTHROW(earlier.is_done());
  own.reset();
  if (backend().has_pool) handed_out.reset();
  CUgraph graph = nullptr;
  CALL_DRIVER(cuStreamEndCapture, stream.get(), &graph);
  if (graph != nullptr) CALL_DRIVER(cuGraphDestroy, graph);
  CHECK(flat(eval("x*y", tabled_plane(), {}, {.stream = stream.get()})).back() == 196);
}

TEST_CASE("kernels that were dropped are unloaded when the next is loaded", "[cuda][stand-in]") {
  release_gpu_memory();
  const std::size_t before = DRIVER_FUNCTION(stand_in_calls)("cuModuleUnload");
  for (int turn = 0; turn < 4; ++turn) Engine().eval("x*y", tabled_plane());
  CHECK(DRIVER_FUNCTION(stand_in_calls)("cuModuleUnload") == before + 3);
}

TEST_CASE("a second GPU gets code for its own architecture", "[cuda][stand-in]") {
  const Array result = eval("x*y", tabled_plane(), {}, {.device = "cuda:1"});
  CHECK(result.device() == Device::cuda(1));
  CHECK(result.to_vector<double>().back() == 196);
}

TEST_CASE("a failed driver call is named, leaks nothing and can be tried again",
          "[cuda][stand-in]") {
  std::vector<const char*> calls{"cuCtxPushCurrent",  "cuStreamIsCapturing", "cuMemAlloc",
                                 "cuEventCreate",     "cuModuleLoadData",    "cuModuleGetFunction",
                                 "cuMemcpyHtoDAsync", "cuLaunchKernel",      "cuStreamSynchronize"};
  // It serves only what the pool cannot keep.
  if (!backend().has_pool) calls.push_back("cuMemAllocAsync");
  const char* call = GENERATE_COPY(from_range(calls));
  CAPTURE(call);
  const std::size_t before = resources_held();
  {
    const Engine fresh;
    DRIVER_FUNCTION(stand_in_fail_next)(call, CUDA_ERROR_UNKNOWN);
    const Error error = refusal([&] { fresh.eval("x*y", tabled_plane()); });
    CHECK(error.kind() == ErrorKind::Device);
    CHECK_THAT(error.what(), Contains(call));
    CHECK(current_context() == nullptr);
    CHECK(fresh.eval("x*y", tabled_plane()).to_vector<double>().back() == 196);
  }
  CHECK(resources_held() == before);
}

TEST_CASE("each driver call of a long job may fail in turn", "[cuda][stand-in]") {
  const CUresult failure = GENERATE(CUDA_ERROR_UNKNOWN, CUDA_ERROR_OUT_OF_MEMORY);
  // It has a table, a check, a reduction, an overlap, a stream and an event.
  const auto job = [](const Engine& own) {
    const Array u = on_device<double>({2, 0, 1});
    own.eval("v[i] = u[u[i]] + x[i] + sum(n for n in range(40))", {{"x", Values{1, 2, 4}}},
             {{"u", u}}, {.out = u.view(), .stream = nullptr});
    const Event event(Device::cuda(), nullptr);
    event.wait();
    return flat(u);
  };
  const Values expected{782, 784, 784};
  CHECK_SAME(job(Engine()), expected);
  const std::size_t before = resources_held();
  long calls = 0;
  for (bool has_failed = true; has_failed; ++calls) {
    CAPTURE(failure, calls);
    {
      const Engine fresh;
      DRIVER_FUNCTION(stand_in_fail_after)(calls, failure);
      try {
        const Values found = job(fresh);
        CHECK_SAME(found, expected);
      } catch (const Error& error) {
        CAPTURE(error.what());
        CHECK((error.kind() == ErrorKind::Device || error.kind() == ErrorKind::Memory));
      }
      has_failed = DRIVER_FUNCTION(stand_in_fail_after)(-1, failure) < 0;
      CHECK(current_context() == nullptr);
      CHECK_SAME(job(fresh), expected);
    }
    CHECK(resources_held() == before);
  }
  CHECK(calls > 30);
}

TEST_CASE("each driver call of a new process may fail in turn", "[cuda][stand-in]") {
  int failures = 0;
  for (int calls = 0; calls < 50; ++calls) {
    const Outcome outcome = run_gridjit({"eval", "sum(x)", "x=range(5)"},
                                        {fmt::format("STAND_IN_FAILS_AFTER={}", calls)});
    CAPTURE(calls, outcome.err);
    if (outcome.status == 0) {
      CHECK(outcome.out == "10\n");
    } else {
      ++failures;
      CHECK(outcome.status == 1);
      CHECK_THAT(outcome.err, Contains("cu") && Contains("failed"));
    }
  }
  CHECK(failures > 10);
}
