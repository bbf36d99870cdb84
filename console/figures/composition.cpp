#include "figures/composition.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/ranges.h>

#include "failure.hpp"
#include "figures/flaws.hpp"
#include "job.hpp"

namespace gridjit::console {
namespace {

/// The share of a scale that is left free beyond the data.
constexpr long double kMargin = 0.05L;
/// The most that one side of a frame exceeds the other by: 20 times, and some for the end cells.
constexpr long double kThinnest = 21;

/// One that covers nothing yet.
Scale empty_scale(bool is_logarithmic) {
  constexpr long double kInfinity = std::numeric_limits<long double>::infinity();
  return {kInfinity, -kInfinity, is_logarithmic};
}

void cover(Scale& scale, double value) {
  stop_if_interrupted();
  if (flaw_of(value, scale)) return;
  scale.low = std::min<long double>(scale.low, value);
  scale.high = std::max<long double>(scale.high, value);
}

/// Further out at each end by this share of its length.
Scale widened(Scale scale, long double share) {
  const long double low = scale.low;
  const long double high = scale.high;
  scale.low = scale.is_logarithmic ? low * std::pow(low / high, share) : low - (high - low) * share;
  scale.high =
      scale.is_logarithmic ? high * std::pow(high / low, share) : high + (high - low) * share;
  return scale;
}

/// The share of a modulus that may be rounding. That of exp(1i*x) must not look like noise.
long double rounding_of(const Subject& subject) {
  const DType dtype = subject.outline.dtype;
  return dtype == DType::Complex64 ? 0x1p-21L : dtype == DType::Complex128 ? 0x1p-50L : 0;
}

/// It has a length even if it covers none but one value, to within the share `rounding`.
Scale with_length(Scale scale, long double rounding = 0) {
  if (scale.low < scale.high && scale.high - scale.low > rounding * scale.high) return scale;
  const long double value = scale.low <= scale.high ? scale.low : scale.is_logarithmic ? 1 : 0;
  const long double reach = value == 0 ? 1 : std::abs(value) / 10;
  scale.low = scale.is_logarithmic ? value / 10 : value - reach;
  scale.high = scale.is_logarithmic ? value * 10 : value + reach;
  return scale;
}

/// Takes in the points of a series that can be placed, with their bars.
void cover_series(Scale& across, Scale& up, const Series& series) {
  const bool has_steps = series.kind == Series::Kind::Steps;
  for (const double x : series.x) cover(across, x);
  for (std::size_t i = 0; i < series.y.size(); ++i) {
    if (flaw_of(series.x[has_steps ? i + 1 : i], across)) continue;
    // A bin that starts at zero has no left end on a logarithmic axis, yet must show.
    if (has_steps && flaw_of(series.x[i], across)) cover(across, series.x[i + 1] / 10);
    cover(up, series.y[i]);
    if (series.errors.empty() || flaw_of(series.y[i], up)) continue;
    cover(up, series.y[i] - series.errors[i]);
    cover(up, series.y[i] + series.errors[i]);
  }
}

/// Widens a scale, if need be, to have `other` well inside.
void make_room(Scale& scale, const Scale& other) {
  Scale both = scale;
  both.low = std::min(scale.low, other.low);
  both.high = std::max(scale.high, other.high);
  const Scale wide = widened(both, kMargin / 2);
  if (other.low < scale.low) scale.low = wide.low;
  if (other.high > scale.high) scale.high = wide.high;
}

void apply_range(Scale& scale, const FigureSettings& settings) {
  if (!settings.value_range) return;
  std::tie(scale.low, scale.high) = *settings.value_range;
  scale.is_whole = false;
}

/// Fits a frame with one unit both ways into `room`. A thin one outgrows that, to have space for
/// two numbers along its shorter side, and one that would be thinner still shows more instead.
void set_equal_aspect(Panel& panel, Rect room) {
  Scale& across = panel.across.scale;
  Scale& up = panel.up.scale;
  const long double ratio = (across.high - across.low) / (up.high - up.low);
  if (ratio > kThinnest) up = widened(up, (ratio / kThinnest - 1) / 2);
  if (ratio < 1 / kThinnest) across = widened(across, (1 / ratio / kThinnest - 1) / 2);
  const auto shape = static_cast<double>(std::clamp(ratio, 1 / kThinnest, kThinnest));
  // The shorter side is rounded first, since that changes the shape more.
  const auto rounded = [](double length) { return std::round(2 * length) / 2; };
  const double longer = std::max(shape, 1 / shape);
  const double width = std::min(room.width, room.height * shape);
  const double shorter = std::max(rounded(std::min(width, width / shape)), shape > 1 ? 28.0 : 44.0);
  panel.frame = {0, 0, shape > 1 ? rounded(shorter * longer) : shorter,
                 shape > 1 ? shorter : rounded(shorter * longer)};
}

/// Whether the axes may well be in one unit, by their names and their extents.
bool suits_equal_aspect(const ColourMap& map) {
  const Scale& across = map.across.scale();
  const Scale& up = map.up.scale();
  const auto count_named = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, map.across.name()) + std::ranges::count(names, map.up.name());
  };
  if (across.is_logarithmic || up.is_logarithmic || count_named({"t", "time"}) > 0) return false;
  const long double ratio = (across.high - across.low) / (up.high - up.low);
  return std::max(ratio, 1 / ratio) <= (count_named({"x", "y", "z"}) == 2 ? kThinnest : 4.1L);
}

