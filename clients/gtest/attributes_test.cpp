// Defaults, round trips and refusals of the three kinds of attribute.
#include "harness.hpp"

namespace clients {
namespace {

// One attribute of one object.
template <class Value>
class Attribute {
 public:
  template <class Object, class Name, class Setter, class Getter>
  Attribute(Object* object, Name name, Setter setter, Getter getter)
      : name_(name),
        set_([=](const void* data, size_t size) { return setter(handle(), object, name, data, size); }),
        get_([=](void* data, size_t size) { return getter(handle(), object, name, data, size); }) {}

  [[nodiscard]] hipsparseStatus_t set(Value value) const {
    return set_(static_cast<const void*>(&value), sizeof(Value));
  }
  [[nodiscard]] hipsparseStatus_t try_get(Value& value) const {
    return get_(static_cast<void*>(&value), sizeof(Value));
  }
  [[nodiscard]] Value get() const {
    Value value{};
    EXPECT_EQ(try_get(value), kOk) << "attribute " << name_;
    return value;
  }

  void expect_round_trip(Value initial, Value other) const {
    SCOPED_TRACE(testing::Message() << "attribute " << name_);
    std::array<Value, 2> room = {other, other};
    void* data = static_cast<void*>(room.data());
    EXPECT_EQ(set_(nullptr, sizeof(Value)), kInvalid);
    EXPECT_EQ(set_(data, sizeof(Value) - 1), kInvalid);
    EXPECT_EQ(get_(nullptr, sizeof(Value)), kInvalid);
    EXPECT_EQ(get_(data, sizeof(Value) - 1), kInvalid);
    EXPECT_EQ(get_(data, sizeof room), kOk);
    EXPECT_EQ(room, (std::array{initial, other}));
    EXPECT_EQ(set(other), kOk);
    EXPECT_EQ(get(), other);
  }

  void expect_refused(Value value, hipsparseStatus_t status) const {
    const Value before = get();
    EXPECT_EQ(set(value), status) << "attribute " << name_ << ", value " << value;
    EXPECT_EQ(get(), before) << "a refused value changed attribute " << name_;
  }

