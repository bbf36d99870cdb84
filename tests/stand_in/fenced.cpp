#include "fenced.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <new>

namespace stand_in {
namespace {

constexpr std::size_t kGuard = std::size_t{1} << 20U;
constexpr std::size_t kMostPoisoned = std::size_t{64} << 20U;
/// As a real, it is NaN.
constexpr std::byte kPoison{0xFF};

std::size_t round_up(std::size_t value, std::size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

}  // namespace

Fenced::Fenced(std::size_t bytes, std::size_t alignment)
    : page_bytes_(round_up(bytes, static_cast<std::size_t>(::getpagesize()))), size_(bytes) {
  void* mapping = ::mmap(nullptr, page_bytes_ + 2 * kGuard, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  pages_ = static_cast<std::byte*>(mapping) + kGuard;
  data_ = pages_ + page_bytes_ - round_up(bytes, alignment);
  open();
  std::fill(pages_, data_ + std::min(size_, kMostPoisoned), kPoison);
  std::fill(data_ + size_, pages_ + page_bytes_, kPoison);
  close();
}

Fenced::~Fenced() { ::munmap(pages_ - kGuard, page_bytes_ + 2 * kGuard); }

void Fenced::open() const { ::mprotect(pages_, page_bytes_, PROT_READ | PROT_WRITE); }

void Fenced::close() const {
  const auto is_poison = [](std::byte byte) { return byte == kPoison; };
  if (!std::all_of(pages_, data_, is_poison) ||
      !std::all_of(data_ + size_, pages_ + page_bytes_, is_poison)) {
    condemn("a write beside an allocation");
  }
  ::mprotect(pages_, page_bytes_, PROT_NONE);
}

void condemn(const char* mistake) {
  std::fprintf(stderr, "stand-in driver: %s\n", mistake);
  std::abort();
}

}  // namespace stand_in
