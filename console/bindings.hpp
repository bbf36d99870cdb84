// Reads arguments such as x,y=0..1:64, c=2pi and u=@u.npy.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gridjit/engine.hpp>

namespace gridjit::console {

struct Bindings {
  Axes axes;
  Inputs inputs;
};

/// What gives meaning to the parts of an axis. Each gets a view into the axis's text.
struct AxisSources {
  std::function<double(std::string_view formula)> number;
  std::function<Array(std::string_view path)> array;
};

/// Whether a call of `name` makes an axis, as one of linspace does.
bool is_axis_kind(std::string_view name);

/// Reads 0..1:64, cells(0, 1, 64) and their like. Nothing if `text` is no axis.
std::optional<Axis> read_axis(std::string_view text, const AxisSources& sources);

/// `value` has one element.
Input as_scalar_input(const std::string& name, const Array& value);

/// Numbers in them are constant formulas, which may use the scalars bound before.
Bindings read_bindings(const Engine& engine, const std::vector<std::string>& arguments);

/// Reads [name=]@file.npy: an array to start from, whose changes do not reach the file.
Result read_start(const std::string& argument);

}  // namespace gridjit::console
