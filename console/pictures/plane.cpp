#include "pictures/plane.hpp"

#include <algorithm>
#include <cmath>
#include <complex>

#include <fmt/format.h>

#include "job.hpp"

namespace gridjit::console {
namespace {

std::string slice_label(const Dimension& dimension, std::int64_t element) {
  const double coordinate = dimension.coordinate(element);
  const std::int64_t position = dimension.first + element;
  if (coordinate == static_cast<double>(position))
    return fmt::format("{} = {}", dimension.name, position);
  return fmt::format("{} = {:.6g} (position {})", dimension.name, coordinate, position);
}

/// Unlike std::hypot, it keeps a NaN beside an infinity.
double length_of(double a, double b) { return std::isunordered(a, b) ? a + b : std::hypot(a, b); }

std::vector<double> moduli_of(const Array& array) {
  if (!is_complex(array.dtype())) return array.to_vector<double>();
  std::vector<double> moduli;
  for (const std::complex<double> z : array.to_vector<std::complex<double>>()) {
    stop_if_interrupted();
    moduli.push_back(length_of(z.real(), z.imag()));
  }
  return moduli;
}

std::vector<double> phases_of(const Array& array) {
  std::vector<double> phases;
  // Adding zero gives negative reals one phase, whichever zero their imaginary part is.
  for (const std::complex<double> z : array.to_vector<std::complex<double>>()) {
    stop_if_interrupted();
    phases.push_back(std::atan2(z.imag() + 0.0, z.real() + 0.0));
  }
  return phases;
}

/// `components` each have the last dimension across.
std::vector<Layer> layers_of(const Field& field, const std::vector<Array>& components,
                             std::int64_t most_components) {
  const auto columns = static_cast<std::size_t>(components.front().shape().back());
  const std::string modulus = field.name.empty() ? "modulus" : "|" + field.name + "|";
  std::vector<Layer> layers;
  if (is_complex(field.dtype) && components.size() == 1) {
    layers.emplace_back(modulus, moduli_of(components[0]), columns);
    layers.emplace_back(field.name.empty() ? "phase" : "arg " + field.name,
                        phases_of(components[0]), columns, true);
  } else if (is_complex(field.dtype) || std::ssize(components) > most_components) {
    std::vector<double> lengths(static_cast<std::size_t>(components[0].size()));
    for (const Array& component : components)
      std::ranges::transform(lengths, moduli_of(component), lengths.begin(), length_of);
    layers.emplace_back(modulus, std::move(lengths), columns);
  } else {
    for (const Array& component : components) {
      layers.emplace_back(
          field.components() ? fmt::format("{}[{}]", field.name, layers.size()) : field.name,
          component.to_vector<double>(), columns);
    }
  }
  return layers;
}

}  // namespace

std::vector<std::size_t> shown_dimensions(const Outline& result) {
  if (count_points(result.shape()) == 0) return {};
  std::vector<std::size_t> places = result.grid();
  std::erase_if(places, [&](std::size_t d) { return result.dimensions[d].extent == 1; });
  const auto name_of = [&](std::size_t d) { return result.dimensions[d].name; };
  const auto x = std::ranges::find(places, "x", name_of);
  const auto y = std::ranges::find(places, "y", name_of);
  if (x != places.end() && y != places.end()) return {*x, *y};
  if (places.size() > 2) places.resize(2);
  return places;
}

Box shown_box(const Outline& result) {
  const std::vector<std::size_t> shown = shown_dimensions(result);
  Box box = Box::whole(result.shape());
  for (const std::size_t d : result.grid()) {
    if (std::ranges::count(shown, d) > 0) continue;
    box.first[d] = box.extents[d] / 2;
    box.extents[d] = 1;
  }
  return box;
}

Plane plane_of(const Field& field, std::int64_t most_components) {
  const std::vector<std::size_t> shown = shown_dimensions(field);
  Box box = shown_box(field);
  Plane plane;
  for (const std::size_t d : shown)
    plane.rulers.emplace_back(field.dimensions[d], shown.size() > 1);
  for (const std::size_t d : field.grid()) {
    if (std::ranges::count(shown, d) > 0) continue;
    plane.slice +=
        (plane.slice.empty() ? "" : ", ") + slice_label(field.dimensions[d], box.first[d]);
  }
  std::vector<Array> components;
  for (std::int64_t c = 0; c < field.count_components(); ++c) {
    if (const std::optional<std::size_t> d = field.components()) {
      box.first[*d] = c;
      box.extents[*d] = 1;
    }
    components.push_back(transposed(cut(field.array, box), {shown.rbegin(), shown.rend()}));
  }
  plane.layers = layers_of(field, components, most_components);
  return plane;
}

}  // namespace gridjit::console
