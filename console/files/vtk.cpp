// VTK's XML files, which ParaView reads.
#include <algorithm>
#include <cstring>
#include <limits>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "failure.hpp"
#include "files/format.hpp"

namespace gridjit::console {
namespace {

constexpr std::size_t kVtkRank = 3;

enum class VtkGrid : std::uint8_t { Image, Rectilinear };

std::string xml_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool is_special = std::string_view("<>&\"'").find(c) != std::string_view::npos;
    escaped += is_special ? fmt::format("&#{};", +c) : std::string(1, c);
  }
  return escaped;
}

/// The grid's dimensions as VTK's x, y and z. Of more than three, those with one point give way.
struct VtkAxes {
  explicit VtkAxes(const Outline& result) {
    for (const std::size_t d : result.grid()) spanned.push_back(result.dimensions[d]);
    for (std::size_t d = spanned.size(); spanned.size() > kVtkRank && d-- > 0;) {
      if (spanned[d].extent != 1) continue;
      fixed.push_back(spanned[d]);
      spanned.erase(spanned.begin() + static_cast<std::ptrdiff_t>(d));
    }
    if (spanned.size() < kVtkRank) spanned.resize(kVtkRank, {"", 1});
  }

  std::vector<Dimension> spanned;
  std::vector<Dimension> fixed;
};

/// A vector of the plane gets a third component, since VTK's vectors have three.
bool needs_third_component(const Outline& result) {
  return result.count_components() == 2 && !is_complex(result.dtype);
}

std::int64_t vtk_components(const Outline& result) {
  if (needs_third_component(result)) return 3;
  return result.count_components() * (is_complex(result.dtype) ? 2 : 1);
}

std::uint64_t vtk_bytes(const Outline& result) {
  auto bytes = static_cast<std::int64_t>(dtype_size(result.dtype));
  for (const std::int64_t extent : result.shape()) bytes *= extent;
  return static_cast<std::uint64_t>(needs_third_component(result) ? bytes / 2 * 3 : bytes);
}

std::string vtk_type(DType dtype) {
  const std::size_t bits = dtype_size(dtype) * (is_complex(dtype) ? 4 : 8);
  const char kind = dtype_name(dtype).front();
  if (kind == 'f' || kind == 'c') return fmt::format("Float{}", bits);
  return fmt::format("{}Int{}", kind == 'i' ? "" : "U", bits);
}

std::string vtk_point_data(const std::vector<Outline>& results, std::uint64_t& offset) {
  std::string arrays;
  std::string scalars;
  std::string vectors;
  for (const Outline& result : results) {
    const std::string name = xml_escaped(name_in_file(result));
    const std::int64_t count = vtk_components(result);
    if (count == 1 && scalars.empty()) scalars = fmt::format(R"( Scalars="{}")", name);
    if (count == 3 && vectors.empty()) vectors = fmt::format(R"( Vectors="{}")", name);
    arrays += fmt::format(R"(<DataArray type="{}" Name="{}" NumberOfComponents="{}")",
                          vtk_type(result.dtype), name, count);
    for (std::int64_t c = 0; is_complex(result.dtype) && c < count; ++c) {
      arrays += fmt::format(R"( ComponentName{}="{}{}")", c,
                            count > 2 ? fmt::format("{}_", c / 2) : "", c % 2 == 0 ? "re" : "im");
    }
    arrays += fmt::format(" format=\"appended\" offset=\"{}\"/>\n", offset);
    offset += sizeof offset + vtk_bytes(result);
  }
  return fmt::format("<PointData{}{}>\n{}</PointData>\n", scalars, vectors, arrays);
}

std::string vtk_field_data(const VtkAxes& axes) {
  constexpr const char* kArray =
      "<Array type=\"{}\" Name=\"{}\" NumberOfTuples=\"1\" format=\"ascii\">{}</Array>\n";
  std::string xml = "<FieldData>\n";
  for (std::size_t a = 0; a < kVtkRank; ++a) {
    const std::string& name = axes.spanned[a].name;
    if (name.empty()) continue;
    // ParaView labels its axes with these. A string is the numbers of its bytes.
    std::string bytes;
    for (const char c : name) bytes += fmt::format("{} ", +c);
    xml += fmt::format(kArray, "String", fmt::format("AxisTitleFor{}", "XYZ"[a]), bytes + "0");
  }
  for (const Dimension& dimension : axes.fixed)
    xml += fmt::format(kArray, "Float64", xml_escaped(dimension.name), dimension.coordinate(0));
  return xml + "</FieldData>\n";
}

