#include "serialization/crc32c.hpp"

#include <array>
#include <cstddef>

#include "serialization/little_endian.hpp"

namespace hipsparselt::serialization {
namespace {

// Polynomials are bit-reflected: bit 31 is the coefficient of x^0.
constexpr uint32_t kPolynomial = 0x82f63b78;

constexpr uint32_t multiply_by_x(uint32_t value, size_t exponent = 1) {
  for (size_t i = 0; i < exponent; ++i) value = value >> 1 ^ (value & 1) * kPolynomial;
  return value;
}

// Slicing-by-8: kTables[i][byte] is the remainder of the byte followed by i zero bytes.
constexpr auto kTables = [] {
  std::array<std::array<uint32_t, 256>, 8> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t remainder = byte;
    for (auto& table : tables) table[byte] = remainder = multiply_by_x(remainder, 8);
  }
  return tables;
}();

uint32_t update_with_tables(uint32_t crc, std::span<const uint8_t> bytes) {
  for (; bytes.size() >= 8; bytes = bytes.subspan(8)) {
    const uint64_t word = load_word<uint64_t>(bytes.data()) ^ crc;
    crc = 0;
    for (int i = 0; i < 8; ++i) crc ^= kTables[7 - i][word >> 8 * i & 0xff];
  }
  for (const uint8_t byte : bytes) crc = crc >> 8 ^ kTables[0][(crc ^ byte) & 0xff];
  return crc;
}

#if defined(__x86_64__)
// The crc32 instruction has a latency of three cycles, so three segments are processed at once and then combined.
constexpr size_t kSegmentBytes = 32768;
constexpr size_t kBlockBytes = 3 * kSegmentBytes;

constexpr uint32_t multiply_polynomials(uint32_t a, uint32_t b) {
  uint32_t result = 0;
  for (; a != 0; a <<= 1, b = multiply_by_x(b)) result ^= (a >> 31) * b;
  return result;
}

// x^(8 * kSegmentBytes), which advances a CRC over one segment of zeros.
constexpr uint32_t kSegmentShift = [] {
  uint32_t power = multiply_by_x(1U << 31, 8);
  for (size_t bytes = 1; bytes < kSegmentBytes; bytes *= 2) power = multiply_polynomials(power, power);
  return power;
}();

[[gnu::target("sse4.2")]] uint32_t update_block_with_sse42(uint32_t crc, const uint8_t* block) {
  uint64_t segment_crcs[3] = {crc, 0, 0};
  for (size_t offset = 0; offset < kSegmentBytes; offset += 8) {
    for (size_t i = 0; i < 3; ++i) {
      segment_crcs[i] =
          __builtin_ia32_crc32di(segment_crcs[i], load_word<uint64_t>(block + i * kSegmentBytes + offset));
    }
  }
  crc = 0;
  for (const uint64_t segment_crc : segment_crcs) {
    crc = multiply_polynomials(crc, kSegmentShift) ^ static_cast<uint32_t>(segment_crc);
  }
  return crc;
}
#endif

}  // namespace

uint32_t compute_crc32c(std::span<const uint8_t> bytes) {
  uint32_t crc = ~0U;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("sse4.2")) {
    for (; bytes.size() >= kBlockBytes; bytes = bytes.subspan(kBlockBytes)) {
      crc = update_block_with_sse42(crc, bytes.data());
    }
  }
#endif
  return ~update_with_tables(crc, bytes);
}

}  // namespace hipsparselt::serialization
