// What the writers of all formats have in common.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "evaluation.hpp"
#include "files/output_file.hpp"

namespace gridjit::console {

/// A file, and the results that go into it.
struct Delivery {
  std::string path;
  std::vector<std::size_t> results;
};

struct FileFormat {
  const char* extension;
  bool holds_several;
  /// Refuses what the format cannot hold, and returns the fewest bytes that the file will take.
  double (*check)(const std::vector<Outline>& results, const std::string& path);
  void (*write)(Evaluation& evaluation, const std::vector<std::size_t>& results, OutputFile& file);
};

extern const FileFormat kNpyFormat;
extern const FileFormat kNpzFormat;
extern const FileFormat kCsvFormat;
extern const FileFormat kPngFormat;
extern const FileFormat kVtiFormat;  ///< VTK's image data, for evenly spaced axes.
extern const FileFormat kVtrFormat;  ///< Its rectilinear grid, for any axes.

std::vector<Outline> outlines_of(const Evaluation& evaluation,
                                 const std::vector<std::size_t>& results);

/// A result's name, or for a bare expression "value".
std::string name_in_file(const Outline& result);

void require_one_grid(const std::vector<Outline>& results, const std::string& path);

}  // namespace gridjit::console
