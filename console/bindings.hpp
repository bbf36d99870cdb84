// Reads arguments such as x,y=0..1:64, c=2pi, u=@u.npy and y=@data.csv:y.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gridjit/engine.hpp>

#include "job.hpp"

namespace gridjit::console {

/// An axis as it is written, before its numbers have values.
struct AxisForm {
  /// Of `linspace` and its like, which take three numbers. `range` takes one, and a file none.
  Axis (*make)(double, double, std::int64_t) = nullptr;
  std::optional<std::string> path{};
  /// Where its numbers stand in the text. Two more follow for each window.
  std::vector<frontend::Span> numbers{};
};

/// Whether a call of `name` makes an axis, as one of linspace does.
bool is_axis_kind(std::string_view name);

/// Reads 0..1:64, cells(0, 1, 64) and their like. Nothing if `text` is no axis.
std::optional<AxisForm> parse_axis(std::string_view text);

/// `number` gives the value of each of the form's numbers, and `array` reads a file.
Axis make_axis(const AxisForm& form, const std::function<double(std::size_t)>& number,
               const std::function<Array(std::string_view path)>& array);

/// `value` has one element.
Input as_scalar_input(const std::string& name, const Array& value);

/// Numbers in the `bindings` are constant formulas, which may use the scalars bound before.
Job job_with_bindings(const Engine& engine, std::string_view formula,
                      const std::vector<std::string>& bindings);

/// Reads [name=]@file[:part]: an array to start from, whose changes do not reach the file.
Result read_start(const std::string& argument);

/// Whether it has integers that float64 does not hold.
bool rounds_as_doubles(const Array& values);

/// Of a real array.
Array copy_as_float64(const Array& array);

}  // namespace gridjit::console
