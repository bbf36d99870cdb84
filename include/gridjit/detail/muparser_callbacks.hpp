// Makes native functions of muparser's callbacks. It is part of gridjit/muparser.hpp, and no
// interface of its own.
#pragma once

#include <gridjit/definitions.hpp>
#include <gridjit/detail/muparser_bytecode.hpp>

namespace gridjit::detail {

using MuCall = MuTranslation::Call;

inline constexpr std::size_t kMuIsTaken = 1;
inline constexpr std::size_t kMuFirstArgument = 2;

template <std::size_t... kPlaces>
auto callback_for(int count, std::index_sequence<kPlaces...> /*places*/)
    -> decltype(NativeFunction::callback) {
  constexpr std::size_t kCount = sizeof...(kPlaces);
  constexpr std::size_t kMostFixed = 10;
  if (std::cmp_equal(count, kCount)) {
    return [](void* data, const double* arguments) {
      if (arguments[kMuIsTaken] == 0) return 0.0;
      return static_cast<const MuCall*>(data)->callable.call_fun<kCount>(
          arguments[kMuFirstArgument + kPlaces]...);
    };
  }
  if constexpr (kCount < kMostFixed) {
    return callback_for(count, std::make_index_sequence<kCount + 1>{});
  } else {
    return [](void* data, const double* arguments) {
      const auto* call = static_cast<const MuCall*>(data);
      return arguments[kMuIsTaken] == 0
                 ? 0
                 : call->callable.call_multfun(arguments + kMuFirstArgument, -call->count);
    };
  }
}

/// For a translation that orders its calls.
inline Definitions callbacks_of(const MuTranslation& translation) {
  Definitions definitions;
  for (std::size_t n = 0; n < translation.calls.size(); ++n) {
    const MuCall& call = translation.calls[n];
    definitions.add_native(
        "f" + std::to_string(n),
        {static_cast<std::size_t>(std::abs(call.count)) + kMuFirstArgument,
         callback_for(call.count, std::index_sequence<>{}), std::make_shared<MuCall>(call)});
  }
  for (std::size_t n = 0; n < translation.read_late.size(); ++n) {
    definitions.add_native("g" + std::to_string(n),
                           [variable = translation.read_late[n]](double) { return *variable; });
  }
  return definitions;
}

}  // namespace gridjit::detail
