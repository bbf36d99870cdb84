#include "files/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <random>

#include "failure.hpp"
#include "interrupt.hpp"

namespace gridjit::console {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kEveryone = 0666;

/// Replaces the file that a link names, even one that does not exist yet, and not the link.
fs::path follow_links(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  for (int i = 0; i < kMostLinks && fs::is_symlink(path, ignored); ++i) {
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  return path;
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

OutputFile::OutputFile(const std::string& path)
    : shown_(path), path_(follow_links(fs::absolute(path))) {
  struct stat existing{};
  const bool exists = ::stat(path.c_str(), &existing) == 0;
  require(exists ? ::access(path.c_str(), W_OK) == 0 : errno == ENOENT);
  is_stream_ = exists && !S_ISREG(existing.st_mode);
  if (is_stream_) {
    file_ = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
    require(file_ >= 0);
    return;
  }
  open_temporary();
  if (exists) ::fchmod(file_, existing.st_mode & ACCESSPERMS);
}

/// A file without a name vanishes even if the process is killed.
void OutputFile::open_temporary() {
  if (::access("/proc/self/fd", X_OK) == 0) {
    file_ = ::open(path_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kEveryone);
  }
  if (file_ >= 0) return;
  const std::string name = temporary_name(path_);
  file_ = ::open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kEveryone);
  require(file_ >= 0);
  temporary_ = name;
}

OutputFile::~OutputFile() {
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
