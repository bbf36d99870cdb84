// A file of numbers that one build writes, and that another reads in the same order.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <vector>

namespace bits {

class Record {
 public:
  Record(const std::filesystem::path& path, bool is_written)
      : file_(path, std::ios::binary | (is_written ? std::ios::out : std::ios::in)),
        is_written_(is_written) {
    if (!file_) throw std::runtime_error("cannot open " + path.string());
    file_.exceptions(std::ios::failbit | std::ios::badbit);
  }

  /// What the writing build had in the place of `own`.
  template <class Number>
  std::vector<Number> share(std::vector<Number> own) {
    std::uint64_t count = own.size();
    transfer(&count, sizeof count);
    own.resize(count);
    transfer(own.data(), count * sizeof(Number));
    return own;
  }

 private:
  void transfer(void* data, std::size_t bytes) {
    if (is_written_) {
      file_.write(static_cast<char*>(data), static_cast<std::streamsize>(bytes));
    } else {
      file_.read(static_cast<char*>(data), static_cast<std::streamsize>(bytes));
    }
  }

  std::fstream file_;
  bool is_written_;
};

}  // namespace bits
