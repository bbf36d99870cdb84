// Builds a kernel's dumped CUDA source with the host's compiler.
#pragma once

#include <optional>
#include <string>

namespace stand_in {

struct HostBuild {
  std::string library;
  bool synchronises;  ///< Whether its threads wait for each other.
};

/// Nothing if $GRIDJIT_DUMP_DIR has no source of that name.
std::optional<HostBuild> build_for_host(const std::string& kernel);

}  // namespace stand_in
