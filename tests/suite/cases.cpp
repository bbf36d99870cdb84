// The formulas of cases/formulas.jsonl.
#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>

#include <nlohmann/json.hpp>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;
using Json = nlohmann::ordered_json;

namespace {

std::vector<Json> read_lines(const std::filesystem::path& path) {
  std::vector<Json> lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) lines.push_back(Json::parse(line));
  return lines;
}

/// A Python number, or a list of reals.
Values read_value(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c == '[' || c == ']' || c == ','; }, ' ');
  Values numbers;
  if (text.find('j') != std::string::npos) {
    const bool has_real = text.starts_with('(');
    std::size_t length = 0;
    const double first = std::stod(text.substr(has_real ? 1 : 0), &length);
    return has_real ? Values{first, std::stod(text.substr(1 + length))} : Values{0, first};
  }
  std::istringstream words(text);
  for (std::string word; words >> word;) numbers.push_back(std::stod(word));
  return numbers;
}

}  // namespace

TEST_CASE("the language's cases, with inputs as scalars, axes and arrays") {
  const std::vector<Json> cases = read_lines(program_folder() / "../share/formulas.jsonl");
  REQUIRE(cases.size() >= 97);
  const std::string form = GENERATE("scalars", "axes", "arrays");
  for (const Json& line : cases) {
    const std::string formula = line["formula"];
    CAPTURE(formula, form);
    if (form == "arrays" && formula == "x = 5")
      continue;  // Unlike a scalar, an array may be redefined.
    Axes axes;
    Inputs inputs;
    for (const auto& [name, value] : line["inputs"].items()) {
      if (form == "arrays") {
        inputs.emplace_back(name, on_device(Values{value.get<double>()}));
      } else if (form == "axes") {
        axes.push_back({name, Values{value.get<double>()}});
      } else {
        inputs.emplace_back(name, value.get<double>());
      }
    }
    if (line.contains("refused")) {
      CHECK(refusal([&] { eval(formula, axes, inputs); }).span().has_value());
    } else {
      CHECK_SAME(values(formula, axes, inputs), read_value(line["value"]), 5e-16);
    }
  }
}
