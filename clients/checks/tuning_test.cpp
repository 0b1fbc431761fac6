// Selection and search, through the C interface, on devices whose kernels behave as each test scripts them.
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <set>
#include <thread>
#include <vector>

#include "checks/planned.hpp"
#include "tuning/memo.hpp"

namespace hipsparselt::scripted {
namespace {

template <class Projection>
auto distinct(const ScriptedDevice& device, Projection projection) {
  std::set<decltype(projection(device.launches.front()))> values;
  for (const Launch& launch : device.launches) {
    if (launch.timed) values.insert(projection(launch));
  }
  return values;
}

std::set<Pair> timed_kernels(const ScriptedDevice& device) {
  return distinct(device, [](const Launch& launch) { return Pair{launch.row, launch.split}; });
}

size_t timed_weight_copies(const ScriptedDevice& device) {
  return distinct(device, [](const Launch& launch) { return launch.product.sparse; }).size();
}

TEST(Selection, ConfigurationZeroHasTheLeastEstimateAndHonoursASplit) {
  auto& device = use_device({{{5, 6, 9}}, {{4, 3}}, {{7, 8, 8.5}}});
  Planned product;
  EXPECT_EQ(product.multiply(device), Pair(1, 2));
  product.select(0, 3);
  EXPECT_EQ(product.multiply(device), Pair(2, 3));
  product.select(0, 99);
  EXPECT_EQ(product.multiply(device), Pair(2, 3));
}

TEST(Selection, OtherConfigurationsCountOnlyRowsThatAccept) {
  auto& device = use_device({{}, {{1}}, {}, {{2, 3}}});
  Planned product;
  EXPECT_EQ(product.get(HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID), 4);
  product.select(2, 8);
  EXPECT_EQ(product.multiply(device), Pair(3, 2));
}

TEST(Selection, WithoutWorkspaceTheBestKernelThatNeedsNoneRuns) {
  auto& device = use_device({{.modelled = {5, 1}, .workspace_per_extra_split = 100}, {{4, 3}}});
  Planned product;
  EXPECT_EQ(product.workspace(), 100);
  EXPECT_EQ(product.multiply(device), Pair(0, 2));
  EXPECT_EQ(product.multiply(device, {.workspace = nullptr}), Pair(1, 2));
  product.select(1, 2);
  EXPECT_EQ(product.multiply(device, {.workspace = nullptr}), Pair(1, 2));
}

TEST(Selection, MisalignedPointersChooseAgainWithinTheReportedWorkspace) {
  auto& device = use_device(
      {{.modelled = {1}, .needs_alignment = true}, {.modelled = {5, 2}, .workspace_per_extra_split = 100}, {{9}}});
  Planned product;
  EXPECT_EQ(product.multiply(device, {.a = memory[0] + 2}), Pair(1, 1));
  EXPECT_EQ(product.multiply(device, {.b = memory[1] + 8}), Pair(1, 1));
  EXPECT_EQ(device.launches.back().product.problem.dense_alignment, 8);
  product.select(3, 1);
  EXPECT_EQ(product.multiply(device, {.b = memory[1] + 8}), Pair(2, 1));
}

TEST(Selection, ADescriptorThatClaimsLessAlignmentGetsTheWorkspaceToRealign) {
  auto& device = use_device({{.modelled = {1}, .measured = {1}, .realigns = true}, {{2, 2}, {5, 4}}});
  Planned undeclared;
  EXPECT_EQ(undeclared.workspace(), 0);
  EXPECT_EQ(undeclared.multiply(device, {.b = memory[1] + 2}), Pair(1, 1));

  Planned declared(kEdge, 2);
  EXPECT_EQ(declared.workspace(), ScriptedDevice::kRealigningBytes);
  EXPECT_EQ(declared.multiply(device, {.b = memory[1] + 2}), Pair(0, 1));
  EXPECT_EQ(declared.multiply(device, {.b = memory[1] + 2, .workspace = nullptr}), Pair(1, 1));
  EXPECT_EQ(declared.multiply(device, {.workspace = nullptr}), Pair(0, 1));
  EXPECT_EQ(declared.search({.b = memory[1] + 2}), Pair(0, 1));
}

TEST(Selection, APlanRunsOnOtherDevicesOfItsArchOnly) {
  use_device({{{1}}, {{2}}});
  Planned product;
  auto& other = use_device({{{2}}, {{1}}});
  EXPECT_EQ(product.multiply(other), Pair(1, 1));
  other.description.arch = "another";
  EXPECT_EQ(product.call(hipsparseLtMatmul), HIPSPARSE_STATUS_ARCH_MISMATCH);
}

TEST(Selection, PlanningAgainNeitherRanksNorAllocates) {
  auto& device = use_device({{{5, 6}}, {{4, 3}}});
  device.launches.reserve(2);
  const size_t allocations = heap_allocations();
  Planned().multiply(device);
  Planned().multiply(device);
  EXPECT_EQ(heap_allocations(), allocations);
  EXPECT_EQ(device.estimates, 4);
}

TEST(Selection, AKernelsIdHasItsBestSplitUnlessOneIsSet) {
  auto& device = use_device({{{5, 6, 4}}, {{2, 3}}});
  Planned product;
  const std::vector<Pair> expected = {{0, 3}, {1, 1}, {1, 2}, {0, 1}, {0, 2}};
  ASSERT_EQ(product.get(HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID), 6);
  for (int id = 1; id < 6; ++id) {
    product.select(id, 1);
    EXPECT_EQ(product.multiply(device), Pair(expected[id - 1].first, 1));
    product.select(id, kUnsetSplit);
    EXPECT_EQ(product.multiply(device), expected[id - 1]);
    EXPECT_EQ(product.selected(), Pair(id, expected[id - 1].second));
  }
}

TEST(Selection, ThereAreFewerThanAHundredIds) {
  for (const auto& [kernel_count, expected] : {Pair{10, 51}, Pair{85, 99}}) {
    use_device(std::vector<Row>(kernel_count, {std::vector<double>(8, 1)}));
    EXPECT_EQ(Planned().get(HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID), expected);
  }
}

TEST(Selection, AnIdWhosePairNeedsFewerColumnsRunsTheModelsChoice) {
  auto& device = use_device({{.modelled = {2, 3}, .max_split_columns = 8}, {{1}}});
  for (const auto& [columns, expected] : {std::pair(8, Pair(0, 2)), std::pair(kEdge, Pair(1, 1))}) {
    Planned product(columns);
    product.set(HIPSPARSELT_MATMUL_ALG_CONFIG_ID, 3);
    EXPECT_EQ(product.multiply(device), expected);
  }
}

TEST(Selection, SettingAnIdAgainNeitherRanksNorAllocates) {
  auto& device = use_device({{{5, 6}}, {{4, 3}}});
  const auto plan_with_id = [] {
    Planned product;
    product.set(HIPSPARSELT_MATMUL_ALG_CONFIG_ID, 4);
    product.plan_again();
  };
  const size_t allocations = heap_allocations();
  plan_with_id();
  const int estimates = device.estimates;
  plan_with_id();
  EXPECT_EQ(heap_allocations(), allocations);
  EXPECT_EQ(device.estimates, estimates);
}

TEST(Selection, FastAccumulationReachesOnlyFp8Problems) {
  auto& device = use_device({{.modelled = {1}, .needs_fast_accumulation = true}, {{2}}});
  for (const hipDataType input : {HIP_R_16F, HIP_R_8F_E4M3}) {
    Planned product(kEdge, 16, input);
    EXPECT_EQ(product.multiply(device), Pair(1, 1));
    product.enable_fast_accumulation();
    EXPECT_EQ(product.multiply(device), Pair(input == HIP_R_16F ? 1 : 0, 1));
    EXPECT_EQ(product.get(HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID), input == HIP_R_16F ? 2 : 3);
  }
}

TEST(Selection, ACallRunsOnItsStreamsPartition) {
  const auto& partition = use_device({{}, {{2}, {3}}, {{3}, {1}}});
  auto& device = use_device({{{1}}, {{2}}, {{3}}});
  device.partition = &partition;
  const Pointers on_partition{.stream = reinterpret_cast<hipStream_t>(memory[0])};
  Planned product;
  EXPECT_EQ(product.multiply(partition, on_partition), Pair(1, 1));
  EXPECT_EQ(product.search(on_partition), Pair(3, 1));
  EXPECT_TRUE(device.launches.empty());
}

TEST(Handle, InitializeLoadsTheKernels) {
  const auto& device = use_device({{{1}}});
  hipsparseLtInitialize();
  EXPECT_EQ(device.load_count, 1);
}

TEST(Handle, CusparseltsFormatUsesTheDeviceOfEachOrientation) {
  auto& format_device = use_device({{{2}}, {{1}}});
  format_device.description.format = Format::hopper;
  auto& device = use_device({{{1}}});
  Planned product(8);
  ok(hipsparseLtExtInitWithFormat(&product.handle, HIPSPARSELT_EXT_FORMAT_CUSPARSELT));
  EXPECT_EQ(product.call(hipsparseLtMatmul), HIPSPARSE_STATUS_ARCH_MISMATCH);
  size_t bytes = 0;
  size_t scratch_bytes = 0;
  const auto query_size = [&] {
    return hipsparseLtSpMMACompressedSize2(&product.handle, &product.sparse, &bytes, &scratch_bytes);
  };
  EXPECT_EQ(query_size(), HIPSPARSE_STATUS_NOT_SUPPORTED);
  ok(hipsparseLtSpMMAPrune2(&product.handle, &product.sparse, 1, HIPSPARSE_OPERATION_NON_TRANSPOSE, memory[0],
                            memory[0], HIPSPARSELT_PRUNE_SPMMA_STRIP, nullptr));

  device.cusparselt_format_devices[1] = &format_device;
  product.plan_again();
  EXPECT_EQ(product.multiply(format_device), Pair(1, 1));
  ok(hipsparseLtStructuredDescriptorInit(&product.handle, &product.sparse, 8, 128, 8, 16, HIP_R_16F,
                                         HIPSPARSE_ORDER_COL, HIPSPARSELT_SPARSITY_50_PERCENT));
  ok(query_size());
  EXPECT_EQ(bytes, format_device.compressed_bytes({.rows = 128, .depth = 8}));
}

TEST(Workspace, NoCallUsesMoreThanWasLastReported) {
  auto& device = use_device({{.modelled = {3, 1, 2}, .measured = {3, 2, 1}, .workspace_per_extra_split = 100}});
  Planned product;
  for (const int id : {0, 1}) {
    product.select(id, 3);
    EXPECT_EQ(product.multiply(device), Pair(0, 2));
  }
  product.search();
  EXPECT_TRUE(std::ranges::all_of(device.launches, [](const Launch& launch) { return launch.split <= 2; }));
  product.select(1, 3);
  EXPECT_EQ(product.workspace(), 200);
  EXPECT_EQ(product.multiply(device), Pair(0, 3));
  product.select(1, 2);
  EXPECT_EQ(product.workspace(), 100);
  product.select(1, 3);
  EXPECT_EQ(product.multiply(device), Pair(0, 2));
}

TEST(Workspace, AnIdAloneKeepsItsKernelWithASplitThatFits) {
  auto& device = use_device({{{1}}, {.modelled = {4, 3, 2}, .workspace_per_extra_split = 100}});
  Planned product;
  product.set(HIPSPARSELT_MATMUL_ALG_CONFIG_ID, 2);
  EXPECT_EQ(product.multiply(device), Pair(1, 1));
  EXPECT_EQ(product.workspace(), 200);
  EXPECT_EQ(product.multiply(device), Pair(1, 3));
}

TEST(Workspace, APlanThatReportedNothingUsesNone) {
  auto& device = use_device({{.modelled = {2, 1}, .workspace_per_extra_split = 100}, {{3}}});
  Planned product;
  ok(hipsparseLtMatmulPlanInit(&product.handle, &product.plan, &product.matmul, &product.selection));
  EXPECT_EQ(product.multiply(device), Pair(0, 1));
  product.search();
  EXPECT_TRUE(std::ranges::all_of(device.launches, [](const Launch& launch) { return launch.split == 1; }));
}

TEST(Workspace, AnUnalignedCopyOfThePlanKeepsTheReportedSize) {
  auto& device = use_device({{.modelled = {2, 1}, .workspace_per_extra_split = 300}});
  Planned product;
  alignas(16) char copy[1 + sizeof product.plan];
  std::memcpy(copy + 1, &product.plan, sizeof product.plan);
  ok(product.call([&](auto* handle, auto* /*plan*/, auto... arguments) {
    return hipsparseLtMatmul(handle, reinterpret_cast<hipsparseLtMatmulPlan_t*>(copy + 1), arguments...);
  }));
  EXPECT_EQ(device.launches.back().split, 2);
}

TEST(Workspace, OnlyThePartThatIsUsedMustBeDisjoint) {
  use_device({{.modelled = {2, 1}, .workspace_per_extra_split = 100}});
  Planned product;
  for (int operand = 0; operand < 4; ++operand) {
    char* const end = memory[operand] + (operand == 0 ? kCompressedBytes : kMatrixBytes);
    EXPECT_EQ(product.call(hipsparseLtMatmul, {.workspace = end}), HIPSPARSE_STATUS_SUCCESS);
    EXPECT_EQ(product.call(hipsparseLtMatmul, {.workspace = end - 1}), HIPSPARSE_STATUS_INVALID_VALUE);
    EXPECT_EQ(product.call(hipsparseLtMatmulSearch, {.workspace = end - 1}), HIPSPARSE_STATUS_INVALID_VALUE);
  }
  EXPECT_EQ(product.call(hipsparseLtMatmul, {.d = memory[4] + 100}), HIPSPARSE_STATUS_SUCCESS);
  EXPECT_EQ(product.call(hipsparseLtMatmul, {.d = memory[4] + 98}), HIPSPARSE_STATUS_INVALID_VALUE);
  product.select(1, 1);
  EXPECT_EQ(product.call(hipsparseLtMatmul, {.d = memory[4]}), HIPSPARSE_STATUS_SUCCESS);
}

TEST(Memo, ThreadsThatEvictEachOtherNeverReadATornEntry) {
  struct Key {
    uint64_t number;
    [[nodiscard]] static uint64_t hash() { return 1; }
    bool operator==(const Key&) const = default;
  };
  using Value = std::array<uint64_t, 16>;
  static tuning::Memo<Key, Value> memo;
  const auto compute = [](const Key& key) {
    Value value;
    value.fill(key.number);
    return value;
  };
  std::atomic<int> error_count = 0;
  {
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (uint64_t i = 0; i < 20000; ++i) error_count += memo.get_or_compute({i % 5}, compute) != compute({i % 5});
      });
    }
  }
  EXPECT_EQ(error_count, 0);
}

