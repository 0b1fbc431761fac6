// What the library does when memory runs out, and with sizes that no memory holds.
#include <omp.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <future>
#include <iostream>
#include <memory>
#include <utility>

#include "random_problem.hpp"

namespace clients {
namespace {

// Caps the address space where it stands, and takes all of the heap that is left.
class Shortage {
 public:
  Shortage() {
    getrlimit(RLIMIT_AS, &original_);
    std::ifstream("/proc/self/statm") >> cap_;
    cap_ *= getpagesize();
    ease(0);
    for (size_t bytes = 1 << 20; bytes >= sizeof(void*); bytes /= 2) {
      while (void* block = std::malloc(bytes)) *static_cast<void**>(block) = std::exchange(ballast_, block);
    }
  }
  Shortage(const Shortage&) = delete;
  Shortage& operator=(const Shortage&) = delete;
  ~Shortage() {
    setrlimit(RLIMIT_AS, &original_);
    while (ballast_ != nullptr) std::free(std::exchange(ballast_, *static_cast<void**>(ballast_)));
  }

  void ease(size_t bytes) {
    const rlimit limit{cap_ += bytes, original_.rlim_max};
    setrlimit(RLIMIT_AS, &limit);
  }

 private:
  rlimit original_{};
  rlim_t cap_ = 0;
  void* ballast_ = nullptr;
};

void expect(bool holds, const char* what) {
  if (holds) return;
  std::cerr << "Not so: " << what << '\n';
  std::_Exit(EXIT_FAILURE);
}

[[noreturn]] void run_short_of_memory() {
  Problem problem = linear_layer(Type::f16, 131072, 8, 32);
  set_outputs(problem, {Type::f32, Type::f32});
  problem.beta = 1;
  // On another thread, so that this one has neither scratch memory nor a team yet.
  const auto trial = std::async(std::launch::async, [&] {
                       omp_set_num_threads(1);
                       return std::make_unique<Trial>(problem);
                     }).get();
  omp_set_num_threads(8);
  Plan& plan = trial->plan;
  const Arguments with = trial->arguments();
  const auto call = [&](auto function, const void* c) {
    return function(handle(), &plan.plan, with.alpha, with.compressed, with.dense, with.beta, c, with.d, with.workspace,
                    nullptr, 0);
  };
  const auto overflow = [&] {
    return hipsparseLtDenseDescriptorInit(handle(), &plan.b, 8, INT32_MAX, INT64_MAX / 512, 16, HIP_R_16F,
                                          HIPSPARSE_ORDER_COL);
  };
  const int batches = INT32_MAX;
  setenv("HIPSPARSELT_LOG_MASK", "4", 1);
  setenv("HIPSPARSELT_LOG_FILE", "/proc/self/no/such/folder", 1);
  unsetenv("HIPSPARSELT_LOG_LEVEL");
  hipsparseLtHandle_t own = *handle();
  {
    Shortage shortage;
    expect(call(hipsparseLtMatmul, with.c) == HIPSPARSE_STATUS_ALLOC_FAILED, "a product with no memory fails");
    expect(overflow() != kOk && hipsparseLtInit(&own) != kOk, "bad input is refused with no memory for the reason");
    expect(hipsparseLtMatmulPlanInit(&own, &plan.plan, &plan.matmul, &plan.selection) == kOk, "planning needs none");

    shortage.ease(3500 << 10);  // for one thread's scratch, but no stack and no second D
    expect(overflow() == kInvalid, "a size that overflows is refused");
    expect(hipsparseLtInit(&own) == kInvalid, "an unwritable log is refused");
    expect(hipsparseLtMatDescSetAttribute(&own, &plan.c, HIPSPARSELT_MAT_NUM_BATCHES, &batches, 4) == kOk,
           "describing petabytes needs no memory");
    expect(call(hipsparseLtMatmulSearch, with.d) == HIPSPARSE_STATUS_ALLOC_FAILED, "a search that copies D fails");
    expect(call(hipsparseLtMatmul, with.c) == kOk, "a product runs without its team");
  }
  expect(trial->verify(), "that product is right");
  trial->d.poison();
  expect(call(hipsparseLtMatmulSearch, with.c) == kOk && trial->verify(), "the objects work once memory is back");
  std::_Exit(EXIT_SUCCESS);
}

TEST(smoke_limits, UnderAMemoryCapEachFailureIsAStatusAndTheObjectsStayUsable) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer cannot run under a cap";
#endif
  if (!device().is_cpu()) GTEST_SKIP() << "a GPU's runtime cannot run under a cap";
  testing::GTEST_FLAG(death_test_style) = "threadsafe";
  EXPECT_EXIT(run_short_of_memory(), testing::ExitedWithCode(EXIT_SUCCESS), "");
}

int64_t draw_extreme() {
  const int64_t power = int64_t{1} << draw_from<int>({31, 0, 3, 7, 12, 16, 24, 30});
  return std::clamp<int64_t>(power + draw_from<int>({0, -1, 1, -8, -127}), 1, INT32_MAX);
}

TEST(quick_property, ExtremeSizes) {
  SKIP_ON_CUSPARSELT("its limits are cuSPARSELt's");
  check_property([] {
    Problem problem = draw_problem(1 << 20);
    problem.m = draw_extreme();
    problem.n = draw_extreme();
    problem.k = std::max<int64_t>(8, draw_extreme() / 8 * 8);
    problem.batches = one_in(2) ? static_cast<int>(draw_extreme()) : 1;
    note(describe(problem));
    double largest = 0;
    for (const Layout& layout : {problem.a_layout(), problem.b_layout(), problem.c_layout(), problem.d_layout()}) {
      const double padded = 1.0 * round_up(layout.ld, 256) * round_up(layout.outer(), 256);
      largest = std::max(largest, padded * layout.batches * info(layout.type).bytes);
    }
    const hipsparseStatus_t status = status_of([&] {
      Plan plan(ours(), problem);
      const Layout lines = problem.sparse_lines();
      const double values = 0.5 * lines.rows * lines.columns * lines.distinct_batches() * info(lines.type).bytes;
      require_that(plan.compressed_bytes() > values && plan.compressed_bytes() <= largest,
                   "the compressed size wrapped");
      const auto id = static_cast<int>(draw_below(plan.get(HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID)));
      plan.set(HIPSPARSELT_MATMUL_ALG_CONFIG_ID, id);
      plan.set(HIPSPARSELT_MATMUL_SPLIT_K, static_cast<int>(draw_extreme()));
      require_that(plan.workspace_bytes() <= INT64_MAX, "the workspace's size wrapped");
      // No device comes near 10^16 operations a second.
      const double seconds = plan.info().modelledSeconds;
      require_that(seconds > 1e-16 * problem.m * problem.n * problem.k * problem.batches, "the model wrapped");
    });
    // A GPU may also refuse more work than one launch can number.
    const bool may_refuse = status == kInvalid ? largest >= 0x1p62 : status == kUnsupported && largest >= 0x1p37;
    const bool overflows_i32 = problem.input == Type::i8 && problem.k >= 262144;
    require_that(status == kOk ? !overflows_i32 : may_refuse || (overflows_i32 && status == kUnsupported),
                 hipsparseLtGetErrorName(status));
  });
}

}  // namespace
}  // namespace clients
