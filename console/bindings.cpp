#include "bindings.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "failure.hpp"
#include "field.hpp"
#include "files/data_file.hpp"
#include "frontend/parser.hpp"

namespace gridjit::console {
namespace {

using Parts = std::vector<std::string_view>;

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

/// Splits at each `separator` that stands outside brackets.
Parts split(std::string_view text, std::string_view separator) {
  Parts parts;
  int depth = 0;
  std::size_t begin = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '(' || text[i] == '[') ++depth;
    if (text[i] == ')' || text[i] == ']') --depth;
    if (depth != 0 || i < begin || !text.substr(i).starts_with(separator)) continue;
    parts.push_back(trimmed(text.substr(begin, i - begin)));
    begin = i + separator.size();
  }
  parts.push_back(trimmed(text.substr(begin)));
  return parts;
}

/// What stands between the brackets, if `text` is a call of `name`.
std::optional<std::string_view> inside_call(std::string_view text, std::string_view name) {
  if (!text.starts_with(name) || !text.ends_with(')')) return std::nullopt;
  text = trimmed(text.substr(name.size()));
  if (!text.starts_with('(')) return std::nullopt;
  return trimmed(text.substr(1, text.size() - 2));
}

using AxisMaker = Axis (*)(double, double, std::int64_t);
constexpr auto kAxisMakers = std::to_array<std::pair<std::string_view, AxisMaker>>(
    {{"linspace", linspace}, {"cells", cells}, {"periodic", periodic}, {"geomspace", geomspace}});

Parts arguments_in(std::string_view inside, std::size_t count, std::string_view usage) {
  Parts parts = split(inside, ",");
  if (parts.size() != count) refuse("write {}", usage);
  return parts;
}

/// The three numbers of a..b:n.
std::optional<Parts> parse_interval(std::string_view text) {
  const Parts parts = split(text, ":");
  const Parts ends = split(parts.front(), "..");
  if (ends.size() == 1 && (parts.size() == 1 || text.find('?') != std::string_view::npos))
    return std::nullopt;
  if (ends.size() == 1 && parts.size() == 3) {
    refuse(
        "this has two readings: MATLAB's is from {0} to {2} in steps of {1}, and Python's is from "
        "{0} to {1} in steps of {2}. Write a..b:n for n points from a to b",
        parts[0], parts[1], parts[2]);
  }
  if (ends.size() != 2 || parts.size() != 2 || ends[0].empty() || ends[1].empty() ||
      parts[1].empty())
    refuse("write a..b:n for n points from a to b, as in 0..1:64");
  if (text.find("...") != std::string_view::npos)
    refuse("three points have two readings; write 0..0.5 or 0..5");
  return Parts{ends[0], ends[1], parts[1]};
}

/// Sets the kind of an axis without windows, and returns its numbers.
std::optional<Parts> parse_whole_axis(std::string_view text, AxisForm& form) {
  for (const auto& [name, make] : kAxisMakers) {
    if (const auto inside = inside_call(text, name)) {
      form.make = make;
      return arguments_in(*inside, 3, fmt::format("{}(a, b, n)", name));
    }
  }
  if (const auto inside = inside_call(text, "range"))
    return arguments_in(*inside, 1, "range(n), or range(n).window(lo, hi)");
  if (const auto inside = inside_call(text, "axis")) {
    if (!inside->starts_with('@'))
      refuse("axis takes a file, as in axis(@x.npy) or axis(@data.csv:t)");
    form.path = inside->substr(1);
    return Parts{};
  }
  form.make = linspace;
  return parse_interval(text);
}

Axis axis_from_file(const Array& values, std::string_view path) {
  if (values.shape().size() != 1)
    refuse("an axis has one dimension, but {} has {}", in_quotes(path), values.shape().size());
  if (rounds_as_doubles(values))
    refuse("{} has integers that an axis would round; read it as an array instead",
           in_quotes(path));
  return values.to_vector<double>();
}

class BindingReader {
 public:
  explicit BindingReader(const Engine& engine) : engine_(engine) {}

  void add(std::string_view argument) {
    const std::size_t equals = argument.find('=');
    if (equals == std::string_view::npos) {
      refuse(
          "it has no '='. Write x=0..1:64 for an axis or c=2 for a scalar, and put the formula in "
          "quotes");
    }
    const Parts names = split(argument.substr(0, equals), ",");
    const std::string_view value = trimmed(argument.substr(equals + 1));
    if (value.empty()) refuse("nothing follows '='");
    const bool is_file = value.starts_with('@');
    if (const std::optional<AxisForm> form = is_file ? std::nullopt : parse_axis(value)) {
      const auto number_at = [&](std::size_t n) {
        return number(
            value.substr(form->numbers[n].begin, form->numbers[n].end - form->numbers[n].begin));
      };
      const Axis axis =
          make_axis(*form, number_at, [&](std::string_view source) { return read(source); });
      for (const std::string_view name : names) axes_.push_back({std::string(name), axis});
      return;
    }
    const Field field = is_file ? Field{{}, read(value.substr(1))} : constant(value);
    for (const std::string_view name : names) {
      const bool is_scalar = !is_file && field.dimensions.empty();
      named_.push_back(is_scalar ? as_scalar_input(std::string(name), field.array)
                                 : Input(std::string(name), field.array));
      if (is_wide_integer(field)) {
        locals_.push_back(fmt::format("{} = ({})", name, value));
      } else {
        inputs_.push_back(named_.back());
      }
    }
    // This checks the names, so that a bad one is not blamed on a later binding.
    static_cast<void>(engine_.eval("0", {}, named_, {.device = Device::cpu()}));
  }

  [[nodiscard]] Job job_of(std::string_view formula) const {
    return {with_locals(formula), axes_, inputs_};
  }

