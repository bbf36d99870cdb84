// Tables with a row for each point: its coordinates, and then its values.
#include <algorithm>
#include <cmath>

#include <fmt/compile.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "files/format.hpp"

namespace gridjit::console {
namespace {

std::string csv_quoted(const std::string& text) {
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::vector<std::string> csv_headings(const std::vector<Outline>& results) {
  std::vector<std::string> headings;
  const auto add = [&](std::string heading) {
    while (std::ranges::count(headings, heading) > 0) heading += '_';
    headings.push_back(heading);
  };
  for (const std::size_t d : results.front().grid()) add(results.front().dimensions[d].name);
  for (const Outline& result : results) {
    for (std::int64_t c = 0; c < result.count_components(); ++c) {
      const std::string name =
          name_in_file(result) + (result.components() ? fmt::format("_{}", c) : "");
      add(is_complex(result.dtype) ? name + "_re" : name);
      if (is_complex(result.dtype)) add(name + "_im");
    }
  }
  std::ranges::transform(headings, headings.begin(), csv_quoted);
  return headings;
}

/// The shortest text that reads back exactly, and a comma.
template <class T>
void append_cell(std::string& text, T value) {
  if constexpr (Complex<T>) {
    append_cell(text, value.real());
    append_cell(text, value.imag());
  } else if (std::isnan(value)) {
    text += "nan,";
  } else if constexpr (std::is_same_v<T, float>) {
    append_cell(text, double{value});  // The text does not tell its reader to round to float32.
  } else {
    fmt::format_to(std::back_inserter(text), FMT_COMPILE("{},"), +value);
  }
}

/// `values` is dense, with the components of each point together.
void append_point(std::string& text, const Array& values, std::int64_t point, std::int64_t count) {
  visit_dtype(values.dtype(), [&]<class T>(T) {
    for (std::int64_t c = 0; c < count; ++c)
      append_cell(text, static_cast<const T*>(values.data())[point * count + c]);
  });
}

/// `points` is a box of the grid that the results share.
void write_rows(Evaluation& evaluation, const std::vector<std::size_t>& results, const Box& points,
                OutputFile& file) {
  constexpr std::size_t kBufferBytes = std::size_t{1} << 20U;
  std::vector<Array> slabs;
  for (const std::size_t r : results) {
    const Outline& result = evaluation.outlines()[r];
    Box box = Box::whole(result.shape());
    Nesting nesting = result.grid();
    for (std::size_t g = 0; g < nesting.size(); ++g) {
      box.first[nesting[g]] = points.first[g];
      box.extents[nesting[g]] = points.extents[g];
    }
    if (const auto components = result.components()) nesting.push_back(*components);
    slabs.push_back(packed(transposed(evaluation.part(r, box), nesting)));
  }
  const Outline& first = evaluation.outlines()[results.front()];
  const Nesting grid = first.grid();
  std::string text;
  std::int64_t row = 0;
  for_each_slab(points.extents, nesting_of(Order::C, grid.size()), 1, [&](const Box& point) {
    for (std::size_t g = 0; g < grid.size(); ++g)
      append_cell(text, first.dimensions[grid[g]].coordinate(points.first[g] + point.first[g]));
    for (std::size_t i = 0; i < slabs.size(); ++i)
      append_point(text, slabs[i], row, evaluation.outlines()[results[i]].count_components());
    if (!text.empty()) text.back() = '\n';
    if (text.size() > kBufferBytes) file.write(std::exchange(text, {}));
    ++row;
  });
  file.write(text);
}

double check_csv(const std::vector<Outline>& results, const std::string& path) {
  require_one_grid(results, path);
  // A digit and a comma in each cell.
  return 2 * count_points(results.front().grid_shape()) *
         static_cast<double>(csv_headings(results).size());
}

void write_csv(Evaluation& evaluation, const std::vector<std::size_t>& results, OutputFile& file) {
  // Text is slow to make, so smaller slabs keep the progress bar moving.
  constexpr std::int64_t kBytesForEachCell = 64;
  const std::vector<Outline> outlines = outlines_of(evaluation, results);
  const std::vector<std::string> headings = csv_headings(outlines);
  file.write(fmt::format("{}\n", fmt::join(headings, ",")));
  const Shape shape = outlines.front().grid_shape();
  const std::int64_t rows =
      slab_bytes() / kBytesForEachCell / std::max<std::int64_t>(std::ssize(headings), 1);
  for_each_slab(shape, nesting_of(Order::C, shape.size()), rows,
                [&](const Box& points) { write_rows(evaluation, results, points, file); });
}

}  // namespace

const FileFormat kCsvFormat{".csv", true, check_csv, write_csv};

}  // namespace gridjit::console