/// All that comes before the raw numbers.
std::string vtk_header(const std::vector<Outline>& results, const VtkAxes& axes, VtkGrid kind) {
  std::uint64_t offset = 0;
  std::string piece = vtk_point_data(results, offset);
  std::vector<std::string> extent;
  for (const Dimension& axis : axes.spanned) extent.push_back(fmt::format("0 {}", axis.extent - 1));
  std::string placement;
  if (kind == VtkGrid::Image) {
    std::vector<double> origin;
    std::vector<double> spacing;
    for (const Dimension& axis : axes.spanned) {
      origin.push_back(axis.coordinate(0));
      spacing.push_back(axis.even_step().value_or(1));
    }
    placement = fmt::format(R"( Origin="{}" Spacing="{}")", fmt::join(origin, " "),
                            fmt::join(spacing, " "));
  } else {
    piece += "<Coordinates>\n";
    for (const Dimension& axis : axes.spanned) {
      piece += fmt::format(
          "<DataArray type=\"Float64\" Name=\"{}\" format=\"appended\" offset=\"{}\"/>\n",
          xml_escaped(axis.name.empty() ? "unused" : axis.name), offset);
      offset += sizeof offset + sizeof(double) * static_cast<std::uint64_t>(axis.extent);
    }
    piece += "</Coordinates>\n";
  }
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<VTKFile type="{0}" version="1.0" byte_order="LittleEndian" header_type="UInt64">
<{0} WholeExtent="{1}"{2}>
{3}<Piece Extent="{1}">
{4}</Piece>
</{0}>
<AppendedData encoding="raw">
_)",
                     kind == VtkGrid::Image ? "ImageData" : "RectilinearGrid",
                     fmt::format("{}", fmt::join(extent, " ")), placement, vtk_field_data(axes),
                     piece);
}

void write_vtk_length(std::uint64_t bytes, OutputFile& file) {
  file.write(std::as_bytes(std::span(&bytes, 1)));
}

void write_vtk_array(Evaluation& evaluation, std::size_t r, OutputFile& file) {
  const Outline& result = evaluation.outlines()[r];
  Nesting cuts = result.grid();
  std::ranges::reverse(cuts);
  Nesting nesting = cuts;
  if (const auto components = result.components()) nesting.push_back(*components);
  const std::size_t size = dtype_size(result.dtype);
  write_vtk_length(vtk_bytes(result), file);
  const std::int64_t most = slab_bytes() / static_cast<std::int64_t>(size);
  for_each_slab(result.shape(), cuts, most, [&](const Box& box) {
    const Array slab = packed(transposed(evaluation.part(r, box), nesting));
    const std::span<const std::byte> bytes = bytes_of(slab);
    std::vector<std::byte> triples(needs_third_component(result) ? bytes.size() / 2 * 3 : 0);
    for (std::size_t point = 0; point < triples.size() / (3 * size); ++point)
      std::memcpy(&triples[point * 3 * size], &bytes[point * 2 * size], 2 * size);
    file.write(triples.empty() ? bytes : triples);
  });
}

template <VtkGrid kKind>
double check_vtk(const std::vector<Outline>& results, const std::string& path) {
  require_one_grid(results, path);
  const VtkAxes axes(results.front());
  if (results.front().grid().empty() || axes.spanned.size() > kVtkRank) {
    refuse("{} holds a grid of 1 to 3 dimensions, but the result has {}; {}save it as .npy",
           in_quotes(path), results.front().grid().size(),
           results.front().grid().empty() ? "" : "choose a slice with a region, or ");
  }
  if (bytes_in(results) == 0) refuse("{} cannot hold a result without points", in_quotes(path));
  for (const Dimension& axis : axes.spanned) {
    if (axis.extent > std::numeric_limits<int>::max())
      refuse("VTK takes fewer than 2^31 points along {}; save it as .npy", axis.name);
    if (kKind == VtkGrid::Image && !axis.even_step()) {
      refuse("{} needs evenly spaced axes, but {} is not; a .vtr file takes any", in_quotes(path),
             axis.name);
    }
  }
  return bytes_in(results);
}

template <VtkGrid kKind>
void write_vtk(Evaluation& evaluation, const std::vector<std::size_t>& results, OutputFile& file) {
  const std::vector<Outline> outlines = outlines_of(evaluation, results);
  const VtkAxes axes(outlines.front());
  file.write(vtk_header(outlines, axes, kKind));
  for (const std::size_t result : results) write_vtk_array(evaluation, result, file);
  for (std::size_t a = 0; kKind == VtkGrid::Rectilinear && a < kVtkRank; ++a) {
    const std::vector<double> coordinates = axes.spanned[a].coordinates();
    write_vtk_length(coordinates.size() * sizeof(double), file);
    file.write(std::as_bytes(std::span(coordinates)));
  }
  file.write("\n</AppendedData>\n</VTKFile>\n");
}

}  // namespace

const FileFormat kVtiFormat{".vti", true, check_vtk<VtkGrid::Image>, write_vtk<VtkGrid::Image>};
const FileFormat kVtrFormat{".vtr", true, check_vtk<VtkGrid::Rectilinear>,
                            write_vtk<VtkGrid::Rectilinear>};

}  // namespace gridjit::console
