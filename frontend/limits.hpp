// The limits of the formula language.
#pragma once

#include <cstddef>

namespace gridjit::frontend {

inline constexpr std::size_t kMaxRank = 32;
inline constexpr std::size_t kMaxTextBytes = std::size_t{1} << 24U;
inline constexpr std::size_t kMaxNesting = 1000;
inline constexpr std::size_t kMaxLoopNesting = 16;
inline constexpr std::size_t kMaxStatements = 1000000;
inline constexpr std::size_t kMaxOperations = 2000000;

}  // namespace gridjit::frontend
