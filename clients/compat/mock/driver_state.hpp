// What a test can see and change of the stand-in for NVIDIA's driver.
#pragma once

#include <atomic>
#include <cstdint>

struct MockDriverState {
  // The one stream of a green context, whose SMs cannot hold a cluster of more than two blocks.
  static constexpr uintptr_t kGreenStream = 0x600d;
  static constexpr int kGreenSmCount = 16;
  static constexpr int kGreenMaxClusterSize = 2;

  std::atomic<bool> is_out_of_memory;  // loading a kernel fails, and its library keeps failing afterwards
  std::atomic<int> live_library_count;
  std::atomic<int> capture_count;
  std::atomic<int> last_cluster_size;
};

extern "C" MockDriverState mock_driver_state;
