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

std::uint64_t kernels_made(const Engine& engine) {
  const Statistics statistics = engine.statistics();
  return statistics.compiled + statistics.from_disk;
}

/// The library compiles ahead for real scalars. Other inputs would get a kernel that is never used.
void compile_first(const Engine& engine, const Job& job) {
  std::vector<std::string> names;
  for (const Input& input : job.inputs) {
    if (input.array() != nullptr || is_complex(input.dtype())) return;
    names.push_back(input.name());
  }
  try {
    static_cast<void>(engine.compile(job.formula, job.axes, names, job.options));
  } catch (const Error& error) {
    // It takes each scalar as 1, which may put a range or a count out of bounds.
    if (error.kind() == ErrorKind::Compiler) throw;
  }
}

}  // namespace

Query::Query(const Session& session, const Statement& expression)
    : session_(session), expression_(link(session.engine, session.workspace, expression)) {}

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
    const QueryClock::time_point compiling = QueryClock::now();
    const std::uint64_t kernels = kernels_made(engine);
    compile_first(engine, job);
    if (kernels_made(engine) > kernels) timing.compile = seconds_since(compiling);
    const std::uint64_t ahead = kernels_made(engine) - kernels;
    stop_if_interrupted();

    ProgressBar bar;
    job.options.progress = [&](double share) {
      bar.update(share);
      // Taken here, it leaves out the copy from a GPU.
      timing.run = seconds_since(start) - timing.compile;
    };
    Field computed = compute(engine, job).front();
    timing.run_includes_compiling =
        kernels_made(engine) > before.compiled + before.from_disk + ahead;
    return computed;
  });
  const Statistics after = engine.statistics();
  timing.made = {after.compiled - before.compiled, after.from_disk - before.from_disk};
  return {std::move(field), timing};
}

Answer Query::run_timed() {
  constexpr double kMostSecondsRepeated = 1;
  Answer answer = run();
  Timing& timing = answer.timing;
  if (!timing.run_includes_compiling || timing.run > kMostSecondsRepeated) return answer;
  try {
    const double alone = std::min(run().timing.run, timing.run);
    timing = {alone, timing.compile + timing.run - alone, timing.made};
  } catch (const Error& error) {
    // The second result needs memory of its own.
    if (error.kind() != ErrorKind::Memory) throw;
  }
  return answer;
}

}  // namespace gridjit::console
