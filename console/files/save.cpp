#include "files/save.hpp"

#include <array>
#include <cctype>
#include <deque>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "failure.hpp"
#include "files/input_file.hpp"
#include "files/paths.hpp"
#include "job.hpp"

namespace gridjit::console {
namespace {

/// Returns the fewest bytes that the file will take.
double check_delivery(const Delivery& delivery, const Evaluation& evaluation) {
  const FileFormat& format = file_format_of(delivery.path);
  const std::vector<Outline> results = outlines_of(evaluation, delivery.results);
  if (results.size() > 1 && !format.holds_several) {
    std::vector<std::string> names;
    for (const Outline& result : results) names.push_back(result.name);
    refuse("a {} file holds one result, but there are {}; a .npz file holds them all",
           format.extension, fmt::join(names, ", "));
  }
  return format.check(results, delivery.path);
}

}  // namespace

const FileFormat& file_format_of(const std::string& path) {
  static const std::array kFormats{&kNpyFormat, &kNpzFormat, &kCsvFormat,
                                   &kPngFormat, &kVtiFormat, &kVtrFormat};
  if (path == kStandardOutput) return kCsvFormat;
  std::string lower = path;
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  std::vector<std::string_view> extensions;
  for (const FileFormat* format : kFormats) {
    if (lower.ends_with(format->extension)) return *format;
    extensions.emplace_back(format->extension);
  }
  refuse("the output {} must end in one of {}", in_quotes(path), fmt::join(extensions, ", "));
}

void save(Evaluation& evaluation, const std::vector<Delivery>& deliveries,
          const std::function<void()>& other_work) {
  std::vector<std::filesystem::path> paths;
  std::deque<OutputFile> files;
  for (const Delivery& delivery : deliveries) {
    const double bytes = check_delivery(delivery, evaluation);
    files.emplace_back(delivery.path).require_room(bytes);
    paths.push_back(place_of(delivery.path));
    if (std::ranges::count(paths, paths.back()) > 1)
      refuse("the output {} is given twice", in_quotes(delivery.path));
  }
  // An empty result asks for no part, yet a job that cannot run must fail.
  evaluation.start();
  if (other_work) other_work();
  for (std::size_t i = 0; i < files.size(); ++i) {
    file_format_of(deliveries[i].path).write(evaluation, deliveries[i].results, files[i]);
    files[i].finish();
  }
  stop_if_interrupted();
  require_inputs_unchanged();
  for (OutputFile& file : files) file.commit();
}

void save(const Engine& engine, const Job& job, const std::string& path) {
  Evaluation evaluation(engine, job);
  Delivery delivery{path, std::vector<std::size_t>(evaluation.outlines().size())};
  std::iota(delivery.results.begin(), delivery.results.end(), 0);
  save(evaluation, {delivery});
}

}  // namespace gridjit::console
