// Stores to lines that are not aligned. NVIDIA's GPUs would need several narrow stores for each run of a patch, and
// each would write a part of every sector. So a block collects its rectangle in shared memory and sends whole lines on.
#pragma once

#include <cstdint>

#include "backends/gpu/aligned_words.hpp"
#include "backends/gpu/intrinsics.hpp"
#include "backends/gpu/patch.hpp"
#include "backends/gpu/patch_corner.hpp"
#include "backends/gpu/preparation.hpp"

namespace hipsparselt::gpu {

HSL_DEVICE bool is_relayed(Arrangement threads) { return kAccessesMustBeAligned && threads.relays; }

// The one that a thread's patch lies in. Its sides are powers of two, and divide its corner.
struct Rectangle {
  int rows;
  int depth;
  int own_row;
  int own_depth;
  PatchCorner corner;

  HSL_DEVICE Rectangle(const PatchCorner& patch, Arrangement threads, int columns)
      : rows(threads.size().row * kPatchRows),
        depth(threads.size().depth * columns),
        own_row(static_cast<int>(patch.row) & (rows - 1)),
        own_depth(static_cast<int>(patch.depth) & (depth - 1)),
        corner{patch.batch, patch.row - own_row, patch.depth - own_depth} {}
};

// Every thread of the block makes one, fills its part and sends.
class Relay {
 public:
  // A side of the rectangle, and how much of the matrix lies from its start on.
  struct Side {
    int length;
    int64_t left;

    [[nodiscard]] HSL_DEVICE int inside() const {
      return static_cast<int>(smaller<int64_t>(larger<int64_t>(left, 0), length));
    }
  };

  HSL_DEVICE Relay() { barrier(); }

  // Pieces of 32 bytes trade places, so that the same place in lines far apart falls in different banks.
  template <class Value>
  [[nodiscard]] HSL_DEVICE Value& at(int offset) const {
    return *reinterpret_cast<Value*>(memory_ + (offset ^ (offset >> 4 & 0x60)));
  }

  template <class Element, int Columns>
  HSL_DEVICE void put(Patch<Element, Columns>& patch, const Strides& strides, int row, int depth) const {
    auto* first = reinterpret_cast<Element*>(memory_);
    patch.each_line({first + strides.offset(0, row, depth), strides.row, strides.column, kPatchRows, Columns},
                    [&]<class Words>(Element* to, const Words& words, bool)
                        HSL_INLINE_LAMBDA { at<Words>(static_cast<int>((to - first) * sizeof(Element))) = words; });
  }

  HSL_DEVICE void send(uint8_t* to, int64_t pitch, Side lines, Side bytes) const {
    const int line_bits = highest_bit(bytes.length);
    const int length = bytes.inside();
    const int end = lines.inside() << line_bits;
    const auto head_of = [](const uint8_t* line) { return static_cast<int>(-reinterpret_cast<uintptr_t>(line) & 3); };
    barrier();
#ifdef __CUDA_ARCH__
#pragma unroll 4
#endif
    for (int offset = 4 * thread_index(); offset < end; offset += 4 * kPreparationThreads) {
      uint8_t* line = to + (offset >> line_bits) * pitch;
      const int head = head_of(line);
      const int byte = (offset & (bytes.length - 1)) + head;
      if (byte + 4 > length) continue;
      *reinterpret_cast<uint32_t*>(line + byte) =
          shifted(at<uint32_t>(offset), at<uint32_t>(head == 0 ? offset : offset + 4), head);
    }
    // Eight threads see to the bytes at the ends of each line that make no whole word.
    HSL_ROLLED
    for (int item = thread_index(); item < 8 * lines.inside(); item += kPreparationThreads) {
      uint8_t* line = to + (item >> 3) * pitch;
      const int head = head_of(line);
      const int byte = (item & 4) == 0 ? item & 3 : head + ((length - head) & ~3) + (item & 3);
      if (byte >= 0 && byte < ((item & 4) == 0 ? smaller(head, length) : length)) {
        line[byte] = at<uint8_t>((item >> 3 << line_bits) + byte);
      }
    }
  }

 private:
  uint8_t* memory_ = launch_shared_memory();
};

// To a matrix of so many rows and so much depth. Leaves the patch in no particular state.
template <class Element, int Columns>
HSL_DEVICE void store_patch(Patch<Element, Columns>& patch, Element* matrix, const Strides& strides, int64_t rows,
                            int64_t depth, const PatchCorner& corner, Arrangement threads) {
  if (sizeof patch > kRelayedPatchBytes || !is_relayed(threads))
    return patch.store(corner.in(matrix, strides, rows, depth));
  constexpr int kBytes = sizeof(Element);
  const Rectangle rectangle(corner, threads, Columns);
  const PatchPlace<Element> place = rectangle.corner.in(matrix, strides, rows, depth);
  const bool along = strides.column == 1;
  const Relay::Side down{rectangle.rows, place.rows_left};
  const Relay::Side across{rectangle.depth, place.depth_left};
  const Relay::Side line = along ? across : down;
  const Relay relay;
  relay.put(patch, {along ? line.length : 1, along ? 1 : line.length, 0}, rectangle.own_row, rectangle.own_depth);
  relay.send(reinterpret_cast<uint8_t*>(place.corner), (along ? strides.row : strides.column) * kBytes,
             along ? down : across, {line.length * kBytes, line.left * kBytes});
}

template <class Element, int Columns>
HSL_DEVICE void store_dense(Patch<Element, Columns>& patch, void* matrix, const Weights& weights,
                            const PatchCorner& corner, Arrangement threads) {
  store_patch(patch, static_cast<Element*>(matrix), weights.strides, weights.shape.rows, weights.shape.depth, corner,
              threads);
}

}  // namespace hipsparselt::gpu
