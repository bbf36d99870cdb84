// gridjit on the CPU, beside a C++ loop, muparser and the memory's ceiling.
#include <omp.h>

#include <chrono>
#include <thread>

#include <fmt/core.h>

#include "array_loops.hpp"
#include "array_workloads.hpp"
#include "first_call.hpp"
#include "harness.hpp"
#include "loops.hpp"
#include "muparser_peer.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

using gridjit::Components;

/// The pause lets the last contender's threads stop spinning.
double settled_milliseconds(const std::function<void()>& work) {
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  return host_milliseconds(work);
}

class GridRows {
 public:
  GridRows(const Settings& settings, const Table& table) : settings_(settings), table_(table) {}

  template <class Real, class Loop>
  void measure(const Workload& workload, const Loop& loop,
               const std::string& muparser_formula = {}) const {
    if (!settings_.wants(workload.name)) return;
    const gridjit::Axes axes = workload.axes();
    std::vector<double> x;
    for (std::int64_t i = 0; i < workload.extent; ++i) x.push_back(axes[0].axis[i]);
    const gridjit::Array array = gridjit::Array::empty(workload.shape(), gridjit::dtype_of<Real>());
    Real* out = static_cast<Real*>(array.data());
    const auto bytes = sizeof(Real) * static_cast<std::size_t>(
                                          workload.is_vector ? array.size() : workload.points());
    const gridjit::Options options{
        .out = array.view(), .region = workload.region, .components = workload.components};

    Row row{workload.name,
            workload.points(),
            [&] { std::fill_n(out, array.size(), kSpoilt); },
            [&] {
              return agrees(
                  array.size(), sizeof(Real) == 4 ? 1e-6 : 1e-12,
                  [&](std::int64_t at) { return out[at]; },
                  [&](std::int64_t at) { return workload.expected(at); });
            },
            {{"gridjit", [&] { engine_.eval(workload.formula, axes, {}, options); }},
             {"C++ loop", [&] { loop(x.data(), workload.extent, out); }},
             {"ceiling", [&] { loops::fill(out, bytes); }, true}}};
    if constexpr (std::is_same_v<Real, double>) {
      if (!muparser_formula.empty()) {
        row.contenders.push_back(
            {"muparser", [&] { run_muparser(muparser_formula, workload, x.data(), out); }});
      }
    }
    table_.measure(row);
  }

 private:
  const Settings& settings_;
  const Table& table_;
  gridjit::Engine engine_{{.disk_cache_bytes = 0}};
};

/// `loop` also gets the coordinates of the first axis, if there is one.
void measure_arrays(
    const Table& table, const ArrayWorkload& work,
    const std::function<void(const ArrayWorkload&, const double* x, double* out)>& loop) {
  const gridjit::Engine engine({.disk_cache_bytes = 0});
  auto* out = static_cast<double*>(work.out.data());
  std::vector<double> x;
  for (std::int64_t i = 0; !work.axes.empty() && i < work.extent; ++i)
    x.push_back(work.axes[0].axis[i]);
  Row row{
      work.name,
      work.points,
      [&] { std::fill_n(out, work.doubles(), kSpoilt); },
      [&] { return work.is_right(work.out); },
      {{"gridjit", [&] { engine.eval(work.formula, work.axes, work.inputs, {.out = work.out}); }},
       {"C++ loop", [&] { loop(work, x.data(), out); }}}};
  const std::size_t half = work.bytes() / 128 * 64;
  const gridjit::Array spare =
      gridjit::Array::empty({static_cast<std::int64_t>(2 * half)}, gridjit::DType::UInt8);
  auto* bytes = static_cast<std::byte*>(spare.data());
  loops::fill(bytes, 2 * half);
  if (half > 0)
    row.contenders.push_back({"ceiling", [&] { loops::copy(bytes, bytes + half, half); }, true});
  table.measure(row);
}

void measure_array_rows(const Settings& settings, const Table& table) {
  const std::int64_t n = settings.size;
  if (settings.wants("stencil")) {
    measure_arrays(table, stencil(n), [](auto& work, auto, double* out) {
      loops::stencil(work.input(0), work.extent, out);
    });
  }
  for (const gridjit::Order order : {gridjit::Order::C, gridjit::Order::F}) {
    if (!settings.wants("commutator")) break;
    measure_arrays(table, commutator(n, order), [order](auto& work, auto, double* out) {
      (order == gridjit::Order::C ? loops::commutator_c : loops::commutator_f)(
          {work.input(0), work.input(1), work.input(2), work.input(3), work.input(4), kG1,
           kG2 * kField, work.extent},
          out);
    });
  }
  if (settings.wants("integral")) {
    measure_arrays(table, integral(n), [](auto& work, const double* x, double* out) {
      *out = loops::integral(x, work.extent);
    });
  }
  if (settings.wants("arrays")) {
    measure_arrays(table, three_arrays(n), [](auto& work, auto, double* out) {
      loops::three_arrays(work.input(0), work.input(1), work.input(2), work.extent, out);
    });
  }
  if (settings.wants("long sum")) {
    measure_arrays(table, long_sum(n), [](auto& work, const double* x, double* out) {
      *out = loops::sum_of_squares(x, work.extent);
    });
  }
}

void run(const Settings& settings) {
  const bool wants_first = settings.wants("first call");
  const FirstCall first = wants_first ? time_first_call("cpu", settings.rounds) : FirstCall{};

  const gridjit::CpuInfo cpu = gridjit::cpu_info();
  omp_set_num_threads(cpu.threads);
  fmt::print("{}, {}, {} threads, size {}, {} rounds\n", cpu.name, gridjit::Engine().cpu_target(),
             cpu.threads, settings.size, settings.rounds);
  const Table table(settings, {"C++ loop", "muparser", "ceiling"}, settled_milliseconds);
  const GridRows rows(settings, table);
  const std::int64_t n = settings.size;
  rows.measure<double>(gauss(n), loops::gauss, gauss(n).formula);
  rows.measure<double>(vortex(n), loops::vortex, vortex(n).formula);
  rows.measure<double>(ripple(n), loops::ripple, "r=sqrt(x*x+y*y+z*z), sin(8*r)/(1+r)");
  rows.measure<double>(interior(n), loops::interior, gauss(n).formula);
  for (const std::size_t rank : {2U, 4U, 5U, 6U, 7U, 8U}) {
    rows.measure<double>(
        gauss_of_rank(rank, n),
        [rank](const double* x, std::int64_t extent, double* out) {
          loops::gauss_of_rank(rank, x, extent, out);
        },
        rank == 8 ? "exp(-(x^2+y^2+z^2+u^2+v^2+w^2+p^2+q^2))" : "");
  }
  rows.measure<float>(coordinates(n * 5 / 6, Components::First), loops::planar_coordinates);
  rows.measure<float>(coordinates(n * 5 / 6, Components::Last), loops::interleaved_coordinates);
  measure_array_rows(settings, table);
  if (wants_first) print_first_call(first);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_program("gridjit-bench", {argv, argv + argc}, 384, bench::run);
}
