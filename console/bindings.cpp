#include "bindings.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "failure.hpp"
#include "files/read_npy.hpp"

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

class AxisReader {
 public:
  explicit AxisReader(const AxisSources& sources) : sources_(sources) {}

  [[nodiscard]] std::optional<Axis> read(std::string_view text) const {
    const Parts windows = split(text, ".window");
    std::optional<Axis> axis = read_whole_axis(windows.front());
    for (std::size_t i = 1; axis && i < windows.size(); ++i) {
      const Parts ends = arguments(inside_call(windows[i], "").value_or(""), 2, ".window(lo, hi)");
      axis = axis->window(whole(ends[0]), whole(ends[1]));
    }
    return axis;
  }

 private:
  [[nodiscard]] Axis axis_from_file(std::string_view argument) const {
    if (!argument.starts_with('@')) refuse("axis takes a file, as in axis(@x.npy)");
    const std::string_view path = argument.substr(1);
    const Array values = sources_.array(path);
    if (values.shape().size() != 1) {
      refuse("an axis has one dimension, but {} has {}", in_quotes(path), values.shape().size());
    }
    if (rounds_as_doubles(values)) {
      refuse("{} has integers that an axis would round; read it as an array instead",
             in_quotes(path));
    }
    return values.to_vector<double>();
  }

  [[nodiscard]] std::int64_t whole(std::string_view formula) const {
    const double value = sources_.number(formula);
    if (value != std::trunc(value) || std::abs(value) > 0x1p62) {
      refuse("a count of points or a position must be a whole number below 2^52, not {}", value);
    }
    return static_cast<std::int64_t>(value);
  }

  static Parts arguments(std::string_view inside, std::size_t count, std::string_view usage) {
    Parts parts = split(inside, ",");
    if (parts.size() != count) refuse("write {}", usage);
    return parts;
  }

  [[nodiscard]] std::optional<Axis> read_whole_axis(std::string_view text) const {
    for (const auto& [name, make] : kAxisMakers) {
      if (const auto inside = inside_call(text, name)) {
        const Parts parts = arguments(*inside, 3, fmt::format("{}(a, b, n)", name));
        return make(sources_.number(parts[0]), sources_.number(parts[1]), whole(parts[2]));
      }
    }
    if (const auto inside = inside_call(text, "range")) {
      return range(whole(arguments(*inside, 1, "range(n), or range(n).window(lo, hi)")[0]));
    }
    if (const auto inside = inside_call(text, "axis")) return axis_from_file(*inside);
    return read_interval(text);
  }

  [[nodiscard]] std::optional<Axis> read_interval(std::string_view text) const {
    const Parts parts = split(text, ":");
    const Parts ends = split(parts.front(), "..");
    if (ends.size() == 1 && (parts.size() == 1 || text.find('?') != std::string_view::npos))
      return std::nullopt;
    if (ends.size() == 1 && parts.size() == 3) {
      refuse(
          "this has two readings: MATLAB's is from {0} to {2} in steps of {1}, and Python's is "
          "from "
          "{0} to {1} in steps of {2}. Write a..b:n for n points from a to b",
          parts[0], parts[1], parts[2]);
    }
    if (ends.size() != 2 || parts.size() != 2 || ends[0].empty() || ends[1].empty() ||
        parts[1].empty()) {
      refuse("write a..b:n for n points from a to b, as in 0..1:64");
    }
    if (text.find("...") != std::string_view::npos) {
      refuse("three points have two readings; write 0..0.5 or 0..5");
    }
    return linspace(sources_.number(ends[0]), sources_.number(ends[1]), whole(parts[1]));
  }

