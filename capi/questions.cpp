// What a host asks about a formula without running it.
#include "capi/handles.hpp"

namespace gridjit::capi {

gridjit_description description_of(const Description& description, OwnedBlock& owned) {
  const auto dimension = [&](const DimensionInfo& info) {
    return gridjit_dimension_info{owned.text(info.name), info.first, info.extent,
                                  info.holds_components ? 1 : 0};
  };
  const auto result = [&](const ResultInfo& info) {
    return gridjit_result_info{owned.text(info.name), c_dtype(info.dtype),
                               static_cast<int>(info.dimensions.size()),
                               owned.list(info.dimensions, dimension)};
  };
  return {description.results.size(),
          owned.list(description.results, result),
          owned.names(description.subscripted),
          owned.names(description.axes_read),
          owned.names(description.axes_repeated),
          sizeof(gridjit_description)};
}

}  // namespace gridjit::capi

using namespace gridjit;
using namespace gridjit::capi;

gridjit_status gridjit_check(const gridjit_engine* engine, const char* formula,
                             const gridjit_arguments* arguments) {
  return guarded([&] {
    if (const std::optional<Error> error = call_engine<&Engine::check>(engine, formula, arguments))
      throw Error(*error);
  });
}

gridjit_status gridjit_inputs_of(const gridjit_engine* engine, const char* formula,
                                 const gridjit_arguments* arguments, gridjit_names** inputs) {
  return create(inputs, [&](OwnedBlock& owned) {
    const gridjit_arguments& with = arguments_or_none(arguments);
    return owned.names(
        opened(engine).engine.inputs_of(text_of(formula, "the formula"), with.axes, with.declared));
  });
}

gridjit_status gridjit_result_names(const char* formula, const gridjit_arguments* arguments,
                                    gridjit_names** results) {
  return create(results, [&](OwnedBlock& owned) {
    return owned.names(
        result_names(text_of(formula, "the formula"), arguments_or_none(arguments).options()));
  });
}

gridjit_status gridjit_describe(const gridjit_engine* engine, const char* formula,
                                const gridjit_arguments* arguments,
                                gridjit_description** description) {
  return create(description, [&](OwnedBlock& owned) {
    return description_of(call_engine<&Engine::describe>(engine, formula, arguments), owned);
  });
}

gridjit_status gridjit_describe_details(const gridjit_engine* engine, const char* formula,
                                        const gridjit_arguments* arguments,
                                        gridjit_details** details) {
  static_assert(static_cast<int>(SubscriptInfo::Role::Target) == GRIDJIT_ROLE_TARGET);
  return create(details, [&](OwnedBlock& owned) {
    const Description found = call_engine<&Engine::describe>(engine, formula, arguments);
    const auto subscript = [&](const SubscriptInfo& info) {
      return gridjit_subscript_info{
          owned.text(info.array), info.dimension, owned.text(info.index),
          info.binding,           info.factor,    static_cast<gridjit_subscript_role>(info.role),
          info.is_alone ? 1 : 0};
    };
    return gridjit_details{
        found.subscripts.size(),
        owned.list(found.subscripts, subscript),
        found.results.size(),
        owned.list(found.axes_unused, [&](const auto& axes) { return owned.names(axes); }),
        owned.list(found.results, [](const ResultInfo& info) { return info.is_whole ? 1 : 0; }),
        sizeof(gridjit_details)};
  });
}

gridjit_status gridjit_show(const gridjit_engine* engine, const char* listing, const char* formula,
                            const gridjit_arguments* arguments, const char* arch, char** text) {
  return create(text, [&](OwnedBlock&) {
    const gridjit_arguments& with = arguments_or_none(arguments);
    const Listing kind = parse_listing(text_of(listing, "the listing"));
    return opened(engine).engine.show(kind, text_of(formula, "the formula"), with.axes, with.inputs,
                                      with.options(), text_or_empty(arch));
  });
}
