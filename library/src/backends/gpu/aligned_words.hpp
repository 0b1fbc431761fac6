// A few consecutive words, and their ways to and from global memory.
#pragma once

#include <cstdint>

#include "backends/gpu/intrinsics.hpp"
#include "core/portable.hpp"

namespace hipsparselt::gpu {

// Four bytes, from so many into `low` followed by `high`.
HSL_DEVICE uint32_t shifted(uint32_t low, uint32_t high, int bytes) {
  return static_cast<uint32_t>((uint64_t{high} << 32 | low) >> (8 * bytes & 31));
}

template <int Count>
struct alignas(Count < 4 ? 4 * Count : 16) AlignedWords {
  uint32_t words[Count];

#ifdef __CUDACC__
  // These two need the struct's alignment.
  HSL_DEVICE void load(const void* from) { *this = *static_cast<const AlignedWords*>(from); }

  HSL_DEVICE void store(void* to) const {
    // nvcc would split most of these into words.
    if constexpr (Count >= 4) {
      HSL_UNROLL
      for (int i = 0; i < Count; i += 4) {
        asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(static_cast<uint32_t*>(to) + i), "r"(words[i]),
                     "r"(words[i + 1]), "r"(words[i + 2]), "r"(words[i + 3])
                     : "memory");
      }
    } else if constexpr (Count == 2) {
      asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(to), "r"(words[0]), "r"(words[1]) : "memory");
    } else {
      *static_cast<uint32_t*>(to) = words[0];
    }
  }
#else
  using Vector = uint32_t __attribute__((ext_vector_type(Count)));
  HSL_DEVICE void load(const void* from) { *this = bit_cast<AlignedWords>(load_global<Vector>(from)); }
  HSL_DEVICE void store(void* to) const { store_global(to, bit_cast<Vector>(*this)); }
#endif

  // From any element, as whole words. The first lies in the same allocation, if not all of it in the matrix. The last
  // may reach four bytes too far, so it is put together from narrower loads unless more of the matrix follows.
  template <class Element>
  HSL_DEVICE void load_ragged(const Element* start, bool more_follows) {
    const int skew = static_cast<int>(reinterpret_cast<uintptr_t>(start) & (4 - sizeof(Element)));
    const uint8_t* bytes = reinterpret_cast<const uint8_t*>(start) - skew;
    uint32_t whole[Count + 1] = {};
    HSL_UNROLL
    for (int i = 0; i < Count; ++i) whole[i] = reinterpret_cast<const uint32_t*>(bytes)[i];
    if (more_follows && sizeof(Element) < 4) {
      whole[Count] = reinterpret_cast<const uint32_t*>(bytes)[Count];
    } else if (sizeof(Element) < 4) {
      // Where the end has no such part, these two read what the words have, and it is shifted out.
      const uint32_t pair = reinterpret_cast<const uint16_t*>(bytes)[2 * Count - 1 + skew / 2];
      const uint32_t last = sizeof(Element) == 1 ? bytes[4 * Count - 1 + skew] : 0;
      whole[Count] = sizeof(Element) == 1 && skew == 1 ? last : pair | last << 16;
    }
    HSL_UNROLL
    for (int i = 0; i < Count; ++i) words[i] = shifted(whole[i], whole[i + 1], skew);
  }
};

}  // namespace hipsparselt::gpu
