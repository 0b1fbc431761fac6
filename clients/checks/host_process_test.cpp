// What fork, dlclose and threads do to the library, in a program that has no OpenMP runtime and loads it with dlopen.
// Each test runs in a child process, so it makes that process's first call.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <hipsparselt/hipsparselt-ext.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <functional>
#include <thread>
#include <vector>

#define CALL(function, ...) reinterpret_cast<decltype(&(function))>(dlsym(library_, #function))(__VA_ARGS__)

namespace {

using namespace std::chrono_literals;

// Returns the child's wait status, which is 0 if `body` added no failure.
int run_in_child(const std::function<void()>& body, unsigned timeout_seconds = 20) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    alarm(timeout_seconds);
    body();
    std::fflush(stdout);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

int count_threads() { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); }

// A library, a handle, and a matrix that is large enough to be pruned on several threads.
class Client {
 public:
  Client() = default;
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() { dlclose(library_); }

  void initialize() { EXPECT_EQ(CALL(hipsparseLtInit, &handle_), HIPSPARSE_STATUS_SUCCESS); }

  int get_compute_units() {
    hipsparseLtExtDeviceInfo_t info;
    EXPECT_EQ(CALL(hipsparseLtExtGetDeviceInfo, &handle_, &info), HIPSPARSE_STATUS_SUCCESS);
    return info.computeUnits;
  }

  hipsparseStatus_t prune() {
    hipsparseLtMatDescriptor_t matrix;
    CALL(hipsparseLtStructuredDescriptorInit, &handle_, &matrix, kSize, kSize, kSize, 16, HIP_R_8I, HIPSPARSE_ORDER_ROW,
         HIPSPARSELT_SPARSITY_50_PERCENT);
    return CALL(hipsparseLtSpMMAPrune2, &handle_, &matrix, 1, HIPSPARSE_OPERATION_NON_TRANSPOSE, groups_.data(),
                groups_.data(), HIPSPARSELT_PRUNE_SPMMA_STRIP, nullptr);
  }

  void fill() { groups_.assign(kSize * kSize / 4, 0x04030201); }
  [[nodiscard]] bool is_pruned() const { return std::ranges::count(groups_, 0x04030000U) == std::ssize(groups_); }

  void expect_pruning() {
    initialize();
    fill();
    EXPECT_EQ(prune(), HIPSPARSE_STATUS_SUCCESS);
    EXPECT_TRUE(is_pruned());
  }

 private:
  static constexpr int kSize = 2048;

  void* library_ = dlopen(LIBRARY_PATH, RTLD_NOW);
  hipsparseLtHandle_t handle_{};
  std::vector<uint32_t> groups_;
};

class HostProcess : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* name : {"HIPSPARSELT_BACKEND", "OMP_THREAD_LIMIT", "OMP_WAIT_POLICY"}) unsetenv(name);
    for (const char* name : {"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"}) setenv(name, "-1", 1);
    setenv("OMP_NUM_THREADS", "3", 1);
  }
};

// Without a GPU runtime, whose threads would be counted too.
class HostThreads : public HostProcess {
 protected:
  void SetUp() override {
    if (!HAS_THREADS) GTEST_SKIP() << "HIPSPARSELT_ENABLE_OPENMP is off";
    HostProcess::SetUp();
    setenv("HIPSPARSELT_BACKEND", "cpu", 1);
  }
};

// Forks while another thread repeats `call`, from the first time on. Each child makes the same call.
void expect_fork_during(const std::function<void(Client&)>& call, int process_count, int fork_count) {
  const auto fork_repeatedly = [&](int process) {
    Client client;
    const std::jthread caller([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) call(client);
    });
    std::this_thread::sleep_for(process * 10us);
    for (int index = 0; index < fork_count; ++index) {
      ASSERT_EQ(run_in_child([&] { call(*std::make_unique<Client>()); }, 10), 0) << "fork " << index;
    }
  };
  for (int process = 0; process < process_count; ++process) {
    ASSERT_EQ(run_in_child([&] { fork_repeatedly(process); }, 120), 0) << "process " << process;
  }
}

TEST_F(HostProcess, ForkDuringInit) { expect_fork_during(&Client::initialize, 1, 500); }

TEST_F(HostProcess, ForkDuringFirstInit) { expect_fork_during(&Client::initialize, 50, 2); }

TEST_F(HostProcess, ForkDuringInitWithLogAndMarkers) {
  setenv("HIPSPARSELT_LOG_LEVEL", "5", 1);
  setenv("HIPSPARSELT_LOG_FILE", "/dev/null", 1);
  setenv("HIPSPARSELT_ENABLE_MARKER", "1", 1);
  expect_fork_during(&Client::initialize, 30, 10);
  for (const char* name : {"HIPSPARSELT_LOG_LEVEL", "HIPSPARSELT_LOG_FILE", "HIPSPARSELT_ENABLE_MARKER"})
    unsetenv(name);
}

TEST_F(HostThreads, ForkDuringThreadedCall) { expect_fork_during(&Client::expect_pruning, 5, 4); }

TEST_F(HostThreads, DlcloseAfterThreadedCall) {
  const auto body = [] {
    for (int cycle = 0; cycle < 5; ++cycle) {
      {
        Client client;
        client.expect_pruning();
        client.prune();  // the workers are still polling when it returns
      }
      std::this_thread::sleep_for(10ms);
    }
    EXPECT_EQ(count_threads(), 3);
  };
  EXPECT_EQ(run_in_child(body), 0);
}

