#include "interactive/query.hpp"

#include <chrono>

#include <fmt/format.h>

#include "interactive/definer.hpp"
#include "interactive/messages.hpp"
#include "interrupt.hpp"
#include "progress_bar.hpp"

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

}  // namespace

Query::Query(const Session& session, const Statement& expression)
    : session_(session), expression_(link(session.engine, session.workspace, expression)) {
  expression_.draws_afresh = !session.is_seeded;
}

Composition Query::prepare() {
  // A lone name is made the result, so that pictures and files have its name and its dimensions'.
  const Word& first = expression_.words.front();
  const Definition* named =
      expression_.words.size() == 1 ? session_.workspace.meaning(expression_, first) : nullptr;
  const bool is_root =
      named != nullptr && named->has_text() && named->kind != Definition::Kind::Update;
  Composer composer(session_.engine, session_.workspace, session_.options(),
                    Composer::Purpose::Run);
  Composition composition =
      composer.compose(is_root ? Symbol{named, first.key()} : Symbol{&expression_});
  Job& job = composition.job;
  if (named != nullptr && !is_root && !session_.dtype && job.inputs.size() == 1)
    job.options.dtype = job.inputs.front().dtype();

  const Description description = composer.describe(composition);
  if (session_.dtype) job.options.dtype = suited(*session_.dtype, description.results[0].dtype);
  if (!description.axes_repeated.empty() && composition.names_axes &&
      !std::exchange(has_warned_, true)) {
    print_note(
        fmt::format("a sum without 'for' runs over every axis of its line, here also over {}, "
                    "along which its term does not vary",
                    fmt::join(description.axes_repeated, ", ")));
  }
  return composition;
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

}  // namespace gridjit::console
