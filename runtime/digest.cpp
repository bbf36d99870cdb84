#include "runtime/digest.hpp"

#include <link.h>
#include <unistd.h>

#include <chrono>
#include <cstring>

#include <fmt/format.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace gridjit::runtime {
namespace {

std::string_view find_build_note(std::string_view notes) {
  const auto padded = [](std::size_t size) { return (size + 3) / 4 * 4; };
  while (notes.size() >= sizeof(ElfW(Nhdr))) {
    ElfW(Nhdr) header;
    std::memcpy(&header, notes.data(), sizeof header);
    const std::size_t body = sizeof header + padded(header.n_namesz);
    if (body + padded(header.n_descsz) > notes.size()) break;
    if (header.n_type == NT_GNU_BUILD_ID) return notes.substr(body, header.n_descsz);
    notes.remove_prefix(body + padded(header.n_descsz));
  }
  return {};
}

/// Finds the linker's hash of the loaded object that holds this function.
int visit_object(dl_phdr_info* object, std::size_t /*size*/, void* result) {
  const auto self = reinterpret_cast<ElfW(Addr)>(&visit_object);
  bool is_ours = false;
  std::string_view id;
  for (ElfW(Half) i = 0; i < object->dlpi_phnum; ++i) {
    const ElfW(Phdr)& segment = object->dlpi_phdr[i];
    const ElfW(Addr) start = object->dlpi_addr + segment.p_vaddr;
    is_ours = is_ours || (segment.p_type == PT_LOAD && self - start < segment.p_memsz);
    if (segment.p_type == PT_NOTE && id.empty()) {
      id = find_build_note({reinterpret_cast<const char*>(start), segment.p_memsz});
    }
  }
  if (is_ours) *static_cast<std::string_view*>(result) = id;
  return is_ours ? 1 : 0;
}

}  // namespace

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

const std::string& build_id() {
  static const std::string id = [] {
    std::string_view note;
    dl_iterate_phdr(visit_object, static_cast<void*>(&note));
    if (!note.empty()) return digest(note);
    // With the note stripped, no other process is known to run this build.
    return digest(fmt::format("{} {}", getpid(),
                              std::chrono::system_clock::now().time_since_epoch().count()));
  }();
  return id;
}

}  // namespace gridjit::runtime