TEST(Search, FindsWhatTheModelMissedAndSkipsTheHopeless) {
  auto& device = use_device({{{1}, {9}}, {}, {{2, 2.4, 2.6}, {8, 4, 1}}});
  Planned product;
  EXPECT_EQ(product.search(), Pair(3, 2));
  EXPECT_EQ(timed_kernels(device), (std::set<Pair>{{0, 1}, {2, 1}, {2, 2}}));
  EXPECT_EQ(product.multiply(device), Pair(2, 2));
  EXPECT_EQ(device.live_allocations, 0);
}

TEST(Search, TimesAtMostFortyCandidates) {
  auto& device = use_device(std::vector<Row>(60, {{1, 1.1}}));
  Planned().search();
  EXPECT_EQ(timed_kernels(device).size(), 40);
}

TEST(Search, KeepsConfigurationZeroUnlessAnotherIsMeasurablyFaster) {
  use_device({{{1}, {1}}, {{2}, {0.99}}});
  EXPECT_EQ(Planned().search(), Pair(0, 1));
}

TEST(Search, OneNoisyTimingDoesNotDecide) {
  for (const int noisy : {0, 1, 2, 3}) {
    for (const double factor : {0.5, 3.0}) {
      use_device({{{1}, {1}}, {{2}, {1.1}}}).noise = [=](int timing) { return timing == noisy ? factor : 1; };
      EXPECT_EQ(Planned().search(), Pair(0, 1)) << "timing " << noisy << " times " << factor;
    }
  }
}