 private:
  /// Each file is opened once, since a pipe gives its columns only once.
  Array read(std::string_view text) {
    const DataSource source = locate_data(text);
    if (!files_.contains(source.path)) files_.emplace(source.path, open_input(source.path));
    return parse_data(files_.at(source.path), source);
  }

  /// An integer that no input holds is a local. Its statement comes first in the tree, but its text
  /// comes last, so that the formula's errors keep their lines and columns.
  [[nodiscard]] std::shared_ptr<const frontend::Syntax> with_locals(
      std::string_view formula) const {
    frontend::Syntax syntax = frontend::parse(formula);
    if (!locals_.empty()) {
      const std::ptrdiff_t own = std::ssize(syntax.statements);
      syntax = frontend::parse(fmt::format("{}\n{}", formula, fmt::join(locals_, "\n")));
      std::ranges::rotate(syntax.statements, syntax.statements.begin() + own);
    }
    return std::make_shared<const frontend::Syntax>(std::move(syntax));
  }

  [[nodiscard]] Field constant(std::string_view formula) const {
    const Job job{with_locals(formula), {}, inputs_, {.device = Device::cpu()}};
    const std::vector<Field> fields = compute(engine_, job);
    if (fields.size() > 1) refuse("{} has several results", in_quotes(formula));
    return keeping_integers(engine_, job, fields.front());
  }

  [[nodiscard]] double number(std::string_view formula) const {
    const Array value = constant(formula).array;
    if (!value.shape().empty() || is_complex(value.dtype()))
      refuse("{} is not one real number", in_quotes(formula));
    return value.item();
  }

  const Engine& engine_;
  std::map<std::string, InputFile> files_;
  Axes axes_;
  Inputs inputs_;
  std::vector<std::string> locals_;
  Inputs named_;  ///< The inputs and the locals.
};

}  // namespace

bool rounds_as_doubles(const Array& values) {
  return visit_dtype(values.dtype(), [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      // A long double holds every integer of 64 bits.
      return std::ranges::any_of(values.to_vector<T>(), [](T n) {
        return static_cast<long double>(n) != static_cast<double>(n);
      });
    } else {
      return false;
    }
  });
}

Array copy_as_float64(const Array& array) {
  Array copy = Array::empty(array.shape(), DType::Float64);
  std::ranges::copy(array.to_vector<double>(), static_cast<double*>(copy.data()));
  return copy;
}

bool is_axis_kind(std::string_view name) {
  return name == "range" || name == "axis" ||
         std::ranges::any_of(kAxisMakers, [&](const auto& maker) { return maker.first == name; });
}

std::optional<AxisForm> parse_axis(std::string_view text) {
  AxisForm form;
  const Parts windows = split(text, ".window");
  std::optional<Parts> numbers = parse_whole_axis(windows.front(), form);
  if (!numbers) return std::nullopt;
  for (const std::string_view window : std::span(windows).subspan(1)) {
    const Parts ends = arguments_in(inside_call(window, "").value_or(""), 2, ".window(lo, hi)");
    numbers->insert(numbers->end(), ends.begin(), ends.end());
  }
  for (const std::string_view number : *numbers) {
    const auto begin = static_cast<std::uint32_t>(number.begin() - text.begin());
    form.numbers.push_back({begin, begin + static_cast<std::uint32_t>(number.size())});
  }
  return form;
}

Axis make_axis(const AxisForm& form, const std::function<double(std::size_t)>& number,
               const std::function<Array(std::string_view path)>& array) {
  std::vector<double> values;
  while (values.size() < form.numbers.size()) values.push_back(number(values.size()));
  const auto whole = [&](std::size_t n) {
    if (values[n] != std::trunc(values[n]) || std::abs(values[n]) > 0x1p62)
      refuse("a count of points or a position must be a whole number below 2^52, not {}",
             values[n]);
    return static_cast<std::int64_t>(values[n]);
  };
  std::size_t next = 0;
  const auto without_windows = [&] {
    if (form.path) return axis_from_file(array(*form.path), *form.path);
    next = form.make != nullptr ? 3 : 1;
    return form.make != nullptr ? form.make(values[0], values[1], whole(2)) : range(whole(0));
  };
  Axis axis = without_windows();
  for (; next < values.size(); next += 2) axis = axis.window(whole(next), whole(next + 1));
  return axis;
}

Input as_scalar_input(const std::string& name, const Array& value) {
  return visit_dtype(value.dtype(), [&]<class T>(T) { return Input(name, value.item<T>()); });
}

Job job_with_bindings(const Engine& engine, std::string_view formula,
                      const std::vector<std::string>& bindings) {
  BindingReader reader(engine);
  for (const std::string& argument : bindings) {
    try {
      reader.add(argument);
    } catch (const Error& error) {
      throw Error(error.kind(),
                  fmt::format("in the binding {}: {}", in_quotes(argument), error.what()));
    }
  }
  return reader.job_of(formula);
}

Result read_start(const std::string& argument) {
  const std::size_t at = argument.find('@');
  if (at == std::string::npos || (at > 0 && argument[at - 1] != '='))
    refuse("write --out @file.npy or --out name=@file.npy, not {}", in_quotes(argument));
  const DataSource source = locate_data(argument.substr(at + 1));
  const InputFile file = open_input(source.path);
  Array start = parse_data(file, source);
  // A table does not declare a type, and a column of zeros is no request for integer results.
  if (data_format_of(file, source.path) == DataFormat::Table && !rounds_as_doubles(start))
    start = copy_as_float64(start);
  return {argument.substr(0, at == 0 ? 0 : at - 1), start};
}

}  // namespace gridjit::console
