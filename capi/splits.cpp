#include "capi/handles.hpp"

namespace gridjit::capi {
namespace {

std::int64_t or_none(std::optional<std::size_t> place) {
  return place ? static_cast<std::int64_t>(*place) : -1;
}

gridjit_split_stage stage_of(const SplitStage& stage, OwnedBlock& owned) {
  const auto loop = [&](const SplitStage::Loop& own) {
    return gridjit_split_loop{owned.text(own.name), own.extent, own.is_reduced ? 1 : 0};
  };
  const auto dimension = [](const SplitStage::Dimension& own) {
    return gridjit_split_dimension{or_none(own.loop), own.first, own.extent};
  };
  const auto operand = [&](const SplitStage::Operand& own) {
    return gridjit_split_operand{owned.text(own.input), or_none(own.stage),
                                 static_cast<int>(own.dimensions.size()),
                                 owned.list(own.dimensions, dimension)};
  };
  return {stage.loops.size(),
          owned.list(stage.loops, loop),
          stage.operands.size(),
          owned.list(stage.operands, operand),
          static_cast<int>(stage.output.size()),
          owned.list(stage.output, dimension),
          or_none(stage.result)};
}

Region block_of(const Split& split, std::size_t stage, const int64_t* begins, const int64_t* ends) {
  if (stage >= split.stages().size()) refuse("there is no stage " + std::to_string(stage));
  const std::size_t loops = split.stages()[stage].loops.size();
  Region region;
  for (const std::int64_t begin : span_of(begins, loops, "begins"))
    region.emplace_back(begin, span_of(ends, loops, "ends")[region.size()]);
  return region;
}

}  // namespace
}  // namespace gridjit::capi

using namespace gridjit;
using namespace gridjit::capi;

gridjit_status gridjit_split_create(const gridjit_engine* engine, const char* formula,
                                    const gridjit_arguments* arguments, gridjit_split** split) {
  return create(
      split, [&](OwnedBlock&) { return call_engine<&Engine::split>(engine, formula, arguments); });
}

gridjit_status gridjit_split_get_plan(const gridjit_split* split, gridjit_split_plan** plan) {
  return create(plan, [&](OwnedBlock& owned) {
    const Split& own = opened(split).split;
    return gridjit_split_plan{
        description_of(own.description(), owned), own.stages().size(),
        owned.list(own.stages(), [&](const SplitStage& stage) { return stage_of(stage, owned); }),
        sizeof(gridjit_split_plan)};
  });
}

gridjit_status gridjit_split_across(const gridjit_split* split, size_t cut_count,
                                    const gridjit_split_cut* cuts, gridjit_split** across) {
  return create(across, [&](OwnedBlock&) {
    std::vector<SplitCut> given;
    for (const gridjit_split_cut& cut : span_of(cuts, cut_count, "cuts"))
      given.push_back({std::string(text_of(cut.input, "the input of a cut")), cut.dimension});
    return opened(split).split.across(given);
  });
}

gridjit_status gridjit_split_reach(const gridjit_split* split, size_t stage, const int64_t* begins,
                                   const int64_t* ends, size_t operand, int64_t* reach_begins,
                                   int64_t* reach_ends) {
  return guarded([&] {
    const Split& own = opened(split).split;
    const std::vector<SplitReach> found =
        own.reach(stage, block_of(own, stage, begins, ends), operand);
    if (!found.empty() && (reach_begins == nullptr || reach_ends == nullptr))
      refuse("reach_begins or reach_ends is NULL");
    for (std::size_t d = 0; d < found.size(); ++d) {
      reach_begins[d] = found[d].begin;
      reach_ends[d] = found[d].end;
    }
  });
}

gridjit_status gridjit_split_run(const gridjit_split* split, size_t stage, const int64_t* begins,
                                 const int64_t* ends, const gridjit_view* operands,
                                 gridjit_array** block) {
  return create(block, [&](OwnedBlock& owned) {
    const Split& own = opened(split).split;
    const Region region = block_of(own, stage, begins, ends);
    std::vector<View> views;
    for (const gridjit_view& view :
         span_of(operands, own.stages()[stage].operands.size(), "operands"))
      views.push_back(view_of(&view));
    return handle_of(own.run(stage, region, views), owned);
  });
}

gridjit_status gridjit_split_combine(const gridjit_split* split, size_t stage,
                                     const gridjit_view* parts, gridjit_array** totals) {
  return create(totals, [&](OwnedBlock& owned) {
    return handle_of(opened(split).split.combine(stage, view_of(parts)), owned);
  });
}
