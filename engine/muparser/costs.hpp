// When compiling pays. These are estimates from a formula's tokens, and never timings, so that a
// run repeats.
#pragma once

#include <cstdint>
#include <limits>

#include "engine/muparser/vocabulary.hpp"

namespace gridjit::muparser {

inline constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();

/// The nanoseconds of muparser's calls after which a process tries its muparser. That takes about
/// half as long.
inline constexpr std::int64_t kWorkBeforeTrial = 500'000;

/// The calls after which a parser makes threaded code, or binds machine code that is there.
inline constexpr std::int64_t kCallsBeforeBinding = 64;

/// What it takes to notice a change, as so many of muparser's shortest calls: for a formula that a
/// parser remembers, for one that it does not, and to bind code.
inline constexpr std::int64_t kCostOfKnown = 32;
inline constexpr std::int64_t kCostOfNew = 256;
inline constexpr std::int64_t kCostOfBinding = 512;

struct Costs {
  Costs() = default;
  Costs(const MuFormula& formula, const Vocabulary& vocabulary);

  std::int64_t call = 0;  ///< The least nanoseconds that muparser takes.
  /// The calls after which machine code would have saved, over threaded code, what compiling takes.
  /// It is kNever where threaded code is as quick.
  std::int64_t calls_before_machine_code = kNever;
  /// Likewise over muparser, in `worth_of_bulk`.
  std::int64_t worth_before_bulk_code = kNever;
};

/// As how many calls of one point a bulk counts.
std::int64_t worth_of_bulk(int size);

/// Whether one more parse adds little to a bulk.
bool is_large_bulk(int size);

}  // namespace gridjit::muparser
