#include "compat/format_check.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <new>
#include <optional>
#include <random>
#include <utility>
#include <vector>

#include "backends/gpu/vendor_library.hpp"

namespace hipsparselt::compat {
namespace {

using Bytes = std::vector<uint8_t>;

// Several metadata blocks along each axis, the last of them padded.
constexpr int kRowCount = 96;
constexpr int kK = 160;
// The nibble that pads our metadata. NVIDIA's padding may be anything, so no group of the test matrix has it.
constexpr int kPaddingNibble = 0xe;
constexpr uint8_t kPaddingByte = 0x11 * kPaddingNibble;

// A stream that synchronises with no other, and its memory. After a failed call, the later ones do nothing.
class PrivateStream {
 public:
  PrivateStream() {
    call("cuThreadExchangeStreamCaptureMode", &capture_mode_);
    call("cuStreamCreate", &stream_, kNonBlocking);
  }
  PrivateStream(const PrivateStream&) = delete;
  PrivateStream& operator=(const PrivateStream&) = delete;
  ~PrivateStream() {
    for (void* memory : allocations_) call_always("cuMemFreeAsync", memory, stream_);
    if (stream_ != nullptr) {
      call_always("cuStreamSynchronize", stream_);
      call_always("cuStreamDestroy_v2", stream_);
    }
    call_always("cuThreadExchangeStreamCaptureMode", &capture_mode_);
  }

  [[nodiscard]] hipStream_t get() const { return stream_; }
  [[nodiscard]] bool is_ok() const { return is_ok_; }

  void* upload(const Bytes& bytes) {
    void*& memory = allocations_.emplace_back();
    call("cuMemAllocAsync", &memory, bytes.size(), stream_);
    call("cuMemcpyHtoDAsync_v2", memory, bytes.data(), bytes.size(), stream_);
    call("cuStreamSynchronize", stream_);
    return memory;
  }

  void download(void* memory, Bytes& bytes) {
    call("cuMemcpyDtoHAsync_v2", bytes.data(), memory, bytes.size(), stream_);
    call("cuStreamSynchronize", stream_);
  }

 private:
  static constexpr unsigned kNonBlocking = 1;
  static constexpr int kRelaxedCaptureMode = 2;

  template <class... Arguments>
  bool call_always(const char* name, Arguments... arguments) const {
    auto* function = driver_.find<int(Arguments...)>(name);
    return function != nullptr && function(arguments...) == 0;
  }
  template <class... Arguments>
  void call(const char* name, Arguments... arguments) {
    is_ok_ = is_ok_ && call_always(name, arguments...);
  }

  gpu::VendorLibrary driver_ = gpu::VendorLibrary::open({"libcuda.so.1"});
  bool is_ok_ = true;
  int capture_mode_ = kRelaxedCaptureMode;
  hipStream_t stream_ = nullptr;
  std::vector<void*> allocations_;
};

// Two non-zeros in every group, which are finite as f16 too.
Bytes make_matrix(int element_size) {
  constexpr std::pair<int, int> kPatterns[] = {{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 3}};
  std::minstd_rand random(1);
  Bytes matrix(size_t{kRowCount} * kK * element_size);
  for (auto group = matrix.begin(); group != matrix.end(); group += 4 * element_size) {
    const auto [first, second] = kPatterns[random() % std::size(kPatterns)];
    for (const int position : {first, second}) {
      std::generate_n(group + position * element_size, element_size, [&] { return 1 + random() % 100; });
    }
  }
  return matrix;
}

std::optional<Bytes> compress_matrix(const cusparselt::Calls& calls, hipDataType type, const Bytes& matrix) {
  constexpr auto kSuccess = HIPSPARSE_STATUS_SUCCESS;
  constexpr size_t kStructCount = cusparselt::get_struct_size(cusparselt::kOldestVersion) / 512 + 1;
  std::vector<hipsparseLtHandle_t> handle(kStructCount);
  std::vector<hipsparseLtMatDescriptor_t> descriptor(kStructCount);
  PrivateStream stream;
  if (calls.Init(handle.data()) != kSuccess) return std::nullopt;
  std::optional<Bytes> result;
  if (calls.StructuredDescriptorInit(handle.data(), descriptor.data(), kRowCount, kK, kK, 16, type, HIPSPARSE_ORDER_ROW,
                                     HIPSPARSELT_SPARSITY_50_PERCENT) == kSuccess) {
    size_t size = 0;
    size_t scratch_size = 0;
    if (calls.SpMMACompressedSize2(handle.data(), descriptor.data(), &size, &scratch_size) == kSuccess) {
      Bytes bytes(size, kPaddingByte);
      const void* dense = stream.upload(matrix);
      void* compressed = stream.upload(bytes);
      void* scratch = stream.upload(Bytes(scratch_size + 1));
      if (stream.is_ok() && calls.SpMMACompress2(handle.data(), descriptor.data(), 1, HIPSPARSE_OPERATION_NON_TRANSPOSE,
                                                 dense, compressed, scratch, stream.get()) == kSuccess) {
        stream.download(compressed, bytes);
        if (stream.is_ok()) result = std::move(bytes);
      }
    }
    calls.MatDescriptorDestroy(descriptor.data());
  }
  calls.Destroy(handle.data());
  return result;
}

bool have_same_nibbles(uint8_t ours, uint8_t theirs) {
  return std::ranges::all_of(std::array{0, 4}, [=](int shift) {
    return (ours >> shift & 15) == kPaddingNibble || ((ours ^ theirs) >> shift & 15) == 0;
  });
}

}  // namespace

bool compress_alike(const cusparselt::Calls& ours, const cusparselt::Calls& nvidia) try {
  return std::ranges::all_of(std::array{HIP_R_16F, HIP_R_8I}, [&](hipDataType type) {
    const Bytes matrix = make_matrix(type == HIP_R_16F ? 2 : 1);
    const std::optional<Bytes> own_bytes = compress_matrix(ours, type, matrix);
    const std::optional<Bytes> nvidia_bytes = compress_matrix(nvidia, type, matrix);
    return own_bytes && nvidia_bytes && std::ranges::equal(*own_bytes, *nvidia_bytes, have_same_nibbles);
  });
} catch (const std::bad_alloc&) {
  return false;
}

}  // namespace hipsparselt::compat
