// Descriptions of results, and calls that are cut into blocks.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"

namespace gridjit::python {
namespace {

using Pairs = std::vector<std::pair<std::int64_t, std::int64_t>>;

Region block_from(const Pairs& slices) {
  Region block;
  for (const auto& [begin, end] : slices) block.emplace_back(begin, end);
  return block;
}

void bind_description(nb::module_& module) {
  nb::class_<DimensionInfo>(module, "DimensionInfo")
      .def_ro("name", &DimensionInfo::name)
      .def_ro("first", &DimensionInfo::first)
      .def_ro("extent", &DimensionInfo::extent)
      .def_ro("holds_components", &DimensionInfo::holds_components);
  nb::class_<ResultInfo>(module, "ResultInfo")
      .def_ro("name", &ResultInfo::name)
      .def_prop_ro("dtype", [](const ResultInfo& result) { return dtype_name(result.dtype); })
      .def_ro("dimensions", &ResultInfo::dimensions);
  using Role = SubscriptInfo::Role;
  nb::enum_<Role>(module, "Role")
      .value("INPUT", Role::Input)
      .value("BARE_INPUT", Role::BareInput)
      .value("AXIS", Role::Axis)
      .value("ASSIGNED", Role::Assigned)
      .value("TARGET", Role::Target);
  nb::class_<SubscriptInfo>(module, "SubscriptInfo")
      .def_ro("role", &SubscriptInfo::role)
      .def_ro("array", &SubscriptInfo::array)
      .def_ro("dimension", &SubscriptInfo::dimension)
      .def_ro("index", &SubscriptInfo::index)
      .def_ro("binding", &SubscriptInfo::binding)
      .def_ro("factor", &SubscriptInfo::factor)
      .def_ro("is_alone", &SubscriptInfo::is_alone);
  nb::class_<Description>(module, "Description")
      .def_ro("results", &Description::results)
      .def_ro("subscripted", &Description::subscripted)
      .def_ro("axes_read", &Description::axes_read)
      .def_ro("axes_repeated", &Description::axes_repeated)
      .def_ro("subscripts", &Description::subscripts)
      .def_ro("axes_unused", &Description::axes_unused);
}

void bind_stage(nb::module_& module) {
  using Stage = SplitStage;
  nb::class_<Stage::Loop>(module, "Loop")
      .def_ro("name", &Stage::Loop::name)
      .def_ro("extent", &Stage::Loop::extent)
      .def_ro("is_reduced", &Stage::Loop::is_reduced);
  nb::class_<Stage::Dimension>(module, "Dimension")
      .def_ro("loop", &Stage::Dimension::loop)
      .def_ro("first", &Stage::Dimension::first)
      .def_ro("extent", &Stage::Dimension::extent);
  nb::class_<Stage::Operand>(module, "Operand")
      .def_ro("input", &Stage::Operand::input)
      .def_ro("stage", &Stage::Operand::stage)
      .def_ro("dimensions", &Stage::Operand::dimensions);
  nb::class_<Stage>(module, "Stage")
      .def_ro("loops", &Stage::loops)
      .def_ro("operands", &Stage::operands)
      .def_ro("output", &Stage::output)
      .def_ro("result", &Stage::result);
}

}  // namespace

void bind_split(nb::module_& module) {
  bind_description(module);
  bind_stage(module);
  nb::class_<Split>(module, "Split")
      .def_prop_ro("description", &Split::description)
      .def_prop_ro("stages", &Split::stages)
      .def("across",
           [](const Split& split, const std::vector<std::pair<std::string, std::size_t>>& given) {
             std::vector<SplitCut> cuts;
             cuts.reserve(given.size());
             for (const auto& [input, dimension] : given) cuts.push_back({input, dimension});
             return without_gil([&] { return split.across(cuts); });
           })
      .def("reach",
           [](const Split& split, std::size_t stage, const Pairs& slices, std::size_t operand) {
             Pairs found;
             for (const auto [begin, end] : split.reach(stage, block_from(slices), operand))
               found.emplace_back(begin, end);
             return found;
           })
      .def("run",
           [](const Split& split, std::size_t stage, const Pairs& slices, const nb::list& arrays) {
             Loans loans;
             const Region block = block_from(slices);
             std::vector<View> operands;
             for (const nb::handle array : arrays) operands.push_back(loans.view_of(array));
             return to_python(without_gil([&] { return split.run(stage, block, operands); }));
           })
      .def("combine", [](const Split& split, std::size_t stage, nb::handle parts) {
        Loans loans;
        const View view = loans.view_of(parts);
        return to_python(without_gil([&] { return split.combine(stage, view); }));
      });
}

}  // namespace gridjit::python
