// The scales and the bias of one warpgroup's part of a tile. They are requested before its products and first looked at
// after them, so that their latency is hidden.
#pragma once

#include <cstdint>

#include "backends/hopper/arguments.hpp"
#include "backends/hopper/kernels/ptx.cuh"
#include "backends/hopper/kernels/wgmma.cuh"
#include "backends/hopper/kernels/work.cuh"
#include "backends/hopper/tiles.hpp"
#include "core/numbers.hpp"

namespace hipsparselt::hopper {

// For the two rows that a thread has of one block.
struct RowTerms {
  float scale[2];
  float bias[2];
};

// Each lane keeps the terms of one of its warp's rows. Those of the columns go through shared memory, in place of the
// metadata words that the thread has just read from the borrowed weight slot.
template <Type T, TileShape Tile>
class Terms {
 public:
  // `corner` is that of the warpgroup's rows.
  HSL_DEVICE Terms(const SpmmArguments& arguments, TilePlace corner, int thread) : sources_(arguments.terms) {
    if (!sources_.reads_memory) return;
    const int row = corner.row + thread / 16 % Tile.blocks * kBlockRows + thread / 32 * 16 + thread % 16;
    if (row < arguments.rows) {
      request(row_scale_, sources_.row_scale, corner.batch, row, Type::f32);
      request(row_bias_, sources_.row_bias, corner.batch, row, sources_.bias_type);
    }
    if (const float* scalar = sources_.scalars[thread % 2]) load_global(scalar_, scalar, 4);
    if (!sources_.has_columns) return;
    // In this order the four columns that a thread has of a unit lie together.
    const int first = thread / kUnitColumns * kUnitColumns + thread % 4 / 2 * 8 + thread % 16 / 4 * 2 + thread % 2;
    HSL_UNROLL
    for (int word = 0; word < kWords; ++word) {
      const int column = corner.column + word * kWarpgroupThreads + first;
      if (column >= arguments.columns) continue;
      request(column_scales_[word], sources_.column_scale, corner.batch, column, Type::f32);
      request(column_biases_[word], sources_.column_bias, corner.batch, column, sources_.bias_type);
    }
  }

  // Comes before all that follows. The terms of columns are rare, so they are applied here, once for every route.
  HSL_DEVICE void receive(TileSums<Tile>& sums, uint32_t weight_slot, int warpgroup, int thread) {
    thread_ = thread;
    if (!sources_.reads_memory) {
      row_scale_ = bit_cast<uint32_t>(sources_.alpha);
      return;
    }
    const float scalars = bit_cast<float>(from_lane(scalar_, 0)) * bit_cast<float>(from_lane(scalar_, 1));
    row_scale_ = bit_cast<uint32_t>(bit_cast<float>(row_scale_) * (sources_.alpha * scalars));
    if (sources_.row_bias.data != nullptr) row_bias_ = widened(row_bias_);
    if (sources_.has_columns) {
      // With misaligned weights, or cuSPARSELt's 16-bit metadata, a warp reads words that another is about to replace.
      if constexpr (Tile.skewed || bytes_of(T) == 2) sync_warpgroup(warpgroup);
      apply_columns(sums, weight_slot + Tile.metadata_offset(warpgroup * Tile.blocks), warpgroup);
    }
  }

  // Comes before the borrowed slot is given back.
  HSL_DEVICE void leave(int warpgroup) const {
    if (!sources_.has_columns) return;
    fence_async_proxy();
    sync_warpgroup(warpgroup);
  }

  [[nodiscard]] HSL_DEVICE RowTerms of_rows(int block) const {
    const int lane = block * 16 + thread_ % 32 / 4;
    const auto from = [&](uint32_t bits, int below) { return bit_cast<float>(from_lane(bits, lane + below)); };
    return {{from(row_scale_, 0), from(row_scale_, 8)}, {from(row_bias_, 0), from(row_bias_, 8)}};
  }

