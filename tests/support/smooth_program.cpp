#include "smooth_program.hpp"

#include <array>
#include <cmath>

#include <fmt/format.h>

namespace support {
namespace {

/// Several spellings of one function, and its value and first two derivatives.
struct Disguises {
  std::vector<const char*> patterns;
  std::array<double, 3> (*at)(double);
};

const std::vector<Disguises>& disguises() {
  using Three = std::array<double, 3>;
  static const std::vector<Disguises> all{
      {{"max({0}, 0) + min({0}, 0)", "sign({0})*abs({0})", "{0} == 0 ? 0 : {0}",
        "floor({0}) + {0} % 1", "copysign({0}, {0})", "{0}*step({0}) + {0}*step(-{0})",
        "{0} > 0 and {0} <= 1 ? {0} : {0} != 1 ? {0} : 1", "trunc({0}) + fmod({0}, 1)",
        "interp({0}, [-999, 0, 999], [999, 0, 999]) + 2*min({0}, 0)", "cbrt({0})^3",
        "sum(n*max(n*{0}, 0) for n in range(-1, 2))",
        "(max(n*{0} for n in range(2)) + min(n*{0} for n in range(2)))"},
       [](double a) { return Three{a, 1, 0}; }},
      {{"abs({0})^2", "abs({0}^2)", "sqrt({0}^4)", "hypot({0}, {0})^2/2", "abs({0})*abs(-{0})",
        "max({0}, 0)^2 + min({0}, 0)^2", "abs({0}*1i)^2", "sum(abs({0}) for n in range(2))^2/4",
        "max(n*{0}^2 for n in range(-1, 2))"},
       [](double a) { return Three{a * a, 2 * a, 2}; }},
      {{"max({0}, 0) + log1p(exp(-abs({0})))",
        "{0} > 0 ? {0} + log1p(exp(-{0})) : log1p(exp({0}))"},
       [](double a) {
         const double s = 1 / (1 + std::exp(-a));
         return Three{std::log1p(std::exp(a)), s, s * (1 - s)};
       }},
      {{"cos(abs({0}))", "cos(sqrt({0}^2))", "cos(norm([{0}, 0]))", "{0} ? cos({0}) : 1"},
       [](double a) { return Three{std::cos(a), -std::sin(a), -std::cos(a)}; }},
      {{"sin({0})", "sign({0})*sin(abs({0}))"},
       [](double a) { return Three{std::sin(a), std::cos(a), -std::sin(a)}; }},
      {{"tanh({0})", "1 - 2/(exp(2*{0}) + 1)"}, [](double a) {
         const double t = std::tanh(a);
         return Three{t, 1 - t * t, -2 * t * (1 - t * t)};
       }}};
  return all;
}

template <class T>
const T& any_of(Random& random, const std::vector<T>& items) {
  return items[static_cast<std::size_t>(random.whole(0, std::ssize(items) - 1))];
}

SmoothTerm combined(bool multiplies, const SmoothTerm& left, const SmoothTerm& right) {
  return {
      fmt::format("({} {} {})", left.text, multiplies ? '*' : '-', right.text),
      [=](const Jet& x, const Jet& y) {
        const Jet a = left.jet(x, y);
        const Jet b = right.jet(x, y);
        if (!multiplies)
          return Jet{a.value - b.value, a.first - b.first, a.second - b.second, a.both - b.both};
        return Jet{a.value * b.value, a.first * b.value + a.value * b.first,
                   a.second * b.value + a.value * b.second,
                   a.both * b.value + a.first * b.second + a.second * b.first + a.value * b.both};
      }};
}

}  // namespace

SmoothTerm random_smooth_term(Random& random, int depth, std::string& statements) {
  if (depth == 0) {
    const bool is_x = !random.one_in(3);
    return {is_x ? "x" : "y", [=](const Jet& x, const Jet& y) { return is_x ? x : y; }};
  }
  const SmoothTerm inner = random_smooth_term(random, depth - 1, statements);
  if (random.one_in(3)) {
    const SmoothTerm other =
        random_smooth_term(random, static_cast<int>(random.whole(0, depth - 1)), statements);
    return combined(random.one_in(2), inner, other);
  }
  const Disguises& function = any_of(random, disguises());
  const char* pattern = any_of(random, function.patterns);
  const std::string name = fmt::format("v{}", statements.size());
  statements += random.one_in(9) ? fmt::format("{0} = {1}; repeat 1 {{ {0} = {2} }}; ", name,
                                               inner.text, fmt::format(fmt::runtime(pattern), name))
                                 : fmt::format("{} = {}; ", name,
                                               fmt::format(fmt::runtime(pattern), inner.text));
  return {name, [=, at = function.at](const Jet& x, const Jet& y) {
            const Jet a = inner.jet(x, y);
            const auto [value, slope, bend] = at(a.value);
            return Jet{value, slope * a.first, slope * a.second,
                       slope * a.both + bend * a.first * a.second};
          }};
}

}  // namespace support
