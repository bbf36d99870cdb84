#include "figures/trace.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "job.hpp"

namespace gridjit::console {
namespace {

constexpr double kColumnWidth = 0.5;
/// A series with more shapes than this is a cloud, in which none can be told from the others.
constexpr std::size_t kMostShapes = 4000;

double column_of(Spot spot) { return std::floor(spot.x / kColumnWidth); }

/// Remembers which cells of a frame have been drawn on.
class Coverage {
 public:
  explicit Coverage(Rect frame)
      : frame_(frame), cells_((cell(frame.width) + 1) * (cell(frame.height) + 1)) {}

  /// Covers those from `top` to `bottom`, and returns whether any was free.
  bool claim(double x, double top, double bottom) {
    const auto row = [&](double y) { return cell(std::clamp(y, 0.0, frame_.height)); };
    const std::size_t column = cell(std::clamp(x, 0.0, frame_.width)) * (cell(frame_.height) + 1);
    const std::span<char> span(&cells_[column + row(top)], row(bottom) - row(top) + 1);
    if (std::ranges::find(span, 0) == span.end()) return false;
    std::ranges::fill(span, 1);
    return true;
  }

 private:
  static std::size_t cell(double length) { return static_cast<std::size_t>(length / kColumnWidth); }

  Rect frame_;
  std::vector<char> cells_;
};

bool lies_within(Spot spot, Rect frame) {
  constexpr double kRounding = 1e-6;
  return spot.y >= -kRounding && spot.y <= frame.height + kRounding;
}

/// Gathers the points of a curve into lines.
class LineTracer {
 public:
  LineTracer(Trace& trace, Rect frame) : trace_(trace), frame_(frame), coverage_(frame) {}

  void extend(Spot spot) {
    if (count_ > 0 && column_of(spot) != column_of(first_)) end_column();
    if (count_++ == 0) first_ = top_ = bottom_ = spot;
    if (spot.y < top_.y) top_ = spot;
    if (spot.y > bottom_.y) bottom_ = spot;
    last_ = spot;
  }

  void lift() {
    if (count_ == 0) return;
    // A curve that breaks at every other point would have a shape for each.
    const bool is_hidden = line_.empty() && !coverage_.claim(first_.x, top_.y, bottom_.y);
    end_column();
    if (!is_hidden && line_.size() > 1) trace_.lines.push_back(line_);
    if (!is_hidden && line_.size() == 1 && lies_within(last_, frame_)) trace_.dots.push_back(last_);
    line_.clear();
  }

 private:
  void end_column() {
    const bool falls = first_.y < last_.y;
    for (const Spot spot : {first_, falls ? top_ : bottom_, falls ? bottom_ : top_, last_}) {
      if (line_.empty() || spot.x != line_.back().x || spot.y != line_.back().y)
        line_.push_back(spot);
    }
    count_ = 0;
  }

