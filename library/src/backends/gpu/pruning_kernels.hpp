// Prune and check: the kernels that know no compressed format.
#pragma once

#include "backends/gpu/intrinsics.hpp"
#include "backends/gpu/patch.hpp"
#include "backends/gpu/patch_corner.hpp"
#include "backends/gpu/patch_rules.hpp"
#include "backends/gpu/preparation.hpp"
#include "backends/gpu/relay.hpp"

namespace hipsparselt::gpu {

// Each kernel is compiled for as few types as can stand for all.
template <class Visit>
HSL_DEVICE void with_type(Type type, Visit visit) {
  TypeList<Type::f16, Type::bf16, Type::i8, kFp8, kBf8, Type::f32>::with(type, visit);
}
template <class Visit>
HSL_DEVICE void with_order_of(Type type, Visit visit) {
  TypeList<Type::f16, Type::i8, kFp8, Type::f32>::with(ordered_like(type), visit);
}
template <class Visit>
HSL_DEVICE void with_size_of(Type type, Visit visit) {
  TypeList<Type::f16, Type::i8, Type::f32>::with(bytes_of(type) == 1 ? Type::i8 : ordered_like(type), visit);
}

template <class Element, int Columns>
HSL_DEVICE PatchCorner load_patch(const PreparationArguments& arguments, Patch<Element, Columns>& patch) {
  const PatchCorner corner = thread_corner(arguments.coverage, Columns);
  take_turn();
  patch.load(corner.in(static_cast<const Element*>(arguments.in), arguments.weights));
  return corner;
}

// NOLINTBEGIN(misc-definitions-in-headers): each backend includes this once

HSL_CROWDED_KERNEL(kPreparationThreads, 4) void hipsparselt_prune_strip(const PreparationArguments arguments) {
  with_order_of(arguments.weights.shape.type, [&]<Type T>(TypeTag<T>) HSL_INLINE_LAMBDA {
    DensePatch<T, Preparation::strip> patch;
    const PatchCorner corner = load_patch(arguments, patch);
    strip<T>(patch, arguments.for_compression);
    store_dense(patch, arguments.out, arguments.weights, corner, arguments.coverage.threads);
  });
}

HSL_CROWDED_KERNEL(kPreparationThreads, 4) void hipsparselt_prune_tile(const PreparationArguments arguments) {
  with_type(arguments.weights.shape.type, [&]<Type T>(TypeTag<T>) HSL_INLINE_LAMBDA {
    DensePatch<T, Preparation::tile> patch;
    const PatchCorner corner = load_patch(arguments, patch);
    tile<T>(patch);
    store_dense(patch, arguments.out, arguments.weights, corner, arguments.coverage.threads);
  });
}

HSL_KERNEL(kPreparationThreads) void hipsparselt_clear_flag(const PreparationArguments arguments) {
  take_turn();
  if (thread_index() == 0) *arguments.flag = 0;
}

HSL_CROWDED_KERNEL(kPreparationThreads, 6) void hipsparselt_check(const PreparationArguments arguments) {
  with_order_of(arguments.weights.shape.type, [&]<Type T>(TypeTag<T>) HSL_INLINE_LAMBDA {
    DensePatch<T, Preparation::check> patch;
    load_patch(arguments, patch);
    if (!is_pruned<T>(patch)) *arguments.flag = 1;
  });
}

// NOLINTEND(misc-definitions-in-headers)

}  // namespace hipsparselt::gpu
