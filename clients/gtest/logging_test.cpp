// The logging variables. The library reads them whenever a handle is made.
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "harness.hpp"
#include "log_capture.hpp"

namespace clients {
namespace {

bool has(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

// What a product and a refused descriptor write to stderr.
std::string stderr_with(const LogVariables& variables) {
  testing::internal::CaptureStderr();
  const LogVariables before = set_log_variables(variables);
  EXPECT_TRUE(Trial(linear_layer(Type::f16, 32, 16, 64)).run());
  hipsparseLtMatDescriptor_t matrix;
  EXPECT_EQ(hipsparseLtDenseDescriptorInit(handle(), &matrix, 123, 8, 45, 16, HIP_R_16F, HIPSPARSE_ORDER_COL),
            kInvalid);
  std::string text = testing::internal::GetCapturedStderr();
  set_log_variables(before);
  return text;
}

TEST(smoke_logging, SilentUnlessAsked) {
  EXPECT_EQ(stderr_with({}), "");
  for (const char* level : {"0", "6", "-1", "loud"}) EXPECT_EQ(stderr_with({{"LEVEL", level}}), "") << level;
}

TEST(smoke_logging, ARefusalGivesItsReasonAtLevelOne) {
  const std::string text = stderr_with({{"LEVEL", "1"}});
  const char* pattern = R"(\[????-??-?? ??:??:??\]\[HIPSPARSELT\]\[*\]\[Error\]\[hipsparseLtDenseDescriptorInit\]*45*)";
  EXPECT_EQ(fnmatch(pattern, text.c_str(), 0), 0) << text;
  EXPECT_FALSE(has(text, "[Trace]")) << text;
}

TEST(smoke_logging, LevelsAreCumulative) {
  const std::string traced = stderr_with({{"LEVEL", "2"}});
  EXPECT_TRUE(has(traced, "[Error]") && has(traced, "[Trace][hipsparseLtMatmul]") && !has(traced, "[Api]")) << traced;
  EXPECT_TRUE(has(stderr_with({{"LEVEL", "5"}}), "[Api][hipsparseLtMatmulPlanInit]"));
}

TEST(smoke_logging, TheMaskAppliesOnlyWithoutALevel) {
  for (const char* mask : {"16", "0x10", "020"}) {
    const std::string text = stderr_with({{"MASK", mask}});
    EXPECT_TRUE(has(text, "[Api]") && !has(text, "[Error]")) << text;
  }
  EXPECT_EQ(stderr_with({{"LEVEL", "0"}, {"MASK", "31"}}), "");
}

TEST(smoke_logging, AFileIsNamedByTheProcessAndNeverTruncated) {
  const std::string stem = testing::TempDir() + "hipsparselt-test-";
  const std::string path = stem + std::to_string(getpid()) + ".log";
  std::filesystem::remove(path);
  for (int twice = 0; twice < 2; ++twice) EXPECT_EQ(stderr_with({{"LEVEL", "1"}, {"FILE", stem + "%i.log"}}), "");
  std::ifstream file(path);
  int errors = 0;
  for (std::string line; std::getline(file, line);) errors += has(line, "[Error]") ? 1 : 0;
  EXPECT_EQ(errors, 2);
  std::filesystem::remove(path);
}

TEST(smoke_logging, AFileThatCannotBeOpenedFailsInitAtOnceAndHarmsNoObject) {
  const std::string pipe = testing::TempDir() + "hipsparselt-test-pipe-" + std::to_string(getpid());
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  Trial trial(small_problem());
  const LogVariables before = set_log_variables({{"LEVEL", "1"}});
  for (const std::string& path : {pipe, pipe + "/below", testing::TempDir(), std::string(5000, '/') + "log"}) {
    setenv("HIPSPARSELT_LOG_FILE", path.c_str(), 1);
    hipsparseLtHandle_t own;
    testing::internal::CaptureStderr();
    EXPECT_EQ(hipsparseLtInit(&own), kInvalid);
    EXPECT_TRUE(has(testing::internal::GetCapturedStderr(), "cannot be written"));
    EXPECT_TRUE(trial.run());
  }
  set_log_variables(before);
  EXPECT_EQ(stderr_with({{"FILE", pipe}}), "") << "with nothing to log, the file does not matter";
  std::filesystem::remove(pipe);
}

TEST(smoke_logging, LinesThatAFullDiskRefusesGoToStderr) {
  EXPECT_TRUE(has(stderr_with({{"LEVEL", "1"}, {"FILE", "/dev/full"}}), "[Error]"));
}

}  // namespace
}  // namespace clients
