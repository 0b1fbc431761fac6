#include "serialization/container.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "api/data_type.hpp"
#include "api/matrix.hpp"
#include "core/error.hpp"
#include "core/format.hpp"
#include "core/groups.hpp"
#include "serialization/crc32c.hpp"
#include "serialization/little_endian.hpp"

namespace hipsparselt::serialization {
namespace {

constexpr std::array<uint8_t, 8> kMagicNumber = {'H', 'S', 'P', 'L', 'T', '2', ':', '4'};

// The byte offsets of the header's fields. Each is a uint32_t, but for the uint64_t payload size.
constexpr size_t kVersionOffset = 8;
constexpr size_t kTypeOffset = 12;
constexpr size_t kRowCountOffset = 16;
constexpr size_t kKOffset = 20;
constexpr size_t kBatchCountOffset = 24;
constexpr size_t kOrientationOffset = 28;
constexpr size_t kPayloadSizeOffset = 32;
constexpr size_t kPayloadChecksumOffset = 40;
constexpr size_t kReservedOffset = 44;
constexpr size_t kHeaderChecksumOffset = 60;

std::string format_hex(std::span<const uint8_t> bytes) {
  constexpr const char* kDigits = "0123456789abcdef";
  std::string text = "0x";
  for (const uint8_t byte : bytes) text += {kDigits[byte >> 4], kDigits[byte & 15]};
  return text;
}

std::string format_hex(uint32_t word) {
  return format_hex(std::bit_cast<std::array<uint8_t, 4>>(__builtin_bswap32(word)));
}

size_t get_payload_bytes(const SparseShape& shape) {
  return static_cast<size_t>(CompressedLayout(Format::plain, shape).bytes);
}

PlainMatrix split_payload(const SparseShape& shape, std::span<const uint8_t> payload) {
  const auto value_bytes = static_cast<size_t>(CompressedLayout(Format::plain, shape).metadata_start);
  return {payload.first(value_bytes), payload.subspan(value_bytes)};
}

void require_size(std::span<const uint8_t> container, size_t expected, const char* part) {
  if (container.size() < expected) {
    fail(Status::invalid_value, "serialized is truncated: serializedSize=", container.size(), "; expected at least ",
         expected, " bytes for ", part);
  }
}

void require_checksum(std::span<const uint8_t> bytes, uint32_t expected, const char* part) {
  if (const uint32_t checksum = compute_crc32c(bytes); checksum != expected) {
    fail(Status::invalid_value, "serialized is corrupt: ", part, " checksum=", format_hex(checksum), "; expected ",
         format_hex(expected));
  }
}

// Kernels on a backend with the plain format read these nibbles as they are.
void require_valid_metadata(Type type, std::span<const uint8_t> metadata, const char* name) {
  const auto get_invalid_bits = [type](uint32_t byte) {
    return static_cast<uint8_t>(valid_positions(type, byte) ^ byte);
  };
  uint8_t invalid_bits = 0;  // a loop with no early exit vectorises
  for (const uint8_t byte : metadata) invalid_bits |= get_invalid_bits(byte);
  if (invalid_bits == 0) return;
  const auto index = static_cast<size_t>(std::ranges::find_if(metadata, get_invalid_bits) - metadata.begin());
  fail(Status::invalid_value, name, " has invalid metadata: byte ", index, "=", format_hex(metadata.subspan(index, 1)),
       "; expected nibbles of ", type == Type::f32 ? "8, 9, c or d" : "4, 8, 9, c, d or e");
}

template <class... Parts>
[[noreturn]] void reject_field(const char* name, uint64_t value, const Parts&... expected) {
  fail(Status::invalid_value, "serialized has an invalid header: ", name, "=", value, "; expected ", expected...);
}

int32_t parse_count(const uint8_t* field, const char* name, uint32_t max_value = INT32_MAX) {
  const auto value = load_word<uint32_t>(field);
  if (value > max_value) reject_field(name, value, "at most ", max_value);
  return static_cast<int32_t>(value);
}

SparseShape parse_shape(const uint8_t* header) {
  const int32_t type_number = parse_count(header + kTypeOffset, "type");
  const std::optional<Type> type = api::find_type(type_number);
  if (!type || !api::is_input_type(*type) || api::number_of(*type) != type_number) {
    reject_field("type", type_number, "the hipDataType of a structured matrix");
  }
  const SparseShape shape{parse_count(header + kRowCountOffset, "rows"), parse_count(header + kKOffset, "K"),
                          parse_count(header + kBatchCountOffset, "batch count"), *type,
                          parse_count(header + kOrientationOffset, "orientation", 1) == 0};
  if (shape.depth % 4 != 0) reject_field("K", shape.depth, "a multiple of 4");
  api::require_addressable(shape.batches, int64_t{shape.rows} * shape.depth, shape.type, "the serialized matrix");
  return shape;
}

}  // namespace

size_t get_container_bytes(const SparseShape& shape) { return kHeaderBytes + get_payload_bytes(shape); }

void write_header(const SparseShape& shape, uint8_t* container) {
  const std::span<const uint8_t> payload(container + kHeaderBytes, get_payload_bytes(shape));
  std::fill_n(container, kHeaderBytes, 0);
  require_valid_metadata(shape.type, split_payload(shape, payload).metadata, "d_compressed");
  std::ranges::copy(kMagicNumber, container);
  store_word<uint32_t>(container + kVersionOffset, kVersion);
  store_word<uint32_t>(container + kTypeOffset, api::number_of(shape.type));
  store_word<uint32_t>(container + kRowCountOffset, shape.rows);
  store_word<uint32_t>(container + kKOffset, shape.depth);
  store_word<uint32_t>(container + kBatchCountOffset, shape.batches);
  store_word<uint32_t>(container + kOrientationOffset, shape.depth_contiguous ? 0 : 1);
  store_word<uint64_t>(container + kPayloadSizeOffset, payload.size());
  store_word<uint32_t>(container + kPayloadChecksumOffset, compute_crc32c(payload));
  store_word<uint32_t>(container + kHeaderChecksumOffset, compute_crc32c({container, kHeaderChecksumOffset}));
}

Header parse_header(std::span<const uint8_t> container) {
  require_size(container, kHeaderBytes, "the header");
  const uint8_t* header = container.data();
  if (const auto magic_number = container.first(kMagicNumber.size()); !std::ranges::equal(magic_number, kMagicNumber)) {
    fail(Status::invalid_value,
         "serialized was not written by hipsparseLtExtSerialize: magic number=", format_hex(magic_number),
         "; expected ", format_hex(kMagicNumber));
  }
  // The version precedes the checksum, which a later version may move.
  const auto version = load_word<uint32_t>(header + kVersionOffset);
  if (version > kVersion) {
    fail(Status::not_supported, "serialized needs a later release of the library: version=", version,
         "; expected at most ", kVersion);
  }
  require_checksum(container.first(kHeaderChecksumOffset), load_word<uint32_t>(header + kHeaderChecksumOffset),
                   "header");
  if (version == 0) reject_field("version", version, "at least 1");
  for (size_t offset = kReservedOffset; offset < kHeaderChecksumOffset; ++offset) {
    if (header[offset] != 0) reject_field("reserved byte", header[offset], "0 at offset ", offset);
  }
  const SparseShape shape = parse_shape(header);
  if (const auto size = load_word<uint64_t>(header + kPayloadSizeOffset); size != get_payload_bytes(shape)) {
    reject_field("payload size", size, get_payload_bytes(shape));
  }
  return {shape, load_word<uint32_t>(header + kPayloadChecksumOffset)};
}

PlainMatrix parse_payload(const Header& header, std::span<const uint8_t> container) {
  require_size(container, get_container_bytes(header.shape), "the header and the payload");
  const auto payload = container.subspan(kHeaderBytes, get_payload_bytes(header.shape));
  require_checksum(payload, header.payload_checksum, "payload");
  const PlainMatrix matrix = split_payload(header.shape, payload);
  require_valid_metadata(header.shape.type, matrix.metadata, "serialized");
  return matrix;
}

}  // namespace hipsparselt::serialization