void add_distinct(std::vector<std::string>& names, const std::string& name) {
  if (!name.empty() && std::ranges::count(names, name) == 0) names.push_back(name);
}

std::string heading_of(const std::vector<std::string>& slices) {
  return slices.empty() ? "" : fmt::format("at {}", fmt::join(slices, "; "));
}

void add_overlays(Panel& panel, const FigureSettings& settings) {
  for (const Series& overlay : settings.data) {
    panel.series.push_back(overlay);
    panel.series.back().style = panel.series.size() - 1;
  }
}

Series curve_of(const Subject& subject, const Ruler& ruler, Layer layer) {
  const Dimension dimension = subject.shown().front();
  Series series{Series::Kind::Curve, layer.title, {}, std::move(layer.values)};
  if (layer.palette == Palette::Cyclic) series.kind = Series::Kind::Phase;
  // Lines between points that are out of order would be a scribble.
  if (ruler.is_by_position()) series.kind = Series::Kind::Points;
  if (series.kind != Series::Kind::Curve || !subject.bins.contains(dimension.name)) {
    series.x = dimension.coordinates();
    return series;
  }
  series.kind = Series::Kind::Steps;
  for (std::size_t i = 0; i <= ruler.size(); ++i)
    series.x.push_back(static_cast<double>(ruler.edge(i)));
  if (ruler.is_reversed()) std::ranges::reverse(series.y);
  return series;
}

/// Curves reach the sides of the frame, and points stay clear of them.
void choose_curve_scales(Panel& panel, const FigureSettings& settings, long double rounding) {
  Scale& across = panel.across.scale;
  Scale& up = panel.up.scale;
  Scale of_points = across;
  for (const Series& series : panel.series)
    cover_series(series.kind == Series::Kind::Points ? of_points : across, up, series);
  if (across.low > across.high) across = of_points;
  across = with_length(across);
  if (of_points.low <= of_points.high) make_room(across, widened(of_points, kMargin / 5));
  up = widened(with_length(up, rounding), kMargin);
  apply_range(up, settings);
}

