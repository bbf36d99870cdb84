// Arguments over a function's whole range, and how many of them a test of accuracy takes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include <gridjit/dtype.hpp>

namespace support {

/// Special values, thresholds, and random ones: small, of any size, and near 1, multiples of pi/2,
/// halves, zeros, and where results overflow or underflow.
template <class Real>
std::vector<double> hard_arguments(std::size_t count, std::uint64_t seed);

/// $GRIDJIT_TEST_SAMPLES, or else few enough for every run.
double count_samples();

/// Prints a line for the manual's table, if that variable is set.
void report_error(gridjit::DType dtype, std::string_view formula, double error);

}  // namespace support
