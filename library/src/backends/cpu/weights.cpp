#include "backends/cpu/weights.hpp"

#include <array>
#include <atomic>

#include "backends/cpu/processor.hpp"
#include "backends/cpu/weight_blocks.hpp"
#include "core/error.hpp"
#include "core/groups.hpp"

namespace hipsparselt::cpu {
namespace {

bool holds_for_all_blocks(bool (*predicate)(Extent, Source), const Weights& weights, const void* in) {
  std::atomic<bool> holds = true;
  for_each_block(weight_routines(weights.shape.type), weights.shape, streaming_block(weights.shape), 1,
                 [&](const WeightBlock& block, std::byte* /*scratch*/) {
                   if (holds && !predicate(block.extent(), block.in(in, weights))) holds = false;
                 });
  return holds;
}

// Names the first such group, whichever thread found one. Under a 2:4 mask the search ends within a few groups.
void reject_first_shared_pair(const Weights& weights, const uint32_t* elements) {
  const SparseShape& shape = weights.shape;
  for (int64_t batch = 0; batch < shape.batches; ++batch) {
    for (int64_t row = 0; row < shape.rows; ++row) {
      for (int64_t k = 0; k < shape.depth; k += 4) {
        Groups<Type::f32, uint32_t> group{};
        for (int i = 0; i < 4; ++i) group.elements[i] = elements[weights.strides.offset(batch, row, k + i)];
        if (group.find_shared_pairs() == 0) continue;
        const int64_t column = k + (Lanes<Type::f32, uint32_t>::magnitude(group.elements[0]) != 0 ? 0 : 2);
        fail(Status::invalid_value, "f32 sparsity is 1:2, but d_dense has a 2:4 mask: in batch ", batch, ", row ", row,
             ", column ", column, " and column ", column + 1,
             " hold the only two non-zeros of their group of four (indices of op(A), or of the transpose of op(B));"
             " prune to 1:2 with hipsparseLtSpMMAPrune, or use a 16-bit type");
      }
    }
  }
}

}  // namespace

const WeightRoutines& weight_routines(Type type) {
  static const auto kRoutines = [] {
    std::array<WeightRoutines, kTypeCount> routines{};
    for (int index = 0; index < kTypeCount; ++index) {
      const auto each = static_cast<Type>(index);
      routines[index] = instruction_set_for(each).weight_routines_for(each);
    }
    return routines;
  }();
  return kRoutines[static_cast<int>(type)];
}

void prune(const Weights& weights, PruneRule rule, const void* in, void* out) {
  const WeightRoutines& routines = weight_routines(weights.shape.type);
  const bool tile = rule == PruneRule::tile;
  for_each_block(routines, weights.shape, streaming_block(weights.shape), tile ? kTileCost : 1,
                 [&](const WeightBlock& block, std::byte* /*scratch*/) {
                   (tile ? routines.tile : routines.strip)(block.extent(), block.in(in, weights),
                                                           block.in(out, weights));
                 });
}

bool is_pruned(const Weights& weights, const void* in) {
  return holds_for_all_blocks(weight_routines(weights.shape.type).is_pruned, weights, in);
}

void compress(const Weights& weights, const void* in, void* compressed) {
  const WeightRoutines& routines = weight_routines(weights.shape.type);
  // A pass of its own, so that a rejected call leaves `compressed` unchanged.
  if (weights.shape.type == Type::f32 && !holds_for_all_blocks(routines.has_no_shared_pair, weights, in)) {
    reject_first_shared_pair(weights, static_cast<const uint32_t*>(in));
  }
  for_each_block(routines, weights.shape, streaming_block(weights.shape), 1,
                 [&](const WeightBlock& block, std::byte* scratch) {
                   routines.compress(block.extent(), block.in(in, weights), block.in_plain(compressed), scratch);
                 });
}

}  // namespace hipsparselt::cpu
