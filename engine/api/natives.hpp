// Which devices have a form of each native function that a call runs.
#pragma once

#include <gridjit/device.hpp>

#include "engine/fuse/passes.hpp"

namespace gridjit::api {

/// The first that `device` has no form of, or null.
const ir::NativeUse* lacking_on(Device device, const ir::Program& program,
                                const fuse::Passes& passes);

void require_natives_on(Device device, const ir::Program& program, const fuse::Passes& passes,
                        const frontend::Source& text);

}  // namespace gridjit::api
