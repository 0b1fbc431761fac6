// The rules for a group of four along the depth: which elements STRIP keeps, and how they are packed. A group of f32 is
// two pairs, each of which keeps one. The rules use only integer arithmetic on 32 bits, and treat every element in
// those bits at once, so Word may be a GPU's register or a CPU's vector of uint32_t.
#pragma once

#include <cstdint>

#include "core/numbers.hpp"
#include "core/portable.hpp"
#include "core/types.hpp"

namespace hipsparselt {

// The elements side by side in a Word. A flag is an element's top bit, whatever the others hold; a mask fills it.
template <Type T, class Word>
struct Lanes {
  static constexpr int kBits = 8 * bytes_of(T);
  static constexpr uint32_t kElement = ~0U >> (32 - kBits);
  static constexpr uint32_t kOnes = ~0U / kElement;
  static constexpr uint32_t kTop = kOnes << (kBits - 1);
  static constexpr bool kHasNegativeZero = T != Type::i8 && !is_fnuz(T);

  HSL_INLINE static Word repeat(uint32_t element) { return Word{} + element * kOnes; }

  HSL_INLINE static Word mask(Word flags) {
#ifdef __CUDA_ARCH__
    Word spread = 0;
    asm("prmt.b32 %0, %1, 0, %2;"
        : "=r"(spread)
        : "r"(flags), "n"(kBits == 8    ? 0xba98
                          : kBits == 16 ? 0xbb99
                                        : 0xbbbb));
    return spread;
#else
    const Word tops = flags & kTop;
    return tops | (tops - (tops >> (kBits - 1)));
#endif
  }

  HSL_INLINE static Word bit_mask(Word elements, int bit) { return mask(elements << (kBits - 1 - bit)); }

  HSL_INLINE static Word non_zero(Word elements) {
    const Word flags = (elements & ~kTop) + ~kTop;
    return kHasNegativeZero ? flags : flags | elements;
  }

  HSL_INLINE static Word non_zero_mask(Word elements) { return mask(non_zero(elements)); }

  // Unsigned integers that order the elements by magnitude: 0 for either zero, and largest for NaN.
  HSL_INLINE static Word magnitude(Word elements) {
    const Word low = elements & ~kTop;
    if constexpr (T == Type::i8) {
      return (elements ^ mask(elements)) + (elements >> 7 & kOnes);
    } else if constexpr (is_fnuz(T)) {
      return low | (elements & kTop & ~(low + ~kTop));
    } else {
      return low;
    }
  }

  // Flags where one magnitude is at least the other.
  HSL_INLINE static Word at_least(Word a, Word b) {
    const Word below_top = (a | kTop) - (b & ~kTop);
    return kHasNegativeZero ? below_top : (a & ~b) | (~(a ^ b) & below_top);
  }
};

// A compressed group: two values, and a nibble with the first one's position in bits 0 and 1, the second's in 2 and 3.
template <class Word>
struct Packed {
  Word first;
  Word second;
  Word positions;
};

// As many groups as a Word has elements, each in the same lane of the four.
// A processor with instructions for narrow elements may bring its own L.
template <Type T, class Word, class L = Lanes<T, Word>>
struct Groups {
  static constexpr bool kPairs = T == Type::f32;

  Word elements[4];

  // Flags the groups that have too many non-zeros.
  [[nodiscard]] HSL_INLINE Word surplus() const {
    const Word a = L::non_zero(elements[0]);
    const Word b = L::non_zero(elements[1]);
    const Word c = L::non_zero(elements[2]);
    const Word d = L::non_zero(elements[3]);
    return L::repeat(1U << (L::kBits - 1)) & (kPairs ? (a & b) | (c & d) : majority(a, b, c & d) & (c | d));
  }

  // Flags the f32 groups whose only two non-zeros share a pair. Such a group comes from a 2:4 mask, not from an
  // unpruned matrix, so compress must not drop one of its values silently.
  [[nodiscard]] HSL_INLINE Word find_shared_pairs() const {
    static_assert(kPairs);
    const Word a = L::non_zero(elements[0]);
    const Word b = L::non_zero(elements[1]);
    const Word c = L::non_zero(elements[2]);
    const Word d = L::non_zero(elements[3]);
    return L::repeat(1U << (L::kBits - 1)) & (a ^ c) & ~(a ^ b) & ~(c ^ d);
  }

  // STRIP as a GPU's compress applies it. It cannot return a status, so a group with a shared pair keeps two NaNs.
  HSL_INLINE void strip_for_compression() {
    if constexpr (kPairs) {
      const Word is_rejected = L::mask(find_shared_pairs());
      HSL_UNROLL
      for (Word& element : elements) element = choose(is_rejected, L::repeat(kF32Nan), element);
    }
    strip();
  }

