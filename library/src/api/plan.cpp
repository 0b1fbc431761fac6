#include "api/plan.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "api/entry.hpp"
#include "api/matmul_descriptor.hpp"
#include "api/tuning_file.hpp"
#include "core/empty.hpp"

namespace hipsparselt::api {

tuning::Choice Plan::choice_under(const Selection& current) const {
  if (current.configuration == configuration) return choice;
  return tuning::choose(*device, problem, meaning_of(current.configuration));
}

PlannedRange Plan::get_range(const Selection& current, int32_t token_count) const {
  const int32_t range_max = token_count == problem.columns ? token_count : tuning::TokenRange(token_count).max;
  if (range_max >= problem.columns) return {problem, meaning_of(current.configuration), choice_under(current)};
  const Problem range_problem = tuning::with_token_count(problem, range_max);
  return {range_problem, {}, range_choices.get_choice(*device, range_problem)};
}

const Device& Plan::device_under(const Handle& handle) const {
  if (handle.overrides_format != overrides_format) {
    fail(Status::arch_mismatch, "the plan was made under a handle with another compressed format");
  }
  const Device& current = handle.get_format_device(problem.sparse);
  if (&current != device && (handle.backend != backend || current.info().arch != device->info().arch ||
                             current.info().format != device->info().format)) {
    fail(Status::arch_mismatch, "the plan was made for ", device->info().arch, " on the ", backend->name,
         " backend, not for ", current.info().arch, " on the ", handle.backend->name, " backend");
  }
  return current;
}

namespace {

// Threads that share a plan may all query its workspace, so the reported size lies after the Plan, where load() does
// not read. The struct may be unaligned, so each byte is an atomic of its own; concurrent queries write the same value.
using SizeBytes = std::array<uint8_t, sizeof(size_t)>;
constexpr size_t kReportedWorkspaceOffset = kOpaqueBytes - sizeof(size_t);
static_assert(sizeof(Mark) + sizeof(Plan) <= kReportedWorkspaceOffset);

std::atomic_ref<uint8_t> get_reported_workspace_byte(const hipsparseLtMatmulPlan_t* plan, size_t index) {
  auto* bytes = static_cast<uint8_t*>(const_cast<void*>(static_cast<const void*>(plan)));
  return std::atomic_ref(bytes[kReportedWorkspaceOffset + index]);
}

void store_reported_workspace(const hipsparseLtMatmulPlan_t* plan, size_t size) {
  const auto bytes = bit_cast<SizeBytes>(size);
  for (size_t i = 0; i < bytes.size(); ++i)
    get_reported_workspace_byte(plan, i).store(bytes[i], std::memory_order_relaxed);
}

void require_batches(const Matrix& matrix, int32_t batches, const char* name) {
  if (matrix.batches != batches) {
    fail(Status::invalid_value, name, " has ", matrix.batches, " batches; expected ", batches, ", as in D");
  }
}

// The rows of the caller's D are the problem's columns when B is sparse.
Strides vector_strides(const EpilogueSettings& settings, const Matrices& matrices, int64_t batch_stride) {
  const bool along_columns = matrices.sparse_b != settings.vectors_follow_columns;
  return {along_columns ? 0 : 1, along_columns ? 1 : 0, batch_stride};
}

const float* scale_data(const ScaleSettings& settings, const char* name) {
  if (settings.mode() == ScaleSettings::Mode::none) return nullptr;
  require_aligned(settings.data, Type::f32, name);
  return static_cast<const float*>(settings.data);
}

// A vector has a factor for each row of the sparse operand, or for each column of the dense one.
int32_t get_scale_length(const Matrices& matrices, bool of_a) {
  return of_a != matrices.sparse_b ? matrices.d.rows : matrices.d.columns;
}

bool has_valid_stride(const ScaleSettings& settings, int32_t length) {
  return settings.mode() != ScaleSettings::Mode::vector || settings.batch_stride == 0 ||
         settings.batch_stride >= length;
}

// This and the next two fill in the layout even without a pointer, which a call may supply.
Scale operand_scale(const EpilogueSettings& all, const Matrices& matrices, int32_t batches, bool of_sparse) {
  const bool of_a = of_sparse != matrices.sparse_b;
  const ScaleSettings& settings = of_a ? all.a_scale : all.b_scale;
  const char* name = of_a ? "A's scale" : "B's scale";
  Scale scale{scale_data(settings, name), batches == 1 ? 0 : settings.batch_stride};
  const int32_t length = get_scale_length(matrices, of_a);
  if (scale.data != nullptr && !has_valid_stride(settings, length)) {
    fail(Status::invalid_value, "the stride of ", name, " is ", settings.batch_stride, "; expected 0 or at least ",
         length);
  }
  if (settings.mode() == ScaleSettings::Mode::vector) (of_sparse ? scale.row_stride : scale.column_stride) = 1;
  return scale;
}

Operand bias_operand(const EpilogueSettings& settings, const Matrices& matrices, int32_t batches) {
  const int64_t stride = batches == 1 ? 0 : settings.bias_stride;
  require_aligned(settings.bias, settings.bias_type, "the bias");
  if (settings.bias != nullptr) require_addressable(batches, stride, settings.bias_type, "the bias");
  return {settings.bias, vector_strides(settings, matrices, stride), settings.bias_type};
}

Operand gate_operand(const EpilogueSettings& settings, const Matrices& matrices, int32_t batches) {
  if (!settings.gate_matrix) {
    if (settings.gate != nullptr)
      fail(Status::invalid_value, "GATE_RESIDUAL_MAT_POINTER is set; expected GATE_RESIDUAL_DESC to be set too");
    return {};
  }
  const Matrix gate = settings.gate_matrix->transposed(matrices.sparse_b);
  if (settings.gate != nullptr && gate.batch_stride != 0) require_batches(gate, matrices.d.batches, "the gate");
  require_aligned(settings.gate, gate.type, "the gate");
  return {settings.gate, gate.strides(batches), gate.type};
}

DescribedOperands get_described_operands(const EpilogueSettings& settings, const Matrices& matrices, int32_t batches) {
  const auto is_described = [](const ScaleSettings& scale, int32_t length) {
    return scale.chosen_mode != ScaleSettings::Mode::none && has_valid_stride(scale, length);
  };
  const std::optional<Matrix>& gate = settings.gate_matrix;
  return {.bias = batches == 1 || is_addressable(batches, settings.bias_stride, settings.bias_type),
          .a_scale = is_described(settings.a_scale, get_scale_length(matrices, /*of_a=*/true)),
          .b_scale = is_described(settings.b_scale, get_scale_length(matrices, /*of_a=*/false)),
          .c_scale = is_described(settings.c_scale, 1),
          .d_scale = is_described(settings.d_scale, 1),
          .gate = gate && (gate->batch_stride == 0 || gate->batches == matrices.d.batches)};
}

Epilogue planned_epilogue(const EpilogueSettings& settings, const Matrices& matrices, int32_t batches) {
  settings.validate(matrices.sparse.type, matrices.d.transposed(matrices.sparse_b));
  const Strides along = vector_strides(settings, matrices, 0);
  const Scale vector{.row_stride = along.row != 0, .column_stride = along.column != 0};
  return {.d_strides = matrices.d.strides(batches),
          .d_type = matrices.d.type,
          .rounds_i32 = settings.follows_cusparselt,
          .activation = settings.active_activation(),
          .sum_scales = {vector, operand_scale(settings, matrices, batches, /*of_sparse=*/true),
                         operand_scale(settings, matrices, batches, /*of_sparse=*/false)},
          .beta_vector = vector,
          .c_scale = scale_data(settings.c_scale, "C's scale"),
          .d_scale = scale_data(settings.d_scale, "D's scale"),
          .c = {nullptr, matrices.c.strides(batches), matrices.c.type},
          .bias = bias_operand(settings, matrices, batches),
          .gate = gate_operand(settings, matrices, batches)};
}

Plan make_plan(const char* function, const Handle& handle, const void* matmul, const void* selection) {
  const auto descriptor = load<MatmulDescriptor>(matmul);
  const bool bias_may_move = descriptor.epilogue.follows_cusparselt && descriptor.epilogue.bias != nullptr;
  const tuning::Configuration configuration = load<Selection>(selection).configuration;
  const Matrices matrices = descriptor.matrices();
  require_batches(matrices.sparse, matrices.d.batches, matrices.sparse_b ? "B" : "A");
  require_batches(matrices.dense, matrices.d.batches, matrices.sparse_b ? "A" : "B");
  require_batches(matrices.c, matrices.d.batches, "C");
  const Problem problem = matrices.problem(descriptor.fast_accumulation);
  const Device& device = handle.get_format_device(problem.sparse);
  const bool has_work = !is_empty(problem);
  const tuning::Saved saved = find_saved(function, device, problem);
  const bool runs_saved = configuration.is_default() && !saved.configuration.is_default();
  return {.backend = handle.backend,
          .device = &device,
          .problem = problem,
          .epilogue = planned_epilogue(descriptor.epilogue, matrices, problem.batches),
          .sparse_strides = matrices.sparse.weights().strides,
          .compressed_bytes = has_work ? device.compressed_bytes(problem.sparse) : 0,
          .least_workspace = has_work && matrices.dense.may_be_misaligned ? device.realigning_bytes(problem) : 0,
          .other_workspace = runs_saved ? saved.model_workspace : 0,
          .overrides_format = handle.overrides_format,
          .sparse_b = matrices.sparse_b,
          .alpha_vector = descriptor.epilogue.alpha_vector,
          .beta_vector = descriptor.epilogue.beta_vector.value_or(false),
          .described_operands = get_described_operands(descriptor.epilogue, matrices, problem.batches),
          .bias_source = bias_may_move ? matmul : nullptr,
          .bias_source_serial = descriptor.serial,
          .selection = selection,
          .configuration = configuration,
          .choice = runs_saved ? saved.choice : tuning::choose(device, problem, configuration),
          .saved = saved.configuration};
}

void init_plan(const char* function, const hipsparseLtHandle_t* handle, hipsparseLtMatmulPlan_t* opaque,
               const void* matmul, const void* selection, bool chooses_all_ranges) {
  require_pointer(opaque, Plan::kName);
  Plan plan = make_plan(function, load<Handle>(handle), matmul, selection);
  if (!is_empty(plan.problem)) {
    Epilogue epilogue = plan.epilogue;
    clear_absent_operands(epilogue);
    plan.device->accept(tuning::kernel_of(*plan.device, plan.problem, plan.choice), plan.problem, epilogue,
                        {plan.alpha_vector, plan.beta_vector});
    if (chooses_all_ranges) {
      plan.other_workspace = std::max(plan.other_workspace, plan.range_choices.choose_all(*plan.device, plan.problem));
    }
  }
  if (is_logged(Topic::info)) {
    write_log(Topic::info, function,
              concat(tuning::describe(plan.problem), ": ", tuning::describe(*plan.device, plan.problem, plan.choice),
                     plan.runs_saved(plan.configuration) ? ", from the tuning file" : ""));
  }
  store(opaque, plan);
  store_reported_workspace(opaque, 0);
}

}  // namespace

size_t load_reported_workspace(const hipsparseLtMatmulPlan_t* plan) {
  SizeBytes bytes;
  for (size_t i = 0; i < bytes.size(); ++i)
    bytes[i] = get_reported_workspace_byte(plan, i).load(std::memory_order_relaxed);
  return bit_cast<size_t>(bytes);
}

}  // namespace hipsparselt::api

