#include "hard_arguments.hpp"

#include <cmath>
#include <iostream>
#include <limits>
#include <string>

#include <fmt/format.h>

#include "canvas.hpp"

namespace support {
namespace {

const char* samples_setting() { return std::getenv("GRIDJIT_TEST_SAMPLES"); }

}  // namespace

template <class Real>
std::vector<double> hard_arguments(std::size_t count, std::uint64_t seed) {
  using Limits = std::numeric_limits<Real>;
  std::vector<double> xs{NAN};
  for (const double x : {0.0, 1.0, 2.0, 3.0, 0.5, 88.5, 89.2, 103.0, 709.5, 710.3, 744.0,
                         double{Limits::denorm_min()}, double{Limits::min()}, double{Limits::max()},
                         double{Limits::infinity()}}) {
    xs.insert(xs.end(), {static_cast<Real>(x), -static_cast<Real>(x)});
  }
  Random random(seed);
  while (xs.size() < count) {
    const int exponent = static_cast<int>(
        random.whole(Limits::min_exponent - Limits::digits, Limits::max_exponent - 1));
    const double landmark = random.pick({2.0,
                                         2.404825557695773,
                                         3.8317059702075125,
                                         0.8935769662791675,
                                         2.197141326031017,
                                         2.4570247382208006,
                                         709.782712893384,
                                         710.4758600739439,
                                         708.3964185322641,
                                         745.1332191019411,
                                         1024.0,
                                         1074.0,
                                         171.62437695630272,
                                         27.226017111108362,
                                         88.72283905206835,
                                         89.41598629223294,
                                         87.33654475055310,
                                         103.97207708399179,
                                         128.0,
                                         149.0,
                                         35.04009843,
                                         10.05419,
                                         static_cast<double>(random.whole(0, 40)) / 2});
    const double size = random.pick(
        {random.real(0, 1), random.real(0, 30), random.real(0, 760),
         1 + std::ldexp(random.real(-1, 1), -static_cast<int>(random.whole(1, 50))),
         landmark * (1 + std::ldexp(random.real(-1, 1), -static_cast<int>(random.whole(4, 54)))),
         std::floor(std::exp(random.real(0, 25))) * 1.5707963267948966,
         std::ldexp(random.real(1, 2), exponent), std::ldexp(random.real(1, 2), exponent)});
    xs.push_back(static_cast<Real>(random.one_in(3) ? -size : size));
  }
  return xs;
}

template std::vector<double> hard_arguments<float>(std::size_t, std::uint64_t);
template std::vector<double> hard_arguments<double>(std::size_t, std::uint64_t);

double count_samples() {
  return samples_setting() == nullptr ? 3000 : std::stod(samples_setting());
}

void report_error(gridjit::DType dtype, std::string_view formula, double error) {
  if (samples_setting() == nullptr) return;
  std::cout << fmt::format("{:<10} {:<16} {:.2f}\n", dtype_name(dtype), formula, error);
}

}  // namespace support
