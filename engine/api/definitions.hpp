// What Definitions hold.
#pragma once

#include <gridjit/definitions.hpp>

#include "engine/lower/host_library.hpp"

namespace gridjit {

struct Definitions::State : lower::HostLibrary {};

}  // namespace gridjit
