#include "engine/lower/vocabulary.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numbers>
#include <utility>

namespace gridjit::lower {
namespace {

constexpr auto kConstants = std::to_array<NamedConstant>({
    {"pi", NamedConstant::Kind::Real, std::numbers::pi},
    {"Pi", NamedConstant::Kind::Real, std::numbers::pi},
    {"_pi", NamedConstant::Kind::Real, std::numbers::pi},
    {"π", NamedConstant::Kind::Real, std::numbers::pi},
    {"e", NamedConstant::Kind::Real, std::numbers::e},
    {"_e", NamedConstant::Kind::Real, std::numbers::e},
    {"inf", NamedConstant::Kind::Real, std::numeric_limits<double>::infinity()},
    {"nan", NamedConstant::Kind::Real, std::numeric_limits<double>::quiet_NaN()},
    {"true", NamedConstant::Kind::Truth, 1},
    {"false", NamedConstant::Kind::Truth, 0},
    {"coords", NamedConstant::Kind::Coordinates},
    {"indices", NamedConstant::Kind::Positions},
});

// What each library has that means the same here. "theirs=ours" where the names differ.
constexpr std::string_view kInBothLibraries =
    "pi e inf nan sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp exp2 expm1 "
    "log log2 log10 log1p sqrt cbrt pow hypot fabs=abs copysign floor ceil trunc fmod prod isnan "
    "isinf isfinite";
constexpr std::string_view kInNumpy =
    "arcsin arccos arctan arctan2 arcsinh arccosh arctanh power=pow abs absolute=abs square=abs2 "
    "sign rint round=rint around=rint mod remainder=mod min max amin=min amax=max minimum maximum "
    "fmin fmax sum mean any all where clip=clamp heaviside logical_and logical_or logical_not "
    "bitwise_and=bitand bitwise_or=bitor bitwise_xor=bitxor real imag conj conjugate=conj angle "
    "argmin argmax nansum nanmean nanmin nanmax dot cross interp linalg.norm=norm";
constexpr std::string_view kInMath = "erf erfc gamma lgamma";

constexpr auto kAdvice = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"int", "it truncates in some languages and rounds in others; write trunc(x) or round(x)"},
    {"range", "it stands only in a reduction, as in sum(n for n in range(8))"},
    {"fabs", "write abs(x)"},
    {"tgamma", "write gamma(x)"},
    {"clip", "write clamp(x, lo, hi)"},
    {"power", "write pow(x, y)"},
    {"rem", "write fmod(x, y) for the sign of x, or mod(x, y) for the sign of y"},
});

std::string_view translate(std::string_view name, std::string_view list) {
  for (const std::string_view entry : ir::words(list)) {
    const std::size_t equals = entry.find('=');
    if (entry.substr(0, equals) != name) continue;
    return equals == std::string_view::npos ? entry : entry.substr(equals + 1);
  }
  return {};
}

/// Our name for `name`; empty if it has a prefix and we have nothing with its meaning.
std::string_view without_prefix(std::string_view name) {
  if (!is_prefixed(name)) return name;
  const std::string_view library = name.substr(0, name.find('.'));
  if (library != "np" && library != "numpy" && library != "math") return {};
  name.remove_prefix(library.size() + 1);
  const std::string_view common = translate(name, kInBothLibraries);
  return common.empty() ? translate(name, library == "math" ? kInMath : kInNumpy) : common;
}

}  // namespace

std::span<const NamedConstant> constant_table() { return kConstants; }

const NamedConstant* find_constant(std::string_view name) {
  const auto* found = std::ranges::find(kConstants, without_prefix(name), &NamedConstant::name);
  return found == kConstants.end() ? nullptr : found;
}

const ir::Function* find_builtin(std::string_view name) {
  return ir::find_function(without_prefix(name));
}

std::string_view advice_for(std::string_view name) {
  for (const auto& [foreign, advice] : kAdvice) {
    if (foreign == name) return advice;
  }
  return {};
}

}  // namespace gridjit::lower
