// The memory of a call's arguments, and the rule that an output overlaps nothing else.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "api/entry.hpp"
#include "core/overlap.hpp"
#include "core/problem.hpp"

namespace hipsparselt::api {

struct Region {
  TensorView view;
  const char* name;
};

inline Region array_region(const void* data, int64_t count, Type type, const char* name) {
  return {view_array(data, count, type), name};
}

inline Region dense_region(const void* data, const Weights& weights, const char* name) {
  const SparseShape& shape = weights.shape;
  return {{data, shape.type, weights.strides, {shape.batches, shape.rows, shape.depth}}, name};
}

inline void require_disjoint(const Region& output, const Region& other) {
  if (overlaps(output.view, other.view)) fail(Status::invalid_value, output.name, " overlaps ", other.name);
}

// Throws invalid_value if a region that is not empty is NULL or misaligned, or if one that is written overlaps any
// other.
inline void require_regions(std::initializer_list<Region> read, std::initializer_list<Region> written) {
  for (const auto& regions : {read, written}) {
    for (const Region& region : regions) {
      if (!region.view.is_empty()) require_elements(region.view.data, region.view.type, region.name);
      for (const Region& output : written) {
        if (&output != &region) require_disjoint(output, region);
      }
    }
  }
}

}  // namespace hipsparselt::api
