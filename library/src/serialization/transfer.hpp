// Moves a non-empty matrix between the plain format in host memory and a device's format in its memory. The device has
// an Interchange. Both calls wait for the stream, even when they throw.
#pragma once

#include <cstdint>

#include "core/backend.hpp"
#include "serialization/container.hpp"

namespace hipsparselt::serialization {

void download_matrix(const Device& device, const SparseShape& shape, const void* compressed, uint8_t* plain,
                     Stream stream);
// The metadata must be valid.
void upload_matrix(const Device& device, const SparseShape& shape, const PlainMatrix& plain, void* compressed,
                   Stream stream);

}  // namespace hipsparselt::serialization
