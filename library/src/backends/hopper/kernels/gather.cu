// The product for operands that TMA cannot read, when there is no workspace to copy them to: a warpgroup fetches a step
// with plain loads, then multiplies it. Other warpgroups hide the latency, with other tiles or other steps of this one.
#include <cstdint>

#include "backends/gpu/patch.hpp"
#include "backends/hopper/arguments.hpp"
#include "backends/hopper/kernels/ptx.cuh"
#include "backends/hopper/kernels/wgmma.cuh"
#include "backends/hopper/tiles.hpp"
#include "core/cusparselt_format.hpp"
#include "core/epilogue.hpp"

namespace hipsparselt::hopper {

namespace {

// A thread's share of 128 bytes from each of 64 lines. All of a step's are loaded before any is stored.
template <class Element>
class Lines {
 public:
  HSL_DEVICE Lines(gpu::PatchPlace<const Element> corner, int thread)
      : row_(thread / 8 * Patch::kRows), run_(thread % 8) {
    const int depth = run_ * Patch::kColumns;
    patch_.load({corner.corner + row_ * corner.row_stride + depth * corner.depth_stride, corner.row_stride,
                 corner.depth_stride, corner.rows_left - row_, corner.depth_left - depth});
  }

  // To shared memory, swizzled.
  HSL_DEVICE void store(uint32_t to) {
    patch_.swap_squares();
    HSL_UNROLL
    for (int i = 0; i < Patch::kRows; ++i) {
      uint32_t words[4] = {patch_.run_word(i, 0), patch_.run_word(i, 1), patch_.run_word(i, 2), patch_.run_word(i, 3)};
      if constexpr (sizeof(Element) == 4) {
        HSL_UNROLL
        for (uint32_t& word : words) word = round_to_tf32(word);
      }
      store_shared4(to + (row_ + i) * kLineBytes + (run_ ^ (row_ + i) % 8) * 16, words);
    }
  }

 private:
  using Patch = gpu::Patch<Element, 16 / sizeof(Element)>;
  int row_;
  int run_;
  Patch patch_;
};

// One warpgroup's part of a tile.
template <Type T>
class Gatherer {
 public:
  HSL_DEVICE explicit Gatherer(const GatherArguments& arguments) : arguments_(arguments) {}

  HSL_DEVICE void run() {
    uint32_t sums[kGatherColumns / 2] = {};
    wait_for_previous_kernel();
    HSL_ROLLED
    for (int64_t step = part_; step * kStepDepth < problem_.sparse.depth; step += parts_) multiply_step(step, sums);
    HSL_UNROLL
    for (int first = 0; first < kGatherColumns / 2; first += 4) store_shared4(sums_of(part_, first), sums + first);
    __syncthreads();
    HSL_ROLLED
    for (int unit = part_; unit < kGatherColumns / kUnitColumns; unit += parts_) finish(unit);
  }

 private:
  static_assert(kGatherColumns == kBlockRows);
  static constexpr int kStepDepth = kStepBytes / bytes_of(T);

  HSL_DEVICE static uint32_t memory_of(int part) { return shared_memory() + part * kGatherPartBytes; }
  [[nodiscard]] HSL_DEVICE uint32_t sums_of(int part, int first) const {
    return memory_of(part) + 4 * (first * kWarpgroupThreads + 4 * thread_);
  }

  // This thread's word of the metadata block at `offset` in that of the tile's rows.
  [[nodiscard]] HSL_DEVICE uint32_t load_metadata(const uint8_t* metadata, int64_t offset) const {
    using Group = MetadataGroup<smaller(bytes_of(T), 2)>;
    const bool is_cusparselt = arguments_.layout.format == Format::cusparselt;
    offset += is_cusparselt ? Group::get_offset(thread_) : 4 * thread_;
    if (offset >= arguments_.layout.metadata_pitch) return 0xeeeeeeee;
    if (is_cusparselt) {
      return reinterpret_cast<const Group*>(metadata + offset)->get_transposed_word(thread_ % Group::kWordCount);
    }
    uint32_t word = 0;
    HSL_UNROLL
    for (int byte = 0; byte < 4; ++byte) word |= uint32_t{metadata[offset + byte]} << 8 * byte;
    return word;
  }