TEST(Search, NeverOutgrowsTheWorkspace) {
  const std::vector<Row> rows = {{{2, 1, 1.5}, {9, 5, 1}, 100}, {{2}, {7}}};
  auto& device = use_device(rows);
  EXPECT_EQ(Planned().search(), Pair(0, 1));
  EXPECT_EQ(timed_kernels(device), (std::set<Pair>{{0, 1}, {0, 2}, {1, 1}}));

  auto& without = use_device(rows);
  EXPECT_EQ(Planned().search({.workspace = nullptr}), Pair(2, 1));
  EXPECT_EQ(timed_kernels(without), (std::set<Pair>{{0, 1}, {1, 1}}));
}

TEST(Search, DoesNotReturnToAConfigurationZeroThatNeedsMoreThanWasReported) {
  use_device({{.modelled = {2, 1}, .workspace_per_extra_split = 100}, {{3}}});
  Planned product;
  product.select(2, 1);
  product.plan_again();
  EXPECT_EQ(product.search(), Pair(3, 1));
  EXPECT_EQ(product.workspace(), 0);
}

TEST(Search, ThroughAnotherPlanStaysWithinTheLastReportedWorkspace) {
  auto& device = use_device({{.modelled = {1, 2}, .measured = {9, 1}, .workspace_per_extra_split = 100}, {{3}}});
  Planned first;
  Planned second;
  ok(hipsparseLtMatmulPlanInit(&second.handle, &second.plan, &second.matmul, &first.selection));
  first.select(1, 2);
  ASSERT_EQ(second.workspace(), 100);
  second.search();
  EXPECT_EQ(second.multiply(device), Pair(0, 2));
  EXPECT_EQ(first.multiply(device), Pair(0, 1));
}

