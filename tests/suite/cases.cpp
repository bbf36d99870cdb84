// The formulas of cases/*.jsonl.
#include <algorithm>
#include <cmath>
#include <fstream>
#include <regex>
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

/// A Python literal: a number, or nested lists of them.
struct Literal {
  Shape shape;
  std::vector<std::string> numbers;  ///< In C order.

  explicit Literal(const std::string& text) {
    const std::regex token(R"([^\[\], ()]+)");
    for (std::sregex_iterator found(text.begin(), text.end(), token), end; found != end; ++found)
      numbers.push_back(found->str() == "True"    ? "1"
                        : found->str() == "False" ? "0"
                                                  : found->str());
    if (text.starts_with("[[")) shape.push_back(std::ranges::count(text, '[') - 1);
    if (text.starts_with('['))
      shape.push_back(std::ssize(numbers) / (shape.empty() ? 1 : shape[0]));
  }

  /// With the two parts of a complex number in turn.
  [[nodiscard]] Values reals() const {
    Values parts;
    for (const std::string& number : numbers) {
      std::size_t length = 0;
      const double first = std::stod(number, &length);
      if (number.substr(length) == "j") parts.push_back(0);
      parts.push_back(first);
      if (number.size() > length + 1) parts.push_back(std::stod(number.substr(length)));
    }
    return parts;
  }

  template <class T>
  [[nodiscard]] std::vector<T> as() const {
    std::vector<T> elements(numbers.size());
    for (std::size_t i = 0; i < elements.size(); ++i) std::istringstream(numbers[i]) >> elements[i];
    return elements;
  }
};

Array read_array(const Json& array) {
  const Literal literal(array["values"]);
  const auto holding = [&]<class T>(T) {
    const auto elements = std::make_shared<std::vector<T>>(literal.as<T>());
    return Array(View(elements->data(), literal.shape), elements).to(backend().device);
  };
  switch (parse_dtype(array["dtype"].get<std::string>())) {
    case DType::Int64: return holding(std::int64_t{});
    case DType::UInt64: return holding(std::uint64_t{});
    case DType::Float32: return holding(float{});
    default: return holding(double{});
  }
}

Array run_case(const Json& line) {
  Axes axes;
  Inputs inputs;
  Options options;
  const auto part = [&](const char* key) { return line.value(key, Json::object()); };
  for (const Json all = part("axes"); const auto& [name, axis] : all.items())
    axes.push_back({name, Literal(axis["values"]).reals()});
  for (const Json all = part("inputs"); const auto& [name, value] : all.items()) {
    inputs.push_back(value.is_object()           ? Input(name, read_array(value))
                     : value.is_number_integer() ? Input(name, value.get<std::int64_t>())
                                                 : Input(name, value.get<double>()));
  }
  const Json given = part("options");
  if (given.contains("dtype")) options.dtype = parse_dtype(given["dtype"].get<std::string>());
  const std::optional<Array> out =
      given.contains("out") ? std::optional(read_array(given["out"])) : std::nullopt;
  if (out) options.out = *out;
  const Array result = eval(line["formula"].get<std::string>(), axes, inputs, options);
  return out.value_or(result);
}

void check_result(const Array& result, const Json& line) {
  const Literal expected(line["value"]);
  if (line.contains("dtype")) CHECK(dtype_name(result.dtype()) == line["dtype"].get<std::string>());
  if (line.contains("or_nan") && std::isnan(flat(result).at(0))) return;
  CHECK(result.shape() == expected.shape);
  const auto is_integer = [](const std::string& number) {
    return number.find_first_not_of("-0123456789") == std::string::npos;
  };
  if (result.dtype() == DType::Bool || !std::ranges::all_of(expected.numbers, is_integer)) {
    const Values found = flat(result);
    Values wanted = expected.reals();
    // A complex number equals a real one if its imaginary part is 0.
    if (is_complex(result.dtype()) && wanted.size() == 1) wanted.push_back(0);
    REQUIRE(found.size() == wanted.size());
    const double tolerance = result.dtype() == DType::Float32 ? 6e-8 : 1e-15;
    for (std::size_t i = 0; i < found.size(); ++i)
      CHECK(std::abs(found[i] - wanted[i]) <= tolerance * std::abs(wanted[i]));
  } else if (result.dtype() == DType::UInt64) {
    CHECK(result.to_vector<std::uint64_t>() == expected.as<std::uint64_t>());
  } else {
    CHECK(result.to_vector<std::int64_t>() == expected.as<std::int64_t>());
  }
}

}  // namespace

TEST_CASE("the language's cases, with inputs as scalars, axes and arrays") {
  std::vector<Json> cases = read_lines(program_folder() / "../share/formulas.jsonl");
  std::ranges::copy(read_lines(program_folder() / "../share/functions.jsonl"),
                    std::back_inserter(cases));
  REQUIRE(cases.size() >= 105);
  const std::string form = GENERATE("scalars", "axes", "arrays");
  for (const Json& line : cases) {
    const std::string formula = line["formula"];
    CAPTURE(formula, form);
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
      CHECK_SAME(values(formula, axes, inputs), Literal(line["value"]).reals(), 5e-16);
    }
  }
}

TEST_CASE("formulas that invite a wrong number are right, or refused") {
  const std::vector<Json> cases = read_lines(program_folder() / "../share/faults.jsonl");
  REQUIRE(cases.size() >= 65);
  for (const Json& line : cases) {
    CAPTURE(line["formula"].get<std::string>());
    std::optional<Array> result;
    try {
      result = run_case(line);
    } catch (const Error& error) {
      CAPTURE(error.what());
      CHECK((line.contains("refused") || line.contains("or_refused")));
      CHECK(error.span().has_value());
      continue;
    }
    CHECK_FALSE(line.contains("refused"));
    if (line.contains("value")) check_result(*result, line);
  }
}
