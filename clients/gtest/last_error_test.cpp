// hipsparseLtExtGetLastErrorString.
#include <pthread.h>

#include <thread>

#include "harness.hpp"

namespace clients {
namespace {

constexpr const char* kInitError = "hipsparseLtInit: the handle is NULL";

TEST(smoke_last_error, IsTheCallingThreadsLastFailure) {
  int version = 0;
  ASSERT_EQ(hipsparseLtInit(nullptr), kInvalid);
  ASSERT_EQ(hipsparseLtGetVersion(handle(), &version), kOk);
  std::thread([] {
    EXPECT_STREQ(hipsparseLtExtGetLastErrorString(), "");
    hipsparseLtInit(nullptr);
    hipsparseLtMatmulPlanDestroy(nullptr);
    EXPECT_STREQ(hipsparseLtExtGetLastErrorString(), "hipsparseLtMatmulPlanDestroy: the plan is NULL");
  }).join();
  EXPECT_STREQ(hipsparseLtExtGetLastErrorString(), kInitError);
}

TEST(smoke_last_error, NamesTheParameterItsValueAndWhatWasExpected) {
  hipsparseLtMatDescriptor_t matrix;
  ASSERT_EQ(hipsparseLtDenseDescriptorInit(handle(), &matrix, 32, 16, 24, 16, HIP_R_16F, HIPSPARSE_ORDER_COL),
            kInvalid);
  EXPECT_STREQ(hipsparseLtExtGetLastErrorString(),
               "hipsparseLtDenseDescriptorInit: ld is 24; expected at least 32, which is rows, in column order");
}

TEST(smoke_last_error, WorksInADestructorAtThreadExit) {
  hipsparseLtInit(nullptr);  // the library's key is then the older one, and is destroyed first
  pthread_key_t key = 0;
  ASSERT_EQ(pthread_key_create(&key,
                               [](void* message) {
                                 hipsparseLtInit(nullptr);
                                 *static_cast<std::string*>(message) = hipsparseLtExtGetLastErrorString();
                               }),
            0);
  std::string message;
  std::thread([&] {
    hipsparseLtMatmulPlanDestroy(nullptr);
    pthread_setspecific(key, &message);
  }).join();
  pthread_key_delete(key);
  EXPECT_EQ(message, kInitError);
}

}  // namespace
}  // namespace clients
