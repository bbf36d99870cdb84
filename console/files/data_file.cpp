#include "files/data_file.hpp"

#include <unistd.h>

#include "failure.hpp"
#include "files/paths.hpp"
#include "files/read_npy.hpp"
#include "files/read_npz.hpp"
#include "files/tables/read_table.hpp"

namespace gridjit::console {

DataSource locate_data(std::string_view text) {
  const auto split_at = [&](std::size_t end) {
    DataSource source{std::string(text.substr(0, end))};
    if (end < text.size()) source.part = text.substr(end + 1);
    return source;
  };
  for (std::size_t end = text.size(); end > 0 && end <= text.size();
       end = text.rfind(':', end - 1)) {
    DataSource source = split_at(end);
    if (source.path == "-" || ::access(with_home(source.path).c_str(), F_OK) == 0) return source;
  }
  return split_at(text.rfind(':'));
}

DataFormat data_format_of(const InputFile& file, const std::string& path) {
  if (file.bytes.starts_with(kNpyMagic)) return DataFormat::Npy;
  if (file.bytes.starts_with(kZipMagic)) return DataFormat::Npz;
  if (has_extension(path, ".npy")) return DataFormat::Npy;
  return has_extension(path, ".npz") ? DataFormat::Npz : DataFormat::Table;
}

Array parse_data(const InputFile& file, const DataSource& source) {
  const auto& [path, part] = source;
  if (part && part->empty()) refuse("a name or a number must follow the ':'");
  const DataFormat format = data_format_of(file, path);
  if (format == DataFormat::Table) return parse_table(file.bytes, path, part);
  if (format == DataFormat::Npz) return parse_npz(file.bytes, path, part);
  if (part) refuse("{} holds one array, so leave out {}", in_quotes(path), in_quotes(":" + *part));
  return parse_npy(file, path);
}

}  // namespace gridjit::console
