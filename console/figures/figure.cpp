#include "figures/figure.hpp"

#include "failure.hpp"
#include "figures/composition.hpp"
#include "figures/graduation.hpp"
#include "figures/page.hpp"
#include "files/paths.hpp"

namespace gridjit::console {

FigureFormat figure_format_of(const std::string& path) {
  for (const auto& [extension, format] : {std::pair(".png", FigureFormat::Png),
                                          {".svg", FigureFormat::Svg},
                                          {".pdf", FigureFormat::Pdf}}) {
    if (has_extension(path, extension)) return format;
  }
  refuse("the figure {} must end in .png, .svg or .pdf", in_quotes(path));
}

Figure::Figure(const std::string& path, std::vector<Subject> subjects,
               const FigureSettings& settings)
    : format_(figure_format_of(path)),
      subjects_(std::move(subjects)),
      settings_(settings),
      gauge_(settings.font),
      file_(path) {
  check_composition(subjects_, settings);
  std::vector<std::string> texts{kSignsOfFigures, settings.title, settings.x_label.value_or(""),
                                 settings.y_label.value_or(""), settings.value_label.value_or("")};
  for (const Series& overlay : settings.data) texts.push_back(overlay.label);
  for (const Subject& subject : subjects_) {
    texts.push_back(subject.outline.name);
    texts.insert(texts.end(), subject.components.begin(), subject.components.end());
    for (const Dimension& dimension : subject.outline.dimensions) texts.push_back(dimension.name);
  }
  for (const std::string& text : texts) gauge_.require_glyphs(text);
}

void Figure::draw() {
  file_.write(render_page(gauge_, format_, settings_.title, compose(subjects_, settings_)));
  file_.finish();
}

}  // namespace gridjit::console
