#include "suite.hpp"

#include <cmath>
#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace support {

using namespace gridjit;

const Engine& engine() {
  static const Engine shared;
  return shared;
}

Array eval(std::string_view formula, const Axes& axes, const Inputs& inputs,
           const Options& options) {
  Array result = engine().eval(formula, axes, inputs, options);
  if (options.device == Device() && result.device() != backend().device) {
    FAIL("it ran on " << result.device().name());
  }
  return result;
}

Values flat(const Array& array) {
  if (!is_complex(array.dtype())) return array.to_vector<double>();
  Values parts;
  for (const std::complex<double> z : array.to_vector<std::complex<double>>())
    parts.insert(parts.end(), {z.real(), z.imag()});
  return parts;
}

Values values(std::string_view formula, const Axes& axes, const Inputs& inputs,
              const Options& options) {
  return flat(eval(formula, axes, inputs, options));
}

Values interpreted(std::string_view formula, const Axes& axes, const Inputs& inputs,
                   Options options) {
  static const Engine interpreter({.cpu_target = "interpreter"});
  options.device = Device::cpu();
  Inputs on_host;
  for (const Input& input : inputs)
    on_host.push_back(input.array() == nullptr ? input
                                               : Input(input.name(), input.array()->to_host()));
  return flat(interpreter.eval(formula, axes, on_host, options));
}

Axes counting_axes(const Shape& extents) {
  Axes axes;
  for (const std::int64_t n : extents) {
    axes.push_back({"x" + std::to_string(axes.size()), periodic(0, static_cast<double>(n), n)});
  }
  return axes;
}

std::string difference(const Values& actual, const Values& expected, double tolerance) {
  if (actual.size() != expected.size()) {
    return fmt::format("{} values, not {}", actual.size(), expected.size());
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double a = actual[i];
    const double e = expected[i];
    if (std::isnan(a) && std::isnan(e)) continue;
    if (a == e && std::signbit(a) == std::signbit(e)) continue;
    if (std::abs(a - e) < tolerance * (1 + std::abs(e))) continue;
    return fmt::format("value {} is {}, not {}", i, a, e);
  }
  return {};
}

Error refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  throw std::logic_error("it was not refused");
}

std::string complaint(std::string_view formula, const Axes& axes, const Inputs& inputs,
                      const Options& options) {
  return refusal([&] { engine().eval(formula, axes, inputs, options); }).what();
}

std::string repeated(std::string_view pattern, int count, std::string_view separator) {
  std::string text;
  for (int i = 1; i <= count; ++i) {
    if (i > 1) text += separator;
    for (const char c : pattern) text += c == '@' ? std::to_string(i) : std::string(1, c);
  }
  return text;
}

std::string nested(std::string_view open, std::string_view middle, std::string_view close,
                   int depth) {
  return repeated(open, depth) + std::string(middle) + repeated(close, depth);
}

std::string doubling_calls(std::string_view argument) {
  std::string text = "f0(s) = s + 1;";
  for (int i = 0; i < 60; ++i) text += fmt::format("f{0}(s) = f{1}(f{1}(s));", i + 1, i);
  return fmt::format("{} f60({})", text, argument);
}

std::vector<std::string> calls_of_functions(std::string_view x, std::string_view y) {
  std::vector<std::string> calls{fmt::format("jn(3, {})", x)};
  for (const gridjit::FunctionInfo& row : gridjit::functions()) {
    const std::string& name = row.names[0];
    if (name == "wofz") {
      calls.push_back(fmt::format("real(wofz({0})) + imag(wofz({0}))", x));
    } else if (row.parameters == "x") {
      calls.push_back(fmt::format("{}({})", name, x));
    }
    if ((row.parameters == "x, y" || row.parameters == "y, x") && name != "complex")
      calls.push_back(fmt::format("{}({}, {})", name, x, y));
  }
  return calls;
}

std::vector<std::string> calls_of_every_function(const std::vector<std::string>& arguments) {
  std::vector<std::string> calls;
  for (const gridjit::FunctionInfo& row : gridjit::functions()) {
    const auto count = std::ranges::count(row.parameters, ',') + 1;
    const std::string call = fmt::format(
        "{}({})", row.names[0], fmt::join(arguments.begin(), arguments.begin() + count, ", "));
    // The others take vectors, axes, integers or a variable.
    const bool is_of_numbers =
        !row.parameters.empty() && row.names[0] != "diff" && row.names[0] != "norm" &&
        !engine().check(
            fmt::format("{}({})", row.names[0], repeated("0.5", static_cast<int>(count), ", ")));
    if (is_of_numbers && !row.can_reduce) calls.push_back(call);
  }
  return calls;
}

}  // namespace support
