#include "interactive/display.hpp"

#include <unistd.h>

#include <chrono>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "interactive/classify_definition.hpp"
#include "interactive/messages.hpp"
#include "job.hpp"
#include "pictures/picture.hpp"
#include "summary.hpp"
#include "terminal.hpp"

namespace gridjit::console {
namespace {

using QueryClock = std::chrono::steady_clock;

double seconds_since(QueryClock::time_point start) {
  return std::chrono::duration<double>(QueryClock::now() - start).count();
}

/// A real type that is asked for stands for its complex one too.
DType suited(DType asked, DType own) {
  if (is_complex(own) && asked == DType::Float32) return DType::Complex64;
  return is_complex(own) && asked == DType::Float64 ? DType::Complex128 : asked;
}

bool is_short_list(const Outline& result) {
  constexpr std::int64_t kLongestList = 64;
  if (result.dimensions.size() != 1) return false;
  const Dimension& only = result.dimensions.front();
  return !only.axis && only.first == 0 && only.extent <= kLongestList;
}

/// Its axes, and where a stencil's result lies among the subscripts.
std::string format_dimensions(const Outline& result) {
  std::vector<std::string> names;
  bool says_more = false;
  for (const Dimension& dimension : result.dimensions) {
    const bool is_shifted = dimension.first != 0;
    says_more = says_more || is_shifted || dimension.axis;
    names.push_back(is_shifted ? fmt::format("{} = {}:{}", dimension.name, dimension.first,
                                             dimension.first + dimension.extent)
                               : dimension.name);
  }
  return says_more ? fmt::format(", over ({})", fmt::join(names, ", ")) : "";
}

}  // namespace

Query::Query(const Session& session, const Statement& expression)
    : session_(session), expression_(link_names(session.workspace, expression)) {
  expression_.draws_afresh = !session.is_seeded;
}

LinkedJob Query::prepare() {
  // A lone name is made the result, so that pictures and files have its name and its dimensions'.
  const bool is_lone =
      expression_.uses.size() == 1 && expression_.uses[0].span == expression_.place.span;
  const SharedDefinition named =
      is_lone ? session_.workspace.meaning(expression_, expression_.uses[0]) : nullptr;
  const bool is_root = named && named->has_tree() && named->kind != Definition::Kind::Update &&
                       (!named->is_array_loop() || named->assigns_to(expression_.uses[0].key));
  // The type applies to what a line shows, and not to what it is made of.
  Options options = session_.options;
  const std::optional<DType> dtype = std::exchange(options.dtype, std::nullopt);
  SessionEvaluator evaluator(session_.engine, session_.workspace, SessionEvaluator::Purpose::Run,
                             options);
  LinkedJob linked =
      evaluator.link(is_root ? Symbol{named.get(), expression_.uses[0].key} : Symbol{&expression_});
  Job& job = linked.job;
  if (named && !is_root && !dtype && job.inputs.size() == 1)
    job.options.dtype = job.inputs.front().dtype();

  const Description description = evaluator.describe(linked);
  if (dtype) job.options.dtype = suited(*dtype, description.results[0].dtype);
  if (!description.axes_repeated.empty() && linked.names_axes &&
      !std::exchange(has_warned_, true)) {
    print_note(
        fmt::format("a sum without 'for' runs over every axis of its line, here also over {}, "
                    "along which its term does not vary",
                    fmt::join(description.axes_repeated, ", ")));
  }
  return linked;
}

Answer Query::run() {
  const Engine& engine = session_.engine;
  const Statistics before = engine.statistics();
  const QueryClock::time_point start = QueryClock::now();
  Timing timing;
  Field field = prepare().with_job([&](Job job) {
    stop_if_interrupted();
    ProgressBar bar;
    job.options.progress = [&](double share) {
      bar.update(share);
      // Taken here, it leaves out the copy from a GPU.
      timing.run = seconds_since(start);
    };
    return compute(engine, job).front();
  });
  const Statistics after = engine.statistics();
  timing.made = {.compiled = after.compiled - before.compiled,
                 .from_disk = after.from_disk - before.from_disk,
                 .compile_seconds = after.compile_seconds - before.compile_seconds};
  timing.run = std::max(timing.run - timing.made.compile_seconds, 0.0);
  return {std::move(field), timing};
}

std::string format_duration(double seconds) {
  if (seconds >= 1) return fmt::format("{:.1f} s", seconds);
  const double milliseconds = seconds * 1e3;
  return fmt::format("{:.{}f} ms", milliseconds, milliseconds < 1 ? 2 : milliseconds < 10 ? 1 : 0);
}

std::string format_timing(const Timing& timing) {
  const std::string run = "ran in " + format_duration(timing.run);
  if (timing.made.compiled + timing.made.from_disk == 0) return "nothing compiled, " + run;
  const std::string_view made = timing.made.compiled > 0 ? "compiled" : "loaded from the cache";
  return fmt::format("{} in {}, {}", made, format_duration(timing.made.compile_seconds), run);
}

void display(const Session& session, const Statement& expression, Picture picture) {
  auto [field, timing] = Query(session, expression).run();
  if (field.dimensions.empty() || (is_short_list(field) && picture != Picture::Always)) {
    fmt::print("{}\n", format_values(field.array));
    return;
  }
  Terminal terminal = terminal_of(STDOUT_FILENO);
  const bool has_picture = picture != Picture::Never && session.is_interactive && terminal.is_tty;
  constexpr std::int64_t kMostListedBesidePicture = 16;
  std::string text = summarise(field.array, field.device,
                               !has_picture || field.array.size() <= kMostListedBesidePicture);
  text.insert(std::min(text.find('\n'), text.size()), format_dimensions(field));
  if (session.is_interactive) text += "\n" + format_timing(timing);
  fmt::print("{}\n", text);
  if (!has_picture) return;
  // The line that was typed and its summary stay in view.
  constexpr int kSummaryRows = 4;
  constexpr int kFewestRows = 12;
  terminal.rows = std::max(terminal.rows - kSummaryRows, std::min(terminal.rows, kFewestRows));
  // The components of a lone vector are drawn as a curve.
  if (field.dimensions.size() == 1) field.dimensions.front().holds_components = false;
  fmt::print("{}", draw(field, terminal));
}

}  // namespace gridjit::console
