// Maps a file into memory, and notices if it is written while it is in use.
#pragma once

#include <sys/stat.h>

#include <atomic>
#include <csignal>
#include <memory>
#include <string>
#include <string_view>

namespace gridjit::console {

/// A mapping lets an array be larger than memory, but it shows what others write to the file, and
/// faults past the end of one that has been cut short. Such a fault turns the mapping into zeros,
/// so that the work goes on until `require_inputs_unchanged` fails it. Only the main thread makes
/// and drops these.
class MappedFile {
 public:
  /// Null unless `file` is a regular file that can be mapped. The caller still owns `file`.
  static std::shared_ptr<MappedFile> map(int file, const std::string& path);

  MappedFile(int file, std::string path, const struct stat& status, void* memory);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  [[nodiscard]] std::string_view bytes() const { return {memory_, size()}; }
  /// Makes the next `require_inputs_unchanged` fail if the file has changed.
  void note_any_change() const;

 private:
  static void on_fault(int signal, siginfo_t* fault, void* context);
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(status_.st_size); }

  int file_;
  std::string path_;
  struct stat status_;
  char* memory_;
  std::atomic<bool> has_faulted_ = false;
};

/// Fails if a file that is mapped, or has been since the last call, has changed meanwhile.
void require_inputs_unchanged();

}  // namespace gridjit::console
