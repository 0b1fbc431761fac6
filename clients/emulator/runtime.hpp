// The state behind the HIP calls. Work runs at once, under one lock, unless its stream is being captured.
#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "emulator/chip.hpp"
#include "emulator/code_object.hpp"
#include "emulator/error.hpp"
#include "emulator/memory.hpp"

#define EMULATOR_EXPORT extern "C" __attribute__((visibility("default")))

namespace emulator {

using Graph = std::vector<std::function<void()>>;

enum CaptureMode : int { capture_global, capture_thread_local, capture_relaxed };

struct Stream {
  int device;
  bool blocking;  // it waits for the null stream, and that for it
  std::optional<Graph> capture{};
  CaptureMode capture_mode = capture_global;
};

struct ThreadState {
  int device = 0;
  Status last_error = hipSuccess;
  CaptureMode capture_mode = capture_global;
};
inline thread_local ThreadState this_thread;

struct Runtime {
  std::vector<const Chip*> devices;  // as HIPSPARSELT_EMULATOR_ARCH lists them
  Memory memory;
  std::list<Module> modules;
  std::set<Stream*> streams;

  [[nodiscard]] const Chip& chip(int device) const;
  // Throws if the stream is unknown, or is the null stream while one that it waits for is being captured.
  void check(Stream* stream) const;
  void submit(Stream* stream, const std::function<void()>& work) const;
  // For calls that would spoil a capture.
  void require_no_capture() const;
};

// Runs a HIP call. A failure's reason goes to stderr.
Status call(const char* name, const std::function<void(Runtime&)>& body);

// Fills in the everyday fields of hipDeviceProp_t, whose layout changed in HIP 6.
struct PropertyOffsets {
  size_t size, global_memory, lds, wave, most_threads, major, compute_units, arch;
};
Status describe_device(void* properties, int device, const PropertyOffsets& offsets);

}  // namespace emulator
