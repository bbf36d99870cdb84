#include "jobs.hpp"

#include <chrono>

#include "bindings.hpp"
#include "failure.hpp"
#include "npy.hpp"
#include "summary.hpp"

namespace gridjit::console {

void evaluate(const Engine& engine, const Request& request) {
  const Bindings bindings = read_bindings(engine, request.bindings);
  std::optional<OutputFile> file;
  if (request.output) {
    if (!request.output->ends_with(".npy")) {
      refuse("the output {} must end in .npy, the one format that gridjit writes",
             in_quotes(*request.output));
    }
    file.emplace(*request.output);
  }
  const auto start = std::chrono::steady_clock::now();
  const Array result =
      engine.eval(request.formula, bindings.axes, bindings.inputs, request.options);
  if (request.verbose) {
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    const Statistics statistics = engine.statistics();
    fmt::print(stderr, "ran on {} in {:.1f} ms; kernels compiled: {}, from the disk cache: {}\n",
               result.device().name(), time.count(), statistics.compiled, statistics.from_disk);
  }
  if (file) {
    write_npy(result, request.options.order, *file);
    file->commit();
  } else {
    fmt::print("{}\n", bindings.axes.empty() ? format_values(result) : summarise(result));
  }
}

void show(const Engine& engine, const Request& request) {
  const Bindings bindings = read_bindings(engine, request.bindings);
  std::vector<std::string> inputs;
  for (const Input& input : bindings.inputs) inputs.push_back(input.name());
  fmt::print("{}", engine.show(request.listing, request.formula, bindings.axes, inputs,
                               request.options, request.arch));
}

}  // namespace gridjit::console
