// What a hipsparseLtHandle_t holds.
#pragma once

#include "api/opaque.hpp"
#include "core/backend.hpp"
#include "core/empty.hpp"
#include "hipsparselt/hipsparselt-ext.h"

namespace hipsparselt::api {

struct Handle {
  static constexpr Mark kMark = 0xd24a'91c7'5e03'b601;
  static constexpr const char* kName = "the handle";

  const Backend* backend = nullptr;
  bool overrides_format = false;  // compressed weights have cuSPARSELt's format, which is not the backend's own

  [[nodiscard]] const Device& device() const { return backend->current_device(); }
  // The device that reads and writes the compressed form of this shape in the handle's format.
  [[nodiscard]] const Device& get_format_device(const SparseShape& shape) const {
    return overrides_format && !is_empty(shape) ? device().get_cusparselt_format_device(shape) : device();
  }
};

inline hipsparseLtExtFormat_t to_public_format(Format format) {
  return static_cast<hipsparseLtExtFormat_t>(HIPSPARSELT_EXT_FORMAT_PLAIN + static_cast<int>(format));
}

}  // namespace hipsparselt::api
