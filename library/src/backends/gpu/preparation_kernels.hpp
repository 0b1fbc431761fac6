// All the kernels that prepare weights, for both vendors. A backend includes this in one device source.
#pragma once

#include <cstdint>

#include "backends/gpu/entry_kernels.hpp"
#include "backends/gpu/intrinsics.hpp"
#include "backends/gpu/packed_patch.hpp"
#include "backends/gpu/patch.hpp"
#include "backends/gpu/patch_rules.hpp"
#include "backends/gpu/preparation.hpp"
#include "backends/gpu/pruning_kernels.hpp"
#include "backends/gpu/relay.hpp"
#include "backends/gpu/turntable.hpp"
#include "core/types.hpp"

namespace hipsparselt::gpu {

template <Type T, int Columns>
HSL_DEVICE PatchCorner load_patch(const PreparationArguments& arguments, PackedPatch<T, Columns>& patch) {
  const PatchCorner corner = thread_corner(arguments.coverage, Columns);
  take_turn();
  patch.load(arguments.in, arguments.layout, arguments.weights.shape, corner);
  return corner;
}

template <Type T, bool KnownPruned, int Columns>
HSL_DEVICE void pack_and_store(Patch<Bits<T>, Columns>& patch, void* buffer, const CompressedLayout& layout,
                               const SparseShape& shape, const PatchCorner& corner, Arrangement threads) {
  PackedPatch<T, Columns> packed;
  packed.template pack<KnownPruned>(patch);
  packed.store(buffer, layout, shape, corner, threads);
}

template <Type T>
using TurntableFor = Turntable<Bits<T>, DensePatch<T, Preparation::prune_and_compress>::kColumns>;

template <Type T>
HSL_DEVICE void prune_onto(const TurntableFor<T>& turntable, const PatchCorner& block,
                           const PreparationArguments& arguments) {
  const Arrangement::Place place = arguments.coverage.threads.of(thread_index());
  typename TurntableFor<T>::Dense patch;
  take_turn();
  patch.load(block.at(place, TurntableFor<T>::Dense::kColumns)
                 .in(static_cast<const Bits<T>*>(arguments.in), arguments.weights));
  turntable.write(patch, place);
  turntable.each_block(place, [](auto& block) HSL_INLINE_LAMBDA { tile<T>(block); });
}

// In short runs, since a thread that stored a long one would fill only half a sector at a time.
template <Type T>
HSL_DEVICE void store_from(const TurntableFor<T>& turntable, const PatchCorner& block,
                           const PreparationArguments& arguments) {
  if (arguments.pruned == nullptr) return;
  constexpr int kColumns = kRunBytes / bytes_of(T);
  HSL_ROLLED
  for (int turn = 0; turn < kLongRunBytes / kRunBytes; ++turn) {
    const Arrangement::Place place = arguments.storing_threads.of(turn * kPreparationThreads + thread_index());
    Patch<Bits<T>, kColumns> patch;
    turntable.read(patch, place);
    store_dense(patch, arguments.pruned, arguments.weights, block.at(place, kColumns), arguments.storing_threads);
  }
}

template <Type T, bool Turned>
HSL_DEVICE void compress_from(const TurntableFor<T>& turntable, const PatchCorner& block,
                              const PreparationArguments& arguments) {
  typename TurntableFor<T>::Dense patch;
  const SparseShape& shape = arguments.weights.shape;
  const Arrangement threads = arguments.packing_threads[Turned ? 1 : 0];
  const Arrangement::Place place = threads.of(thread_index());
  if constexpr (Turned) {
    turntable.read_turned(patch, place);
    pack_and_store<T, true>(
        patch, arguments.transposed, arguments.second_layout, transposed(shape),
        PatchCorner{block.batch, block.depth, block.row}.at(place, TurntableFor<T>::Dense::kColumns), threads);
  } else {
    turntable.read(patch, place);
    pack_and_store<T, true>(patch, arguments.out, arguments.layout, shape,
                            block.at(place, TurntableFor<T>::Dense::kColumns), threads);
  }
}

// NOLINTBEGIN(misc-definitions-in-headers): each backend includes this once

HSL_CROWDED_KERNEL(kPreparationThreads, 4) void hipsparselt_compress(const PreparationArguments arguments) {
  with_order_of(arguments.weights.shape.type, [&]<Type T>(TypeTag<T>) HSL_INLINE_LAMBDA {
    DensePatch<T, Preparation::compress> patch;
    const PatchCorner corner = load_patch(arguments, patch);
    pack_and_store<T, false>(patch, arguments.out, arguments.layout, arguments.weights.shape, corner,
                             arguments.coverage.threads);
  });
}

HSL_CROWDED_KERNEL(kPreparationThreads, 5) void hipsparselt_decompress(const PreparationArguments arguments) {
  with_size_of(arguments.weights.shape.type, [&]<Type T>(TypeTag<T>) HSL_INLINE_LAMBDA {
    DensePatch<T, Preparation::decompress> patch;
    PackedPatch<T, decltype(patch)::kColumns> packed;
    const PatchCorner corner = load_patch(arguments, packed);
    packed.unpack(patch);
    store_dense(patch, arguments.out, arguments.weights, corner, arguments.coverage.threads);
  });
}

HSL_CROWDED_KERNEL(kPreparationThreads, 5) void hipsparselt_convert(const PreparationArguments arguments) {
  with_size_of(arguments.weights.shape.type, [&]<Type T>(TypeTag<T>) HSL_INLINE_LAMBDA {
    PackedPatch<T, DensePatch<T, Preparation::convert>::kColumns> packed;
    const PatchCorner corner = load_patch(arguments, packed);
    if (arguments.flag != nullptr && packed.mend_positions()) *arguments.flag = 1;
    packed.store(arguments.out, arguments.second_layout, arguments.weights.shape, corner, arguments.coverage.threads);
  });
}

HSL_CROWDED_KERNEL(kPreparationThreads, 3) void hipsparselt_prune_and_compress(const PreparationArguments arguments) {
  with_type(arguments.weights.shape.type, [&]<Type T>(TypeTag<T>) HSL_INLINE_LAMBDA {
    const TurntableFor<T> turntable;
    const PatchCorner block = block_corner(arguments.coverage, TurntableFor<T>::Dense::kColumns);
    prune_onto<T>(turntable, block, afresh(arguments));
    barrier();
    store_from<T>(turntable, block, afresh(arguments));
    compress_from<T, false>(turntable, block, afresh(arguments));
    compress_from<T, true>(turntable, block, afresh(arguments));
  });
}

// NOLINTEND(misc-definitions-in-headers)

}  // namespace hipsparselt::gpu
