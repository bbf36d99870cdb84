#include "files/input_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <optional>
#include <utility>
#include <vector>

#include "failure.hpp"
#include "files/paths.hpp"

namespace gridjit::console {
namespace {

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

std::vector<MappedFile*> mapped_files;
std::optional<std::string> changed_input;
bool has_read_standard_input = false;

void* map_privately(void* place, std::size_t size, int flags, int file) {
  return ::mmap(place, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE | flags, file, 0);
}

std::shared_ptr<MappedFile> MappedFile::map(int file, const std::string& path) {
  struct stat status{};
  if (::fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) return {};
  // Its name may come to mean another file, which does this one no harm.
  const int own = ::fcntl(file, F_DUPFD_CLOEXEC, 0);
  if (own < 0) fail_on_file("read", path, errno);
  void* memory = map_privately(nullptr, static_cast<std::size_t>(status.st_size), 0, file);
  if (memory != MAP_FAILED) return std::make_shared<MappedFile>(own, path, status, memory);
  ::close(own);
  return {};
}

MappedFile::MappedFile(int file, std::string path, const struct stat& status, void* memory)
    : file_(file), path_(std::move(path)), status_(status), memory_(static_cast<char*>(memory)) {
  mapped_files.push_back(this);
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO;
  ::sigaction(SIGBUS, &action, nullptr);
}

MappedFile::~MappedFile() {
  note_any_change();
  std::erase(mapped_files, this);
  ::munmap(memory_, size());
  ::close(file_);
}

void MappedFile::note_any_change() const {
  struct stat now{};
  if (has_faulted_ || ::fstat(file_, &now) != 0 || now.st_size != status_.st_size ||
      now.st_mtim.tv_sec != status_.st_mtim.tv_sec ||
      now.st_mtim.tv_nsec != status_.st_mtim.tv_nsec)
    changed_input = path_;
}

void MappedFile::on_fault(int signal, siginfo_t* fault, void* /*context*/) {
  const char* const address = static_cast<const char*>(fault->si_addr);
  for (MappedFile* file : mapped_files) {
    if (address < file->memory_ || address >= file->memory_ + file->size()) continue;
    file->has_faulted_ = true;
    if (map_privately(file->memory_, file->size(), MAP_FIXED | MAP_ANONYMOUS, -1) != MAP_FAILED)
      return;
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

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
  if (path == "-") {
    if (std::exchange(has_read_standard_input, true))
      refuse(
          "the standard input has been read already, so only one of -f, the bindings and an option "
          "can have it");
    return read_stream(STDIN_FILENO, path);
  }
  int file = ::open(with_home(path).c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) fail_on_file("read", path, errno);
  const std::unique_ptr<int, void (*)(const int*)> closer(&file,
                                                          [](const int* open) { ::close(*open); });
  if (const std::shared_ptr<MappedFile> mapped = MappedFile::map(file, path))
    return {mapped->bytes(), mapped};
  return read_stream(file, path);
}

void require_inputs_unchanged() {
  for (const MappedFile* file : mapped_files) file->note_any_change();
  if (const std::optional<std::string> path = std::exchange(changed_input, std::nullopt)) {
    throw std::runtime_error(fmt::format(
        "the input {} changed while it was being read; run this again once it is complete",
        in_quotes(*path)));
  }
}

}  // namespace gridjit::console
