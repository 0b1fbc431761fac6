#include "emulator/runtime.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string>

namespace emulator {
namespace {

std::vector<const Chip*> listed_devices() {
  const char* setting = std::getenv("HIPSPARSELT_EMULATOR_ARCH");
  std::istringstream list(setting != nullptr && *setting != '\0' ? setting : "gfx942");
  std::vector<const Chip*> devices;
  for (std::string arch; std::getline(list, arch, ',');) {
    const auto* chip = std::ranges::find(kChips, arch, &Chip::arch);
    if (chip == kChips.end()) {
      // Showing no device would send a test run to the CPU backend, where it would pass.
      std::fprintf(stderr, "emulator: HIPSPARSELT_EMULATOR_ARCH names '%s'; there are:", arch.c_str());
      for (const Chip& known : kChips) std::fprintf(stderr, " %s", std::string(known.arch).c_str());
      std::fputc('\n', stderr);
      std::_Exit(EXIT_FAILURE);
    }
    devices.push_back(chip);
  }
  return devices;
}

}  // namespace

const Chip& Runtime::chip(int device) const {
  require(device >= 0 && device < std::ssize(devices), hipErrorInvalidDevice, "there is no such device");
  return *devices[device];
}

void Runtime::check(Stream* stream) const {
  const auto holds_null_stream = [](const Stream* other) { return other->blocking && other->capture; };
  require(stream == nullptr || streams.contains(stream), hipErrorInvalidHandle, "there is no such stream");
  require(stream != nullptr || std::ranges::none_of(streams, holds_null_stream), hipErrorStreamCaptureImplicit,
          "the null stream would wait for one that is being captured");
}

void Runtime::submit(Stream* stream, const std::function<void()>& work) const {
  check(stream);
  if (stream != nullptr && stream->capture) {
    stream->capture->push_back(work);
  } else {
    work();
  }
}

void Runtime::require_no_capture() const {
  const auto forbids = [](const Stream* stream) { return stream->capture && stream->capture_mode != capture_relaxed; };
  require(this_thread.capture_mode == capture_relaxed || std::ranges::none_of(streams, forbids),
          hipErrorStreamCaptureUnsupported, "it is not allowed while a stream is being captured");
}

Status call(const char* name, const std::function<void(Runtime&)>& body) {
  static std::mutex mutex;
  static Runtime& runtime = *new Runtime{listed_devices(), {}, {}, {}};
  const std::scoped_lock lock(mutex);
  try {
    body(runtime);
    return hipSuccess;
  } catch (const std::exception& exception) {
    std::fprintf(stderr, "emulator: %s: %s\n", name, exception.what());
    const auto* error = dynamic_cast<const Error*>(&exception);
    return this_thread.last_error = error != nullptr ? error->status() : hipErrorLaunchFailure;
  }
}

Status describe_device(void* properties, int device, const PropertyOffsets& offsets) {
  return call("hipGetDeviceProperties", [&](Runtime& runtime) {
    const Chip& chip = runtime.chip(device);
    auto* bytes = static_cast<char*>(std::memset(properties, 0, offsets.size));
    const auto put = [&](size_t offset, auto value) { std::memcpy(bytes + offset, &value, sizeof value); };
    ("Emulated " + std::string(chip.arch)).copy(bytes, std::string::npos);
    (std::string(chip.arch) + std::string(chip.features)).copy(bytes + offsets.arch, std::string::npos);
    put(offsets.global_memory, size_t{16} << 30);
    put(offsets.lds, static_cast<size_t>(chip.lds_bytes));
    put(offsets.wave, chip.lanes);
    put(offsets.most_threads, kMostThreads);
    put(offsets.major, std::array{chip.major, chip.minor});
    put(offsets.compute_units, chip.compute_units);
  });
}

}  // namespace emulator
