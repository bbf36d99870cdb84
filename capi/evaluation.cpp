// Evaluating formulas and kernels.
#include "capi/handles.hpp"

namespace gridjit::capi {
namespace {

gridjit_array c_form(Array array, OwnedBlock& owned) { return handle_of(std::move(array), owned); }

gridjit_results c_form(const Results& results, OwnedBlock& owned) {
  const auto handle = [&](const Result& result) {
    OwnedBlock own;
    const std::shared_ptr<const gridjit_array> array(own.hand_out(handle_of(result.array, own)),
                                                     gridjit_free);
    return owned.keep(array).get();
  };
  return {results.size(),
          owned.list(results, [&](const Result& result) { return owned.text(result.name); }),
          owned.list(results, handle), sizeof(gridjit_results)};
}

/// With no place for the results, one that has no out would be lost.
void require_outs(const Options& options, const std::vector<std::string>& results) {
  if (std::cmp_less(options.out.end() - options.out.begin(), results.size()))
    refuse("the place for the result is NULL, so every result needs an out");
}

template <class Made, class Run>
gridjit_status deliver(Made** made, const Run& run) {
  if (made == nullptr) return guarded(run);
  return create(made, [&](OwnedBlock& owned) { return c_form(run(), owned); });
}

template <auto kMethod, class Made>
gridjit_status run_formula(const gridjit_engine* engine, const char* formula,
                           const gridjit_arguments* arguments, Made** made) {
  return deliver(made, [&] {
    if (made == nullptr) {
      const Options options = arguments_or_none(arguments).options();
      require_outs(options, result_names(text_of(formula, "the formula"), options));
    }
    return call_engine<kMethod>(engine, formula, arguments);
  });
}

template <auto kMethod, class Made>
gridjit_status run_kernel(const gridjit_kernel* kernel, const gridjit_arguments* arguments,
                          Made** made) {
  return deliver(made, [&] {
    const gridjit_arguments& with = arguments_or_none(arguments);
    const Options options = with.options(opened(kernel).options);
    const Kernel changed = kernel->kernel.with_options(options);
    if (made == nullptr) require_outs(options, changed.results());
    return (changed.*kMethod)(with.inputs, {.axes = with.axes});
  });
}

}  // namespace
}  // namespace gridjit::capi

using namespace gridjit;
using namespace gridjit::capi;

gridjit_status gridjit_eval(const gridjit_engine* engine, const char* formula,
                            const gridjit_arguments* arguments, gridjit_array** result) {
  return run_formula<&Engine::eval>(engine, formula, arguments, result);
}

gridjit_status gridjit_eval_all(const gridjit_engine* engine, const char* formula,
                                const gridjit_arguments* arguments, gridjit_results** results) {
  return run_formula<&Engine::eval_all>(engine, formula, arguments, results);
}

gridjit_status gridjit_compile(const gridjit_engine* engine, const char* formula,
                               const gridjit_arguments* arguments, gridjit_kernel** kernel) {
  return create(kernel, [&](OwnedBlock&) {
    const gridjit_arguments& with = arguments_or_none(arguments);
    const Options options = with.options();
    return gridjit_kernel{opened(engine).engine.compile(text_of(formula, "the formula"), with.axes,
                                                        with.declared, options),
                          options};
  });
}

gridjit_status gridjit_kernel_eval(const gridjit_kernel* kernel, const gridjit_arguments* arguments,
                                   gridjit_array** result) {
  return run_kernel<&Kernel::eval>(kernel, arguments, result);
}

gridjit_status gridjit_kernel_eval_all(const gridjit_kernel* kernel,
                                       const gridjit_arguments* arguments,
                                       gridjit_results** results) {
  return run_kernel<&Kernel::eval_all>(kernel, arguments, results);
}

gridjit_status gridjit_kernel_run_boxes(const gridjit_kernel* kernel,
                                        const gridjit_arguments* shared, size_t count,
                                        const gridjit_arguments* const* boxes) {
  return guarded([&] {
    const gridjit_arguments& with = arguments_or_none(shared);
    const Options common = with.options(opened(kernel).options);
    std::vector<Kernel::Box> list;
    for (const gridjit_arguments* box : span_of(boxes, count, "the list of boxes")) {
      if (opened(box).settings.size() > box->settings.count("region"))
        refuse("boxes[" + std::to_string(list.size()) +
               "]: a box takes no option but region; set the others for all");
      Options own = box->options();
      list.push_back({std::move(own.out), box->inputs, box->axes, std::move(own.region)});
    }
    kernel->kernel.with_options(common).run_boxes(list, with.inputs, {.axes = with.axes});
  });
}

gridjit_status gridjit_kernel_inputs(const gridjit_kernel* kernel, gridjit_names** inputs) {
  return create(inputs,
                [&](OwnedBlock& owned) { return owned.names(opened(kernel).kernel.inputs()); });
}

gridjit_status gridjit_kernel_results(const gridjit_kernel* kernel, gridjit_names** results) {
  return create(results,
                [&](OwnedBlock& owned) { return owned.names(opened(kernel).kernel.results()); });
}
