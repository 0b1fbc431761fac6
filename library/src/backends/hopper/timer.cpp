#include "backends/hopper/timer.hpp"

#include <chrono>
#include <future>
#include <memory>
#include <type_traits>

#include "backends/hopper/driver.hpp"

namespace hipsparselt::hopper {
namespace {

constexpr const char* kAction = "time a kernel";
// A launch blocks when the stream's queue is full, so the stream must not wait for the last launch without a limit.
constexpr std::chrono::milliseconds kQueueingTimeout{10};

auto create_event() {
  CUevent event = nullptr;
  expect_success(driver().cuEventCreate(&event, CU_EVENT_DEFAULT), kAction);
  return std::unique_ptr<std::remove_pointer_t<CUevent>, CUresult (*)(CUevent)>(event, driver().cuEventDestroy);
}

// Later work on the stream starts when the promise is fulfilled or destroyed.
std::promise<void> block_stream(CUstream stream) {
  using Future = std::future<void>;
  std::promise<void> promise;
  auto future = std::make_unique<Future>(promise.get_future());
  const auto wait = [](void* owned) {
    std::unique_ptr<Future>(static_cast<Future*>(owned))->wait_for(kQueueingTimeout);
  };
  expect_success(driver().cuLaunchHostFunc(stream, wait, future.get()), kAction);
  std::ignore = future.release();
  return promise;
}

}  // namespace

double time_queued_work(Stream stream, const std::function<void(Stream)>& enqueue) {
  const Driver& cuda = driver();
  auto* const cuda_stream = static_cast<CUstream>(stream);
  const auto start = create_event();
  const auto stop = create_event();
  std::promise<void> queued = block_stream(cuda_stream);
  expect_success(cuda.cuEventRecord(start.get(), cuda_stream), kAction);
  enqueue(stream);
  expect_success(cuda.cuEventRecord(stop.get(), cuda_stream), kAction);
  queued.set_value();
  expect_success(cuda.cuStreamSynchronize(cuda_stream), kAction);
  float milliseconds = 0;
  expect_success(cuda.cuEventElapsedTime(&milliseconds, start.get(), stop.get()), kAction);
  return milliseconds * 1e-3;
}

}  // namespace hipsparselt::hopper
