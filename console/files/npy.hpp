// Writes NumPy's .npy files.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include <gridjit/array.hpp>

#include "files/format.hpp"

namespace gridjit::console {

using PlacedWrite = std::function<void(std::uint64_t offset, std::span<const std::byte> bytes)>;

/// Makes a result's file piece by piece. A slab has all components, so where they lie apart it
/// gives a piece of each. With `in_sequence` it is computed again for each instead.
void stream_npy(Evaluation& evaluation, std::size_t result, bool in_sequence,
                const PlacedWrite& write);

}  // namespace gridjit::console
