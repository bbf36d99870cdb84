// Reads arguments such as x,y=0..1:64, c=2pi and u=@u.npy.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gridjit/engine.hpp>

#include "job.hpp"

namespace gridjit::console {

struct Bindings {
  Axes axes;
  Inputs inputs;
  std::string locals;  ///< Statements to put before the formula, for integers that no input holds.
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

/// `value`, which `job` gives, as integers if it is made of whole literals and integers.
Array keeping_integers(const Engine& engine, Job job, const Array& value);

/// Whether `value`, which `job` gives, is the rounding of an integer past 64 bits, as of 3^50.
bool is_wide_integer(const Engine& engine, Job job, const Array& value);

/// Numbers in them are constant formulas, which may use the scalars bound before.
Bindings read_bindings(const Engine& engine, const std::vector<std::string>& arguments);

/// Reads [name=]@file.npy: an array to start from, whose changes do not reach the file.
Result read_start(const std::string& argument);

/// Whether it has integers that float64 does not hold.
bool rounds_as_doubles(const Array& values);

}  // namespace gridjit::console
