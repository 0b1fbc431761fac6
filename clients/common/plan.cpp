#include "common/plan.hpp"

#include <set>
#include <string_view>
#include <utility>

namespace clients {

void describe_matrix(const Library& library, hipsparseLtMatDescriptor_t* matrix, const Layout& layout, bool sparse,
                     uint32_t alignment) {
  const hipsparseLtHandle_t* handle = &library.handle;
  if (sparse) {
    require(library.StructuredDescriptorInit(handle, matrix, layout.rows, layout.columns, layout.ld, alignment,
                                             data_type(layout.type), order(layout.row_order),
                                             HIPSPARSELT_SPARSITY_50_PERCENT),
            "StructuredDescriptorInit");
  } else {
    require(library.DenseDescriptorInit(handle, matrix, layout.rows, layout.columns, layout.ld, alignment,
                                        data_type(layout.type), order(layout.row_order)),
            "DenseDescriptorInit");
  }
  if (layout.batches == 1) return;
  require(
      library.MatDescSetAttribute(handle, matrix, HIPSPARSELT_MAT_NUM_BATCHES, &layout.batches, sizeof layout.batches),
      "MatDescSetAttribute");
  require(
      library.MatDescSetAttribute(handle, matrix, HIPSPARSELT_MAT_BATCH_STRIDE, &layout.stride, sizeof layout.stride),
      "MatDescSetAttribute");
}

namespace {

using Kind = Activation::Kind;

hipsparseLtMatmulDescAttribute_t after(hipsparseLtMatmulDescAttribute_t first, size_t steps) {
  return static_cast<hipsparseLtMatmulDescAttribute_t>(first + steps);
}

// The number by which the library knows one of our constants.
template <class Enum>
Enum numbered_for(const Library& library, Enum constant) {
  if (!library.is_cusparselt) return constant;
  const std::optional<Enum> twin = hipsparselt::cusparselt::to_theirs(constant);
  if (!twin) require(HIPSPARSE_STATUS_NOT_SUPPORTED, "MatmulDescSetAttribute");
  return *twin;
}

template <class Value>
void set_attribute(Plan& plan, hipsparseLtMatmulDescAttribute_t attribute, const Value& value) {
  attribute = numbered_for(plan.library, attribute);
  require(plan.library.MatmulDescSetAttribute(&plan.library.handle, &plan.matmul, attribute,
                                              static_cast<const void*>(&value), sizeof(Value)),
          "MatmulDescSetAttribute");
}

void set_activation(Plan& plan, const Activation& activation) {
  switch (activation.kind) {
    case Kind::none:
      break;
    case Kind::clipped_relu:
      set_attribute(plan, HIPSPARSELT_MATMUL_ACTIVATION_RELU_THRESHOLD, activation.first);
      set_attribute(plan, HIPSPARSELT_MATMUL_ACTIVATION_RELU_UPPERBOUND, activation.second);
      [[fallthrough]];
    case Kind::relu:
      set_attribute(plan, HIPSPARSELT_MATMUL_ACTIVATION_RELU, 1);
      break;
    case Kind::gelu:
      set_attribute(plan, HIPSPARSELT_MATMUL_ACTIVATION_GELU, 1);
      if (activation.first != 1) set_attribute(plan, HIPSPARSELT_MATMUL_ACTIVATION_GELU_SCALING, activation.first);
      break;
    case Kind::abs:
      set_attribute(plan, HIPSPARSELT_MATMUL_ACTIVATION_ABS, 1);
      break;
    case Kind::leaky_relu:
      set_attribute(plan, HIPSPARSELT_MATMUL_ACTIVATION_LEAKYRELU, 1);
      set_attribute(plan, HIPSPARSELT_MATMUL_ACTIVATION_LEAKYRELU_ALPHA, activation.first);
      break;
    case Kind::sigmoid:
      set_attribute(plan, HIPSPARSELT_MATMUL_ACTIVATION_SIGMOID, 1);
      break;
    case Kind::tanh:
      set_attribute(plan, HIPSPARSELT_MATMUL_ACTIVATION_TANH_ALPHA, activation.first);
      set_attribute(plan, HIPSPARSELT_MATMUL_ACTIVATION_TANH, 1);
      set_attribute(plan, HIPSPARSELT_MATMUL_ACTIVATION_TANH_BETA, activation.second);
      break;
    case Kind::silu:
      set_attribute(plan, HIPSPARSELT_EXT_MATMUL_ACTIVATION_SILU, 1);
      break;
  }
}

void set_scale(Plan& plan, const Problem& problem, size_t matrix, const void* data) {
  const bool is_vector = problem.scales[matrix] == Scaling::vector;
  if (is_vector && plan.library.is_cusparselt) require(HIPSPARSE_STATUS_NOT_SUPPORTED, "MatmulDescSetAttribute");
  set_attribute(
      plan, after(HIPSPARSELT_MATMUL_A_SCALE_MODE, matrix),
      is_vector ? HIPSPARSELT_EXT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F : HIPSPARSELT_MATMUL_MATRIX_SCALE_SCALAR_32F);
  set_attribute(plan, after(HIPSPARSELT_MATMUL_A_SCALE_POINTER, matrix), data);
  if (const int64_t stride = problem.scale_layout(matrix).stride; stride != 0) {
    set_attribute(plan, after(HIPSPARSELT_EXT_MATMUL_A_SCALE_STRIDE, matrix), stride);
  }
}

void set_epilogue(Plan& plan, const Problem& problem, const Attachments& attachments) {
  for (size_t i = 0; i < problem.scales.size(); ++i) {
    if (problem.scales[i] != Scaling::none) set_scale(plan, problem, i, attachments.scales[i]);
  }
  set_activation(plan, problem.activation);
  if (problem.alpha_vector) set_attribute(plan, HIPSPARSELT_MATMUL_ALPHA_VECTOR_SCALING, 1);
  if (problem.beta_vector) set_attribute(plan, HIPSPARSELT_MATMUL_BETA_VECTOR_SCALING, 1);
  if (problem.bias_type) {
    set_attribute(plan, HIPSPARSELT_MATMUL_BIAS_POINTER, attachments.bias);
    if (problem.bias_stride != 0) set_attribute(plan, HIPSPARSELT_MATMUL_BIAS_STRIDE, problem.bias_stride);
    if (*problem.bias_type != problem.default_bias_type()) {
      set_attribute(plan, HIPSPARSELT_MATMUL_BIAS_TYPE, info(*problem.bias_type).code);
    }
  }
  if (problem.gate_type) {
    set_attribute(plan, HIPSPARSELT_MATMUL_GATE_RESIDUAL_MAT_POINTER, attachments.gate);
    hipsparseLtMatDescriptor_t descriptor;
    describe_matrix(plan.library, &descriptor, problem.gate_layout(), false);
    require(plan.library.MatmulDescSetAttribute(&plan.library.handle, &plan.matmul,
                                                HIPSPARSELT_MATMUL_GATE_RESIDUAL_DESC, &descriptor, sizeof(void*)),
            "MatmulDescSetAttribute");
    plan.library.MatDescriptorDestroy(&descriptor);
  }
}

hipsparseLtComputetype_t compute_type(const Library& library, Type input) {
  return numbered_for(library, input == Type::i8 ? HIPSPARSELT_COMPUTE_32I : HIPSPARSELT_COMPUTE_32F);
}

std::pair<size_t, size_t> compress_sizes(const Plan& plan) {
  std::pair<size_t, size_t> sizes;
  const hipsparseLtHandle_t* handle = &plan.library.handle;
  require(plan.by_descriptor ? hipsparseLtSpMMACompressedSize2(handle, plan.sparse(), &sizes.first, &sizes.second)
                             : plan.library.SpMMACompressedSize(handle, &plan.plan, &sizes.first, &sizes.second),
          "SpMMACompressedSize");
  return sizes;
}

template <class Function, class PlanPointer>
hipsparseStatus_t run(const Plan& owner, Function function, PlanPointer plan, const Arguments& with, Stream stream) {
  return function(&owner.library.handle, plan, with.alpha, owner.sparse_b ? with.dense : with.compressed,
                  owner.sparse_b ? with.compressed : with.dense, with.beta, with.c, with.d, with.workspace, &stream, 1);
}

}  // namespace

hipsparseOperation_t operation(bool transposed) {
  return transposed ? HIPSPARSE_OPERATION_TRANSPOSE : HIPSPARSE_OPERATION_NON_TRANSPOSE;
}

hipsparseOrder_t order(bool row_order) { return row_order ? HIPSPARSE_ORDER_ROW : HIPSPARSE_ORDER_COL; }

Plan::Plan(const Library& of_library, const Problem& problem, const Attachments& attachments)
    : library(of_library),
      sparse_b(problem.sparse_b),
      sparse_operation(operation(sparse_b ? problem.transpose_b : problem.transpose_a)) {
  describe_matrix(library, &a, problem.a_layout(), !sparse_b, problem.alignment);
  describe_matrix(library, &b, problem.b_layout(), sparse_b, problem.alignment);
  describe_matrix(library, &c, problem.c_layout(), false);
  describe_matrix(library, &d, problem.d_layout(), false);
  require(library.MatmulDescriptorInit(&library.handle, &matmul, operation(problem.transpose_a),
                                       operation(problem.transpose_b), &a, &b, &c, &d,
                                       compute_type(library, problem.input)),
          "MatmulDescriptorInit");
  set_epilogue(*this, problem, attachments);
  if (problem.fast_accumulation && !library.is_cusparselt) set_attribute(*this, HIPSPARSELT_EXT_MATMUL_FAST_ACCUM, 1);
  require(library.MatmulAlgSelectionInit(&library.handle, &selection, &matmul, HIPSPARSELT_MATMUL_ALG_DEFAULT),
          "MatmulAlgSelectionInit");
  require(library.MatmulPlanInit(&library.handle, &plan, &matmul, &selection), "MatmulPlanInit");
}

Plan::~Plan() {
  library.MatmulPlanDestroy(&plan);
  library.MatmulAlgSelectionDestroy(&selection);
  for (const auto* matrix : {&a, &b, &c, &d}) library.MatDescriptorDestroy(matrix);
}

void Plan::set(hipsparseLtMatmulAlgAttribute_t attribute, int value) {
  require(library.MatmulAlgSetAttribute(&library.handle, &selection, attribute, &value, sizeof value),
          "MatmulAlgSetAttribute");
}

int Plan::get(hipsparseLtMatmulAlgAttribute_t attribute) const {
  int value = 0;
  require(library.MatmulAlgGetAttribute(&library.handle, &selection, attribute, &value, sizeof value),
          "MatmulAlgGetAttribute");
  return value;
}

void Plan::plan_again() {
  library.MatmulPlanDestroy(&plan);
  plan = {};
  require(library.MatmulPlanInit(&library.handle, &plan, &matmul, &selection), "MatmulPlanInit");
}

hipsparseLtExtPlanInfo_t Plan::info() const {
  hipsparseLtExtPlanInfo_t result{};
  require(hipsparseLtExtGetPlanInfo(&library.handle, &plan, &result), "ExtGetPlanInfo");
  return result;
}

int Plan::count_kernels() {
  const hipsparseLtMatmulAlgSelection_t original = selection;
  std::set<std::string_view> names;
  for (int id = 1; id < get(HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID); ++id) {
    set(HIPSPARSELT_MATMUL_ALG_CONFIG_ID, id);
    if (!names.insert(info().kernel.name).second) break;
  }
  selection = original;
  return static_cast<int>(names.size());
}

size_t Plan::workspace_bytes() const {
  size_t bytes = 0;
  require(library.MatmulGetWorkspace(&library.handle, &plan, &bytes), "MatmulGetWorkspace");
  return bytes;
}

size_t Plan::compressed_bytes() const { return compress_sizes(*this).first; }
size_t Plan::compress_scratch_bytes() const { return compress_sizes(*this).second; }

void Plan::prune(const void* in, void* out, hipsparseLtPruneAlg_t rule, Stream stream) const {
  require(by_descriptor ? hipsparseLtSpMMAPrune2(&library.handle, sparse(), sparse_b ? 0 : 1, sparse_operation, in, out,
                                                 rule, stream)
                        : library.SpMMAPrune(&library.handle, &matmul, in, out, rule, stream),
          "SpMMAPrune");
}

void Plan::check(const void* in, void* invalid, Stream stream) const {
  auto* flag = static_cast<int*>(invalid);
  require(by_descriptor ? hipsparseLtSpMMAPruneCheck2(&library.handle, sparse(), sparse_b ? 0 : 1, sparse_operation, in,
                                                      flag, stream)
                        : library.SpMMAPruneCheck(&library.handle, &matmul, in, flag, stream),
          "SpMMAPruneCheck");
}

void Plan::compress(const void* in, void* compressed, Stream stream, void* scratch) const {
  require(by_descriptor ? hipsparseLtSpMMACompress2(&library.handle, sparse(), sparse_b ? 0 : 1, sparse_operation, in,
                                                    compressed, scratch, stream)
                        : library.SpMMACompress(&library.handle, &plan, in, compressed, scratch, stream),
          "SpMMACompress");
}

void Plan::multiply(const Arguments& arguments, Stream stream) const {
  require(run(*this, library.Matmul, &plan, arguments, stream), "Matmul");
}

void Plan::search(const Arguments& arguments, Stream stream) {
  require(run(*this, library.MatmulSearch, &plan, arguments, stream), "MatmulSearch");
}

}  // namespace clients
