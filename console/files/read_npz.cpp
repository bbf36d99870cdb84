#include "files/read_npz.hpp"

#include <algorithm>
#include <memory>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zip.h>

#include "failure.hpp"
#include "files/read_npy.hpp"
#include "files/text.hpp"
#include "job.hpp"

namespace gridjit::console {
namespace {

class Archive {
 public:
  Archive(std::string_view bytes, const std::string& path) : path_(path), size_(bytes.size()) {
    zip_error_t error;
    zip_error_init(&error);
    const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> owner(&error, zip_error_fini);
    zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, &error);
    if (source != nullptr) zip_.reset(zip_open_from_source(source, ZIP_RDONLY, &error));
    if (zip_) return;
    zip_source_free(source);
    damaged(zip_error_strerror(&error));
  }

  /// The name and the place of each member that is a .npy file.
  [[nodiscard]] std::vector<std::pair<std::string, zip_uint64_t>> arrays() const {
    std::vector<std::pair<std::string, zip_uint64_t>> found;
    const auto count = static_cast<zip_uint64_t>(zip_get_num_entries(zip_.get(), 0));
    for (zip_uint64_t place = 0; place < count; ++place) {
      const char* name = zip_get_name(zip_.get(), place, 0);
      if (name == nullptr) damaged(zip_strerror(zip_.get()));
      if (const std::string_view member = name; member.ends_with(".npy"))
        found.emplace_back(member.substr(0, member.rfind('.')), place);
    }
    return found;
  }

  [[nodiscard]] InputFile unpack(zip_uint64_t place) const {
    constexpr zip_uint64_t kBestRatioOfDeflate = 1032;
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> member(
        zip_fopen_index(zip_.get(), place, 0), zip_fclose);
    zip_stat_t status;
    if (!member || zip_stat_index(zip_.get(), place, 0, &status) != 0)
      damaged(zip_strerror(zip_.get()));
    if (status.size / kBestRatioOfDeflate > size_) damaged("it claims more than it can hold");
    // With a byte to spare, reading reaches the member's end, where libzip tests the checksum.
    const Array memory = Array::empty({static_cast<std::int64_t>(status.size) + 1}, DType::UInt8);
    char* const bytes = static_cast<char*>(memory.data());
    zip_uint64_t size = 0;
    // libzip miscounts a compressed read of 4 GiB or more.
    constexpr zip_uint64_t kMostAtOnce = zip_uint64_t{1} << 26U;
    while (const zip_int64_t count = zip_fread(member.get(), bytes + size,
                                               std::min(status.size + 1 - size, kMostAtOnce))) {
      stop_if_interrupted();
      if (count < 0) damaged(zip_file_strerror(member.get()));
      size += static_cast<zip_uint64_t>(count);
    }
    if (size != status.size) damaged("an array does not have the size that it claims");
    return {{bytes, size}, std::make_shared<Array>(memory)};
  }

 private:
  [[noreturn]] void damaged(std::string_view reason) const {
    refuse("{} is not a readable .npz file: {}", in_quotes(path_), reason);
  }

  const std::string& path_;
  std::size_t size_;
  std::unique_ptr<zip_t, decltype(&zip_discard)> zip_{nullptr, zip_discard};
};

}  // namespace

Array parse_npz(std::string_view bytes, const std::string& path,
                const std::optional<std::string>& name) {
  const Archive archive(bytes, path);
  auto arrays = archive.arrays();
  if (arrays.empty()) refuse("{} holds no arrays; save a spreadsheet as CSV", in_quotes(path));
  std::vector<std::string> names;
  for (const auto& array : arrays) names.push_back(quoted_excerpt(array.first));
  if (name) std::erase_if(arrays, [&](const auto& array) { return array.first != *name; });
  if (name && arrays.empty())
    refuse("{} has no array {}, but {}", in_quotes(path), in_quotes(*name), fmt::join(names, ", "));
  if (arrays.size() > 1 && name)
    refuse("{} has several arrays named {}; save it anew", in_quotes(path), in_quotes(*name));
  if (arrays.size() > 1) {
    refuse("{} holds the arrays {}; choose one, as in {}", in_quotes(path), fmt::join(names, ", "),
           in_quotes("@" + path + ":" + frontend::printable(arrays.front().first)));
  }
  return parse_npy(archive.unpack(arrays.front().second), path + ":" + arrays.front().first);
}

}  // namespace gridjit::console
