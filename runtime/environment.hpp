// Reads environment variables.
#pragma once

#include <cstdlib>
#include <string>

namespace gridjit::runtime {

/// Empty if it is not set.
inline std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace gridjit::runtime
