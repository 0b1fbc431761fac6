#include "common/buffer.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>

#include "common/runtime.hpp"

namespace clients {
namespace {

using Direction = Runtime::Direction;

constexpr size_t kGuardBytes = 1024;
constexpr size_t kLargestPooledBlock = size_t{1} << 29;

// A GPU takes longer to allocate and free than to run a small case, so freed blocks are kept for the next one.
std::shared_ptr<uint8_t> pooled_block(size_t bytes) {
  static auto& free_blocks = *new std::multimap<size_t, uint8_t*>;  // never destroyed: a static Buffer may outlive it
  static std::mutex mutex;
  const size_t size = std::bit_ceil(bytes);
  std::unique_lock lock(mutex);
  const auto reused = free_blocks.extract(size);
  lock.unlock();
  return {reused ? reused.mapped() : static_cast<uint8_t*>(runtime().allocate(size, false)), [size](uint8_t* block) {
            const std::scoped_lock returning(mutex);
            free_blocks.emplace(size, block);
          }};
}

Bytes download(const uint8_t* from, size_t count) {
  Bytes bytes(count);
  if (count == 0) return bytes;
  runtime().copy(bytes.data(), from, count, Direction::to_host, nullptr);
  runtime().synchronize(nullptr);
  return bytes;
}

}  // namespace

Buffer::Buffer(size_t bytes, Type type, const Placement& placement) : size_(bytes), poison_(info(type).poison) {
  if (bytes == 0) return;
  after_ = placement.guarded ? kGuardBytes : 0;
  before_ = after_ + (placement.misaligned ? placement.skew * info(type).bytes : 0);
  const size_t total = before_ + size_ + after_;
  if (placement.guarded && !placement.managed && total <= kLargestPooledBlock) {
    block_ = pooled_block(total);
  } else {
    block_.reset(static_cast<uint8_t*>(runtime().allocate(total, placement.managed)),
                 [](uint8_t* block) { runtime().release(block); });
  }
  poison();
}

Buffer::Buffer(const Layout& layout, const Placement& placement) : Buffer(layout.bytes(), layout.type, placement) {}

Buffer::Buffer(const Matrix& matrix, const Placement& placement) : Buffer(matrix.layout(), placement) {
  write(matrix.bytes());
}

void Buffer::poison() const {
  if (!block_) return;
  runtime().fill(block_.get(), poison_, before_ + size_ + after_, nullptr);
  runtime().synchronize(nullptr);
}

void Buffer::write(const Bytes& bytes) const {
  if (!block_) return;
  runtime().copy(data(), bytes.data(), std::min(bytes.size(), size_), Direction::to_device, nullptr);
  repeat(bytes.size());
}

void Buffer::repeat(size_t period) const {
  for (size_t done = period; done < size_; done *= 2) {
    runtime().copy(data() + done, data(), std::min(done, size_ - done), Direction::on_device, nullptr);
  }
  runtime().synchronize(nullptr);
}

Bytes Buffer::read(size_t offset, size_t count) const { return download(data() + offset, count); }

Matrix Buffer::gather(const Layout& layout, const Sample& sample) const {
  const std::vector<int64_t>& inner = layout.row_order ? sample.columns : sample.rows;
  const std::vector<int64_t>& outer = layout.row_order ? sample.rows : sample.columns;
  const int64_t element = info(layout.type).bytes;
  Bytes packed;
  for (const int64_t batch : sample.batches) {
    for (const int64_t index : outer) {
      const Bytes line = read((batch * layout.stride + index * layout.ld) * element, (inner.back() + 1) * element);
      for (const int64_t i : inner)
        packed.insert(packed.end(), line.begin() + i * element, line.begin() + (i + 1) * element);
    }
  }
  return {{layout.type, std::ssize(sample.rows), std::ssize(sample.columns), layout.row_order, std::ssize(inner),
           std::ssize(inner) * std::ssize(outer), static_cast<int>(sample.batches.size())},
          std::move(packed)};
}

void Buffer::move_to(Type type, const Placement& placement) {
  const Bytes contents = read();
  *this = Buffer(contents.size(), type, placement);
  write(contents);
}

bool Buffer::guards_are_intact() const {
  return download(block_.get(), before_) == Bytes(before_, poison_) && read(size_, after_) == Bytes(after_, poison_);
}

}  // namespace clients