  HSL_DEVICE void multiply_step(int64_t step, uint32_t (&totals)[kGatherColumns / 2]) const {
    const CompressedLayout& layout = arguments_.layout;
    const int sparse_batch = problem_.sparse.batches > 1 ? batch_ : 0;
    const int64_t depth = step * kStepDepth;
    const int64_t depth_left = problem_.sparse.depth - depth;

    HalfStepMetadata<T> metadata[2] = {};
    constexpr int kWords = sizeof metadata[0] / 4;
    const auto* positions =
        static_cast<const uint8_t*>(arguments_.sparse) + layout.metadata_offset(sparse_batch, row_, 0);
    HSL_UNROLL
    for (int word = 0; word < 2 * kWords; ++word) {
      metadata[word / kWords][word % kWords] =
          load_metadata(positions, (2 * kWords * step + word) * kMetadataBlockBytes);
    }
    Lines<Bits<T>> values(
        {static_cast<const Bits<T>*>(arguments_.sparse) + layout.values.offset(sparse_batch, row_, depth / 2),
         layout.values.row, 1, problem_.sparse.rows - row_, depth_left / 2},
        thread_);
    const auto dense_from = [&](int skipped) HSL_INLINE_LAMBDA {
      return Lines<Bits<T>>(
          {static_cast<const Bits<T>*>(arguments_.dense) + problem_.dense.offset(batch_, depth + skipped, column_),
           problem_.dense.column, problem_.dense.row, problem_.columns - column_, depth_left - skipped},
          thread_);
    };
    Lines<Bits<T>> dense[] = {dense_from(0), dense_from(kStepDepth / 2)};

    const uint32_t memory = memory_of(part_);
    values.store(memory);
    dense[0].store(memory + kBlockValueBytes);
    dense[1].store(memory + 2 * kBlockValueBytes);
    fence_async_proxy();
    sync_warpgroup(part_);
    // The FP8 instruction's accumulators are imprecise, so they hold one step and are then promoted to the totals.
    uint32_t step_sums[kGatherColumns / 2] = {};
    auto& sums = is_fp8(T) ? step_sums : totals;
    const auto multiply = [&]<Type Sparse, Type Dense>(TypeTag<Sparse>, TypeTag<Dense>) HSL_INLINE_LAMBDA {
      pin(sums);
      begin_products();
      HSL_UNROLL
      for (int half = 0; half < 2; ++half) {
        multiply_half_step<Sparse, Dense, kGatherColumns, 0>(
            sums, values_at(matrix_address(memory + half * kLineBytes / 2)),
            matrix_address(memory + (1 + half) * kBlockValueBytes), metadata[half], true);
      }
      commit_products();
      wait_for_products<0>();
      pin(sums);
    };
    with_operand_types<T, false>(problem_.sparse.type, problem_.dense_type, multiply);
    if constexpr (is_fp8(T)) {
      HSL_UNROLL
      for (int i = 0; i < kGatherColumns / 2; ++i) {
        totals[i] = bit_cast<uint32_t>(bit_cast<float>(totals[i]) + bit_cast<float>(step_sums[i]));
      }
    }
    sync_warpgroup(part_);
  }

  // The parts' sums meet in a fixed order.
  HSL_DEVICE void finish(int unit) const {
    Sum<T> sums[UnitShape::kCount] = {};
    HSL_ROLLED
    for (int part = 0; part < parts_; ++part) {
      uint32_t words[UnitShape::kCount];
      load_shared4(sums_of(part, unit * UnitShape::kCount), words);
      load_shared4(sums_of(part, unit * UnitShape::kCount + 4), words + 4);
      HSL_UNROLL
      for (int i = 0; i < UnitShape::kCount; ++i) sums[i] += bit_cast<Sum<T>>(words[i]);
    }
    const int row = row_ + first_row_of(thread_);
    const int column = column_ + unit * kUnitColumns + first_column_of(thread_);
    const Fragment<UnitShape> fragment{batch_, row, column, problem_.sparse.rows - row, problem_.columns - column};
    finish_outputs<T>(arguments_.epilogue, fragment, sums);
  }

  const GatherArguments& arguments_;
  const Problem& problem_ = arguments_.problem;
  int thread_ = gpu::thread_index() % kWarpgroupThreads;
  int part_ = warp_index() / 4;
  int parts_ = static_cast<int>(blockDim.x / kWarpgroupThreads);
  int row_ = static_cast<int>(blockIdx.x % arguments_.tiles_down * kBlockRows);
  int column_ = static_cast<int>(blockIdx.x / arguments_.tiles_down % arguments_.tiles_across * kGatherColumns);
  int batch_ = static_cast<int>(blockIdx.x / arguments_.tiles_down / arguments_.tiles_across);
};

}  // namespace

// clang-format off
#define HSL_GATHER(input)                                                                         \
  HSL_KERNEL(kMostGatherParts * kWarpgroupThreads)                                                \
  void hipsparselt_##input##_gather(const __grid_constant__ GatherArguments arguments) {          \
    Gatherer<Type::input>(arguments).run();                                                       \
  }
// clang-format on
HSL_GATHER(bf16)
HSL_GATHER(e4m3)
HSL_GATHER(i8)
HSL_GATHER(f32)

}  // namespace hipsparselt::hopper
