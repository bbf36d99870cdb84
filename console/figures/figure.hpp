// A file with labelled curves or maps of results.
#pragma once

#include <string>
#include <vector>

#include "figures/overlays.hpp"
#include "figures/sheet.hpp"
#include "figures/subject.hpp"
#include "files/output_file.hpp"

namespace gridjit::console {

/// Refuses a path whose extension names none.
FigureFormat figure_format_of(const std::string& path);

class Figure {
 public:
  /// Refuses what cannot be drawn or written, and computes nothing. It keeps `settings`.
  Figure(const std::string& path, std::vector<Subject> subjects, const FigureSettings& settings);

  /// Computes the subjects and draws them. It stops once `is_interrupted`.
  void draw();
  /// Puts the finished file in place of any earlier one.
  void commit() { file_.commit(); }

 private:
  FigureFormat format_;
  std::vector<Subject> subjects_;
  const FigureSettings& settings_;
  Sheet gauge_;
  OutputFile file_;
};

}  // namespace gridjit::console
