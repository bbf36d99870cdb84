// Tells the names, types and dimensions of a call's results.
#pragma once

#include <gridjit/description.hpp>

#include "engine/api/call.hpp"

namespace gridjit::api {

Description describe_call(const Call& call);

}  // namespace gridjit::api
