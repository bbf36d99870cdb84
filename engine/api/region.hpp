// Applies a region to extents.
#pragma once

#include <cstdint>
#include <vector>

#include <gridjit/options.hpp>

namespace gridjit::api {

struct Selection {
  std::vector<std::int64_t> begin;
  Shape shape;
};

Selection select(const Region& region, const Shape& extents);

}  // namespace gridjit::api
