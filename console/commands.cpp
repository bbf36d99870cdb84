#include "commands.hpp"

#include <chrono>
#include <cstdlib>
#include <list>

#include <fmt/format.h>

#include "bindings.hpp"
#include "failure.hpp"
#include "files/npy.hpp"
#include "summary.hpp"

namespace gridjit::console {
namespace {

struct Call {
  Call(const Engine& engine, const Request& request)
      : bindings(read_bindings(engine, request.bindings)), options(request.options) {
    for (const std::string& argument : request.starts) starts.push_back(read_start(argument));
    point_at_starts();
  }

  /// Files are read on the host, so a GPU that is asked for gets copies.
  void move_to_device() {
    const char* preset = std::getenv("GRIDJIT_DEVICE");
    const bool is_preset = options.device == Device() && preset != nullptr &&
                           std::string_view(preset).starts_with("cuda");
    const Device device = is_preset ? Device(preset) : options.device;
    if (!device.is_cuda()) return;
    for (Input& input : bindings.inputs) {
      if (input.array() != nullptr) input = {input.name(), input.array()->to(device)};
    }
    for (Result& start : starts) start.array = start.array.to(device);
    point_at_starts();
  }

  void point_at_starts() {
    std::vector<Output> outs;
    for (const Result& start : starts) outs.push_back({start.name, start.array.view()});
    options.out = outs;
  }

  Bindings bindings;
  Options options;
  std::vector<Result> starts;
};

struct Delivery {
  Delivery(std::string name, const std::string& path) : result(std::move(name)), file(path) {}

  std::string result;
  OutputFile file;
};

/// Opens the files before the work is done, so that a wrong path costs nothing.
std::list<Delivery> open_outputs(const std::vector<std::string>& arguments,
                                 const std::vector<std::string>& results) {
  std::list<Delivery> deliveries;
  std::vector<std::filesystem::path> paths;
  for (const std::string& argument : arguments) {
    const std::string prefix = argument.substr(0, argument.find('='));
    const bool is_named =
        prefix != argument && !prefix.empty() && std::ranges::count(results, prefix) > 0;
    if (!is_named && results.size() > 1) {
      refuse("the results are {}, so say which goes to a file, as in -o {}=file.npy",
             fmt::join(results, ", "), results[0]);
    }
    const std::string path = is_named ? argument.substr(prefix.size() + 1) : argument;
    if (!path.ends_with(".npy"))
      refuse("the output {} must end in .npy, the one format that gridjit writes", in_quotes(path));
    paths.push_back(std::filesystem::weakly_canonical(std::filesystem::absolute(path)));
    if (std::ranges::count(paths, paths.back()) > 1)
      refuse("the output {} is given twice", in_quotes(path));
    deliveries.emplace_back(is_named ? prefix : results[0], path);
  }
  return deliveries;
}

}  // namespace

void evaluate(const Engine& engine, const Request& request) {
  Call job(engine, request);
  std::list<Delivery> deliveries =
      open_outputs(request.outputs, result_names(request.formula, job.options));
  job.move_to_device();
  const auto start = std::chrono::steady_clock::now();
  const Results results =
      engine.eval_all(request.formula, job.bindings.axes, job.bindings.inputs, job.options);
  if (request.verbose) {
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    const Statistics statistics = engine.statistics();
    fmt::print(stderr, "ran on {} in {:.1f} ms; kernels compiled: {}, from the disk cache: {}\n",
               results.begin()->array.device().name(), time.count(), statistics.compiled,
               statistics.from_disk);
  }
  for (Delivery& delivery : deliveries) write_npy(results[delivery.result], delivery.file);
  for (Delivery& delivery : deliveries) delivery.file.commit();
  for (const auto& [name, array] : results) {
    if (std::ranges::count(deliveries, name, &Delivery::result) > 0) continue;
    const bool is_list = array.shape().empty() || (array.shape().size() == 1 &&
                                                   job.bindings.axes.empty() && array.size() <= 64);
    fmt::print("{}{}\n", results.size() > 1 ? name + " = " : "",
               is_list ? format_values(array) : summarise(array));
  }
}

void show(const Engine& engine, const Request& request) {
  const Call job(engine, request);
  fmt::print("{}", engine.show(request.listing, request.formula, job.bindings.axes,
                               job.bindings.inputs, job.options, request.arch));
}

}  // namespace gridjit::console
