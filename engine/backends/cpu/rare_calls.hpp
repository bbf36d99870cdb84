// Tiered execution for the rare sides of the maths library. The reduction of a huge angle would
// take a third of the time to compile `sin(x)`, and most kernels never reach it. So a kernel leaves
// such a call to this file, which interprets it lane by lane, and compiles the routine once that
// has taken as long as compiling does. With FMA both tiers have the same bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "engine/maths/routine.hpp"
#include "runtime/cpu_target.hpp"

namespace gridjit::cpu {

class RareRoutine;

/// A module has one for each routine that it calls this way. It names the routine by what lasts
/// from one process to the next.
struct RareSite {
  RareRoutine* found;  ///< Null until its first call.
  const char* symbol;
  // A function that reaches the routine, and the position of the target among all.
  std::int32_t row;
  std::int32_t is_single;
  std::int32_t target;
};

/// A frame has a slot for each argument and then each result, with room for the widest block.
inline constexpr std::size_t kSlotBytes = 512;
/// Of a lane in its slot. A truth is 0 or 1.
constexpr std::size_t lane_bytes(maths::Type type) {
  return is_narrow(type) || type == maths::Type::Truth ? 4 : 8;
}

/// Computes the results of the lanes that are set in `lanes`, and may overwrite those of others.
void call_rare(RareSite* site, std::byte* frame, std::uint64_t lanes) noexcept;
inline constexpr const char* kCallRare = "gridjit_call_rare";
/// No exception may pass through a kernel, so a lack of memory is thrown afterwards, on the same
/// thread.
void throw_if_rare_call_failed();

/// Computes one of the CPU's vectors, from the lane `first` on. `lanes` starts at that one.
using RareFunction = void(std::byte* frame, std::int64_t first, std::uint64_t lanes);
inline constexpr const char* kRareFunction = "rare";

inline unsigned rare_width(const maths::Routine& routine, const runtime::CpuTarget& target) {
  return static_cast<unsigned>(target.vector_bytes / lane_bytes(routine.real));
}

/// The object code of a RareFunction.
std::string emit_rare_module(const maths::Routine& routine, const runtime::CpuTarget& target);

}  // namespace gridjit::cpu