TEST(Search, TheIdAloneReproducesEveryWinner) {
  for (int winner = 0; winner < 9; ++winner) {
    std::vector<Row> rows = {{{1.2, 1, 1.4}}, {{1.5, 1.6, 1.1}}, {{1.3, 2, 1.7}}};
    rows[winner / 3].measured[winner % 3] = 0.5;
    auto& device = use_device(rows);
    const auto [id, split] = Planned().search();
    Planned replayed;
    replayed.set(HIPSPARSELT_MATMUL_ALG_CONFIG_ID, id);
    EXPECT_EQ(replayed.multiply(device), Pair(winner / 3, winner % 3 + 1));
    EXPECT_EQ(replayed.selected(), Pair(id, split));
    replayed.select(id, split);
    EXPECT_EQ(replayed.multiply(device), Pair(winner / 3, winner % 3 + 1));
  }
}

TEST(Search, WithoutAWorkspaceHasNumberedPairsToTime) {
  std::vector<Row> rows(30, {.modelled = {2, 1, 1, 1}, .workspace_per_extra_split = 1});
  rows[3].measured[0] = 1;
  auto& device = use_device(rows);
  Planned product;
  product.search({.workspace = nullptr});
  EXPECT_EQ(product.multiply(device), Pair(3, 1));
}

