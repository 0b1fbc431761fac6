// The tuning file under concurrent and killed writers, fork, a full disk and failing allocations.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "checks/tuning_file_fixture.hpp"
#include "tuning/shared_file.hpp"

namespace hipsparselt::scripted {
namespace {

TEST_F(TuningFile, ManyWritersLoseNothingWhileOthersAreKilled) {
  constexpr int kWriters = 8;
  constexpr int kEach = 8;
  std::vector<pid_t> writers(kWriters);
  for (int writer = 0; writer < kWriters; ++writer) {
    writers[writer] = start_process([=] {
      for (int i = 1; i <= kEach; ++i) Planned(writer * kEach + i).search();
    });
  }
  for (int victim = 0; victim < 20; ++victim) {
    const pid_t child = start_process([] {
      while (true) Planned().search();
    });
    usleep(300 * victim);
    kill(child, SIGKILL);
    EXPECT_EQ(WTERMSIG(status_of(child)), SIGKILL);
  }
  for (const pid_t writer : writers) EXPECT_EQ(status_of(writer), 0);
  for (int columns = 1; columns <= kWriters * kEach; ++columns) EXPECT_TRUE(is_saved(columns)) << columns;
  EXPECT_EQ(std::ranges::count(contents_of(path), '\n'), 1 + kWriters * kEach);
  EXPECT_EQ(contents_of(log_path), "");
}

TEST_F(TuningFile, AWriterGivesUpOnALockThatIsNeverReleased) {
  write(golden());
  const int holder = open(path.c_str(), O_RDONLY);
  ASSERT_EQ(flock(holder, LOCK_SH), 0);
  EXPECT_THROW(tuning::LockedFile(path, std::chrono::milliseconds(20)), std::system_error);
  EXPECT_EQ(runs(), kFastest);
  close(holder);
}

TEST_F(TuningFile, AChildForkedWhileAnotherThreadReadsOrLogsCanUseTheLibrary) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the sanitizer's own allocator may be locked in such a child";
#endif
  std::string text;
  for (int i = 0; i < 500; ++i) text += golden();
  write(text);
  setenv("HIPSPARSELT_LOG_MASK", "16", 1);
  const std::jthread reader([&](const std::stop_token& stop) {
    for (hipsparseLtHandle_t handle; !stop.stop_requested(); hipsparseLtInit(&handle))
      std::ofstream(path, std::ios::app) << '\n';
  });
  for (int i = 0; i < 20; ++i) {
    ASSERT_EQ(status_of(start_process([] {
                alarm(20);
                hipsparseLtHandle_t handle;
                _exit(hipsparseLtInit(&handle));
              })),
              0);
  }
}

// A limit on the size of files stops a writer half way, as a full disk would.
TEST_F(TuningFile, AWriteThatStopsHalfWayLosesNothing) {
  for (const sighandler_t handler : {SIG_DFL, SIG_IGN}) {
    write(golden());
    const int status = status_of(start_process([=] {
      const rlimit no_core{0, 0};
      const rlimit size{golden().size() + 20, RLIM_INFINITY};
      setrlimit(RLIMIT_CORE, &no_core);
      setrlimit(RLIMIT_FSIZE, &size);
      std::signal(SIGXFSZ, handler);
      Planned(16).search();
    }));
    EXPECT_EQ(status, 0);
    EXPECT_TRUE(logged("cannot write it"));
    EXPECT_EQ(contents_of(path), golden());
    Planned(16).search();
    EXPECT_TRUE(is_saved(kEdge) && is_saved(8) && is_saved(16));
  }
}

TEST_F(TuningFile, AnyAllocationMayFail) {
  setenv("HIPSPARSELT_LOG_MASK", "0", 1);  // so that only the tuning file makes hipsparseLtInit allocate
  bool reached = true;
  for (size_t failing = 1; reached; ++failing) {
    write(golden());
    Planned product(16);
    write(golden());
    device->launches = {};
    const size_t number = heap_allocations() + failing;
    fail_heap_allocation(number);
    ok(hipsparseLtInit(&product.handle));
    const hipsparseStatus_t status = product.call(hipsparseLtMatmulSearch);
    reached = heap_allocations() >= number;
    fail_heap_allocation(0);
    if (status != HIPSPARSE_STATUS_SUCCESS) {
      EXPECT_EQ(status, HIPSPARSE_STATUS_ALLOC_FAILED);
      EXPECT_EQ(product.selected(), Pair(0, 1));
    }
    EXPECT_EQ(device->live_allocations, 0);
    EXPECT_EQ(product.search(), kFastestConfiguration);
    ASSERT_TRUE(is_saved(kEdge) && is_saved(8)) << "allocation " << failing;
    fs::remove(std::exchange(path, folder / concat(failing)));
  }
}

}  // namespace
}  // namespace hipsparselt::scripted
