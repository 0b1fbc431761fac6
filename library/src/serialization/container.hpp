// The serialized container: a header, then a payload in the plain format. docs/formats.md specifies it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/problem.hpp"
#include "hipsparselt/hipsparselt-serialize.h"

namespace hipsparselt::serialization {

inline constexpr size_t kHeaderBytes = HIPSPARSELT_EXT_SERIALIZED_HEADER_SIZE;
inline constexpr uint32_t kVersion = 1;

struct Header {
  SparseShape shape;
  uint32_t payload_checksum = 0;
};

// A matrix in the plain format, in host memory. Its two parts need not be adjacent.
struct PlainMatrix {
  std::span<const uint8_t> values;
  std::span<const uint8_t> metadata;
};

size_t get_container_bytes(const SparseShape& shape);

// Completes a container whose payload is already written. Throws invalid_value if its metadata is invalid.
void write_header(const SparseShape& shape, uint8_t* container);

// These two accept any bytes. They throw not_supported for a later version, and invalid_value for any other defect.
Header parse_header(std::span<const uint8_t> container);
PlainMatrix parse_payload(const Header& header, std::span<const uint8_t> container);

}  // namespace hipsparselt::serialization
