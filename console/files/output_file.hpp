// A file that appears whole or not at all.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>

namespace gridjit::console {

class OutputFile {
 public:
  /// Fails at once if `path` cannot be written, and leaves any file there as it is.
  explicit OutputFile(const std::string& path);
  /// Without `commit`, it leaves nothing behind.
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::span<const std::byte> bytes);
  /// Puts the file in place of any earlier one.
  void commit();

 private:
  void open_temporary();
  void require(bool succeeded) const;

  std::string shown_;
  std::filesystem::path path_;
  std::string temporary_;  ///< Empty while the file has no name.
  bool is_stream_ = false;
  int file_ = -1;
};

}  // namespace gridjit::console