  // Turns the bits of sums into scale * sum + bias.
  HSL_DEVICE void apply(const RowTerms& rows, Unit& x) const {
    HSL_UNROLL
    for (int i = 0; i < UnitShape::kCount; ++i) {
      if constexpr (T == Type::i8) convert_to_float_if(!sources_.has_columns, x[i]);
      x[i] = rows.scale[UnitShape::row(i) / 8] * x[i] + rows.bias[UnitShape::row(i) / 8];
    }
  }

 private:
  static constexpr int kWords = Tile.column_term_bytes() / 4 / kWarpgroupThreads;
  static constexpr int kBiasOffset = Tile.holds_both_column_terms() ? Tile.column_term_bytes() : 0;
  static constexpr uint32_t kOne = 0x3f800000;
  static constexpr uint32_t kMinusZero = 0x80000000;  // adding this changes nothing, not even a zero's sign

  HSL_DEVICE static void request(uint32_t& bits, const TermVector& vector, int batch, int at, Type type) {
    if (vector.data == nullptr) return;
    load_global(bits, static_cast<const char*>(vector.data) + (batch * vector.batch_stride + at) * bytes_of(type),
                bytes_of(type));
  }

  [[nodiscard]] HSL_DEVICE uint32_t widened(uint32_t bias) const {
    SideTypes<T>::with(sources_.bias_type, [&]<Type Bias>(TypeTag<Bias>) HSL_INLINE_LAMBDA {
      bias = bit_cast<uint32_t>(to_float<Bias>(static_cast<Bits<Bias>>(bias)));
    });
    return bias;
  }

  // Sets each sum to combine(sum, its column's term, its block, its place in the unit).
  template <class Combine>
  HSL_DEVICE void fold(TileSums<Tile>& sums, uint32_t terms, Combine combine) const {
    HSL_UNROLL
    for (int column = 0; column < Tile.columns; column += kUnitColumns) {
      uint32_t words[4];
      load_shared4(terms + 4 * column + thread_ % 4 * 16, words);
      HSL_UNROLL
      for (int i = 0; i < Tile.blocks * UnitShape::kCount; ++i) {
        const int place = i % UnitShape::kCount;
        uint32_t& sum = sums[i / UnitShape::kCount][column / 2 + place];
        sum = bit_cast<uint32_t>(combine(bit_cast<float>(sum), bit_cast<float>(words[place / 4 * 2 + place % 2]),
                                         i / UnitShape::kCount, place));
      }
    }
  }

  // Leaves floats, whatever the sums were.
  HSL_DEVICE void apply_columns(TileSums<Tile>& sums, uint32_t memory, int warpgroup) {
    const bool scales = sources_.column_scale.data != nullptr;
    const bool biases = sources_.column_bias.data != nullptr;
    HSL_UNROLL
    for (int word = 0; word < kWords; ++word) {
      const uint32_t mine = memory + 4 * (word * kWarpgroupThreads + thread_);
      if (scales) store_shared(mine, column_scales_[word]);
      if (biases) store_shared(mine + kBiasOffset, widened(column_biases_[word]));
    }
    sync_warpgroup(warpgroup);
    HSL_UNROLL
    for (auto& block : sums) {
      HSL_UNROLL
      for (uint32_t& sum : block) sum = bit_cast<uint32_t>(static_cast<float>(bit_cast<Sum<T>>(sum)));
    }
    if (scales) fold(sums, memory, [](float sum, float scale, int, int) { return sum * scale; });
    if (!biases) return;
    const RowTerms rows[] = {of_rows(0), of_rows(Tile.blocks - 1)};
    fold(sums, memory + kBiasOffset, [&](float sum, float bias, int block, int place) HSL_INLINE_LAMBDA {
      return rows[block].scale[UnitShape::row(place) / 8] * sum + bias;
    });
    row_scale_ = kOne;
  }

  const TermSources& sources_;
  uint32_t row_scale_ = kOne;
  uint32_t row_bias_ = kMinusZero;
  uint32_t scalar_ = kOne;  // lane i has scalar i % 2
  uint32_t column_scales_[kWords] = {};
  uint32_t column_biases_[kWords] = {};
  int thread_ = 0;
};

}  // namespace hipsparselt::hopper
