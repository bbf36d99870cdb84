// gridjit on a GPU, beside a hand-written kernel of the same rank and the memory's ceiling.
#include <fmt/core.h>

#include "array_workloads.hpp"
#include "first_call.hpp"
#include "hand_kernel.hpp"
#include "harness.hpp"
#include "tests/support/driver.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

using gridjit::Array;
using gridjit::Components;
using gridjit::DType;

/// It times the second of two runs, which is queued while the first keeps the GPU busy.
class EventStopwatch {
 public:
  EventStopwatch() {
    CALL_DRIVER(cuEventCreate, &start_, 0);
    CALL_DRIVER(cuEventCreate, &end_, 0);
  }

  double operator()(const std::function<void()>& work) const {
    float milliseconds = 0;
    work();
    CALL_DRIVER(cuEventRecord, start_, nullptr);
    work();
    CALL_DRIVER(cuEventRecord, end_, nullptr);
    CALL_DRIVER(cuStreamSynchronize, nullptr);
    CALL_DRIVER(cuEventElapsedTime, &milliseconds, start_, end_);
    return milliseconds;
  }

 private:
  CUevent start_ = nullptr;
  CUevent end_ = nullptr;
};

void fill(const Array& array, std::size_t bytes) {
  CALL_DRIVER(cuMemsetD32Async, reinterpret_cast<CUdeviceptr>(array.data()), 0, bytes / 4, nullptr);
}

/// A thread per point, with every extent known to the compiler. `stores` sees `x` and `at`.
HandKernel grid_kernel(const Workload& workload, DType dtype, const std::string& stores) {
  std::string body = "Real x[R]; unsigned rest = i; unsigned long long at = 0;\n";
  std::int64_t stride = 1;
  for (std::size_t d = workload.rank; d-- > 0; stride *= workload.extent) {
    const gridjit::Slice slice = workload.region.empty() ? gridjit::Slice{} : workload.region[d];
    body += fmt::format(
        "{{ const unsigned k = rest % {0} + {1}; rest /= {0}; at += k * {2}ULL;"
        " x[{3}] = k * Real(6.0 / (N - 1)) - 3; }}\n",
        workload.extent + slice.end.value_or(0) - slice.begin.value_or(0), slice.begin.value_or(0),
        stride, d);
  }
  return {fmt::format("typedef {} Real; constexpr unsigned long long R = {}, N = {};",
                      dtype == DType::Float32 ? "float" : "double", workload.rank, workload.extent),
          body + "Real* out = (Real*)arrays[0];\n" +
              fmt::format(fmt::runtime(stores), fmt::arg("f", dtype == DType::Float32 ? "f" : "")),
          workload.points()};
}

void measure(const Table& table, const Workload& workload, DType dtype, const std::string& stores) {
  const gridjit::Engine engine({.disk_cache_bytes = 0});
  const Array out = Array::empty(workload.shape(), dtype, gridjit::Order::C, "cuda");
  const std::size_t size = gridjit::dtype_size(dtype);
  const std::size_t bytes =
      size * static_cast<std::size_t>(workload.is_vector ? out.size() : workload.points());
  const gridjit::Kernel kernel = engine.compile(workload.formula, workload.axes(), {},
                                                {.out = out.view(),
                                                 .region = workload.region,
                                                 .components = workload.components,
                                                 .stream = nullptr});
  const HandKernel hand = grid_kernel(workload, dtype, stores);
  const auto is_right = [&] {
    const Array host = out.to_host();
    return agrees(
        out.size(), size == 4 ? 1e-3 : 1e-11,
        [&](std::int64_t at) {
          return size == 4 ? static_cast<float*>(host.data())[at]
                           : static_cast<double*>(host.data())[at];
        },
        [&](std::int64_t at) { return workload.expected(at); });
  };
  table.measure({fmt::format("{} f{}", workload.name, 8 * size),
                 workload.points(),
                 [&] { fill(out, size * static_cast<std::size_t>(out.size())); },
                 is_right,
                 {{"gridjit", [&] { kernel.run(out.view()); }},
                  {"CUDA kernel", [&] { hand.launch({out.data()}); }},
                  {"ceiling", [&] { fill(out, bytes); }, true}}});
}