  Trace& trace_;
  Rect frame_;
  Coverage coverage_;
  std::vector<Spot> line_;
  std::size_t count_ = 0;
  Spot first_;
  Spot top_;
  Spot bottom_;
  Spot last_;
};

/// Notes what is wrong with a value, if anything.
std::optional<Flaw> note_flaw(Trace& trace, const Panel& panel, double x, double value) {
  const std::optional<Flaw> flaw = flaw_of(value, panel.up.scale);
  if (flaw && !panel.map) trace.flaws.emplace(*flaw, std::round(x / kColumnWidth) * kColumnWidth);
  return flaw;
}

void trace_curve(Trace& trace, const Panel& panel, const Series& series) {
  LineTracer tracer(trace, panel.frame);
  for (std::size_t i = 0; i < series.y.size(); ++i) {
    stop_if_interrupted();
    const double x = panel.x_of(series.x[i]);
    const bool is_missing =
        flaw_of(series.x[i], panel.across.scale) || note_flaw(trace, panel, x, series.y[i]);
    const bool wraps = series.kind == Series::Kind::Phase && i > 0 &&
                       std::abs(series.y[i] - series.y[i - 1]) > std::numbers::pi;
    if (is_missing || wraps) tracer.lift();
    if (!is_missing) tracer.extend({x, panel.y_of(series.y[i])});
  }
  tracer.lift();
}

void trace_steps(Trace& trace, const Panel& panel, const Series& series) {
  LineTracer tracer(trace, panel.frame);
  for (std::size_t i = 0; i < series.y.size(); ++i) {
    stop_if_interrupted();
    if (flaw_of(series.x[i + 1], panel.across.scale)) continue;
    const double left = std::max(panel.x_of(series.x[i]), 0.0);
    const double right = panel.x_of(series.x[i + 1]);
    note_flaw(trace, panel, (left + right) / 2, series.y[i]);
    // On a logarithmic scale, the sides of an empty bin run down out of the frame.
    if (std::isfinite(series.y[i])) {
      for (const double x : {left, right}) tracer.extend({x, panel.y_of(series.y[i])});
    } else {
      tracer.lift();
    }
  }
  tracer.lift();
}

void trace_points(Trace& trace, const Panel& panel, const Series& series) {
  const bool is_cloud = series.y.size() > kMostShapes;
  Coverage of_dots(panel.frame);
  Coverage of_bars(panel.frame);
  for (std::size_t i = 0; i < series.y.size(); ++i) {
    stop_if_interrupted();
    const long double y = series.y[i];
    const Spot spot{panel.x_of(series.x[i]), panel.y_of(y)};
    if (flaw_of(series.x[i], panel.across.scale) || note_flaw(trace, panel, spot.x, series.y[i]))
      continue;
    if (lies_within(spot, panel.frame) && (!is_cloud || of_dots.claim(spot.x, spot.y, spot.y)))
      trace.dots.push_back(spot);
    if (series.errors.empty() || std::isnan(series.errors[i])) continue;
    const double top = panel.y_of(y + series.errors[i]);
    const double bottom = panel.y_of(y - series.errors[i]);
    if (!is_cloud || of_bars.claim(spot.x, top, bottom))
      trace.bars.push_back({{{spot.x, top}, {spot.x, bottom}}});
  }
}

/// Okabe and Ito's colours, which readers with any common colour blindness tell apart, with grey
/// for their yellow. Over a map, black comes first.
Pen pen_of(const Panel& panel, const Series& series) {
  constexpr std::array<Rgb, 8> kColours{{{0, 114, 178},
                                         {213, 94, 0},
                                         {0, 158, 115},
                                         {204, 121, 167},
                                         {230, 159, 0},
                                         {86, 180, 233},
                                         {128, 128, 128},
                                         kBlack}};
  Pen pen{kColours[(series.style + (panel.map ? kColours.size() - 1 : 0)) % kColours.size()], 1.25};
  // Each further round of the colours has one more dot between its dashes.
  for (std::size_t round = 0; round < series.style / kColours.size(); ++round)
    pen.dashes.insert(pen.dashes.end(), {round == 0 ? 4.0 : 0.0, 2.75});
  return pen;
}

void draw_line(Sheet& sheet, std::span<const Spot> line, const Pen& pen) {
  // cairo's time is quadratic in the crossings of one line with itself.
  const std::size_t most = line.size() > kMostShapes ? 8 : kMostShapes;
  for (std::size_t first = 0; first + 1 < line.size(); first += most) {
    stop_if_interrupted();
    sheet.stroke(line.subspan(first, std::min(most + 1, line.size() - first)), pen);
  }
}

/// Over a map, each has a white rim, so that it shows on any colour.
void draw_lines(Sheet& sheet, const Panel& panel, std::span<const std::vector<Spot>> lines,
                const Pen& pen) {
  for (const std::vector<Spot>& line : lines) {
    if (panel.map) draw_line(sheet, line, {kWhite, pen.width + 1.25});
  }
  for (const std::vector<Spot>& line : lines) draw_line(sheet, line, pen);
}

std::vector<Spot> capped(std::array<Spot, 2> bar) {
  constexpr double kHalfCap = 1.75;
  const auto [top, bottom] = bar;
  return {{top.x - kHalfCap, top.y},       {top.x + kHalfCap, top.y},      top, bottom,
          {bottom.x - kHalfCap, bottom.y}, {bottom.x + kHalfCap, bottom.y}};
}

/// A regular polygon with a corner at this angle from the top.
std::vector<Spot> polygon_around(Spot centre, double radius, int corners, double turns = 0) {
  std::vector<Spot> spots;
  for (int corner = 0; corner < corners; ++corner) {
    const double angle = 2 * std::numbers::pi * (turns + static_cast<double>(corner) / corners);
    spots.push_back({centre.x + radius * std::sin(angle), centre.y - radius * std::cos(angle)});
  }
  return spots;
}

/// Sets of points differ in shape too, for print without colour. Many points are smaller.
void draw_dots(Sheet& sheet, const Panel& panel, const Series& series, std::span<const Spot> dots,
               bool are_many) {
  const Rgb colour = pen_of(panel, series).colour;
  const auto has_points = [](const Series& other) { return other.kind == Series::Kind::Points; };
  const auto is_earlier = [&](const Series& other) {
    return has_points(other) && other.style < series.style;
  };
  const auto shape = std::ranges::count_if(panel.series, is_earlier) % 4;
  const bool is_large = has_points(series) && !are_many;
  const Pen rim{kWhite, panel.map ? 0.75 : 0};
  for (const Spot dot : dots) {
    stop_if_interrupted();
    if (!is_large || shape == 0) {
      sheet.disc(dot, is_large ? 2.25 + rim.width / 2 : 1 + rim.width / 2, colour, rim);
    } else {
      sheet.polygon(
          polygon_around(dot, 3 + rim.width / 2, shape == 2 ? 3 : 4, shape == 1 ? 0.125 : 0),
          colour, rim);
    }
  }
}

}  // namespace

Trace::Trace(const Panel& panel, const Series& series) {
  switch (series.kind) {
    case Series::Kind::Curve:
    case Series::Kind::Phase: trace_curve(*this, panel, series); break;
    case Series::Kind::Steps: trace_steps(*this, panel, series); break;
    case Series::Kind::Points: trace_points(*this, panel, series); break;
  }
}

bool Trace::meets(Rect rect) const {
  const auto crosses = [&](Spot a, Spot b) {
    if (a.x > b.x) std::swap(a, b);
    if (b.x < rect.left || a.x > rect.right()) return false;
    const auto y_at = [&](double x) { return std::lerp(a.y, b.y, (x - a.x) / (b.x - a.x)); };
    const double enters = a.x < rect.left ? y_at(rect.left) : a.y;
    const double leaves = b.x > rect.right() ? y_at(rect.right()) : b.y;
    return std::max(enters, leaves) >= rect.top && std::min(enters, leaves) <= rect.bottom();
  };
  const auto has_crossing = [&](const auto& line) {
    return std::ranges::adjacent_find(line, crosses) != line.end();
  };
  return std::ranges::any_of(lines, has_crossing) || std::ranges::any_of(bars, has_crossing) ||
         std::ranges::any_of(dots, [&](Spot dot) { return crosses(dot, dot); });
}

void draw_trace(Sheet& sheet, const Panel& panel, const Series& series, const Trace& trace) {
  constexpr double kOverhang = 4;
  const Rect frame = panel.frame;
  const Pen pen = pen_of(panel, series);
  std::vector<std::vector<Spot>> bars;
  std::ranges::transform(trace.bars, std::back_inserter(bars), capped);
  const Sheet::Drawing shapes = [&](Sheet& target) {
    target.draw_within(frame, [&](Sheet& inside) {
      draw_lines(inside, panel, trace.lines, pen);
      draw_lines(inside, panel, bars, {pen.colour});
    });
    draw_dots(target, panel, series, trace.dots, trace.has_many_dots());
  };
  std::size_t count = trace.dots.size() + trace.bars.size();
  for (const std::vector<Spot>& line : trace.lines) count += line.size();
  if (count > kMostShapes) {
    sheet.draw_as_pixels(frame.grown(kOverhang), shapes);
  } else {
    shapes(sheet);
  }
  for (const auto& [flaw, x] : trace.flaws)
    draw_flaw_mark(sheet, flaw, {x, flaw == Flaw::Infinity ? 3 : frame.height - 3});
}

void draw_series_sample(Sheet& sheet, const Panel& panel, const Series& series, Spot centre) {
  const Pen pen = pen_of(panel, series);
  const auto [x, y] = centre;
  if (!series.errors.empty()) sheet.stroke(capped({{{x, y - 4.5}, {x, y + 4.5}}}), {pen.colour});
  if (series.kind == Series::Kind::Points) {
    draw_dots(sheet, panel, series, {&centre, 1}, false);
  } else {
    sheet.stroke(std::array<Spot, 2>{{{x - 9, y}, {x + 9, y}}}, pen);
  }
}

void draw_flaw_mark(Sheet& sheet, Flaw flaw, Spot centre) {
  constexpr Rgb kGrey{150, 150, 150};
  if (flaw == Flaw::Nan) {
    sheet.fill({centre.x - 0.5, centre.y - 3, 1, 6}, kNanColour);
  } else {
    sheet.polygon(polygon_around(centre, 3, 3, flaw == Flaw::Infinity ? 0 : 0.5),
                  flaw == Flaw::NotPositive ? kGrey : kBlack, {.width = 0});
  }
}

}  // namespace gridjit::console
