// What the Hopper kernels assume of a Schedule. It needs no GPU, so it guards them where they cannot run.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "backends/hopper/divisor.hpp"
#include "backends/hopper/model.hpp"
#include "backends/hopper/scheduler.hpp"
#include "core/error.hpp"

namespace hipsparselt::hopper {
namespace {

constexpr Hardware kH100{
    132, 3.14e12, 50 << 20, {{0, 132, 66, 39, 30, 22, 17, 15, 15}, {0, 264, 132, 79, 62, 47, 39, 32, 30}}};
constexpr Hardware kSlice{6, 0.39e12, 6 << 20, {{0, 6, 3, 2, 1, 1, 1, 0, 0}, {0, 12, 6, 4, 3, 2, 2, 0, 0}}};

Problem random_problem(std::mt19937& random) {
  const auto extent = [&](int bits) {
    return static_cast<int32_t>(std::exp2(std::uniform_real_distribution<>(0, bits)(random)));
  };
  const Type type = random() % 2 == 0 ? Type::bf16 : Type::e4m3;
  const int32_t batches = random() % 4 == 0 ? extent(10) : 1;
  Problem problem{.sparse = {extent(16), 8 * extent(13), batches, type, true},
                  .columns = extent(14),
                  .batches = batches,
                  .dense = {}};
  problem.dense = {1, problem.sparse.depth, batches > 1 ? int64_t{problem.sparse.depth} * problem.columns : 0};
  if (random() % 3 == 0) problem.sparse_alignment = 2;
  return problem;
}

// Calls visit(hardware, variant, problem, split) for every choice that is offered for some seeded problems.
template <class Visit>
void for_each_choice(Visit visit) {
  std::mt19937 random(1);
  for (int i = 0; i < 200; ++i) {
    const Hardware& hardware = i % 4 == 0 ? kSlice : kH100;
    const Problem problem = random_problem(random);
    for (const Variant& variant : variants()) {
      for (int split = 1; split <= max_split(hardware, variant, problem); ++split) {
        SCOPED_TRACE(concat(name_of(variant, problem.sparse.type), ", split ", split, ", problem ", i));
        visit(hardware, variant, problem, split);
        if (testing::Test::HasFailure()) return;
      }
    }
  }
}

TEST(HopperSchedule, RingsFitAndAreDeepEnoughToLendASlot) {
  for_each_choice([](const Hardware& hardware, const Variant& variant, const Problem& problem, int split) {
    const TileShape tile = variant.tile(problem);
    const Schedule schedule = schedule_for(hardware, variant, problem, split);
    EXPECT_LE(schedule.shared_bytes, shared_bytes_for(variant.residents));
    EXPECT_LE(schedule.weight_slots, kMostWeightSlots);
    EXPECT_LE(schedule.dense_slots, kMostDenseSlots);
    // A tile's first step runs while the last tile's output still holds a slot of each ring.
    const bool lends = schedule.clusters < schedule.stacks && tile.borrows_dense_slot();
    EXPECT_GE(schedule.dense_slots, lends ? 3 : 2);
    EXPECT_GE(schedule.weight_slots, schedule.burst + 1);
  });
}

TEST(HopperSchedule, ASplitsSumsMissItsOutputBuffers) {
  for_each_choice([](const Hardware& hardware, const Variant& variant, const Problem& problem, int split) {
    if (split == 1) return;
    const TileShape tile = variant.tile(problem);
    const Schedule schedule = schedule_for(hardware, variant, problem, split);
    const int sums_end =
        schedule.exchange_offset + schedule.units_per_part * (split - 1) * tile.warpgroups * kUnitSumBytes;
    EXPECT_EQ(schedule.clusters, schedule.stacks);
    EXPECT_LE(split, steps_of(tile, problem, 1));
    EXPECT_GE(schedule.units_per_part * split, tile.units());
    EXPECT_GE(schedule.exchange_offset, kBarrierBytes + tile.weight_slot_bytes());
    EXPECT_LE(sums_end, schedule.shared_bytes);
    if (!tile.borrows_dense_slot()) return;
    const int buffers_end = schedule.split_staging_offset + tile.dense_slot_bytes();
    EXPECT_TRUE(buffers_end <= schedule.exchange_offset || schedule.split_staging_offset >= sums_end);
    EXPECT_LE(buffers_end, schedule.shared_bytes);
  });
}

TEST(HopperDivisor, IsExactBelowTwoToThe31) {
  constexpr uint32_t kLargest = (1U << 31) - 1;
  std::mt19937 random(2);
  for (int i = 0; i < 20000; ++i) {
    const uint32_t value = i < 96 ? std::clamp((1U << i / 3) + i % 3 - 1, 1U, kLargest)
                                  : 1 + static_cast<uint32_t>(random() % (kLargest >> i % 31));
    const Divisor divisor(value);
    // A multiplier that is too coarse errs first just below the largest multiple.
    const uint32_t multiple = kLargest / value * value;
    for (const uint32_t number : {0U, value - 1, value, multiple - 1, multiple, kLargest}) {
      ASSERT_EQ(divisor.quotient(number), number / value) << number << " / " << value;
    }
  }
}

TEST(HopperModel, EstimatesAreFiniteAndFallWithBandwidth) {
  for_each_choice([](const Hardware& hardware, const Variant& variant, const Problem& problem, int split) {
    Hardware faster = hardware;
    faster.bytes_per_second *= 1.5;
    const double seconds = spmm_seconds(hardware, variant, problem, split, false);
    EXPECT_TRUE(std::isfinite(seconds) && seconds > 0);
    EXPECT_LE(spmm_seconds(faster, variant, problem, split, false), seconds * (1 + 1e-12));
  });
}

TEST(HopperSchedule, OnlyTilesTooManyForAGridAreRuledOut) {
  const Problem problem{.sparse = {1, 8, 1, Type::i8, true}, .columns = 17, .batches = 1 << 30, .dense = {1, 16, 0}};
  for (const Variant& variant : variants()) {
    const bool one_block_a_batch = variant.tile(Type::i8).columns > 16 && variant.cluster_rows == 1;
    EXPECT_EQ(has_countable_tiles(variant, problem), one_block_a_batch) << name_of(variant, Type::i8);
  }
}

}  // namespace
}  // namespace hipsparselt::hopper
