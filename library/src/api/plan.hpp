// What a hipsparseLtMatmulPlan_t holds.
#pragma once

#include "api/handle.hpp"
#include "api/opaque.hpp"
#include "api/selection.hpp"
#include "core/backend.hpp"
#include "tuning/choice.hpp"
#include "tuning/token_range.hpp"

namespace hipsparselt::api {

// The epilogue operands whose layout a plan has, so that a call may supply their pointers.
struct DescribedOperands {
  bool bias : 1 = false;
  bool a_scale : 1 = false;
  bool b_scale : 1 = false;
  bool c_scale : 1 = false;
  bool d_scale : 1 = false;
  bool gate : 1 = false;
};

// What a plan has chosen for a range of token counts.
struct PlannedRange {
  Problem problem;  // with the range's largest token count
  tuning::Configuration configuration;
  tuning::Choice choice;
};

struct Plan {
  static constexpr Mark kMark = 0xd24a'91c7'5e03'b605;
  static constexpr const char* kName = "the plan";

  const Backend* backend = nullptr;
  const Device* device = nullptr;
  Problem problem;
  Epilogue epilogue;              // without what arrives with each call: alpha, beta, and the pointers to C and D
  Strides sparse_strides;         // before compression
  int64_t compressed_bytes = 0;   // of the sparse operand; 0 in an empty problem
  size_t least_workspace = 0;     // for a dense operand that may be misaligned
  size_t other_workspace = 0;     // of range_choices, and of the model's choice where the tuning file replaces it
  bool overrides_format = false;  // as in its handle
  bool sparse_b = false;
  bool alpha_vector = false;
  bool beta_vector = false;
  DescribedOperands described_operands;
  tuning::RangeChoices range_choices{};

  // The caller's matmul descriptor, where cuSPARSELt's conventions let it move the bias after planning.
  const void* bias_source = nullptr;
  uint64_t bias_source_serial = 0;
  const void* selection = nullptr;  // the caller's
  // The selection's configuration when the plan was made or last searched, and what that meant.
  tuning::Configuration configuration;
  tuning::Choice choice;
  tuning::Configuration saved;  // from the tuning file as it was when the plan was made, or 0

  [[nodiscard]] tuning::Configuration meaning_of(tuning::Configuration selected) const {
    return selected.is_default() ? saved : selected;
  }
  [[nodiscard]] bool runs_saved(tuning::Configuration selected) const {
    return selected.is_default() && !saved.is_default();
  }
  [[nodiscard]] Selection current_selection() const {
    return load<Selection>(selection, "the plan's algorithm selection");
  }
  // What the plan runs under a selection, given aligned pointers and the workspace.
  [[nodiscard]] tuning::Choice choice_under(const Selection& current) const;
  // The selection governs only the range of the plan's own token count, for which its ids are numbered.
  [[nodiscard]] PlannedRange get_range(const Selection& current, int32_t token_count) const;
  // The handle's current device. Throws arch_mismatch unless it is of the kind that the plan was made for.
  [[nodiscard]] const Device& device_under(const Handle& handle) const;
};

// A plan keeps the layout of an operand that has no pointer yet, but a backend expects an absent one to have none.
inline void clear_absent_operands(Epilogue& epilogue) {
  for (Operand* operand : {&epilogue.bias, &epilogue.gate}) {
    if (operand->data == nullptr) *operand = {};
  }
  for (Scale* scale : {&epilogue.sum_scales[Epilogue::kSparseScale], &epilogue.sum_scales[Epilogue::kDenseScale]}) {
    if (scale->data == nullptr) *scale = {};
  }
}

// The size that hipsparseLtMatmulGetWorkspace last reported for a live plan, or 0. No call uses more.
size_t load_reported_workspace(const hipsparseLtMatmulPlan_t* plan);

}  // namespace hipsparselt::api
