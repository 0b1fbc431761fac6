// The serialized container, restated from docs/formats.md for the fuzzer and the tests. It shares no library code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "common/matrix.hpp"

namespace clients {

inline constexpr size_t kHeaderBytes = 64;

inline uint32_t compute_crc32c(std::span<const uint8_t> bytes) {
  uint32_t crc = ~0U;
  for (const uint8_t byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc & 1) != 0 ? crc >> 1 ^ 0x82f63b78 : crc >> 1;
  }
  return ~crc;
}

inline void set_field(Bytes& container, size_t offset, uint32_t value) {
  for (size_t i = 0; i < 4; ++i) container[offset + i] = static_cast<uint8_t>(value >> 8 * i);
}

inline void update_checksums(Bytes& container) {
  set_field(container, 40, compute_crc32c(std::span(container).subspan(kHeaderBytes)));
  set_field(container, 60, compute_crc32c(std::span(container).first(60)));
}

// `layout` has K along its rows. The payload is below 4 GiB.
inline Bytes make_container(const Layout& layout, const Bytes& payload) {
  Bytes container = {'H', 'S', 'P', 'L', 'T', '2', ':', '4'};
  container.resize(kHeaderBytes);
  set_field(container, 8, 1);
  set_field(container, 12, info(layout.type).code);
  set_field(container, 16, layout.rows);
  set_field(container, 20, layout.columns);
  set_field(container, 24, layout.distinct_batches());
  set_field(container, 28, layout.row_order ? 0 : 1);
  set_field(container, 32, payload.size());
  container.insert(container.end(), payload.begin(), payload.end());
  update_checksums(container);
  return container;
}

// The FNUZ type for an OCP type, and the reverse. Any other type is returned as it is.
constexpr Type swap_fp8_encoding(Type type) {
  if (!is_fp8(type)) return type;
  if (is_fnuz(type)) return type == Type::e4m3_fnuz ? Type::e4m3 : Type::e5m2;
  return type == Type::e4m3 ? Type::e4m3_fnuz : Type::e5m2_fnuz;
}

}  // namespace clients
