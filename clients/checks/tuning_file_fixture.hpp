// The fixture of the tuning file's tests: a temporary file and log, and a scripted device.
#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <functional>
#include <sstream>

#include "checks/planned.hpp"

namespace hipsparselt::scripted {

namespace fs = std::filesystem;

inline constexpr Pair kModelled{0, 1};
inline constexpr Pair kFastest{1, 2};
inline constexpr Pair kFastestConfiguration{3, 2};

inline std::string contents_of(const fs::path& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

// What release 0.2 wrote for kFastest, at 64 columns and then at 8. Every later release must read it.
inline std::string golden() { return contents_of(GOLDEN_DIRECTORY "/tuning-1.txt"); }

inline bool is_saved(int columns) {
  const Planned product(columns);
  hipsparseLtExtPlanInfo_t info;
  ok(hipsparseLtExtGetPlanInfo(&product.handle, &product.plan, &info));
  return info.fromTuningFile != 0;
}

inline pid_t start_process(const std::function<void()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    body();
    _exit(0);
  }
  return child;
}

inline int status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

class TuningFile : public testing::Test {
 protected:
  void SetUp() override {
    fs::create_directory(folder);
    setenv("HIPSPARSELT_TUNING_FILE", path.c_str(), 1);
    setenv("HIPSPARSELT_LOG_FILE", log_path.c_str(), 1);
    setenv("HIPSPARSELT_LOG_MASK", "5", 1);
  }
  void TearDown() override {
    for (const char* name : {"HIPSPARSELT_TUNING_FILE", "HIPSPARSELT_LOG_FILE", "HIPSPARSELT_LOG_MASK"}) unsetenv(name);
    const Planned forgets_them;
    fs::remove_all(folder);
  }

  // Under a new name each time, since two writes within a tick of the clock can look alike.
  void write(const std::string& text) {
    path += "+";
    setenv("HIPSPARSELT_TUNING_FILE", path.c_str(), 1);
    std::ofstream(path) << text;
    fs::remove(log_path);
  }
  [[nodiscard]] testing::AssertionResult logged(const std::string& part) const {
    const std::string log = contents_of(log_path);
    return testing::AssertionResult(log.find(part) != std::string::npos) << "the log is: " << log;
  }
  [[nodiscard]] Pair runs(int columns = kEdge) const { return Planned(columns).multiply(*device); }

  ScriptedDevice* device = &use_device({{{1}, {9}}, {{2, 2.2}, {8, 1}}});
  fs::path folder = concat(testing::TempDir(), "hipsparselt-tuning-", getpid());
  fs::path path = folder / "tuning";
  fs::path log_path = folder / "log";
};

}  // namespace hipsparselt::scripted