TEST(Search, ItsSplitDoesNotOutliveItsConfiguration) {
  auto& device = use_device({{{1, 2}, {9, 1}}});
  Planned product;
  EXPECT_EQ(product.search(), Pair(2, 2));
  const int zero = 0;
  ok(hipsparseLtMatmulAlgSetAttribute(&product.handle, &product.selection, HIPSPARSELT_MATMUL_ALG_CONFIG_ID, &zero,
                                      sizeof zero));
  EXPECT_EQ(product.multiply(device), Pair(0, 1));
}

TEST(Search, RotatesThroughFourCachesOfWeightsOrWhatMemoryAllows) {
  const std::vector<Row> rows(4, {{1}});
  auto& device = use_device(rows);
  Planned().search();
  EXPECT_EQ(timed_weight_copies(device), ceil_div(4 * device.description.last_level_cache_bytes, kCompressedBytes));

  for (const auto& [room, copies] : {Pair{20, 14}, Pair{0, 1}}) {
    auto& short_of_memory = use_device(rows);
    short_of_memory.largest_allocation = room * kCompressedBytes;
    Planned().search();
    EXPECT_EQ(timed_weight_copies(short_of_memory), copies);
  }
}

TEST(Search, WritesOnceToADThatIsC) {
  auto& device = use_device({{{1}}, {{2}}});
  const Pointers at{.c = memory[3]};
  Planned().search(at);
  EXPECT_EQ(std::ranges::count(device.launches, at.d, [](const Launch& launch) { return launch.product.epilogue.d; }),
            1);
  EXPECT_EQ(device.launches.back().product.epilogue.d, at.d);
  EXPECT_EQ(device.launches.back().product.sparse, at.a);
}

TEST(Search, AFailureChangesNothingAndLeaksNothing) {
  auto& device = use_device({{{1}, {2}}, {{2}, {1}}});
  Planned product;
  device.capturing = true;
  EXPECT_EQ(product.call(hipsparseLtMatmulSearch), HIPSPARSE_STATUS_NOT_SUPPORTED);
  EXPECT_TRUE(device.launches.empty());
  device.capturing = false;
  device.launches_before_fault = 15;
  EXPECT_EQ(product.call(hipsparseLtMatmulSearch), HIPSPARSE_STATUS_INTERNAL_ERROR);
  EXPECT_EQ(product.selected(), Pair(0, 1));
  EXPECT_EQ(device.live_allocations, 0);
}

}  // namespace
}  // namespace hipsparselt::scripted
