// The epilogue of one warpgroup's part of a tile. It works beside up to 192 sums, so registers are scarce throughout.
#pragma once

#include <cstdint>

#include "backends/hopper/arguments.hpp"
#include "backends/hopper/kernels/borrowed.cuh"
#include "backends/hopper/kernels/general_output.cuh"
#include "backends/hopper/kernels/split_sums.cuh"
#include "backends/hopper/kernels/staging.cuh"
#include "backends/hopper/kernels/terms.cuh"
#include "backends/hopper/kernels/wgmma.cuh"
#include "backends/hopper/kernels/work.cuh"
#include "core/epilogue.hpp"

namespace hipsparselt::hopper {

template <Type T, TileShape Tile>
class Output {
 public:
  using Sums = TileSums<Tile>;

  // `place` is the corner of the warpgroup's rows.
  HSL_DEVICE Output(const Work& work, TilePlace place, int warpgroup, int thread, const Terms<T, Tile>& terms)
      : work_(work), arguments_(work.arguments), terms_(terms), place_(place), warpgroup_(warpgroup), thread_(thread) {}

  // `round` counts the tiles that the thread block has finished before this.
  HSL_DEVICE void finish(const Sums& sums, int round, BorrowedSlots borrowed, GeneralOutput<T, Tile>& general) const {
    const Share share = SplitSums<T, Tile>(work_, warpgroup_, thread_).share();
    wait_to_borrow<Tile>(warpgroup_);
    if (arguments_.route == Route::general) {
      general.finish(sums, share, borrowed);
      return;
    }
    if (arguments_.route == Route::words) {
      Staging<Tile, 4> staging(arguments_, borrowed, place_, 4, warpgroup_, thread_);
      finish_words(sums, share, staging);
      return;
    }
    Narrow staging(arguments_, borrowed, place_, has_byte_outputs() ? 1 : 2, warpgroup_, thread_);
    const auto nothing = [](int, Unit&) {};
    if (arguments_.route == Route::plain) {
      // Two copies, so that the usual one has no branches.
      if (is_split()) finish_pairs(sums, share, staging, false, nothing);
      if (!is_split()) finish_pairs(sums, kWhole, staging, false, nothing);
    } else if (arguments_.route == Route::relu) {
      finish_pairs(sums, share, staging, false, [&](int, Unit& x) HSL_INLINE_LAMBDA { relu(x); });
    } else if (arguments_.route == Route::swish) {
      finish_pairs(sums, share, staging, false, [&](int, Unit& x) HSL_INLINE_LAMBDA { swish(x, arguments_.swish); });
    } else if (arguments_.route == Route::input) {
      finish_with_input(sums, share, round, staging);
    } else if (bytes_of(T) == 1 && arguments_.route == Route::bytes) {
      finish_bytes(sums, share, staging);
    } else {
      finish_rolled(sums, share, staging);
    }
  }

 private:
  using Narrow = Staging<Tile, 2>;
  static constexpr Share kWhole{0, Tile.units()};
  static constexpr int kBlockUnits = Tile.columns / kUnitColumns;
  static_assert(kBlockUnits % Narrow::kUnits == 0);

  [[nodiscard]] HSL_DEVICE bool is_split() const { return Tile.can_split() && arguments_.schedule.split > 1; }
  [[nodiscard]] HSL_DEVICE bool has_byte_outputs() const {
    return bytes_of(T) == 1 && bytes_of(arguments_.output_type) == 1;
  }
  [[nodiscard]] HSL_DEVICE bool pairs_are_bf16() const { return arguments_.output_type == Type::bf16; }

  HSL_DEVICE static float scalar(const float* scale) { return scale == nullptr ? 1 : *scale; }

  HSL_DEVICE void put_pairs(const Narrow& staging, int unit, const Unit& x) const {
    uint32_t pairs[4];
    HSL_UNROLL
    for (int i = 0; i < 4; ++i) {
      pairs[i] = pairs_are_bf16() ? round_pair<Type::bf16>(x[2 * i], x[2 * i + 1])
                                  : round_pair<Type::f16>(x[2 * i], x[2 * i + 1]);
    }
    staging.put_pairs(unit, pairs);
  }

  HSL_DEVICE void put_bytes(const Narrow& staging, int unit, const Unit& x) const {
    uint8_t bytes[UnitShape::kCount];
    HSL_UNROLL
    for (int i = 0; i < UnitShape::kCount; ++i) {
      bytes[i] = static_cast<uint8_t>(is_fp8(T) && arguments_.output_type == Type::e5m2 ? from_float<Type::e5m2>(x[i])
                                                                                        : from_float<T>(x[i]));
    }
    staging.put_elements(unit, bytes);
  }

  [[nodiscard]] HSL_DEVICE bool has_relu() const {
    return arguments_.epilogue.activation.kind == Activation::Kind::relu;
  }
  HSL_DEVICE void relu(Unit& x) const {
    activate({Activation::Kind::relu, arguments_.epilogue.activation.first, arguments_.epilogue.activation.second}, x);
  }

