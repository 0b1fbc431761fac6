// Memory, streams, events and graphs of whichever backend is active: the host's, the CUDA driver's or HIP's.
#pragma once

#include <hipsparselt/hipsparselt.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string_view>

namespace clients {

using Stream = hipStream_t;

// A call to the GPU's runtime failed. After a kernel's fault, so does every later one in the process.
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A stream that does not wait for the default one, or null on the CPU.
using OwnedStream = std::shared_ptr<std::remove_pointer_t<Stream>>;
// Puts recorded work on a stream.
using Replay = std::function<void(Stream)>;

class Runtime {
 public:
  enum class Direction : uint8_t { to_device = 1, to_host = 2, on_device = 3 };

  Runtime() = default;
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  virtual ~Runtime() = default;

  // Aligned to 256 bytes.
  [[nodiscard]] virtual void* allocate(size_t bytes, bool managed) const = 0;
  virtual void release(void* memory) const noexcept = 0;

  // These two are ordered on the stream, and may return before the work is done.
  virtual void copy(void* to, const void* from, size_t bytes, Direction direction, Stream stream) const = 0;
  virtual void fill(void* to, uint8_t byte, size_t bytes, Stream stream) const = 0;

  [[nodiscard]] virtual OwnedStream create_stream() const = 0;
  virtual void synchronize(Stream stream) const = 0;

  // Captures what `enqueue` puts on the stream into a graph. A strict capture fails on any call that could wait.
  [[nodiscard]] virtual Replay capture(Stream stream, const Replay& enqueue, bool strict) const = 0;
  // The device's seconds for what `enqueue` puts on the stream.
  [[nodiscard]] virtual double time(Stream stream, const Replay& enqueue) const = 0;
  // Work of no use, such as a model has between its products: one small kernel that writes `kUnrelatedBytes`.
  virtual void launch_unrelated_kernel(void* memory, Stream stream) const { fill(memory, 0, kUnrelatedBytes, stream); }

  static constexpr size_t kUnrelatedBytes = 32768;
};

// Opens the runtime of the backend with that name, and makes the device current on this thread.
void open_runtime(std::string_view backend, int device);
const Runtime& runtime();

// The host clock's seconds for a call.
double host_seconds(const std::function<void()>& call);

}  // namespace clients
