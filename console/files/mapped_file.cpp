#include "files/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <vector>

#include "failure.hpp"

namespace gridjit::console {
namespace {

std::vector<MappedFile*> mapped_files;
std::optional<std::string> changed_input;

void* map_privately(void* place, std::size_t size, int flags, int file) {
  return ::mmap(place, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE | flags, file, 0);
}

}  // namespace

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

void require_inputs_unchanged() {
  for (const MappedFile* file : mapped_files) file->note_any_change();
  if (const std::optional<std::string> path = std::exchange(changed_input, std::nullopt)) {
    throw std::runtime_error(fmt::format(
        "the input {} changed while it was being read; run this again once it is complete",
        in_quotes(*path)));
  }
}

}  // namespace gridjit::console
