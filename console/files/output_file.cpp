#include "files/output_file.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>
#include <vector>

#include "failure.hpp"
#include "files/input_file.hpp"
#include "files/paths.hpp"
#include "job.hpp"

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

/// Copies the owner, the group, the ACL and the mode. What cannot be kept opens `file` to nobody
/// new. If it returns false, errno says why.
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

namespace fs = std::filesystem;

constexpr mode_t kEveryone = 0666;

/// Whether it is a link such as /proc/self/fd/1, where /dev/stdout leads. That stands for an open
/// file, and not for the name that it shows.
bool names_open_file(const fs::path& path) {
  struct statfs system{};
  std::error_code ignored;
  return fs::is_symlink(path, ignored) && ::statfs(path.parent_path().c_str(), &system) == 0 &&
         system.f_type == PROC_SUPER_MAGIC;
}

/// Replaces the file that a link names, even one that does not exist yet, and not the link.
fs::path follow_links(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  for (int i = 0; i < kMostLinks && fs::is_symlink(path, ignored) && !names_open_file(path); ++i) {
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  return path;
}

/// A descriptor of our own is shared, so that what the shell writes to it next comes after our
/// bytes. Another process's can only be opened anew.
int join_open_file(const fs::path& link) {
  std::fflush(stdout);
  std::error_code ignored;
  if (fs::equivalent(link.parent_path(), "/proc/self/fd", ignored))
    return ::fcntl(std::stoi(link.filename()), F_DUPFD_CLOEXEC, 0);
  return ::open(link.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
}

std::string temporary_name(const fs::path& path) {
  std::random_device random;
  return path.parent_path() / fmt::format(".gridjit-{:08x}{:08x}.tmp", random(), random());
}

std::string size_in_words(double bytes) {
  const char* unit = "bytes";
  for (const char* larger : {"kB", "MB", "GB", "TB", "PB", "EB"}) {
    if (bytes < 999.5) break;
    bytes /= 1000;
    unit = larger;
  }
  return fmt::format("{:.3g} {}", bytes, unit);
}

}  // namespace

OutputFile::OutputFile(const std::string& given) : shown_(given) {
  if (given == kStandardOutput) {
    std::fflush(stdout);
    is_stream_ = true;
    file_ = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    require(file_ >= 0);
    return;
  }
  const std::string path = with_home(given);
  path_ = follow_links(fs::absolute(path));
  struct stat existing{};
  const bool exists = ::stat(path.c_str(), &existing) == 0;
  require(exists ? ::access(path.c_str(), W_OK) == 0 : errno == ENOENT);
  const bool is_shared = exists && S_ISREG(existing.st_mode) && names_open_file(path_);
  is_stream_ = is_shared || (exists && !S_ISREG(existing.st_mode));
  if (is_stream_) {
    file_ = is_shared ? join_open_file(path_) : ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
    require(file_ >= 0);
    return;
  }
  // Nobody else may open it before it has the earlier file's permissions.
  open_temporary(exists ? S_IRUSR | S_IWUSR : kEveryone);
  if (!exists || copy_permissions(path_, existing, file_)) return;
  const int code = errno;
  discard();
  fail_on_file("keep the permissions of", shown_, code);
}

/// A file without a name vanishes even if the process is killed.
void OutputFile::open_temporary(mode_t mode) {
  if (::access("/proc/self/fd", X_OK) == 0) {
    file_ = ::open(path_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
  }
  if (file_ >= 0) return;
  const std::string name = temporary_name(path_);
  file_ = ::open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
  require(file_ >= 0);
  temporary_ = name;
}

OutputFile::~OutputFile() { discard(); }

void OutputFile::discard() const {
  ::close(file_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void OutputFile::require(bool succeeded) const {
  if (succeeded) return;
  if (errno == EINTR) stop_if_interrupted();
  fail_on_file("write", shown_, errno);
}

void OutputFile::require_room(double bytes) const {
  // Even a pipe's offsets must not overflow.
  if (bytes >= 0x1p63) fail_on_file("write", shown_, EFBIG);
  struct statvfs disk{};
  // Some file systems report no size at all.
  if (is_stream_ || ::fstatvfs(file_, &disk) != 0 || disk.f_blocks == 0) return;
  const double room = static_cast<double>(disk.f_bavail) * static_cast<double>(disk.f_frsize);
  if (bytes <= room) return;
  throw std::runtime_error(fmt::format("cannot write {}: it needs {}, but the disk has {} free",
                                       in_quotes(shown_), size_in_words(bytes),
                                       size_in_words(room)));
}

void OutputFile::write_at(std::uint64_t offset, std::span<const std::byte> bytes) {
  // A pipe refuses pwrite, and so any bytes that are out of sequence.
  const bool appends = is_stream_ && offset == size_;
  require_inputs_unchanged();  // A stream cannot take bytes back, and a long job should end early.
  while (!bytes.empty()) {
    stop_if_interrupted();
    const ssize_t count =
        appends ? ::write(file_, bytes.data(), bytes.size())
                : ::pwrite(file_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    require(count > 0);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
    size_ = std::max(size_, offset);
  }
}

void OutputFile::finish() {
  if (is_stream_) return;
  // A network file system reports a full disk only here, and a crash must not cost an old file.
  if (!temporary_.empty() || ::access(path_.c_str(), F_OK) == 0) require(::fdatasync(file_) == 0);
}

void OutputFile::commit() {
  if (is_stream_) return;
  if (temporary_.empty()) {
    const std::string name = temporary_name(path_);
    const std::string self = fmt::format("/proc/self/fd/{}", file_);
    require(::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0);
    temporary_ = name;
  }
  require(::rename(temporary_.c_str(), path_.c_str()) == 0);
  temporary_.clear();
}

}  // namespace gridjit::console
