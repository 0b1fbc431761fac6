// Converts FP8 values between the OCP and FNUZ encodings. FNUZ's exponent bias is greater by one, so the same bits mean
// half the value. It has one NaN, at OCP's negative zero, and no infinities.
#pragma once

#include <cstdint>
#include <span>

#include "core/types.hpp"

namespace hipsparselt::serialization {

struct Fp8Conversion {
  float scale_factor = 1;     // source value = scale_factor * converted value
  int64_t rounded_count = 0;  // the values for which that is not exact
};

// Whether the types are the OCP and FNUZ encodings, in either order, of E4M3 or of E5M2.
bool is_fp8_conversion(Type source_type, Type target_type);

// `target` may be `source`. Throws not_supported for an infinity, and for an inexact value unless `allow_rounding`.
Fp8Conversion convert_fp8(Type source_type, std::span<const uint8_t> source, uint8_t* target, bool allow_rounding);

}  // namespace hipsparselt::serialization
