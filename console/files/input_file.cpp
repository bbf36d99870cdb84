#include "files/input_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "failure.hpp"

namespace gridjit::console {
namespace {

InputFile read_stream(int file, const std::string& path) {
  constexpr std::size_t kMostBytes = std::size_t{1} << 30U;
  auto contents = std::make_shared<std::string>();
  std::array<char, 65536> block{};
  while (true) {
    const ssize_t count = ::read(file, block.data(), block.size());
    if (count == 0) return {*contents, contents};
    if (count < 0 && errno != EINTR) fail_on_file("read", path, errno);
    if (count > 0) contents->append(block.data(), static_cast<std::size_t>(count));
    if (contents->size() > kMostBytes)
      refuse("{} streams more than 1 GiB; give a regular file", in_quotes(path));
  }
}

}  // namespace

InputFile open_input(const std::string& path) {
  if (path == "-") return read_stream(STDIN_FILENO, path);
  int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) fail_on_file("read", path, errno);
  const std::unique_ptr<int, void (*)(const int*)> closer(&file,
                                                          [](const int* open) { ::close(*open); });
  if (const std::shared_ptr<MappedFile> mapped = MappedFile::map(file, path))
    return {mapped->bytes(), mapped};
  return read_stream(file, path);
}

}  // namespace gridjit::console
