#include "runtime/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "runtime/environment.hpp"

namespace gridjit::runtime {

std::optional<std::string> read_file(const std::filesystem::path& path) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return std::nullopt;
  std::string contents;
  std::array<char, 16384> block;
  ssize_t count = 0;
  while ((count = ::read(file, block.data(), block.size())) > 0) {
    contents.append(block.data(), static_cast<std::size_t>(count));
  }
  ::close(file);
  return count == 0 ? std::optional(std::move(contents)) : std::nullopt;
}

bool publish_file(const std::filesystem::path& path, std::string_view contents) {
  std::string temporary = path.string() + ".XXXXXX";
  const int file = ::mkostemp(temporary.data(), O_CLOEXEC);
  if (file < 0) return false;
  while (!contents.empty()) {
    const ssize_t count = ::write(file, contents.data(), contents.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) break;
    contents.remove_prefix(static_cast<std::size_t>(count));
  }
  if (::close(file) == 0 && contents.empty() && ::rename(temporary.c_str(), path.c_str()) == 0) {
    return true;
  }
  ::unlink(temporary.c_str());
  return false;
}

std::filesystem::path dump_directory() { return environment("GRIDJIT_DUMP_DIR"); }

void dump(const std::filesystem::path& directory, const std::string& name, std::string_view text) {
  std::error_code ignored;
  std::filesystem::create_directories(directory, ignored);
  publish_file(directory / name, text);
}

}  // namespace gridjit::runtime
