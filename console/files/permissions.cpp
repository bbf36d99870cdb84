#include "files/permissions.hpp"

#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

namespace gridjit::console {
namespace {

constexpr const char* kPosixAcl = "system.posix_acl_access";

bool lacks_attribute() { return errno == ENODATA || errno == ENOTSUP; }

bool copy_attribute(const char* name, const std::filesystem::path& earlier, int file) {
  std::vector<char> value(XATTR_SIZE_MAX);
  const ssize_t size = ::getxattr(earlier.c_str(), name, value.data(), value.size());
  if (size < 0) return lacks_attribute();
  return ::fsetxattr(file, name, value.data(), static_cast<std::size_t>(size), 0) == 0;
}

}  // namespace

bool copy_permissions(const std::filesystem::path& earlier, const struct stat& status, int file) {
  const bool keeps_group = ::fchown(file, status.st_uid, status.st_gid) == 0 ||
                           ::fchown(file, static_cast<uid_t>(-1), status.st_gid) == 0;
  // The new file may have inherited an ACL from its folder that the earlier one did not have.
  if (::fremovexattr(file, kPosixAcl) != 0 && !lacks_attribute()) return false;
  mode_t mode = status.st_mode & ACCESSPERMS;
  if (!keeps_group) {
    // People pass between the group and the others, so each class gets only what both had. An ACL
    // may have shut some of either out.
    const bool has_acl = ::getxattr(earlier.c_str(), kPosixAcl, nullptr, 0) > 0;
    const mode_t common = has_acl ? 0 : mode & (mode >> 3U) & S_IRWXO;
    mode = (mode & S_IRWXU) | common << 3U | common;
  } else if (!copy_attribute(kPosixAcl, earlier, file)) {
    return false;
  }
  // A file system without permissions of its own refuses this, and the file then stays private.
  ::fchmod(file, mode);
  // This comes last, since on NFS a change of mode rewrites the ACL.
  return !keeps_group || copy_attribute("system.nfs4_acl", earlier, file);
}

}  // namespace gridjit::console
