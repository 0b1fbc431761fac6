// Times kernels on the caller's product as they run in use, on cold weights, without changing any of its inputs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/backend.hpp"
#include "tuning/choice.hpp"

namespace hipsparselt::tuning {

class Stopwatch {
 public:
  Stopwatch(const Device& device, const Product& product);

  // Queues one untimed run, so that a kernel's one-time set-up is not counted.
  void warm_up(const Choice& choice) { launch(choice, product_.stream); }
  // The mean of back-to-back runs.
  [[nodiscard]] double seconds(const Choice& choice, int64_t runs);

 private:
  struct Release {
    const Device* device;
    Stream stream;
    void operator()(std::byte* memory) const noexcept;
  };
  using Buffer = std::unique_ptr<std::byte, Release>;

  // Room for `bytes` at an address as aligned as `original`, so that a kernel treats the two alike.
  std::byte* allocate_like(const void* original, size_t bytes, Buffer& owner) const;
  void replicate_weights(size_t bytes);
  void launch(const Choice& choice, Stream stream);

  const Device& device_;
  Product product_;
  Buffer scratch_d_;
  Buffer weight_memory_;
  const std::byte* first_copy_;
  size_t copy_pitch_ = 0;
  size_t copies_ = 1;
  size_t launches_ = 0;
};

}  // namespace hipsparselt::tuning