void measure_grids(const Settings& settings, const Table& table, DType dtype) {
  const auto row = [&](const Workload& workload, const std::string& stores) {
    if (settings.wants(workload.name)) measure(table, workload, dtype, stores);
  };
  // Singles get twice the points, for as many bytes.
  const std::int64_t n = dtype == DType::Float32 ? settings.size * 5 / 4 : settings.size;
  const std::string squares = "Real s = 0; for (int d = 0; d < R; ++d) s += x[d] * x[d];\n";
  const std::string gaussian = squares + "out[at] = exp{f}(-s);";
  row(gauss(n), gaussian);
  row(vortex(n), "out[at] = sin{f}(x[0]) * cos{f}(x[1]) * cos{f}(x[2]);");
  row(ripple(n), squares + "const Real r = sqrt{f}(s); out[at] = sin{f}(8 * r) / (1 + r);");
  row(interior(n), gaussian);
  for (const std::size_t rank : {2U, 4U, 5U, 6U, 7U, 8U}) row(gauss_of_rank(rank, n), gaussian);
  row(coordinates(n * 5 / 6, Components::First),
      "for (int d = 0; d < R; ++d) out[d * N * N * N + at] = x[d];");
  row(coordinates(n * 5 / 6, Components::Last),
      "for (int d = 0; d < R; ++d) out[at * R + d] = x[d];");
}

/// `body` sees the extent `N`, and as `arrays`, the output and then the inputs.
void measure_on_gpu(const Table& table, const ArrayWorkload& work, const std::string& body = {}) {
  const gridjit::Engine engine({.disk_cache_bytes = 0});
  const Array out = work.out.to("cuda");
  std::vector<void*> arrays{out.data()};
  gridjit::Inputs inputs = work.inputs;
  for (gridjit::Input& input : inputs) {
    if (input.array() == nullptr) continue;
    input = {input.name(), input.array()->to("cuda")};
    arrays.push_back(input.array()->data());
  }
  Row row{work.name,
          work.points,
          [&] { fill(out, 8 * static_cast<std::size_t>(work.doubles())); },
          [&] { return work.is_right(out); },
          {{"gridjit", [&] {
              engine.eval(work.formula, work.axes, inputs, {.out = out, .stream = nullptr});
            }}}};
  if (body.empty()) {
    table.measure(row);
    return;
  }
  const HandKernel hand(
      fmt::format("constexpr long long N = {};\n#define AT(k) ((double*)arrays[k])", work.extent),
      body, work.points);
  const std::size_t half = work.bytes() / 512 * 256;
  const Array spare =
      Array::empty({static_cast<std::int64_t>(2 * half)}, DType::UInt8, gridjit::Order::C, "cuda");
  const auto address = reinterpret_cast<CUdeviceptr>(spare.data());
  row.contenders.push_back({"CUDA kernel", [&] { hand.launch(arrays); }});
  row.contenders.push_back(
      {"ceiling", [&] { CALL_DRIVER(cuMemcpyDtoDAsync, address + half, address, half, nullptr); },
       true});
  table.measure(row);
}

