// What Definitions hold.
#pragma once

#include <gridjit/definitions.hpp>

#include "engine/names/host_library.hpp"

namespace gridjit {

struct Definitions::State : names::HostLibrary {};

}  // namespace gridjit
