#include "serialization/transfer.hpp"

#include <cstddef>
#include <memory>

#include "core/format.hpp"
#include "core/interchange.hpp"

namespace hipsparselt::serialization {
namespace {

bool needs_staging(const Device& device) { return device.info().format != Format::plain; }

// Calls enqueue(staging), where `staging` is device memory, or null if the device needs none, and waits for the stream.
template <class Enqueue>
void run_transfer(const Device& device, size_t staging_bytes, Stream stream, const Enqueue& enqueue) {
  const auto release = [&](void* memory) { device.release(memory); };
  const std::unique_ptr<void, decltype(release)> staging(
      needs_staging(device) ? device.allocate(staging_bytes) : nullptr, release);
  try {
    enqueue(static_cast<uint8_t*>(staging.get()));
  } catch (...) {
    device.synchronize(stream);  // a queued copy may still use the staging buffer or the caller's host memory
    throw;
  }
  device.synchronize(stream);
}

}  // namespace

void download_matrix(const Device& device, const SparseShape& shape, const void* compressed, uint8_t* plain,
                     Stream stream) {
  const auto bytes = static_cast<size_t>(CompressedLayout(Format::plain, shape).bytes);
  run_transfer(device, bytes, stream, [&](uint8_t* staging) {
    if (staging != nullptr) device.interchange()->export_plain(shape, compressed, staging, stream);
    device.copy(plain, staging != nullptr ? staging : compressed, bytes, stream);
  });
}

void upload_matrix(const Device& device, const SparseShape& shape, const PlainMatrix& plain, void* compressed,
                   Stream stream) {
  // The import needs a device int for its verification result, which is known already and is not read.
  const size_t flag_offset = round_up(plain.values.size() + plain.metadata.size(), alignof(int));
  run_transfer(device, flag_offset + sizeof(int), stream, [&](uint8_t* staging) {
    uint8_t* target = staging != nullptr ? staging : static_cast<uint8_t*>(compressed);
    device.copy(target, plain.values.data(), plain.values.size(), stream);
    device.copy(target + plain.values.size(), plain.metadata.data(), plain.metadata.size(), stream);
    if (staging == nullptr) return;
    device.interchange()->import_plain(shape, staging, compressed, reinterpret_cast<int*>(staging + flag_offset),
                                       stream);
  });
}

}  // namespace hipsparselt::serialization
