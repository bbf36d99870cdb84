#include "figures/option_arrays.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "bindings.hpp"
#include "field.hpp"

namespace gridjit::console {
namespace {

Array compute_for_option(const Engine& engine, const Job& job, std::string_view source) {
  Job own = job_with_bindings(engine, source, {});
  own.inputs = job.inputs;
  own.options = {.device = Device::cpu(), .seed = job.options.seed};
  std::ranges::copy_if(job.axes, std::back_inserter(own.axes), [&](const NamedAxis& axis) {
    return std::ranges::any_of(own.syntax->exprs, [&](const frontend::Expr& expr) {
      return own.syntax->source.text(expr.mark) == axis.name;
    });
  });
  return compute(engine, own).front().array;
}

}  // namespace

std::vector<Array> read_for_option(const Engine& engine, const Job& job,
                                   const std::vector<std::string_view>& sources) {
  constexpr std::array kNames{"X", "Y", "ERROR"};
  std::vector<std::string> bindings;
  for (std::size_t s = 0; s < sources.size(); ++s) {
    if (sources[s].starts_with('@'))
      bindings.push_back(fmt::format("{}={}", kNames.at(s), sources[s]));
  }
  const Inputs files = job_with_bindings(engine, "0", bindings).inputs;
  std::vector<Array> arrays;
  for (auto file = files.begin(); const std::string_view source : sources) {
    arrays.push_back(source.starts_with('@') ? *(file++)->array()
                                             : compute_for_option(engine, job, source));
  }
  return arrays;
}

}  // namespace gridjit::console