using namespace hipsparselt;
using namespace hipsparselt::api;

hipsparseStatus_t hipsparseLtMatmulPlanInit(const hipsparseLtHandle_t* handle, hipsparseLtMatmulPlan_t* plan,
                                            const hipsparseLtMatmulDescriptor_t* matmulDescr,
                                            const hipsparseLtMatmulAlgSelection_t* algSelection) {
  const char* function = __func__;
  return entry(function,
               [&] { init_plan(function, handle, plan, matmulDescr, algSelection, /*chooses_all_ranges=*/false); });
}

hipsparseStatus_t hipsparseLtExtMatmulPlanInit(const hipsparseLtHandle_t* handle, hipsparseLtMatmulPlan_t* plan,
                                               const hipsparseLtMatmulDescriptor_t* matmulDescr,
                                               const hipsparseLtMatmulAlgSelection_t* algSelection) {
  const char* function = __func__;
  return entry(function,
               [&] { init_plan(function, handle, plan, matmulDescr, algSelection, /*chooses_all_ranges=*/true); });
}

hipsparseStatus_t hipsparseLtMatmulPlanDestroy(const hipsparseLtMatmulPlan_t* plan) {
  return entry(__func__, [&] { destroy<Plan>(plan); });
}

hipsparseStatus_t hipsparseLtMatmulGetWorkspace(const hipsparseLtHandle_t* handle, const hipsparseLtMatmulPlan_t* plan,
                                                size_t* workspaceSize) {
  return entry(__func__, [&] {
    require_live<Handle>(handle);
    const auto planned = load<Plan>(plan);
    require_pointer(workspaceSize, "workspaceSize");
    // A search through another plan that shares the selection may bring back what this one was made with.
    *workspaceSize =
        std::max({planned.choice_under(planned.current_selection()).estimate.workspace_bytes,
                  planned.choice.estimate.workspace_bytes, planned.least_workspace, planned.other_workspace});
    store_reported_workspace(plan, *workspaceSize);
  });
}
