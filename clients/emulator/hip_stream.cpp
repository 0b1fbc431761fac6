// HIP's calls for streams, events and captured graphs.
#include <chrono>
#include <utility>

#include "emulator/runtime.hpp"

using namespace emulator;

// The host's clock, so a time says nothing about a GPU.
using Event = std::optional<std::chrono::steady_clock::time_point>;

EMULATOR_EXPORT Status hipStreamCreateWithFlags(Stream** stream, unsigned non_blocking) {
  return call(__func__, [&](Runtime& runtime) {
    *stream = new Stream{this_thread.device, non_blocking == 0};
    runtime.streams.insert(*stream);
  });
}
EMULATOR_EXPORT Status hipStreamCreate(Stream** stream) { return hipStreamCreateWithFlags(stream, 0); }

EMULATOR_EXPORT Status hipStreamDestroy(Stream* stream) {
  return call(__func__, [&](Runtime& runtime) {
    require(runtime.streams.erase(stream) == 1, hipErrorInvalidHandle, "there is no such stream");
    delete stream;
  });
}

EMULATOR_EXPORT Status hipStreamSynchronize(Stream* stream) {
  return call(__func__, [&](Runtime& runtime) {
    runtime.check(stream);
    require(stream == nullptr || !stream->capture, hipErrorStreamCaptureUnsupported, "the stream is being captured");
  });
}

EMULATOR_EXPORT Status hipStreamWaitEvent(Stream* stream, Event* /*event*/, unsigned /*flags*/) {
  return call(__func__, [&](Runtime& runtime) { runtime.check(stream); });
}

EMULATOR_EXPORT Status hipEventCreate(Event** event) {
  return call(__func__, [&](Runtime& /*runtime*/) { *event = new Event; });
}
EMULATOR_EXPORT Status hipEventCreateWithFlags(Event** event, unsigned /*flags*/) { return hipEventCreate(event); }
EMULATOR_EXPORT Status hipEventSynchronize(Event* /*event*/) { return hipSuccess; }

EMULATOR_EXPORT Status hipEventDestroy(Event* event) {
  delete event;
  return hipSuccess;
}

EMULATOR_EXPORT Status hipEventRecord(Event* event, Stream* stream) {
  return call(__func__,
              [&](Runtime& runtime) { runtime.submit(stream, [=] { *event = std::chrono::steady_clock::now(); }); });
}

EMULATOR_EXPORT Status hipEventElapsedTime(float* milliseconds, const Event* start, const Event* stop) {
  return call(__func__, [&](Runtime& /*runtime*/) {
    require(*start && *stop, hipErrorInvalidHandle, "an event has not been recorded");
    *milliseconds = std::chrono::duration<float, std::milli>(**stop - **start).count();
  });
}

EMULATOR_EXPORT Status hipThreadExchangeStreamCaptureMode(CaptureMode* mode) {
  std::swap(*mode, this_thread.capture_mode);
  return hipSuccess;
}

EMULATOR_EXPORT Status hipStreamIsCapturing(Stream* stream, int* capturing) {
  return call(__func__, [&](Runtime& runtime) {
    runtime.check(stream);
    *capturing = stream != nullptr && stream->capture ? 1 : 0;
  });
}

EMULATOR_EXPORT Status hipStreamBeginCapture(Stream* stream, CaptureMode mode) {
  return call(__func__, [&](Runtime& runtime) {
    require(runtime.streams.contains(stream) && !stream->capture, hipErrorIllegalState,
            "that stream cannot be captured");
    stream->capture.emplace();
    stream->capture_mode = mode;
  });
}

EMULATOR_EXPORT Status hipStreamEndCapture(Stream* stream, Graph** graph) {
  return call(__func__, [&](Runtime& runtime) {
    require(runtime.streams.contains(stream) && stream->capture, hipErrorIllegalState,
            "that stream is not being captured");
    *graph = new Graph(*std::exchange(stream->capture, std::nullopt));
  });
}

EMULATOR_EXPORT Status hipGraphInstantiateWithFlags(Graph** instance, const Graph* graph, uint64_t /*flags*/) {
  return call(__func__, [&](Runtime& /*runtime*/) { *instance = new Graph(*graph); });
}

EMULATOR_EXPORT Status hipGraphLaunch(const Graph* instance, Stream* stream) {
  return call(__func__, [&](Runtime& runtime) {
    for (const auto& work : *instance) runtime.submit(stream, work);
  });
}

EMULATOR_EXPORT Status hipGraphDestroy(Graph* graph) {
  delete graph;
  return hipSuccess;
}
EMULATOR_EXPORT Status hipGraphExecDestroy(Graph* instance) { return hipGraphDestroy(instance); }