  const AxisSources& sources_;
};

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
    const AxisSources sources{[this](std::string_view formula) { return number(formula); },
                              [](std::string_view path) { return read_npy(std::string(path)); }};
    const std::optional<Axis> axis = is_file ? std::nullopt : read_axis(value, sources);
    std::optional<Array> array;
    if (!axis) array = is_file ? read_npy(std::string(value.substr(1))) : typed_constant(value);
    const bool is_local = array && !is_file && is_wide_integer(engine_, job_of(value), *array);
    for (const std::string_view name : names) {
      if (axis) bindings_.axes.push_back({std::string(name), *axis});
      if (!array) continue;
      named_.push_back(as_input(std::string(name), *array, is_file));
      if (is_local) {
        bindings_.locals += fmt::format("{} = ({}); ", name, value);
      } else {
        bindings_.inputs.push_back(named_.back());
      }
    }
    // This checks the names, so that a bad one is not blamed on a later binding.
    static_cast<void>(engine_.eval("0", {}, named_, {.device = Device::cpu()}));
  }

  Bindings take() && { return std::move(bindings_); }

 private:
  static Input as_input(const std::string& name, const Array& value, bool is_file) {
    if (is_file || !value.shape().empty()) return {name, value};
    return as_scalar_input(name, value);
  }

  [[nodiscard]] Job job_of(std::string_view formula) const {
    return {
        bindings_.locals + std::string(formula), {}, bindings_.inputs, {.device = Device::cpu()}};
  }

  [[nodiscard]] Array constant(std::string_view formula) const {
    const Job job = job_of(formula);
    return engine_.eval(job.formula, job.axes, job.inputs, job.options);
  }

  [[nodiscard]] Array typed_constant(std::string_view formula) const {
    return keeping_integers(engine_, job_of(formula), constant(formula));
  }

  [[nodiscard]] double number(std::string_view formula) const {
    const Array value = constant(formula);
    if (!value.shape().empty() || is_complex(value.dtype()))
      refuse("{} is not one real number", in_quotes(formula));
    return value.item();
  }

  const Engine& engine_;
  Bindings bindings_;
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

bool is_axis_kind(std::string_view name) {
  return name == "range" || name == "axis" ||
         std::ranges::any_of(kAxisMakers, [&](const auto& maker) { return maker.first == name; });
}

std::optional<Axis> read_axis(std::string_view text, const AxisSources& sources) {
  return AxisReader(sources).read(text);
}

Input as_scalar_input(const std::string& name, const Array& value) {
  return visit_dtype(value.dtype(), [&]<class T>(T) { return Input(name, value.item<T>()); });
}

/// The library stores only whole numbers in an `out` of integers, so that tells 3 from 3.0.
Array keeping_integers(const Engine& engine, Job job, const Array& value) {
  if (value.dtype() != DType::Float64) return value;
  // No integer is -0.
  if (value.shape().empty() && value.item() == 0 && std::signbit(value.item())) return value;
  // Such a number needs no second kernel.
  const bool is_exact = value.shape().empty() && std::abs(value.item()) < 0x1p53;
  for (const DType dtype : {DType::Int64, DType::UInt64}) {
    const Array integers = Array::empty(value.shape(), dtype);
    job.options.out = integers;
    job.options.device = Device::cpu();
    if (engine.check(job.formula, job.axes, job.inputs, job.options)) break;
    if (is_exact) {
      *static_cast<std::int64_t*>(integers.data()) = static_cast<std::int64_t>(value.item());
      return integers;
    }
    try {
      static_cast<void>(engine.eval(job.formula, job.axes, job.inputs, job.options));
      return integers;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Argument) throw;
    }
  }
  return value;
}

bool is_wide_integer(const Engine& engine, Job job, const Array& value) {
  if (value.dtype() != DType::Float64 || !value.shape().empty() || std::abs(value.item()) < 0x1p63)
    return false;
  const Array integer = Array::empty({}, DType::Int64);
  job.options.out = integer;
  job.options.overflow = Overflow::Wrap;
  return !engine.check(job.formula, job.axes, job.inputs, job.options);
}

Bindings read_bindings(const Engine& engine, const std::vector<std::string>& arguments) {
  BindingReader reader(engine);
  for (const std::string& argument : arguments) {
    try {
      reader.add(argument);
    } catch (const Error& error) {
      throw Error(error.kind(),
                  fmt::format("in the binding {}: {}", in_quotes(argument), error.what()));
    }
  }
  return std::move(reader).take();
}

Result read_start(const std::string& argument) {
  const std::size_t at = argument.find('@');
  if (at == std::string::npos || (at > 0 && argument[at - 1] != '='))
    refuse("write --out @file.npy or --out name=@file.npy, not {}", in_quotes(argument));
  return {argument.substr(0, at == 0 ? 0 : at - 1), read_npy(argument.substr(at + 1))};
}

}  // namespace gridjit::console
