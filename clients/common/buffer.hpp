// Memory of the active backend. Every call here has finished when it returns, and waits for no stream but the default.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "common/matrix.hpp"
#include "common/reference.hpp"

namespace clients {

struct Placement {
  bool misaligned = false;  // off the allocator's alignment
  int skew = 1;             // by so many elements
  // Without guard zones the allocation ends with the data, so that a sanitizer or the emulator sees a read beyond it.
  bool guarded = true;
  bool managed = false;
};

class Buffer {
 public:
  Buffer() = default;
  // Filled with the type's poison. With no bytes, data() is null.
  Buffer(size_t bytes, Type type, const Placement& placement = {});
  explicit Buffer(const Layout& layout, const Placement& placement = {});
  explicit Buffer(const Matrix& matrix, const Placement& placement = {});

  [[nodiscard]] uint8_t* data() const { return block_ ? block_.get() + before_ : nullptr; }
  [[nodiscard]] size_t size() const { return size_; }

  void poison() const;
  // The bytes repeat until the buffer is full.
  void write(const Bytes& bytes) const;
  // The same for the bytes that it starts with.
  void repeat(size_t period) const;
  [[nodiscard]] Bytes read() const { return read(0, size_); }
  [[nodiscard]] Bytes read(size_t offset, size_t count) const;
  // The sampled elements of a matrix that the buffer holds, packed.
  [[nodiscard]] Matrix gather(const Layout& layout, const Sample& sample) const;
  // Keeps the bytes, in a new allocation.
  void move_to(Type type, const Placement& placement);
  [[nodiscard]] bool guards_are_intact() const;

 private:
  size_t size_ = 0;
  size_t before_ = 0;
  size_t after_ = 0;
  uint8_t poison_ = 0;
  std::shared_ptr<uint8_t> block_;
};

}  // namespace clients