  // Straight code: calls finish(first unit, bits of its sums, row terms) for Units at a time.
  template <int Units, class Finish>
  HSL_DEVICE void unrolled(const Sums& sums, Share share, Finish finish) const {
    HSL_UNROLL
    for (int block = 0; block < Tile.blocks; ++block) {
      const RowTerms rows = terms_.of_rows(block);
      HSL_UNROLL
      for (int first = 0; first < kBlockUnits; first += Units) {
        const int unit = block * kBlockUnits + first;
        if (unit < share.first || unit >= share.end) continue;
        Unit x[Units];
        memcpy(x, &sums[block][first * UnitShape::kCount], sizeof x);
        finish(unit, x, rows);
      }
    }
  }

  // `change(unit, x)` comes between the terms and the rounding.
  template <class Change>
  HSL_DEVICE void finish_pairs(const Sums& sums, Share share, Narrow& staging, bool takes_input, Change change) const {
    unrolled<Narrow::kUnits>(sums, share, [&](int first, auto& box, const RowTerms& rows) HSL_INLINE_LAMBDA {
      HSL_UNROLL
      for (int i = 0; i < Narrow::kUnits; ++i) {
        terms_.apply(rows, box[i]);
        change(first + i, box[i]);
        put_pairs(staging, first + i, box[i]);
      }
      staging.finish_unit(first + Narrow::kUnits - 1, share, takes_input);
    });
  }

  HSL_DEVICE void finish_with_input(const Sums& sums, Share share, int round, Narrow& staging) const {
    const bool is_c = arguments_.staged_input == StagedInput::c;
    const float beta = arguments_.epilogue.beta * scalar(arguments_.epilogue.c_scale);
    staging.request_first_inputs(share);
    finish_pairs(sums, share, staging, true, [&](int unit, Unit& x) HSL_INLINE_LAMBDA {
      uint32_t pairs[4] = {};
      staging.take_pairs(unit, round & 1, pairs);
      Unit input;
      HSL_UNROLL
      for (int i = 0; i < UnitShape::kCount; ++i) {
        const auto bits = static_cast<uint16_t>(pairs[i / 2] >> i % 2 * 16);
        input[i] = pairs_are_bf16() ? to_float<Type::bf16>(bits) : to_float<Type::f16>(bits);
        if (is_c) x[i] += beta * input[i];
      }
      if (has_relu()) relu(x);
      HSL_UNROLL
      for (int i = 0; i < UnitShape::kCount; ++i) {
        if (!is_c) x[i] = gated(x[i], input[i]);
      }
    });
  }

  HSL_DEVICE void finish_bytes(const Sums& sums, Share share, Narrow& staging) const {
    const float d_scale = scalar(arguments_.epilogue.d_scale);
    unrolled<1>(sums, share, [&](int unit, Unit(&x)[1], const RowTerms& rows) HSL_INLINE_LAMBDA {
      terms_.apply(rows, x[0]);
      if (has_relu()) relu(x[0]);
      transform(x[0], [=](float value) { return value * d_scale; });
      put_bytes(staging, unit, x[0]);
      staging.finish_unit(unit, share, false);
    });
  }

  HSL_DEVICE void finish_words(const Sums& sums, Share share, Staging<Tile, 4>& staging) const {
    constexpr Type kOutput = T == Type::i8 ? Type::i32 : Type::f32;
    const bool exact = T == Type::i8 && arguments_.epilogue.is_exact_i32();
    unrolled<1>(sums, share, [&](int unit, Unit(&x)[1], const RowTerms& rows) HSL_INLINE_LAMBDA {
      if (!exact) terms_.apply(rows, x[0]);
      uint32_t words[UnitShape::kCount];
      convert_outputs<kOutput>(arguments_.epilogue, x[0], words);
      staging.put_elements(unit, words);
      staging.finish_unit(unit, share, false);
    });
  }

  // Rolled, because a copy of every activation and type for each unit would not fit the instruction cache.
  HSL_DEVICE void finish_rolled(const Sums& sums, Share share, Narrow& staging) const {
    const float d_scale = scalar(arguments_.epilogue.d_scale);
    HSL_ROLLED
    for (int first = share.first; first < share.end; first += Narrow::kUnits) {
      Unit box[Narrow::kUnits];
      pick_units<Tile>(sums, first, box);
      const RowTerms rows = terms_.of_rows(Tile.block_of(first));
      HSL_UNROLL
      for (Unit& x : box) terms_.apply(rows, x);
      float all[Narrow::kUnits * UnitShape::kCount];
      memcpy(all, box, sizeof all);
      activate(arguments_.epilogue.activation, all);
      transform(all, [=](float value) { return value * d_scale; });
      memcpy(box, all, sizeof all);
      HSL_UNROLL
      for (int i = 0; i < Narrow::kUnits; ++i) {
        if (has_byte_outputs()) put_bytes(staging, i, box[i]);
        if (!has_byte_outputs()) put_pairs(staging, i, box[i]);
      }
      staging.finish_unit(first + Narrow::kUnits - 1, share, false);
    }
  }

  const Work& work_;
  const SpmmArguments& arguments_;
  const Terms<T, Tile>& terms_;
  TilePlace place_;
  int warpgroup_;
  int thread_;
};

}  // namespace hipsparselt::hopper
