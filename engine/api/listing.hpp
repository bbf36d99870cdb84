// Shows what the compiler makes of a call.
#pragma once

#include <string>
#include <string_view>

#include <gridjit/engine.hpp>

#include "engine/api/call.hpp"

namespace gridjit::api {

std::string make_listing(Listing listing, const Call& call, const backends::Toolchain& toolchain,
                         std::string_view arch);

}  // namespace gridjit::api
