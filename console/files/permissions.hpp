// Gives a new file the permissions of the one that it is to replace.
#pragma once

#include <sys/stat.h>

#include <filesystem>

namespace gridjit::console {

/// Copies the owner, the group, the ACL and the mode. What cannot be kept opens `file` to nobody
/// new. If it returns false, errno says why.
bool copy_permissions(const std::filesystem::path& earlier, const struct stat& status, int file);

}  // namespace gridjit::console