 private:
  int name_;
  std::function<hipsparseStatus_t(const void*, size_t)> set_;
  std::function<hipsparseStatus_t(void*, size_t)> get_;
};

template <class Value = int>
Attribute<Value> of(Plan& plan, hipsparseLtMatDescAttribute_t name) {
  return {&plan.a, name, hipsparseLtMatDescSetAttribute, hipsparseLtMatDescGetAttribute};
}
template <class Value = int>
Attribute<Value> of(Plan& plan, hipsparseLtMatmulDescAttribute_t name) {
  return {&plan.matmul, name, hipsparseLtMatmulDescSetAttribute, hipsparseLtMatmulDescGetAttribute};
}
Attribute<int> of(Plan& plan, hipsparseLtMatmulAlgAttribute_t name) {
  return {&plan.selection, name, hipsparseLtMatmulAlgSetAttribute, hipsparseLtMatmulAlgGetAttribute};
}

constexpr std::array kActivationFlags = {HIPSPARSELT_MATMUL_ACTIVATION_RELU,    HIPSPARSELT_MATMUL_ACTIVATION_GELU,
                                         HIPSPARSELT_MATMUL_ACTIVATION_ABS,     HIPSPARSELT_MATMUL_ACTIVATION_LEAKYRELU,
                                         HIPSPARSELT_MATMUL_ACTIVATION_SIGMOID, HIPSPARSELT_MATMUL_ACTIVATION_TANH,
                                         HIPSPARSELT_EXT_MATMUL_ACTIVATION_SILU};

TEST(smoke_attributes, Matrix) {
  Plan plan(ours(), small_problem());
  const auto batches = of(plan, HIPSPARSELT_MAT_NUM_BATCHES);
  batches.expect_round_trip(1, 5);
  batches.expect_refused(-1, kInvalid);
  const auto stride = of<int64_t>(plan, HIPSPARSELT_MAT_BATCH_STRIDE);
  stride.expect_round_trip(32 * 64, int64_t{1} << 33);
  stride.expect_refused(32 * 64 - 1, kInvalid);
  stride.expect_refused(-1, kInvalid);
  EXPECT_EQ(stride.set(0), kOk);
  EXPECT_EQ(of<int64_t>(plan, HIPSPARSELT_MAT_NUM_BATCHES).set(2), kInvalid) << "too large a size";
  EXPECT_EQ(of(plan, static_cast<hipsparseLtMatDescAttribute_t>(2)).set(1), kUnsupported);
}

TEST(smoke_attributes, Matmul) {
  Plan plan(ours(), small_problem());
  float somewhere = 0;
  of<float>(plan, HIPSPARSELT_MATMUL_ACTIVATION_RELU_UPPERBOUND).expect_round_trip(kInfinity, 6);
  of<float>(plan, HIPSPARSELT_MATMUL_ACTIVATION_RELU_THRESHOLD).expect_round_trip(0, -1);
  of<float>(plan, HIPSPARSELT_MATMUL_ACTIVATION_LEAKYRELU_ALPHA).expect_round_trip(1, 0.25);
  of<float>(plan, HIPSPARSELT_MATMUL_ACTIVATION_TANH_ALPHA).expect_round_trip(1, 2);
  of<float>(plan, HIPSPARSELT_MATMUL_ACTIVATION_TANH_BETA).expect_round_trip(1, 3);
  for (const auto flag : kActivationFlags) EXPECT_EQ(of(plan, flag).get(), 0) << "a parameter switched it on";
  of<float>(plan, HIPSPARSELT_MATMUL_ACTIVATION_GELU_SCALING).expect_round_trip(1, 0.5);
  EXPECT_EQ(of(plan, HIPSPARSELT_MATMUL_ACTIVATION_GELU).get(), 1);
  of(plan, HIPSPARSELT_MATMUL_ALPHA_VECTOR_SCALING).expect_round_trip(0, 1);
  of(plan, HIPSPARSELT_EXT_MATMUL_FAST_ACCUM).expect_round_trip(0, 1);
  for (const auto name : {HIPSPARSELT_MATMUL_BIAS_POINTER, HIPSPARSELT_MATMUL_SPARSE_MAT_POINTER,
                          HIPSPARSELT_MATMUL_GATE_RESIDUAL_MAT_POINTER}) {
    of<void*>(plan, name).expect_round_trip(nullptr, &somewhere);
  }
  const auto bias_stride = of<int64_t>(plan, HIPSPARSELT_MATMUL_BIAS_STRIDE);
  bias_stride.expect_round_trip(0, 32);
  bias_stride.expect_refused(31, kInvalid);
  const auto bias_type = of(plan, HIPSPARSELT_MATMUL_BIAS_TYPE);
  bias_type.expect_round_trip(HIP_R_16F, HIP_R_32F);
  bias_type.expect_refused(HIP_R_64F, kUnsupported);
  EXPECT_EQ(of(plan, static_cast<hipsparseLtMatmulDescAttribute_t>(999)).set(1), kUnsupported);
}

TEST(smoke_attributes, Scales) {
  constexpr int kNone = HIPSPARSELT_MATMUL_SCALE_NONE;
  constexpr int kScalar = HIPSPARSELT_MATMUL_MATRIX_SCALE_SCALAR_32F;
  constexpr int kVector = HIPSPARSELT_EXT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F;
  Plan plan(ours(), small_problem());
  float somewhere = 0;
  for (const int matrix : {kA, kB, kC, kD}) {
    using Name = hipsparseLtMatmulDescAttribute_t;
    const auto mode = of(plan, static_cast<Name>(HIPSPARSELT_MATMUL_A_SCALE_MODE + matrix));
    const auto pointer = of<void*>(plan, static_cast<Name>(HIPSPARSELT_MATMUL_A_SCALE_POINTER + matrix));
    EXPECT_EQ(mode.get(), kNone);
    pointer.expect_round_trip(nullptr, &somewhere);
    mode.expect_round_trip(kScalar, kNone);
    mode.expect_refused(HIPSPARSELT_MATMUL_MATRIX_SCALE_VEC32_UE4M3, kUnsupported);
    mode.expect_refused(HIPSPARSELT_MATMUL_MATRIX_SCALE_VEC64_UE8M0, kUnsupported);
    mode.expect_refused(-1, kUnsupported);
    if (matrix <= kB) mode.expect_round_trip(kNone, kVector);
    if (matrix > kB) mode.expect_refused(kVector, kUnsupported);
  }
  for (const auto name : {HIPSPARSELT_EXT_MATMUL_A_SCALE_STRIDE, HIPSPARSELT_EXT_MATMUL_B_SCALE_STRIDE}) {
    const auto stride = of<int64_t>(plan, name);
    stride.expect_round_trip(0, INT32_MAX);
    stride.expect_refused(-1, kInvalid);
    stride.expect_refused(int64_t{INT32_MAX} + 1, kInvalid);
  }
  of(plan, HIPSPARSELT_MATMUL_D_OUT_SCALE_MODE).expect_round_trip(kNone, kNone);
  of(plan, HIPSPARSELT_MATMUL_D_OUT_SCALE_MODE).expect_refused(kScalar, kUnsupported);
  of<void*>(plan, HIPSPARSELT_MATMUL_D_OUT_SCALE_POINTER).expect_round_trip(nullptr, nullptr);
  of<void*>(plan, HIPSPARSELT_MATMUL_D_OUT_SCALE_POINTER).expect_refused(&somewhere, kUnsupported);
}

TEST(smoke_attributes, BetaVectorCanBeReadOnceItHasBeenSet) {
  Plan plan(ours(), small_problem());
  const auto beta_vector = of(plan, HIPSPARSELT_MATMUL_BETA_VECTOR_SCALING);
  int value = 0;
  EXPECT_EQ(beta_vector.try_get(value), kUnsupported);
  EXPECT_EQ(beta_vector.set(1), kOk);
  EXPECT_EQ(beta_vector.get(), 1);
}

TEST(smoke_attributes, OneActivationAtATime) {
  Plan plan(ours(), small_problem());
  for (const auto chosen : kActivationFlags) {
    ASSERT_EQ(of(plan, chosen).set(100), kOk);
    for (const auto flag : kActivationFlags) {
      EXPECT_EQ(of(plan, flag).get(), flag == chosen ? 1 : 0);
      EXPECT_EQ(of(plan, flag).set(flag == chosen ? 1 : 0), kOk);
    }
    EXPECT_EQ(of(plan, chosen).get(), 1) << "clearing another flag cleared this one";
  }
  ASSERT_EQ(of(plan, kActivationFlags.back()).set(0), kOk);
  EXPECT_EQ(of(plan, kActivationFlags.back()).get(), 0);
}

TEST(smoke_attributes, NoSigmoidOrTanhIntoI8) {
  Problem problem = small_problem(Type::i8);
  set_outputs(problem, {Type::i8, Type::i8});
  problem.activation = {Activation::Kind::relu};
  Plan plan(ours(), problem);
  of(plan, HIPSPARSELT_MATMUL_ACTIVATION_SIGMOID).expect_refused(1, kUnsupported);
  of(plan, HIPSPARSELT_MATMUL_ACTIVATION_TANH).expect_refused(1, kUnsupported);
  EXPECT_EQ(of(plan, HIPSPARSELT_MATMUL_ACTIVATION_RELU).get(), 1);
}

TEST_EACH_INPUT(smoke_attributes, DefaultBiasType) {
  for (const Outputs& outputs : outputs_for(input)) {
    Problem problem = small_problem(input);
    set_outputs(problem, outputs);
    Plan plan(ours(), problem);
    EXPECT_EQ(of(plan, HIPSPARSELT_MATMUL_BIAS_TYPE).get(), info(problem.default_bias_type()).code);
  }
}

TEST(smoke_attributes, TheGateMustBeLaidOutLikeD) {
  Problem problem = small_problem();
  problem.gate_type = Type::f16;
  problem.gate.row_order = true;
  const float gate = 0;
  EXPECT_EQ(status_of([&] { const Plan plan(ours(), problem, {.gate = &gate}); }), kInvalid);
  problem.gate.row_order = false;
  problem.gate_type = Type::i8;
  EXPECT_EQ(status_of([&] { const Plan plan(ours(), problem, {.gate = &gate}); }), kUnsupported);
}

TEST(smoke_attributes, ThePortedDescriptorInitFollowsCusparselt) {
  Problem problem = small_problem(Type::i8);
  set_outputs(problem, {Type::f16, Type::f16});
  Plan plan(ours(), problem);
  const auto conventions = of(plan, HIPSPARSELT_EXT_MATMUL_CUSPARSELT_CONVENTIONS);
  EXPECT_EQ(conventions.get(), 0);
  ASSERT_EQ(hipsparseLtExtCusparseltMatmulDescriptorInit(handle(), &plan.matmul, operation(true), operation(false),
                                                         &plan.a, &plan.b, &plan.c, &plan.d, HIPSPARSELT_COMPUTE_32I),
            kOk);
  EXPECT_EQ(of(plan, HIPSPARSELT_MATMUL_BIAS_TYPE).get(), HIP_R_16F);
  conventions.expect_round_trip(1, 0);
  EXPECT_EQ(of(plan, HIPSPARSELT_MATMUL_BIAS_TYPE).get(), HIP_R_32F);
}

TEST(smoke_attributes, Selection) {
  Plan plan(ours(), small_problem());
  const auto count = of(plan, HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID);
  count.expect_refused(1, kInvalid);
  const auto id = of(plan, HIPSPARSELT_MATMUL_ALG_CONFIG_ID);
  id.expect_round_trip(0, count.get() - 1);
  for (const int wrong : {-1, count.get(), 100}) id.expect_refused(wrong, kInvalid);
  EXPECT_EQ(id.set(0), kOk);
  const auto iterations = of(plan, HIPSPARSELT_MATMUL_SEARCH_ITERATIONS);
  iterations.expect_round_trip(10, 3);
  iterations.expect_refused(0, kInvalid);
  const auto split = of(plan, HIPSPARSELT_MATMUL_SPLIT_K);
  split.expect_round_trip(1, 4);
  split.expect_refused(0, kUnsupported);
  EXPECT_EQ(split.set(-1), kOk);
  EXPECT_EQ(split.get(), 1);
  of(plan, HIPSPARSELT_MATMUL_SPLIT_K_MODE)
      .expect_round_trip(HIPSPARSELT_SPLIT_K_MODE_ONE_KERNEL, HIPSPARSELT_SPLIT_K_MODE_TWO_KERNELS);
  of(plan, HIPSPARSELT_MATMUL_SPLIT_K_BUFFERS).expect_round_trip(0, 2);
  EXPECT_EQ(of(plan, static_cast<hipsparseLtMatmulAlgAttribute_t>(999)).set(1), kUnsupported);
}

}  // namespace
}  // namespace clients
