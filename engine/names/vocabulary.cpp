#include "engine/names/vocabulary.hpp"

#include <array>
#include <limits>
#include <numbers>
#include <unordered_map>

namespace gridjit::names {
namespace {

constexpr NamedConstant real_constant(std::string_view names, double value) {
  return {names, NamedConstant::Kind::Real, value};
}

constexpr auto kConstants = std::to_array<NamedConstant>({
    real_constant("pi Pi PI _pi π M_PI", std::numbers::pi),
    real_constant("e _e M_E", std::numbers::e),
    real_constant("inf Inf INFINITY HUGE_VAL", std::numeric_limits<double>::infinity()),
    real_constant("nan NaN NAN", std::numeric_limits<double>::quiet_NaN()),
    {"true True", NamedConstant::Kind::Truth, 1},
    {"false False", NamedConstant::Kind::Truth, 0},
    {"coords", NamedConstant::Kind::Coordinates},
    {"indices", NamedConstant::Kind::Positions},
    real_constant("M_PI_2", std::numbers::pi / 2),
    real_constant("M_PI_4", std::numbers::pi / 4),
    real_constant("M_1_PI", std::numbers::inv_pi),
    real_constant("M_2_PI", 2 * std::numbers::inv_pi),
    real_constant("M_2_SQRTPI", 2 * std::numbers::inv_sqrtpi),
    real_constant("M_SQRT2", std::numbers::sqrt2),
    real_constant("M_SQRT1_2", std::numbers::sqrt2 / 2),
    real_constant("M_LN2", std::numbers::ln2),
    real_constant("M_LN10", std::numbers::ln10),
    real_constant("M_LOG2E", std::numbers::log2e),
    real_constant("M_LOG10E", std::numbers::log10e),
    real_constant("DBL_EPSILON", std::numeric_limits<double>::epsilon()),
    real_constant("DBL_MIN", std::numeric_limits<double>::min()),
    real_constant("DBL_MAX", std::numeric_limits<double>::max()),
    real_constant("FLT_EPSILON", std::numeric_limits<float>::epsilon()),
    real_constant("FLT_MIN", std::numeric_limits<float>::min()),
    real_constant("FLT_MAX", std::numeric_limits<float>::max()),
});

// The built-in that each library's name goes to: "theirs=ours" where the names differ. Where the
// meanings differ for some arguments, foreign_calls.cpp steps in. np.left_shift is left out, since
// it drops the bits that pass the width of its array's type.
constexpr std::string_view kInBothLibraries =
    "pi e inf nan sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp exp2 expm1 "
    "log log2 log10 log1p sqrt cbrt pow hypot fabs copysign floor ceil trunc fmod prod isnan "
    "isinf isfinite radians degrees";
constexpr std::string_view kInNumpy =
    "arcsin arccos arctan arctan2 arcsinh arccosh arctanh power=pow abs absolute=abs square=abs2 "
    "sign rint round=rint around=rint mod remainder=mod min max amin=min amax=max minimum maximum "
    "fmin fmax sum mean any all where clip=clamp heaviside logical_and logical_or logical_not "
    "bitwise_and=bitand bitwise_or=bitor bitwise_xor=bitxor right_shift real imag conj "
    "conjugate=conj angle argmin argmax nansum nanmean nanmin nanmax dot cross interp "
    "linalg.norm=norm sinc=np.sinc deg2rad rad2deg logaddexp signbit i0 var std";
constexpr std::string_view kInMath = "erf erfc gamma lgamma";

using Translations = std::unordered_map<std::string_view, std::string_view>;

const Translations* translations_with(std::string_view own_list) {
  auto* ours = new Translations;
  for (const std::string_view list : {kInBothLibraries, own_list}) {
    for (const std::string_view entry : ir::words(list))
      ours->emplace(entry.substr(0, entry.find('=')), entry.substr(entry.find('=') + 1));
  }
  return ours;
}

/// Our name for `name`; empty if it has a prefix and we have nothing with its meaning.
std::string_view without_prefix(std::string_view name) {
  if (!is_prefixed(name)) return name;
  const Library library = library_of(name);
  if (library == Library::None) return {};
  static const Translations* const of_math = translations_with(kInMath);
  static const Translations* const of_numpy = translations_with(kInNumpy);
  const Translations& ours = library == Library::Math ? *of_math : *of_numpy;
  const auto found = ours.find(unprefixed(name));
  return found == ours.end() ? std::string_view() : found->second;
}

}  // namespace

std::span<const NamedConstant> constant_table() { return kConstants; }

const NamedConstant* find_constant(std::string_view name) {
  static const auto by_name = ir::rows_by_name(constant_table());
  const auto found = by_name.find(without_prefix(name));
  return found == by_name.end() ? nullptr : found->second;
}

const ir::Function* find_builtin(std::string_view name) {
  if (name == "<<") return ir::find_function("left_shift");
  if (name == ">>") return ir::find_function("right_shift");
  const ir::Function* row = ir::find_function(without_prefix(name));
  return row != nullptr && row->is_internal ? nullptr : row;
}

Library library_of(std::string_view name) {
  if (name.starts_with("np.") || name.starts_with("numpy.")) return Library::NumPy;
  return name.starts_with("math.") ? Library::Math : Library::None;
}

}  // namespace gridjit::names
