#include "first_call.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "harness.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

double first_beyond_warm(gridjit::Device device, const std::string& cache, std::uint64_t compiles) {
  const Workload workload = gauss(32);
  const gridjit::Engine engine({.cache_dir = cache});
  const gridjit::Array out =
      gridjit::Array::empty(workload.shape(), gridjit::DType::Float64, gridjit::Order::C, device);
  const auto call = [&] {
    engine.eval(workload.formula, workload.axes(), {}, {.out = out.view()});
  };
  const double first = host_milliseconds(call);
  const std::vector<double> values = out.to_vector<double>();
  const bool is_right = agrees(
      out.size(), 1e-12, [&](std::int64_t at) { return values[static_cast<std::size_t>(at)]; },
      [&](std::int64_t at) { return workload.expected(at); });
  if (!is_right || engine.statistics().compiled != compiles) std::_Exit(EXIT_FAILURE);
  return first - host_milliseconds(call);
}

double in_new_process(const std::function<double()>& work) {
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) != 0) throw std::runtime_error("cannot make a pipe");
  double result = 0;
  const pid_t child = ::fork();
  if (child == 0) {
    result = work();
    std::_Exit(::write(ends[1], &result, sizeof result) > 0 ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  ::close(ends[1]);
  const bool has_answer = ::read(ends[0], &result, sizeof result) == sizeof result;
  ::close(ends[0]);
  ::waitpid(child, nullptr, 0);
  if (!has_answer) throw std::runtime_error("gridjit got the first call wrong");
  return result;
}

}  // namespace

FirstCall time_first_call(gridjit::Device device, int rounds) {
  std::vector<double> compiling;
  std::vector<double> from_disk;
  for (int round = 0; round < rounds; ++round) {
    std::string cache = std::filesystem::temp_directory_path() / "gridjit-bench-XXXXXX";
    if (::mkdtemp(cache.data()) == nullptr)
      throw std::runtime_error("cannot make a temporary folder");
    compiling.push_back(in_new_process([&] { return first_beyond_warm(device, cache, 1); }));
    from_disk.push_back(in_new_process([&] { return first_beyond_warm(device, cache, 0); }));
    std::filesystem::remove_all(cache);
  }
  return {median(compiling), median(from_disk)};
}

void print_first_call(const FirstCall& times) {
  print_time("first call", times.compiling);
  print_time("first call, cached", times.from_disk);
}

}  // namespace bench