std::vector<Panel> compose_curves(const std::vector<Subject>& subjects,
                                  const FigureSettings& settings) {
  constexpr std::size_t kLongestLabel = 30;
  Panel values;
  Panel phases;
  std::vector<std::string> axes;
  std::vector<std::string> names;
  std::vector<std::string> slices;
  bool is_geometric = settings.aspect != Aspect::Equal;
  bool is_whole = true;
  for (const Subject& subject : subjects) {
    Plane plane = subject.plane();
    Ruler& ruler = plane.rulers.front();
    is_geometric = is_geometric && ruler.scale().is_logarithmic;
    is_whole = is_whole && ruler.scale().is_whole && !ruler.is_by_position();
    ruler.lay_out_cells(false, true);
    add_distinct(axes, subject.shown().front().name);
    add_distinct(slices, plane.slice);
    const bool is_one_curve = plane.layers.size() == 1 || is_complex(subject.outline.dtype);
    add_distinct(names, is_one_curve ? plane.layers.front().title : subject.outline.name);
    for (Layer& layer : plane.layers) {
      Panel& panel = layer.palette == Palette::Cyclic ? phases : values;
      panel.series.push_back(curve_of(subject, ruler, std::move(layer)));
      panel.series.back().style = values.series.size() - 1;
    }
  }
  add_overlays(values, settings);
  const std::string all_names = fmt::format("{}", fmt::join(names, ", "));
  const bool can_name_all = names.size() == 1 || all_names.size() <= kLongestLabel;
  values.across = {empty_scale(settings.has_log_x || is_geometric),
                   settings.x_label.value_or(fmt::format("{}", fmt::join(axes, ", ")))};
  values.up = {empty_scale(settings.has_log_y || settings.has_log_values),
               settings.y_label.value_or(can_name_all ? all_names : "value")};
  values.heading = heading_of(slices);
  values.has_legend = values.series.size() > 1;
  choose_curve_scales(values, settings, rounding_of(subjects.front()));
  values.across.scale.is_whole = is_whole;
  values.frame = {0, 0, 300, phases.series.empty() ? 200.0 : 150.0};
  if (settings.aspect == Aspect::Equal) set_equal_aspect(values, {0, 0, 340, 230});

  std::vector<Panel> panels;
  if (!phases.series.empty()) {
    phases.across = values.across;
    phases.up = {widened({-std::numbers::pi, std::numbers::pi}, kMargin),
                 phases.series.size() == 1 ? phases.series.front().label : "phase", true};
    phases.frame = {0, 0, values.frame.width, 100};
  }
  panels.push_back(std::move(values));
  if (!phases.series.empty()) panels.push_back(std::move(phases));
  return panels;
}

Dial colour_bar_for(Layer& layer, const FigureSettings& settings, long double rounding) {
  if (layer.palette == Palette::Cyclic) return {layer.range, layer.title, true};
  Scale scale = layer.colour_scale();
  if (settings.has_log_values) {
    scale = empty_scale(true);
    for (const double value : layer.values) cover(scale, value);
  }
  scale = with_length(scale, rounding);
  apply_range(scale, settings);
  // Grey must mean zero.
  if (settings.has_log_values || settings.value_range)
    layer.palette = scale.low == -scale.high ? Palette::Diverging : Palette::Sequential;
  return {scale, settings.value_label.value_or(layer.title)};
}

Panel panel_of_map(ColourMap map, const FigureSettings& settings) {
  Panel panel{{map.across.scale(), settings.x_label.value_or(map.across.name())},
              {map.up.scale(), settings.y_label.value_or(map.up.name())}};
  add_overlays(panel, settings);
  Scale across = empty_scale(panel.across.scale.is_logarithmic);
  Scale up = empty_scale(panel.up.scale.is_logarithmic);
  for (const Series& series : panel.series) cover_series(across, up, series);
  make_room(panel.across.scale, across);
  make_room(panel.up.scale, up);
  panel.map = std::move(map);
  return panel;
}

std::vector<Panel> compose_maps(const std::vector<Subject>& subjects,
                                const FigureSettings& settings) {
  std::vector<Panel> panels;
  for (const Subject& subject : subjects) {
    Plane plane = subject.plane();
    for (const std::size_t d : {0U, 1U}) {
      Ruler& ruler = plane.rulers[d];
      const bool is_geometric = ruler.scale().is_logarithmic && settings.aspect != Aspect::Equal;
      ruler.lay_out_cells((d == 0 ? settings.has_log_x : settings.has_log_y) || is_geometric,
                          subject.bins.contains(ruler.name()));
    }
    for (Layer& layer : plane.layers) {
      const Dial bar = colour_bar_for(layer, settings, rounding_of(subject));
      panels.push_back(
          panel_of_map({std::move(layer), plane.rulers[0], plane.rulers[1], bar}, settings));
      if (!plane.slice.empty()) panels.back().heading = heading_of({plane.slice});
    }
  }
  const bool is_alone = panels.size() == 1;
  for (Panel& panel : panels) {
    panel.frame = is_alone ? Rect{0, 0, 280, 210} : Rect{0, 0, 200, 150};
    if (settings.aspect == Aspect::Equal ||
        (settings.aspect == Aspect::Auto && panel.map && suits_equal_aspect(*panel.map)))
      set_equal_aspect(panel, is_alone ? Rect{0, 0, 340, 230} : Rect{0, 0, 340, 160});
  }
  panels.back().has_legend = !settings.data.empty();
  return panels;
}