void expect_thread_count(int expected) {
  Client client;
  client.expect_pruning();
  EXPECT_EQ(count_threads(), expected);
  EXPECT_EQ(client.get_compute_units(), expected);
}

TEST_F(HostThreads, ChildStartsItsOwnWorkers) {
  const auto body = [] {
    expect_thread_count(3);
    EXPECT_EQ(run_in_child([] { expect_thread_count(3); }), 0);
    expect_thread_count(3);
  };
  EXPECT_EQ(run_in_child(body), 0);
}

TEST_F(HostThreads, VariablesSetTheThreadCount) {
  setenv("OMP_THREAD_LIMIT", "4", 1);
  for (const auto& [text, expected] : {std::pair{"1", 1}, {" 2 ", 2}, {"3,2", 3}, {"9", 4}}) {
    setenv("OMP_NUM_THREADS", text, 1);
    EXPECT_EQ(run_in_child([count = expected] { expect_thread_count(count); }), 0) << text;
  }
}

TEST_F(HostThreads, DefaultFollowsTheAffinityMask) {
  const auto body = [] {
    cpu_set_t mask{};
    CPU_SET(sched_getcpu(), &mask);
    ASSERT_EQ(sched_setaffinity(0, sizeof mask, &mask), 0);
    expect_thread_count(1);
  };
  for (const char* invalid : {"", "0", "many"}) {
    setenv("OMP_NUM_THREADS", invalid, 1);
    EXPECT_EQ(run_in_child(body), 0) << invalid;
  }
}

TEST_F(HostThreads, WorkersEndWithTheirCaller) {
  const auto body = [] {
    std::vector<std::jthread> callers(4);
    for (std::jthread& caller : callers) caller = std::jthread([] { Client().expect_pruning(); });
    callers.clear();
    while (count_threads() > 1) std::this_thread::sleep_for(1ms);  // /proc lags behind join
  };
  EXPECT_EQ(run_in_child(body), 0);
}

// The limits pass the point where a worker's stack fits and nothing else does.
TEST_F(HostThreads, WorkerThatCannotStartIsOmitted) {
  constexpr size_t kStackBytes = 256 << 10;
  const auto prune_with_headroom = [](size_t headroom_bytes) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kStackBytes);
    pthread_setattr_default_np(&attributes);
    Client client;
    client.initialize();
    client.fill();
    size_t page_count = 0;
    std::ifstream("/proc/self/statm") >> page_count;
    const rlimit limit{page_count * getpagesize() + headroom_bytes, RLIM_INFINITY};
    setrlimit(RLIMIT_AS, &limit);
    _exit(client.prune() == HIPSPARSE_STATUS_SUCCESS && client.is_pruned() ? 0 : 1);
  };
  constexpr size_t kScratchBytes = 3 << 20;
  for (size_t bytes = kStackBytes - (16 << 10); bytes < kStackBytes + (256 << 10); bytes += 4 << 10) {
    ASSERT_EQ(run_in_child([&] { prune_with_headroom(kScratchBytes + bytes); }), 0) << bytes;
  }
}

// The program's own OpenMP runtime, loaded as a Python extension module would load it.
class OpenMp {
 public:
  void set_thread_count(int count) const {
    reinterpret_cast<void (*)(int)>(dlsym(library_, "omp_set_num_threads"))(count);
  }
  void run_parallel(void (*body)(void*)) const {
    reinterpret_cast<void (*)(void (*)(void*), void*, unsigned, unsigned)>(dlsym(library_, "GOMP_parallel"))(
        body, nullptr, 2, 0);
  }

 private:
  void* library_ = dlopen("libgomp.so.1", RTLD_NOW | RTLD_LOCAL);
};

TEST_F(HostThreads, ForkAfterTheProgramsParallelRegion) {
  const auto body = [] {
    OpenMp().run_parallel([](void* /*data*/) {});
    EXPECT_EQ(run_in_child([] { expect_thread_count(3); }, 10), 0);
  };
  EXPECT_EQ(run_in_child(body), 0);
}

TEST_F(HostThreads, OmpSetNumThreadsApplies) {
  const auto body = [] {
    OpenMp().set_thread_count(5);
    expect_thread_count(5);
  };
  EXPECT_EQ(run_in_child(body), 0);
}

TEST_F(HostThreads, CallInParallelRegionStartsNoWorker) {
  const auto body = [] {
    OpenMp().run_parallel([](void* /*data*/) {
      Client().expect_pruning();
      EXPECT_EQ(count_threads(), 2);
    });
  };
  EXPECT_EQ(run_in_child(body), 0);
}

TEST_F(HostThreads, WorkersDoNotInheritABoundCallersCpu) {
  const auto body = [] {
    cpu_set_t expected;
    sched_getaffinity(0, sizeof expected, &expected);
    setenv("OMP_PROC_BIND", "true", 1);
    const OpenMp binds_this_thread;
    expect_thread_count(3);
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
      const pid_t thread = std::stoi(task.path().filename());
      cpu_set_t mask;
      sched_getaffinity(thread, sizeof mask, &mask);
      EXPECT_EQ(CPU_COUNT(&mask), thread == getpid() ? 1 : CPU_COUNT(&expected));
    }
  };
  EXPECT_EQ(run_in_child(body), 0);
}

}  // namespace
