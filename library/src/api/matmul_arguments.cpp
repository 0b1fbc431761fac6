#include "api/matmul_arguments.hpp"

#include <algorithm>
#include <cstdint>
#include <span>

#include "api/entry.hpp"
#include "api/matmul_descriptor.hpp"

namespace hipsparselt::api {
namespace {

// Bounds what is read of a struct whose structSize was left uninitialized.
constexpr size_t kMaxStructSize = 1024;
constexpr float kDefaultAlpha = 1;
constexpr float kDefaultBeta = 0;

uint8_t get_alignment(const void* pointer) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(pointer) | kPlannedAlignment;
  return static_cast<uint8_t>(address & -address);
}

// A scalar is read now, since the caller may reuse it as soon as we return. A vector is in device memory.
void bind_scale(const void* argument, bool is_vector, const char* name, float& scalar, Scale& vector) {
  require_pointer(argument, name);
  if (is_vector) require_aligned(argument, Type::f32, name);
  scalar = is_vector ? 1 : read_unaligned<float>(argument);
  vector.data = is_vector ? static_cast<const float*>(argument) : nullptr;
}

void bind_epilogue_operands(const Plan& plan, const Arguments& arguments, Epilogue& epilogue) {
  const auto bind = []<class Pointer>(Pointer& bound, Pointer argument, Type type, bool is_described, const char* name,
                                      const char* expected) {
    if (argument == nullptr) return;
    if (!is_described) fail(Status::invalid_value, name, " is not NULL; expected a plan with ", expected);
    require_aligned(argument, type, name);
    bound = argument;
  };
  constexpr const char* kScale =
      "a scale mode other than SCALE_NONE, and a stride of 0 or at least the vector's length";
  const DescribedOperands described = plan.described_operands;
  Scale& a_scale = epilogue.sum_scales[plan.sparse_b ? Epilogue::kDenseScale : Epilogue::kSparseScale];
  Scale& b_scale = epilogue.sum_scales[plan.sparse_b ? Epilogue::kSparseScale : Epilogue::kDenseScale];
  bind(a_scale.data, arguments.aScale, Type::f32, described.a_scale, "aScale", kScale);
  bind(b_scale.data, arguments.bScale, Type::f32, described.b_scale, "bScale", kScale);
  bind(epilogue.c_scale, arguments.cScale, Type::f32, described.c_scale, "cScale", kScale);
  bind(epilogue.d_scale, arguments.dScale, Type::f32, described.d_scale, "dScale", kScale);
  bind(epilogue.gate.data, arguments.gate, epilogue.gate.type, described.gate, "gate",
       "a GATE_RESIDUAL_DESC that has D's batch count or a batch stride of 0");
  bind(epilogue.bias.data, arguments.bias, epilogue.bias.type, described.bias, "bias",
       "a BIAS_STRIDE whose batches span less than 2^63 bytes");
  if (arguments.bias == nullptr && holds<MatmulDescriptor>(plan.bias_source)) {
    const auto source = load<MatmulDescriptor>(plan.bias_source);
    if (source.serial == plan.bias_source_serial) epilogue.bias.data = source.epilogue.bias;
    require_aligned(epilogue.bias.data, epilogue.bias.type, "the bias");
  }
}

}  // namespace

Arguments load_arguments(const Plan& plan, const Arguments* arguments) {
  require_pointer(arguments, "arguments");
  const size_t size = arguments->structSize;
  if (size < sizeof(Arguments) || size > kMaxStructSize) {
    fail(Status::invalid_value, "structSize is ", size, "; expected sizeof(hipsparseLtExtMatmulArguments_t), which is ",
         sizeof(Arguments));
  }
  const std::span later_members(reinterpret_cast<const uint8_t*>(arguments + 1), size - sizeof(Arguments));
  if (std::ranges::any_of(later_members, [](uint8_t byte) { return byte != 0; })) {
    fail(Status::not_supported, "structSize is ", size,
         ", and a member of a later release is set; expected zeros from byte ", sizeof(Arguments));
  }
  Arguments result = *arguments;
  if (result.tokenCount < 0 || result.tokenCount > plan.problem.columns) {
    fail(Status::invalid_value, "tokenCount is ", result.tokenCount, "; expected 0 to ", plan.problem.columns,
         ", the plan's ", plan.sparse_b ? "M" : "N");
  }
  if (result.alpha == nullptr && !plan.alpha_vector) result.alpha = &kDefaultAlpha;
  if (result.beta == nullptr && !plan.beta_vector) result.beta = &kDefaultBeta;
  // Any aligned address will do for a C that is not read.
  if (result.c == nullptr && result.tokenCount > 0 && !plan.beta_vector && read_unaligned<float>(result.beta) == 0)
    result.c = &kDefaultBeta;
  return result;
}

Product bind_arguments(const Plan& plan, const Arguments& arguments) {
  Product product{plan.problem,
                  plan.epilogue,
                  plan.sparse_b ? arguments.b : arguments.a,
                  plan.sparse_b ? arguments.a : arguments.b,
                  arguments.workspace,
                  arguments.stream};
  Epilogue& epilogue = product.epilogue;
  bind_epilogue_operands(plan, arguments, epilogue);
  clear_absent_operands(epilogue);
  bind_scale(arguments.alpha, plan.alpha_vector, "alpha", epilogue.alpha, epilogue.sum_scales[Epilogue::kAlphaVector]);
  if (epilogue.alpha == 0) std::ranges::fill(epilogue.sum_scales, Scale{});
  bind_scale(arguments.beta, plan.beta_vector, "beta", epilogue.beta, epilogue.beta_vector);
  require_elements(arguments.a, plan.problem.sparse.type, "A");
  require_elements(arguments.b, plan.problem.sparse.type, "B");
  require_elements(arguments.c, epilogue.c.type, "C");
  require_elements(arguments.d, epilogue.d_type, "D");
  epilogue.c.data = epilogue.beta != 0 ? arguments.c : nullptr;
  epilogue.d = arguments.d;
  product.problem.columns = static_cast<int32_t>(arguments.tokenCount);
  product.problem.sparse_alignment = get_alignment(product.sparse);
  product.problem.dense_alignment = get_alignment(product.dense);
  return product;
}

}  // namespace hipsparselt::api
