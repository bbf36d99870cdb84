#include "engine/muparser/bulk_code.hpp"

namespace gridjit::muparser {
namespace {

std::string result_name(std::size_t number) { return "r" + std::to_string(number); }

Kernel compile_bulk(const Translation& translation, const Engine& engine) {
  if (!translation.calls.empty()) throw Error(ErrorKind::Unsupported, "it has a callback");
  Options options{.device = Device::cpu(), .results = {result_name(0)}};
  std::string text = translation.statements + result_name(0) + "=" + translation.results.back();
  for (const auto& [place, value] : translation.assigned)
    text += ";" + options.results.emplace_back(result_name(options.results.size())) + "=" + value;
  std::vector<std::string> inputs;
  for (const Parameter& parameter : translation.parameters) inputs.push_back(parameter.name());
  return engine.with_definitions(translation.definitions)
      .compile(text, {{"point", range(0)}}, inputs, options);
}

}  // namespace

BulkCode::BulkCode(const MuFormula& formula, const Vocabulary& vocabulary, const Engine& engine)
    : translation_(translate(formula, vocabulary, Functions::Gridjit)),
      kernel_(compile_bulk(translation_, engine)) {}

bool BulkCode::run(const MuFormula& formula, double* results, int size) const {
  const Shape shape{size};
  Inputs inputs;
  for (const Parameter& parameter : translation_.parameters) {
    const double* address = parameter.address_in(formula);
    if (parameter.kind == Parameter::Kind::Variable) {
      inputs.emplace_back(parameter.name(), View(address, shape));
    } else {
      inputs.emplace_back(parameter.name(), *address);
    }
  }
  std::vector<Output> outs{{result_name(0), View(results, shape)}};
  for (const auto& [place, value] : translation_.assigned)
    outs.push_back({result_name(outs.size()), View(formula.tokens[place].variable, shape)});
  try {
    kernel_.run(outs, inputs, {.axes = {{"point", range(size)}}});
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Argument) throw;
    return false;
  }
  return true;
}

}  // namespace gridjit::muparser
