#include "tuning/stopwatch.hpp"

#include <algorithm>
#include <new>

#include "core/error.hpp"
#include "core/overlap.hpp"

namespace hipsparselt::tuning {
namespace {

constexpr size_t kAlignment = 256;
// Weights are cold when their copies span this many last-level caches.
constexpr size_t kCachesSpanned = 4;
// Bounds on what that may cost. A matrix so small that this many copies stay cached is bound by the launch anyway.
constexpr size_t kMostCopies = 1024;
constexpr size_t kLongestSpan = size_t{1} << 30;

}  // namespace

Stopwatch::Stopwatch(const Device& device, const Product& product)
    : device_(device), product_(product), first_copy_(static_cast<const std::byte*>(product.sparse)) {
  const Problem& problem = product.problem;
  Epilogue& epilogue = product_.epilogue;
  // The interface lets D overlap an input only by being the same matrix as C or the gate.
  if (epilogue.d == epilogue.c.data || epilogue.d == epilogue.gate.data) {
    const TensorView d{
        epilogue.d, epilogue.d_type, epilogue.d_strides, {problem.batches, problem.sparse.rows, problem.columns}};
    epilogue.d = allocate_like(epilogue.d, static_cast<size_t>(d.get_span_bytes()), scratch_d_);
  }
  replicate_weights(static_cast<size_t>(device.compressed_bytes(problem.sparse)));
}

double Stopwatch::seconds(const Choice& choice, int64_t runs) {
  const double total = device_.time(product_.stream, [&](Stream stream) {
    for (int64_t run = 0; run < runs; ++run) launch(choice, stream);
  });
  return total / static_cast<double>(runs);
}

void Stopwatch::Release::operator()(std::byte* memory) const noexcept {
  try {
    device->synchronize(stream);
  } catch (...) {  // NOLINT(bugprone-empty-catch): a stream that has failed runs nothing more, so the memory is free
  }
  device->release(memory);
}

std::byte* Stopwatch::allocate_like(const void* original, size_t bytes, Buffer& owner) const {
  owner = Buffer(static_cast<std::byte*>(device_.allocate(bytes + kAlignment)), {&device_, product_.stream});
  return owner.get() + (reinterpret_cast<uintptr_t>(original) - reinterpret_cast<uintptr_t>(owner.get())) % kAlignment;
}

void Stopwatch::replicate_weights(size_t bytes) {
  copy_pitch_ = round_up(bytes, kAlignment);
  const size_t span = std::min(kCachesSpanned * device_.info().last_level_cache_bytes, kLongestSpan);
  std::byte* first = nullptr;
  for (size_t wanted = std::min(ceil_div(span, copy_pitch_), kMostCopies); wanted > 1 && first == nullptr;
       wanted /= 2) {
    try {
      first = allocate_like(product_.sparse, wanted * copy_pitch_, weight_memory_);
      copies_ = wanted;
    } catch (const Error& error) {
      if (error.status() != Status::alloc_failed) throw;
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the loop tries for fewer
    }
  }
  if (first == nullptr) return;

  first_copy_ = first;
  device_.copy(first, product_.sparse, bytes, product_.stream);
  for (size_t filled = 1; filled < copies_; filled *= 2) {
    const size_t count = std::min(filled, copies_ - filled);
    device_.copy(first + filled * copy_pitch_, first, (count - 1) * copy_pitch_ + bytes, product_.stream);
  }
}

void Stopwatch::launch(const Choice& choice, Stream stream) {
  Product product = product_;
  product.sparse = first_copy_ + launches_++ % copies_ * copy_pitch_;
  product.stream = stream;
  device_.multiply(kernel_of(device_, product.problem, choice), choice.split, product);
}

}  // namespace hipsparselt::tuning
