// Engines, and the definitions that a host gives them.
#include "capi/handles.hpp"

namespace gridjit::capi {
namespace {

EngineOptions engine_options_of(const gridjit_engine_options& given) {
  EngineOptions options{.cache_dir = text_or_empty(given.cache_dir),
                        .cpu_target = text_or_empty(given.cpu_target)};
  if (given.disk_cache_bytes != 0) options.disk_cache_bytes = given.disk_cache_bytes;
  if (given.memory_cache_entries != 0) options.memory_cache_entries = given.memory_cache_entries;
  if (given.no_disk_cache != 0) options.disk_cache_bytes = 0;
  if (given.no_memory_cache != 0) options.memory_cache_entries = 0;
  return options;
}

}  // namespace
}  // namespace gridjit::capi

using namespace gridjit;
using namespace gridjit::capi;

gridjit_status gridjit_definitions_create(gridjit_definitions** definitions) {
  return create(definitions, [](OwnedBlock&) { return Definitions(); });
}

gridjit_status gridjit_add_constant(gridjit_definitions* definitions, const char* name,
                                    double value) {
  return guarded(
      [&] { opened(definitions).definitions.add_constant(text_of(name, "the name"), value); });
}

gridjit_status gridjit_add_complex_constant(gridjit_definitions* definitions, const char* name,
                                            double real, double imaginary) {
  return guarded([&] {
    opened(definitions).definitions.add_constant(text_of(name, "the name"), {real, imaginary});
  });
}

gridjit_status gridjit_add_functions(gridjit_definitions* definitions, const char* text) {
  return guarded([&] { opened(definitions).definitions.add_functions(text_of(text, "the text")); });
}

gridjit_status gridjit_add_native(gridjit_definitions* definitions, const char* name,
                                  const gridjit_native* native) {
  return guarded([&] {
    const gridjit_native& own = filled(native, "the function");
    const std::shared_ptr<void> unowned(std::shared_ptr<void>(), own.data);
    opened(definitions)
        .definitions.add_native(text_of(name, "the name"),
                                {own.arity, own.callback, unowned, text_or_empty(own.cuda_source),
                                 text_or_empty(own.cuda_name)});
  });
}

gridjit_engine_options gridjit_default_engine_options() {
  const EngineOptions defaults;
  return {nullptr, defaults.disk_cache_bytes,     defaults.memory_cache_entries, nullptr, 0,
          0,       sizeof(gridjit_engine_options)};
}

gridjit_status gridjit_engine_create(const gridjit_engine_options* options,
                                     gridjit_engine** engine) {
  return create(engine, [&](OwnedBlock&) {
    if (options == nullptr) return Engine();
    return Engine(engine_options_of(filled(options, "the structure of options")));
  });
}

gridjit_status gridjit_engine_with_definitions(const gridjit_engine* engine,
                                               const gridjit_definitions* definitions,
                                               gridjit_engine** changed) {
  return create(changed, [&](OwnedBlock&) {
    return opened(engine).engine.with_definitions(opened(definitions).definitions);
  });
}

gridjit_status gridjit_engine_inspect(const gridjit_engine* engine, gridjit_engine_state** state) {
  return create(state, [&](OwnedBlock& owned) {
    const Engine& own = opened(engine).engine;
    const Statistics counts = own.statistics();
    const CacheUsage cache = own.cache_usage();
    return gridjit_engine_state{owned.text(own.cpu_target()),
                                counts.compiled,
                                counts.from_disk,
                                counts.resident,
                                counts.compile_seconds,
                                owned.text(cache.directory),
                                cache.entries,
                                cache.bytes,
                                cache.capacity,
                                owned.text(cache.problem),
                                sizeof(gridjit_engine_state)};
  });
}

gridjit_status gridjit_engine_clear_cache(const gridjit_engine* engine) {
  return guarded([&] { opened(engine).engine.clear_cache(); });
}
