// NumPy's .npz files: a zip archive with a .npy file for each result. libzip only takes a member's
// bytes in sequence, for which a large vector would be computed again for each component.
#include <map>

#include <zlib.h>

#include "failure.hpp"
#include "files/format.hpp"
#include "files/npy.hpp"

namespace gridjit::console {
namespace {

/// A record of the archive. All are of the zip64 kind, so that large files take no other path.
class ZipRecord {
 public:
  static constexpr std::uint64_t kVersion = 45;
  /// Says that the true number is in a zip64 field.
  static constexpr std::uint64_t kElsewhere = ~std::uint64_t{0};

  /// Each takes `width` bytes, the least significant first.
  ZipRecord& add(int width, std::initializer_list<std::uint64_t> numbers) {
    for (const std::uint64_t number : numbers) {
      for (int i = 0; i < width; ++i) bytes += static_cast<char>(number >> (8 * i));
    }
    return *this;
  }

  ZipRecord& add(std::string_view text) {
    bytes += text;
    return *this;
  }

  std::string bytes;
};

struct ZipEntry {
  std::string name;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint64_t checksum = 0;

  [[nodiscard]] std::string local_header() const {
    ZipRecord record{"PK\3\4"};
    describe(record, 20);
    return record.add(name).add(2, {1, 16}).add(8, {size, size}).bytes;
  }

  [[nodiscard]] std::string directory_header() const {
    ZipRecord record{"PK\1\2"};
    describe(record.add(2, {ZipRecord::kVersion}), 28);
    // No comment, the first disk, and no attributes.
    record.add(2, {0, 0, 0}).add(4, {0, ZipRecord::kElsewhere});
    return record.add(name).add(2, {1, 24}).add(8, {size, size, offset}).bytes;
  }

  void describe(ZipRecord& record, std::uint64_t extra_bytes) const {
    constexpr std::uint64_t kNameIsUtf8 = 0x800;
    constexpr std::uint64_t kUncompressed = 0;
    constexpr std::uint64_t kFirstDay = 0x21;  // A fixed date lets a file repeat exactly.
    record.add(2, {ZipRecord::kVersion, kNameIsUtf8, kUncompressed, 0, kFirstDay})
        .add(4, {checksum, ZipRecord::kElsewhere, ZipRecord::kElsewhere})
        .add(2, {name.size(), extra_bytes});
  }
};

std::string zip_ending(std::uint64_t entries, std::uint64_t offset, std::uint64_t size) {
  ZipRecord record{"PK\6\6"};
  record.add(8, {44}).add(2, {ZipRecord::kVersion, ZipRecord::kVersion}).add(4, {0, 0});
  record.add(8, {entries, entries, size, offset});
  record.add("PK\6\7").add(4, {0}).add(8, {offset + size}).add(4, {1});
  record.add("PK\5\6").add(2, {0, 0, ZipRecord::kElsewhere, ZipRecord::kElsewhere});
  return record.add(4, {ZipRecord::kElsewhere, ZipRecord::kElsewhere}).add(2, {0}).bytes;
}

ZipEntry write_zip_entry(Evaluation& evaluation, std::size_t result, OutputFile& file) {
  ZipEntry entry{name_in_file(evaluation.outlines()[result]) + ".npy", file.size()};
  file.write(entry.local_header());
  const std::uint64_t start = file.size();
  // Pieces come out of sequence, so each unbroken run has a checksum, kept by where it ends.
  std::map<std::uint64_t, uLong> runs;
  stream_npy(evaluation, result, false,
             [&](std::uint64_t offset, std::span<const std::byte> bytes) {
               file.write_at(start + offset, bytes);
               const auto before = runs.extract(offset);
               runs[offset + bytes.size()] =
                   ::crc32_z(before ? before.mapped() : 0,
                             reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
             });
  for (const auto& [end, checksum] : runs) {
    entry.checksum =
        ::crc32_combine(entry.checksum, checksum, static_cast<z_off_t>(end - entry.size));
    entry.size = end;
  }
  const std::string header = entry.local_header();
  file.write_at(entry.offset, std::as_bytes(std::span(header)));
  return entry;
}

double check_npz(const std::vector<Outline>& results, const std::string& path) {
  constexpr std::size_t kLongestName = 65000;
  for (const Outline& result : results) {
    if (result.name.size() > kLongestName)
      refuse("a name in {} may have at most {} bytes", in_quotes(path), kLongestName);
  }
  return bytes_in(results);
}

void write_npz(Evaluation& evaluation, const std::vector<std::size_t>& results, OutputFile& file) {
  if (file.is_stream())
    refuse("a .npz file is not written in sequence, so it cannot be a pipe or an open file");
  std::string directory;
  for (const std::size_t result : results)
    directory += write_zip_entry(evaluation, result, file).directory_header();
  file.write(directory + zip_ending(results.size(), file.size(), directory.size()));
}

}  // namespace

const FileFormat kNpzFormat{".npz", true, check_npz, write_npz};

}  // namespace gridjit::console