std::string commutator_kernel(gridjit::Order order) {
  const char* indices = order == gridjit::Order::C ? R"(
    const unsigned k = i % N, m = i / N % 4, n = i / N / 4;
    auto at = [&](unsigned a, unsigned b) { return 2 * ((a * 4 + b) * N + k); };
    const double shift = AT(4)[n * N + k] - AT(4)[m * N + k], gamma = AT(5)[n * 4 + m];)"
                                                   : R"(
    const unsigned n = i % 4, m = i / 4 % 4, k = i / 16;
    auto at = [&](unsigned a, unsigned b) { return 2LL * (k * 16 + b * 4 + a); };
    const double shift = AT(4)[k * 4 + n] - AT(4)[k * 4 + m], gamma = AT(5)[m * 4 + n];)";
  return indices + fmt::format("const double g1 = {}, g2 = {};", kG1, kG2 * kField) + R"(
    struct alignas(16) Z { double x, y; } s{0, 0};
    auto z = [&](int array, unsigned a, unsigned b) { return *(const Z*)(AT(array) + at(a, b)); };
    auto add = [&](double sign, Z a, Z b) { s.x += sign * (a.x * b.x - a.y * b.y); s.y += sign * (a.x * b.y + a.y * b.x); };
    for (unsigned j = 0; j < 4; ++j) { add(1, z(1, n, j), z(2, j, m)); add(-1, z(2, n, j), z(1, j, m)); }
    add(1, z(3, n, n), z(2, n, m));
    add(-1, z(3, m, m), z(2, n, m));
    const Z u = z(1, n, m);
    *(Z*)(AT(0) + at(n, m)) = {g1 * shift * u.y - g2 * s.y - gamma * u.x, g2 * s.x - g1 * shift * u.x - gamma * u.y};)";
}

void measure_array_rows_on_gpu(const Settings& settings, const Table& table) {
  const std::int64_t n = settings.size;
  if (settings.wants("stencil")) {
    measure_on_gpu(table, stencil(n), R"(
      constexpr unsigned M = N - 2;
      const long long at = ((i / M / M + 1) * N + i / M % M + 1) * N + i % M + 1;
      const double* u = AT(1) + at;
      AT(0)[at] = u[-N * N] + u[N * N] + u[-N] + u[N] + u[-1] + u[1] - 6 * u[0];)");
  }
  for (const gridjit::Order order : {gridjit::Order::C, gridjit::Order::F}) {
    if (settings.wants("commutator"))
      measure_on_gpu(table, commutator(n, order), commutator_kernel(order));
  }
  if (settings.wants("arrays"))
    measure_on_gpu(table, three_arrays(n), "AT(0)[i] = 2 * AT(1)[i] + 3 * AT(2)[i] * AT(3)[i];");
  if (settings.wants("integral")) measure_on_gpu(table, integral(n));
  if (settings.wants("long sum")) measure_on_gpu(table, long_sum(n));
}

double warm_launch_milliseconds() {
  const Workload small = gauss(8);
  const Array out = Array::empty(small.shape(), DType::Float64, gridjit::Order::C, "cuda");
  const gridjit::Kernel kernel =
      gridjit::Engine({.disk_cache_bytes = 0})
          .compile(small.formula, small.axes(), {}, {.out = out.view(), .stream = nullptr});
  std::vector<double> times(201);
  for (double& time : times) time = host_milliseconds([&] { kernel.run(out.view()); });
  return median(times);
}

void run(const Settings& settings) {
  const bool wants_first = settings.wants("first call");
  const FirstCall first =
      wants_first ? time_first_call("cuda", std::min(settings.rounds, 3)) : FirstCall{};
  const gridjit::CudaInfo cuda = gridjit::cuda_info();
  if (!cuda.problem.empty()) throw std::runtime_error(cuda.problem);
  fmt::print("{}, {}, driver for CUDA {}, size {}, {} rounds\n", cuda.gpus[0].name,
             cuda.gpus[0].arch, cuda.driver, settings.size, settings.rounds);
  const support::CurrentContext context;
  const Table table(settings, {"CUDA kernel", "ceiling"}, EventStopwatch());
  for (const DType dtype : {DType::Float64, DType::Float32}) measure_grids(settings, table, dtype);
  measure_array_rows_on_gpu(settings, table);
  if (settings.wants("warm launch")) print_time("warm launch", warm_launch_milliseconds());
  if (wants_first) print_first_call(first);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_program("gridjit-bench-gpu", {argv, argv + argc}, 656, bench::run);
}