void check_axis_of_map(const Dimension& dimension, bool is_logarithmic, bool has_overlays) {
  const Ruler ruler(dimension, true);
  if (ruler.is_by_position() && (is_logarithmic || has_overlays)) {
    refuse(
        "the axis {} neither rises nor falls throughout, so a map shows it by position, with no "
        "overlay or logarithm",
        dimension.name);
  }
  if (is_logarithmic && ruler.least() <= 0) {
    refuse("a map's logarithmic axis must be positive, but {} reaches {}; leave that part out",
           dimension.name, ruler.least());
  }
}

/// A model of the column t is drawn by position, where points at t would seem to miss it.
void check_overlays_by_position(const Subject& subject, const FigureSettings& settings) {
  const Dimension dimension = subject.shown().front();
  if (dimension.axis) return;
  const auto is_off = [&](double x) {
    const double element = x - static_cast<double>(dimension.first);
    return std::isfinite(x) &&
           (x != std::round(x) || element < 0 || element >= static_cast<double>(dimension.extent));
  };
  for (const Series& overlay : settings.data) {
    const auto off = std::ranges::find_if(overlay.x, is_off);
    if (off == overlay.x.end()) continue;
    refuse(
        "{} has no coordinates and is drawn by position, but an overlay has a point at {}; give it "
        "an axis, as in t=axis(@data.csv:t)",
        subject.outline.name, *off);
  }
}

}  // namespace

void check_composition(const std::vector<Subject>& subjects, const FigureSettings& settings) {
  constexpr std::size_t kMostResults = 16;
  if (subjects.size() > kMostResults)
    refuse("a figure shows at most {} results, not {}", kMostResults, subjects.size());
  const std::size_t rank = subjects.front().shown().size();
  for (const Subject& subject : subjects) {
    const std::vector<Dimension> shown = subject.shown();
    if (shown.empty()) {
      refuse("a figure needs an axis of several points, but {} has the shape ({})",
             subject.outline.name, fmt::join(subject.outline.shape(), ", "));
    }
    if (shown.size() != rank) {
      refuse("one of {} and {} is a curve and the other a map, so draw them in separate figures",
             subjects.front().outline.name, subject.outline.name);
    }
    if (rank == 1 && shown[0].axis.has_value() != subjects.front().shown()[0].axis.has_value()) {
      refuse(
          "one of {} and {} has coordinates and the other only positions; overlay an array with "
          "--points X,Y or --curve X,Y",
          subjects.front().outline.name, subject.outline.name);
    }
    if (rank == 1) continue;
    check_axis_of_map(shown[0], settings.has_log_x, !settings.data.empty());
    check_axis_of_map(shown[1], settings.has_log_y, !settings.data.empty());
  }
  if (rank == 1) check_overlays_by_position(subjects.front(), settings);
  if (rank == 1 && settings.value_label) refuse("curves have no colour bar; use --ylabel");
  const bool has_log_y = settings.has_log_y || (rank == 1 && settings.has_log_values);
  if (settings.aspect == Aspect::Equal && (settings.has_log_x || has_log_y))
    refuse("--aspect equal needs axes that are not logarithmic");
  if ((rank == 1 ? has_log_y : settings.has_log_values) && settings.value_range &&
      settings.value_range->first <= 0)
    refuse("the range of a logarithmic scale must be positive");
}

std::vector<Panel> compose(const std::vector<Subject>& subjects, const FigureSettings& settings) {
  return subjects.front().shown().size() == 1 ? compose_curves(subjects, settings)
                                              : compose_maps(subjects, settings);
}

}  // namespace gridjit::console
