// The kernels that do not depend on the input type.
#include "backends/gpu/preparation_kernels.hpp"
#include "backends/hopper/pack_arguments.hpp"
#include "core/cusparselt_format.hpp"

namespace hipsparselt::hopper {

// Copies a dense operand to aligned lines along its depth, which is the one form that every tile can read.
HSL_KERNEL(gpu::kPreparationThreads) void hipsparselt_pack_dense(const PackArguments arguments) {
  const gpu::PreparationArguments& source = arguments.source;
  const SparseShape& shape = source.weights.shape;
  gpu::with_size_of(shape.type, [&]<Type T>(TypeTag<T>) HSL_INLINE_LAMBDA {
    gpu::Patch<Bits<T>, gpu::kRunBytes / bytes_of(T)> patch;
    gpu::PatchCorner corner = gpu::thread_corner(source.coverage, decltype(patch)::kColumns);
    // A patch that crosses the edge would go element by element, so it moves back and copies some lines again.
    if (corner.row < shape.rows)
      corner.row = larger<int64_t>(smaller<int64_t>(corner.row, shape.rows - gpu::kPatchRows), 0);
    gpu::take_turn();
    patch.load(corner.in(static_cast<const Bits<T>*>(source.in), source.weights));
    patch.store(corner.in(static_cast<Bits<T>*>(source.out), arguments.packed, shape.rows, shape.depth));
  });
}

// The quarters of a metadata group are in the four lanes that differ in bit 4 (row r or r + 8) and bit 0 (the half of
// K). Each of them assembles and stores the group of one of their patches' four rows.
template <Type T, int Columns>
HSL_DEVICE void store_cusparselt_metadata(const gpu::PackedPatch<T, Columns>& patch, const gpu::PatchCorner& corner,
                                          const gpu::PreparationArguments& arguments) {
  using Group = MetadataGroup<bytes_of(T)>;
  static_assert(2 * Columns == Group::kK && kCusparseltCompressThreads.warp_bits == 3);
  const int lane = gpu::thread_index() % 32;
  const int own_row = lane % 2 + lane / 16 * 2;
  Group group;
  HSL_UNROLL
  for (int i = 0; i < 4 * gpu::kPatchRows; ++i) {
    const int quarter = i % 4;
    const uint32_t bits =
        __shfl_sync(~0U, patch.get_metadata(i / 4), (lane & 0b01110) + quarter % 2 * 16 + quarter / 2);
    if (i / 4 == own_row) group.insert_quarter(quarter, bits);
  }
  if (corner.depth >= arguments.layout.described_depth()) return;
  gpu::AlignedWords<Group::kWordCount> transposed;
  HSL_UNROLL
  for (int i = 0; i < Group::kWordCount; ++i) transposed.words[i] = group.get_transposed_word(i);
  transposed.store(static_cast<uint8_t*>(arguments.out) +
                   get_group_offset<bytes_of(T)>(arguments.layout, corner.row + own_row, corner.depth));
}

HSL_CROWDED_KERNEL(gpu::kPreparationThreads, 4)
void hipsparselt_compress_cusparselt(const gpu::PreparationArguments arguments) {
  const SparseShape& shape = arguments.weights.shape;
  TypeList<Type::f16, Type::i8, Type::e4m3>::with(ordered_like(shape.type), [&]<Type T>(TypeTag<T>) HSL_INLINE_LAMBDA {
    gpu::DensePatch<T, gpu::Preparation::compress> patch;
    const gpu::PatchCorner corner = gpu::load_patch(arguments, patch);
    gpu::PackedPatch<T, decltype(patch)::kColumns> packed;
    packed.template pack<false>(patch);
    store_cusparselt_metadata(packed, corner, arguments);
    packed.store_values(arguments.out, arguments.layout, shape, corner, kCusparseltCompressThreads);
  });
}

}  // namespace hipsparselt::hopper
