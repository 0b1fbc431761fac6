// The status of every call that is given something wrong.
#include <cstdlib>
#include <cstring>
#include <set>

#include "harness.hpp"

namespace clients {
namespace {

hipsparseStatus_t status_of_plan(const Problem& problem) {
  return status_of([&] { const Plan plan(ours(), problem); });
}

// Expects `call` to succeed with the object, and to refuse a null one and one that was never initialised.
template <class Object, class Call>
void expect_needs_live(const Object* object, const char* what, Call call) {
  Object copy = *object;
  Object fresh{};
  EXPECT_EQ(call(static_cast<Object*>(nullptr)), kInvalid) << what;
  EXPECT_EQ(call(&fresh), kInvalid) << what;
  EXPECT_EQ(call(&copy), kOk) << what;
}
#define EXPECT_NEEDS_LIVE(object, call) expect_needs_live(object, #call, [&](auto* it) { return call; })

TEST(smoke_handle, InitAndDestroy) {
  hipsparseLtHandle_t own;
  EXPECT_EQ(hipsparseLtInit(nullptr), kInvalid);
  EXPECT_EQ(hipsparseLtDestroy(nullptr), kOk);
  EXPECT_EQ(hipsparseLtDestroy(&own), kInvalid);
  hipsparseLtInitialize();
  ASSERT_EQ(hipsparseLtInit(&own), kOk);
  EXPECT_EQ(hipsparseLtDestroy(&own), kOk);
  EXPECT_EQ(hipsparseLtDestroy(&own), kInvalid);
}

TEST(smoke_handle, VersionsAgree) {
  int version = 0;
  std::array<int, 3> parts{};
  ASSERT_EQ(hipsparseLtGetVersion(handle(), &version), kOk);
  for (int i = 0; i < 3; ++i) ASSERT_EQ(hipsparseLtGetProperty(static_cast<hipLibraryPropertyType>(i), &parts[i]), kOk);
  EXPECT_EQ(parts, (std::array{hipsparseltVersionMajor, hipsparseltVersionMinor, hipsparseltVersionPatch}));
  EXPECT_EQ(version, parts[0] * 100000 + parts[1] * 100 + parts[2]);
  EXPECT_EQ(hipsparseLtGetVersion(handle(), nullptr), kInvalid);
  EXPECT_EQ(hipsparseLtGetProperty(HIP_LIBRARY_PATCH_LEVEL, nullptr), kInvalid);
  EXPECT_EQ(hipsparseLtGetProperty(static_cast<hipLibraryPropertyType>(3), &version), kInvalid);
}

TEST(smoke_handle, Names) {
  std::array<char, 128> revision{};
  revision.fill('x');
  EXPECT_EQ(hipsparseLtGetGitRevision(*handle(), nullptr), kInvalid);
  ASSERT_EQ(hipsparseLtGetGitRevision(*handle(), revision.data()), kOk);
  EXPECT_LT(strnlen(revision.data(), revision.size()), revision.size());

  char* arch = nullptr;
  EXPECT_EQ(hipsparseLtGetArchName(nullptr), kInvalid);
  ASSERT_EQ(hipsparseLtGetArchName(&arch), kOk);
  EXPECT_STREQ(arch, device().arch);
  std::free(arch);

  std::set<std::string> texts;
  for (int status = 0; status <= 12; ++status)
    texts.insert(hipsparseLtGetErrorString(static_cast<hipsparseStatus_t>(status)));
  EXPECT_EQ(texts.size(), 13U);
  EXPECT_STREQ(hipsparseLtGetErrorName(kInvalid), "HIPSPARSE_STATUS_INVALID_VALUE");
}

TEST(smoke_handle, ABackendByName) {
  hipsparseLtHandle_t own;
  hipsparseLtExtDeviceInfo_t described;
  EXPECT_NE(hipsparseLtExtInitWithBackend(&own, "abacus"), kOk);
  EXPECT_EQ(hipsparseLtExtInitWithBackend(&own, nullptr), kInvalid);
  ASSERT_EQ(hipsparseLtExtInitWithBackend(&own, "cpu"), kOk);
  ASSERT_EQ(hipsparseLtExtGetDeviceInfo(&own, &described), kOk);
  EXPECT_STREQ(described.backend, "cpu");
  EXPECT_EQ(described.format, HIPSPARSELT_EXT_FORMAT_PLAIN);
  EXPECT_EQ(hipsparseLtDestroy(&own), kOk);

  hipsparseLtExtKernelInfo_t kernel{};
  const auto count = static_cast<int>(kernels_for(Type::f16).size());
  for (const int index : {-1, count})
    EXPECT_EQ(hipsparseLtExtGetKernelInfo(handle(), HIP_R_16F, index, &kernel), kInvalid);
}

TEST(smoke_handle, AFormatByNumber) {
  hipsparseLtHandle_t own;
  hipsparseLtExtDeviceInfo_t described;
  for (const auto format : {HIPSPARSELT_EXT_FORMAT_PLAIN, HIPSPARSELT_EXT_FORMAT_HOPPER}) {
    EXPECT_EQ(hipsparseLtExtInitWithFormat(&own, format), format == device().format ? kOk : kUnsupported);
  }
  EXPECT_EQ(hipsparseLtExtInitWithFormat(&own, static_cast<hipsparseLtExtFormat_t>(7)), kUnsupported);
  EXPECT_EQ(hipsparseLtExtInitWithFormat(nullptr, device().format), kInvalid);
  ASSERT_EQ(hipsparseLtExtInitWithFormat(&own, HIPSPARSELT_EXT_FORMAT_CUSPARSELT), kOk);
  ASSERT_EQ(hipsparseLtExtGetDeviceInfo(&own, &described), kOk);
  EXPECT_EQ(described.format, HIPSPARSELT_EXT_FORMAT_CUSPARSELT);
}

TEST(smoke_validation, MatrixDescriptors) {
  struct Row {
    int64_t rows, columns, ld;
    int type, order;
    hipsparseStatus_t status;
  };
  constexpr int64_t kTooMany = int64_t{1} << 31;
  const int other_fp8 = device().is_cpu() ? 33 : (std::string(device().arch) == "gfx942" ? 28 : 1000);
  const std::vector<Row> table = {
      {128, 128, 129, 2, 1, kOk},
      {1, 3, 1, 2, 1, kOk},
      {16, 32, 32, 0, 2, kOk},
      {16, 32, 32, 14, 0, kOk},
      {16, 16, 16, 150, 1, kOk},
      {16, 16, 4 * kTooMany, 3, 1, kOk},
      {0, 16, 0, 2, 1, kOk},
      {16, 0, 0, 2, 1, kOk},
      {0, 16, -1, 2, 1, kInvalid},
      {-8, 16, 16, 2, 1, kInvalid},
      {32, 16, 16, 2, 1, kInvalid},
      {16, 32, 16, 2, 2, kInvalid},
      {16, 16, -16, 2, 1, kInvalid},
      {16, 16, 16, 1, 1, kUnsupported},
      {16, 16, 16, 2, 3, kUnsupported},
      {16, 16, 16, other_fp8, 1, kUnsupported},
  };
  hipsparseLtMatDescriptor_t matrix;
  for (const auto& [rows, columns, ld, type_code, order_code, status] : table) {
    SCOPED_TRACE(testing::Message() << rows << " x " << columns << ", ld " << ld << ", type " << type_code << ", order "
                                    << order_code);
    const auto type = static_cast<hipDataType>(type_code);
    const auto in_order = static_cast<hipsparseOrder_t>(order_code);
    EXPECT_EQ(hipsparseLtDenseDescriptorInit(handle(), &matrix, rows, columns, ld, 17, type, in_order), status);
    EXPECT_EQ(hipsparseLtStructuredDescriptorInit(handle(), &matrix, rows, columns, ld, 17, type, in_order,
                                                  HIPSPARSELT_SPARSITY_50_PERCENT),
              status);
  }
  const auto column_order = HIPSPARSE_ORDER_COL;
  EXPECT_NE(hipsparseLtDenseDescriptorInit(handle(), &matrix, kTooMany, 8, kTooMany, 16, HIP_R_16F, column_order), kOk);
  EXPECT_NE(hipsparseLtDenseDescriptorInit(handle(), &matrix, 8, 1024, INT64_MAX / 512, 16, HIP_R_16F, column_order),
            kOk);
  EXPECT_EQ(hipsparseLtDenseDescriptorInit(handle(), nullptr, 8, 8, 8, 16, HIP_R_16F, column_order), kInvalid);
  EXPECT_EQ(hipsparseLtStructuredDescriptorInit(handle(), &matrix, 8, 8, 8, 16, HIP_R_16F, column_order,
                                                static_cast<hipsparseLtSparsity_t>(1)),
            kUnsupported);
  EXPECT_NEEDS_LIVE(handle(), hipsparseLtDenseDescriptorInit(it, &matrix, 8, 8, 8, 16, HIP_R_16F, column_order));
}

TEST(smoke_validation, MatmulDescriptors) {
  using Matrix = const hipsparseLtMatDescriptor_t*;
  const Plan good(ours(), small_problem());
  const auto variant = [](const std::function<void(Problem&)>& change) {
    Problem problem = small_problem();
    change(problem);
    return std::make_unique<Plan>(ours(), problem);
  };
  const auto deeper = variant([](Problem& p) { p.k = 128; });
  const auto wider = variant([](Problem& p) { p.n = 48; });
  const auto swapped = variant([](Problem& p) { p.sparse_b = true; });
  const auto by_rows = variant([](Problem& p) { p.set_output_order(true); });
  const auto bf16 = variant([](Problem& p) { p.input = p.c_type = p.d_type = Type::bf16; });
  hipsparseLtMatDescriptor_t structured_d;
  ASSERT_EQ(hipsparseLtStructuredDescriptorInit(handle(), &structured_d, 32, 16, 32, 16, HIP_R_16F, HIPSPARSE_ORDER_COL,
                                                HIPSPARSELT_SPARSITY_50_PERCENT),
            kOk);
  hipsparseLtMatmulDescriptor_t matmul;
  const auto init = [&](Matrix a, Matrix b, Matrix c, Matrix d, int compute = HIPSPARSELT_COMPUTE_32F, int op_a = 1) {
    return hipsparseLtMatmulDescriptorInit(handle(), &matmul, static_cast<hipsparseOperation_t>(op_a), operation(false),
                                           a, b, c, d, static_cast<hipsparseLtComputetype_t>(compute));
  };
  const Matrix a = &good.a;
  const Matrix b = &good.b;
  const Matrix d = &good.d;
  EXPECT_NEEDS_LIVE(a, init(it, b, d, d));
  EXPECT_NEEDS_LIVE(b, init(a, it, d, d));
  EXPECT_NEEDS_LIVE(d, init(a, b, it, d));
  EXPECT_NEEDS_LIVE(d, init(a, b, d, it));
  EXPECT_EQ(init(a, b, d, d, HIPSPARSELT_COMPUTE_16F), kOk);
  EXPECT_EQ(init(a, b, d, d, HIPSPARSELT_COMPUTE_32F, HIPSPARSE_OPERATION_CONJUGATE_TRANSPOSE), kInvalid);
  EXPECT_EQ(init(a, b, d, d, HIPSPARSELT_COMPUTE_32F, 7), kInvalid);
  EXPECT_EQ(init(a, &deeper->b, d, d), kInvalid);
  EXPECT_EQ(init(a, b, &wider->d, d), kInvalid);
  EXPECT_EQ(init(a, b, d, &wider->d), kInvalid);
  EXPECT_EQ(init(a, b, &by_rows->d, d), kInvalid);
  EXPECT_EQ(init(a, b, &structured_d, d), kInvalid);
  EXPECT_EQ(init(a, b, d, &structured_d), kInvalid);
  EXPECT_EQ(init(a, b, d, d, HIPSPARSELT_COMPUTE_32I), kUnsupported);
  EXPECT_EQ(init(a, b, d, d, 9), kUnsupported);
  EXPECT_EQ(init(a, &bf16->b, d, d), kUnsupported);
  EXPECT_EQ(init(a, b, &bf16->d, d), kUnsupported);
  EXPECT_EQ(init(a, b, d, &bf16->d), kUnsupported);
  EXPECT_EQ(init(a, &swapped->b, d, d), kUnsupported);
  EXPECT_EQ(init(&swapped->a, b, d, d), kUnsupported);
  const Plan i8(ours(), linear_layer(Type::i8, 32, 16, 64));
  EXPECT_EQ(init(&i8.a, &i8.b, &i8.c, &i8.d), kUnsupported);
}

TEST(smoke_validation, KIsAMultipleOfFour) {
  for (const int64_t k : {0, 2, 6, 35}) EXPECT_EQ(status_of_plan(linear_layer(Type::f16, 32, 16, k)), kUnsupported);
  EXPECT_EQ(status_of_plan(linear_layer(Type::i8, 1, 1, 8)), device().passes_through() ? kUnsupported : kOk);
}

TEST(smoke_validation, AnI8KAtWhichTheAccumulatorCanOverflowIsRejected) {
  EXPECT_EQ(status_of_plan(linear_layer(Type::i8, 32, 16, 262144 - 32)), kOk);
  EXPECT_EQ(status_of_plan(linear_layer(Type::i8, 32, 16, 262144)), kUnsupported);
  EXPECT_EQ(status_of_plan(linear_layer(Type::f16, 32, 16, 262144)), kOk);
}

TEST(smoke_validation, SelectionAndPlan) {
  Plan good(ours(), small_problem());
  hipsparseLtMatmulAlgSelection_t selection;
  hipsparseLtMatmulPlan_t plan;
  size_t bytes = 0;
  const auto algorithm = HIPSPARSELT_MATMUL_ALG_DEFAULT;
  EXPECT_NEEDS_LIVE(handle(), hipsparseLtMatmulAlgSelectionInit(it, &selection, &good.matmul, algorithm));
  EXPECT_NEEDS_LIVE(&good.matmul, hipsparseLtMatmulAlgSelectionInit(handle(), &selection, it, algorithm));
  EXPECT_EQ(hipsparseLtMatmulAlgSelectionInit(handle(), nullptr, &good.matmul, algorithm), kInvalid);
  EXPECT_EQ(
      hipsparseLtMatmulAlgSelectionInit(handle(), &selection, &good.matmul, static_cast<hipsparseLtMatmulAlg_t>(1)),
      kUnsupported);
  EXPECT_NEEDS_LIVE(handle(), hipsparseLtMatmulPlanInit(it, &plan, &good.matmul, &selection));
  EXPECT_NEEDS_LIVE(&good.matmul, hipsparseLtMatmulPlanInit(handle(), &plan, it, &selection));
  EXPECT_NEEDS_LIVE(&selection, hipsparseLtMatmulPlanInit(handle(), &plan, &good.matmul, it));
  EXPECT_EQ(hipsparseLtMatmulPlanInit(handle(), nullptr, &good.matmul, &selection), kInvalid);
  EXPECT_NEEDS_LIVE(handle(), hipsparseLtMatmulGetWorkspace(it, &good.plan, &bytes));
  EXPECT_NEEDS_LIVE(&good.plan, hipsparseLtMatmulGetWorkspace(handle(), it, &bytes));
  EXPECT_EQ(hipsparseLtMatmulGetWorkspace(handle(), &good.plan, nullptr), kInvalid);
  EXPECT_NEEDS_LIVE(&good.plan, hipsparseLtMatmulPlanDestroy(it));
  EXPECT_NEEDS_LIVE(&selection, hipsparseLtMatmulAlgSelectionDestroy(it));
}

TEST(smoke_validation, BatchCountsMustAllAgree) {
  for (const auto matrix : {&Plan::a, &Plan::b, &Plan::c, &Plan::d}) {
    Problem problem = small_problem();
    problem.batches = 3;
    Plan plan(ours(), problem);
    const int fewer = 1;
    ASSERT_EQ(
        hipsparseLtMatDescSetAttribute(handle(), &(plan.*matrix), HIPSPARSELT_MAT_NUM_BATCHES, &fewer, sizeof fewer),
        kOk);
    EXPECT_EQ(hipsparseLtMatmulPlanInit(handle(), &plan.plan, &plan.matmul, &plan.selection), kInvalid);
  }
}

TEST(smoke_validation, MatmulAndSearch) {
  Trial trial(small_problem());
  const Arguments good = trial.arguments();
  const auto expect_refused = [&](const Arguments& arguments) {
    EXPECT_EQ(status_of([&] { trial.plan.multiply(arguments); }), kInvalid);
    EXPECT_EQ(status_of([&] { trial.plan.search(arguments); }), kInvalid);
  };
  for (const auto pointer :
       {&Arguments::alpha, &Arguments::beta, &Arguments::compressed, &Arguments::dense, &Arguments::c}) {
    Arguments arguments = good;
    arguments.*pointer = nullptr;
    expect_refused(arguments);
    if (pointer == &Arguments::alpha || pointer == &Arguments::beta) continue;
    arguments.*pointer = static_cast<const uint8_t*>(good.*pointer) + 1;
    expect_refused(arguments);
  }
  for (uint8_t* d : {static_cast<uint8_t*>(nullptr), trial.d.data() + 1}) {
    Arguments arguments = good;
    arguments.d = d;
    expect_refused(arguments);
  }
  const auto multiply = [&](const hipsparseLtHandle_t* with, const hipsparseLtMatmulPlan_t* plan, Stream* streams,
                            int count) {
    return hipsparseLtMatmul(with, plan, good.alpha, good.compressed, good.dense, good.beta, good.c, good.d,
                             good.workspace, streams, count);
  };
  Stream stream = nullptr;
  EXPECT_EQ(multiply(handle(), &trial.plan.plan, &stream, -1), kInvalid);
  EXPECT_EQ(multiply(handle(), &trial.plan.plan, nullptr, 1), kInvalid);
  EXPECT_TRUE(trial.d.read() == Matrix(trial.problem.d_layout()).bytes()) << "a refused call wrote to D";
  EXPECT_NEEDS_LIVE(handle(), multiply(it, &trial.plan.plan, nullptr, 0));
  EXPECT_NEEDS_LIVE(&trial.plan.plan, multiply(handle(), it, nullptr, 0));
  EXPECT_TRUE(trial.verify());
}

TEST(smoke_validation, PruneCheckAndCompress) {
  Trial trial(small_problem());
  Plan& plan = trial.plan;
  uint8_t* weights = trial.weights.data();
  uint8_t* out = trial.compressed.data();
  const Buffer flag(sizeof(int), Type::i32);
  auto* invalid = reinterpret_cast<int*>(flag.data());
  const auto strip = HIPSPARSELT_PRUNE_SPMMA_STRIP;
  for (const bool by_descriptor : {false, true}) {
    plan.by_descriptor = by_descriptor;
    EXPECT_EQ(status_of([&] { plan.prune(nullptr, weights, strip); }), kInvalid);
    EXPECT_EQ(status_of([&] { plan.prune(weights, nullptr, strip); }), kInvalid);
    EXPECT_EQ(status_of([&] { plan.prune(weights, weights, static_cast<hipsparseLtPruneAlg_t>(3)); }), kUnsupported);
    EXPECT_EQ(status_of([&] { plan.check(nullptr, invalid); }), kInvalid);
    EXPECT_EQ(status_of([&] { plan.check(weights, nullptr); }), kInvalid);
    EXPECT_EQ(status_of([&] { plan.compress(nullptr, out); }), kInvalid);
    EXPECT_EQ(status_of([&] { plan.compress(weights, nullptr); }), kInvalid);
  }
  size_t size = 0;
  size_t scratch = 0;
  const auto op = operation(true);
  EXPECT_EQ(hipsparseLtSpMMACompressedSize(handle(), &plan.plan, nullptr, &scratch), kInvalid);
  EXPECT_EQ(hipsparseLtSpMMACompressedSize2(handle(), &plan.a, &size, nullptr), kInvalid);
  EXPECT_NEEDS_LIVE(&plan.matmul, hipsparseLtSpMMAPrune(handle(), it, weights, weights, strip, nullptr));
  EXPECT_NEEDS_LIVE(&plan.matmul, hipsparseLtSpMMAPruneCheck(handle(), it, weights, invalid, nullptr));
  EXPECT_NEEDS_LIVE(&plan.plan, hipsparseLtSpMMACompressedSize(handle(), it, &size, &scratch));
  EXPECT_NEEDS_LIVE(&plan.plan, hipsparseLtSpMMACompress(handle(), it, weights, out, nullptr, nullptr));
  const std::vector<std::function<hipsparseStatus_t(const hipsparseLtHandle_t*, const hipsparseLtMatDescriptor_t*)>>
      calls = {
          [&](auto* with, auto* matrix) {
            return hipsparseLtSpMMAPrune2(with, matrix, 1, op, weights, weights, strip, nullptr);
          },
          [&](auto* with, auto* matrix) {
            return hipsparseLtSpMMAPruneCheck2(with, matrix, 1, op, weights, invalid, nullptr);
          },
          [&](auto* with, auto* matrix) { return hipsparseLtSpMMACompressedSize2(with, matrix, &size, &scratch); },
          [&](auto* with, auto* matrix) {
            return hipsparseLtSpMMACompress2(with, matrix, 1, op, weights, out, nullptr, nullptr);
          },
      };
  for (const auto& call : calls) {
    EXPECT_NEEDS_LIVE(handle(), call(it, &plan.a));
    EXPECT_NEEDS_LIVE(&plan.a, call(handle(), it));
    EXPECT_EQ(call(handle(), &plan.b), kUnsupported);
  }
  EXPECT_EQ(hipsparseLtSpMMAPrune2(handle(), &plan.a, 1, HIPSPARSE_OPERATION_CONJUGATE_TRANSPOSE, weights, weights,
                                   strip, nullptr),
            kInvalid);
  // Read the other way, this matrix has a K of 10.
  const Plan narrow(ours(), linear_layer(Type::f16, 10, 16, 64));
  EXPECT_EQ(hipsparseLtSpMMACompress2(handle(), &narrow.a, 1, operation(false), weights, out, nullptr, nullptr),
            kUnsupported);
  EXPECT_TRUE(trial.run());
}

}  // namespace
}  // namespace clients
