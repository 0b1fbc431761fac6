// Unaligned access to the container's little-endian integers.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

namespace hipsparselt::serialization {

static_assert(std::endian::native == std::endian::little, "a big-endian host must swap header fields and values");

template <class Word>
Word load_word(const uint8_t* address) {
  Word word = 0;
  std::memcpy(&word, address, sizeof word);
  return word;
}

template <class Word>
void store_word(uint8_t* address, Word word) {
  std::memcpy(address, &word, sizeof word);
}

}  // namespace hipsparselt::serialization
