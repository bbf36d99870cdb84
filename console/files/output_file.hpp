// A file that appears whole or not at all.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace gridjit::console {

/// As the path of an output.
inline constexpr std::string_view kStandardOutput = "-";

class OutputFile {
 public:
  /// Fails at once if that path cannot be written, and leaves any file there as it is. It may start
  /// with "~".
  explicit OutputFile(const std::string& given);
  /// Without `commit`, it leaves nothing behind.
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  /// A pipe, a device or a file that is open already, which takes its bytes in sequence.
  [[nodiscard]] bool is_stream() const { return is_stream_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// Fails unless the disk has that much free.
  void require_room(double bytes) const;

  void write_at(std::uint64_t offset, std::span<const std::byte> bytes);
  void write(std::span<const std::byte> bytes) { write_at(size_, bytes); }
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  /// Waits for the disk, where a failure would otherwise go unseen or cost an earlier file.
  void finish();
  /// Puts the finished file in place of any earlier one.
  void commit();

 private:
  void open_temporary(mode_t mode);
  void discard() const;
  void require(bool succeeded) const;

  std::string shown_;
  std::filesystem::path path_;
  std::string temporary_;  ///< Empty while the file has no name.
  bool is_stream_ = false;
  int file_ = -1;
  std::uint64_t size_ = 0;
};

}  // namespace gridjit::console
