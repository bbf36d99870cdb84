// Calls muparser's callbacks, whose types it has erased.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <gridjit/detail/muparser_code.hpp>

namespace gridjit::muparser {

using detail::MuCallback;

/// The most parameters that muparser allows a callback, unless that takes an array.
inline constexpr std::size_t kMostFixed = 10;

template <class... Arguments>
double call(const MuCallback& callback, Arguments... arguments) {
  if (callback.data == nullptr)
    return reinterpret_cast<double (*)(Arguments...)>(callback.function)(arguments...);
  return reinterpret_cast<double (*)(void*, Arguments...)>(callback.function)(callback.data,
                                                                              arguments...);
}

/// Gives `use` the std::index_sequence of `count` places, which is at most kMost.
template <std::size_t kMost = kMostFixed, class Use>
auto with_places(std::size_t count, const Use& use) {
  if constexpr (kMost > 0) {
    if (count < kMost) return with_places<kMost - 1>(count, use);
  }
  return use(std::make_index_sequence<kMost>{});
}

/// With as many arguments as it takes.
inline double call_on_array(const MuCallback& callback, const double* arguments) {
  if (callback.count < 0) return call(callback, arguments, -callback.count);
  return with_places(static_cast<std::size_t>(callback.count),
                     [&]<std::size_t... kPlaces>(std::index_sequence<kPlaces...>) {
                       return call(callback, arguments[kPlaces]...);
                     });
}

}  // namespace gridjit::muparser
