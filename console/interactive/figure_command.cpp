#include "interactive/figure_command.hpp"

#include <deque>

#include "evaluation.hpp"
#include "figures/figure.hpp"
#include "interactive/arrays.hpp"
#include "interactive/display.hpp"

namespace gridjit::console {

void save_figure(const Session& session, const std::string& path,
                 const std::vector<Statement>& expressions, const FigureOptions& options,
                 const std::function<Statement(std::string_view)>& parse) {
  const FigureSettings settings(options, [&](const std::vector<std::string_view>& sources) {
    std::vector<Array> arrays;
    for (const std::string_view source : sources) {
      arrays.push_back(source.starts_with('@') ? read_array_named(source.substr(1))
                                               : Query(session, parse(source)).run().field.array);
    }
    return arrays;
  });
  // Each expression is a job of its own, over the axes that it names.
  std::deque<Query> queries;
  std::deque<LinkedJob> jobs;
  std::deque<Evaluation> evaluations;
  std::vector<Subject> subjects;
  for (const Statement& expression : expressions) {
    const LinkedJob& linked =
        jobs.emplace_back(queries.emplace_back(session, expression).prepare());
    linked.with_job([&](const Job& job) { evaluations.emplace_back(session.engine, job); });
    Evaluation& evaluation = evaluations.back();
    Outline outline = evaluation.outlines().front();
    // The linker's name for a result need not be the one that was typed.
    outline.name = frontend::is_name(expression.place.text()) ? expression.place.text() : "";
    subjects.emplace_back(outline, linked.job, expression.place.text(), [&](const Box& box) {
      return linked.with_job([&](const Job&) { return evaluation.field(0, box); });
    });
  }
  Figure figure(path, std::move(subjects), settings);
  figure.draw();
  stop_if_interrupted();
  figure.commit();
}

}  // namespace gridjit::console
