// CRC-32C (Castagnoli), the checksum of iSCSI and ext4.
#pragma once

#include <cstdint>
#include <span>

namespace hipsparselt::serialization {

uint32_t compute_crc32c(std::span<const uint8_t> bytes);

}  // namespace hipsparselt::serialization