  // Keeps the largest magnitudes, the lower position winning a tie.
  HSL_INLINE void strip() {
    const Word sizes[4] = {L::magnitude(elements[0]), L::magnitude(elements[1]), L::magnitude(elements[2]),
                           L::magnitude(elements[3])};
    const auto beats = [&](int i, int j) HSL_INLINE_LAMBDA {
      return i < j ? L::at_least(sizes[i], sizes[j]) : ~L::at_least(sizes[j], sizes[i]);
    };
    const auto keep = [&](int i) HSL_INLINE_LAMBDA {
      elements[i] &= L::mask(kPairs ? beats(i, i ^ 1) : majority(beats(i, i ^ 1), beats(i, i ^ 2), beats(i, i ^ 3)));
    };
    keep(0);
    keep(1);
    keep(2);
    keep(3);
  }

  // For groups with no surplus. A missing value becomes +0, at the last free position of its group or pair.
  [[nodiscard]] HSL_INLINE Packed<Word> pack() const {
    const Word a = L::non_zero_mask(elements[0]);
    const Word b = L::non_zero_mask(elements[1]);
    const Word c = L::non_zero_mask(elements[2]);
    const auto without_negative_zero = [&](int i) HSL_INLINE_LAMBDA {
      return L::kHasNegativeZero ? elements[i] & L::non_zero_mask(elements[i]) : elements[i];
    };
    if constexpr (kPairs) {
      return {choose(a, elements[0], without_negative_zero(1)), choose(c, elements[2], without_negative_zero(3)),
              (~a & 1) | (~c & 4) | 8};
    }
    const auto nibble = [](uint32_t first, uint32_t second) HSL_INLINE_LAMBDA { return L::repeat(first + 4 * second); };
    const Word second_at_1 = a & b;
    const Word second_at_2 = c & (a | b);
    const Word if_second_at_3 = choose(a, nibble(0, 3), choose(b, nibble(1, 3), nibble(2, 3)));
    return {choose(a, elements[0], choose(b, elements[1], without_negative_zero(2))),
            choose(second_at_1, elements[1], choose(second_at_2, elements[2], without_negative_zero(3))),
            choose(second_at_1, nibble(0, 1), if_second_at_3 ^ (second_at_2 & nibble(0, 1)))};
  }

  // Only the low four bits of each element of the positions count.
  HSL_INLINE static Groups unpack(const Packed<Word>& packed) {
    const Word first_at_1 = L::bit_mask(packed.positions, 0);
    const Word first_at_2 = L::bit_mask(packed.positions, 1);
    const Word second_not_at_2 = L::bit_mask(packed.positions, 2);
    const Word second_not_at_1 = L::bit_mask(packed.positions, 3);
    return {{packed.first & ~first_at_1 & ~first_at_2, (packed.first & first_at_1) | (packed.second & ~second_not_at_1),
             (packed.first & first_at_2) | (packed.second & ~second_not_at_2),
             packed.second & second_not_at_2 & second_not_at_1}};
  }

 private:
  HSL_INLINE static Word majority(Word a, Word b, Word c) { return (a & b) | (c & (a | b)); }
  HSL_INLINE static Word choose(Word mask, Word set, Word clear) {
#ifdef __CUDA_ARCH__
    // The compiler would take a chain of these apart, and need more instructions.
    asm("lop3.b32 %0, %0, %1, %2, 0xca;" : "+r"(mask) : "r"(set), "r"(clear));
    return mask;
#else
    return (mask & set) | (~mask & clear);
#endif
  }
};

// Eight nibbles of plain metadata, with any that is not valid for the type replaced by one that is.
template <class Word>
HSL_INLINE Word valid_positions(Type type, Word nibbles) {
  if (type == Type::f32) return (nibbles & 0x55555555U) | 0x88888888U;
  const Word not_ascending = (((nibbles & 0x33333333U) | 0x44444444U) - (nibbles >> 2 & 0x33333333U)) & 0x44444444U;
  const Word wrong = (not_ascending << 2) - (not_ascending >> 2);
  return (nibbles & ~wrong) | (wrong & 0xeeeeeeeeU);
}

// The two bytes in which the Hopper format describes the halves of eight f32, from their plain byte; and the reverse.
HSL_INLINE uint32_t positions_of_halves(uint32_t plain) {
  const uint32_t seconds = (plain & 1) | (plain & 4) << 2 | (plain & 16) << 4 | (plain & 64) << 6;
  return 0x4444 + seconds * (0xe - 0x4);
}
HSL_INLINE uint32_t positions_of_pairs(uint32_t halves) {
  return 0x88 | (halves >> 1 & 1) | (halves >> 3 & 4) | (halves >> 5 & 16) | (halves >> 7 & 64);
}

// Floats of one size order their magnitudes alike, so one of them stands for both wherever nothing is summed.
HSL_INLINE constexpr Type ordered_like(Type type) {
  if (type == Type::bf16) return Type::f16;
  if (is_fnuz(type)) return Type::e4m3_fnuz;
  return is_ocp(type) ? Type::e4m3 : type;
}

}  // namespace hipsparselt
