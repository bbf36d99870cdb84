// What most tests need: an engine on the back end under test, and ways to compare its answers.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <catch2/catch.hpp>

#include "backend.hpp"
#include "canvas.hpp"

namespace support {

using Values = std::vector<double>;
using Catch::Contains;

using Signed = std::vector<std::int64_t>;
using Unsigned = std::vector<std::uint64_t>;

/// The environment points every engine at the back end under test.
const gridjit::Engine& engine();

/// Also checks that the result is on the back end's device.
gridjit::Array eval(std::string_view formula, const gridjit::Axes& axes = {},
                    const gridjit::Inputs& inputs = {}, const gridjit::Options& options = {});
/// In C order, with the two parts of a complex element in turn.
Values flat(const gridjit::Array& array);
/// The elements of `eval`, as `flat` gives them.
Values values(std::string_view formula, const gridjit::Axes& axes = {},
              const gridjit::Inputs& inputs = {}, const gridjit::Options& options = {});
/// The same from the interpreter.
Values interpreted(std::string_view formula, const gridjit::Axes& axes = {},
                   const gridjit::Inputs& inputs = {}, gridjit::Options options = {});

/// The precision whose reals are of this type.
inline gridjit::Precision precision_of(gridjit::DType real) {
  return real == gridjit::DType::Float32 ? gridjit::Precision::Single : gridjit::Precision::Double;
}

/// Numbers of terms for a reduction: one that is unrolled, and one that is not. The first gives an
/// ordinary kernel, which the stand-in driver is too slow at compiling to take for every formula.
template <class Count>
std::vector<Count> short_and_long(Count few, Count many) {
  return backend().is_stand_in ? std::vector{many} : std::vector{few, many};
}

/// A call of each built-in function of real numbers, with the arguments `x` and `y`.
std::vector<std::string> calls_of_functions(std::string_view x, std::string_view y);

/// A call of each that takes numbers alone, whatever their count, with the first of the
/// `arguments`.
std::vector<std::string> calls_of_every_function(const std::vector<std::string>& arguments);

/// Axes named x0, x1 and so on, of the whole numbers from 0.
gridjit::Axes counting_axes(const gridjit::Shape& extents);

/// Empty if they agree, else the first difference. NaN matches NaN. With no `tolerance`, which is
/// relative to 1 + |expected|, even the signs of zeros must match.
std::string difference(const Values& actual, const Values& expected, double tolerance = 0);

/// The error that `action` throws; the test fails if there is none.
gridjit::Error refusal(const std::function<void()>& action);
/// The report of the error that evaluating `formula` throws.
std::string complaint(std::string_view formula, const gridjit::Axes& axes = {},
                      const gridjit::Inputs& inputs = {}, const gridjit::Options& options = {});

/// `count` copies of `pattern`, joined by `separator`, with each @ replaced by a number from 1.
std::string repeated(std::string_view pattern, int count, std::string_view separator = "");
/// `middle` inside `depth` pairs of `open` and `close`.
std::string nested(std::string_view open, std::string_view middle, std::string_view close,
                   int depth);
/// A short formula that expands to 2^60 operations on `argument`.
std::string doubling_calls(std::string_view argument);

}  // namespace support

#define CHECK_SAME(...) CHECK_THAT(support::difference(__VA_ARGS__), Catch::Equals(""))
