#include "serialization/fp8_conversion.hpp"

#include <algorithm>
#include <cstddef>

#include "core/error.hpp"
#include "core/numbers.hpp"

namespace hipsparselt::serialization {
namespace {

constexpr uint8_t kSignBit = 0x80;
constexpr uint8_t kFnuzNan = SmallFloat<Type::e4m3_fnuz>::kNan;

constexpr uint8_t get_magnitude(uint8_t bits) { return bits & ~kSignBit; }

// As std::count_if, whose 64-bit counter would leave a vector two lanes.
template <class Predicate>
int64_t count_values(std::span<const uint8_t> values, Predicate predicate) {
  constexpr size_t kBlockSize = 192;  // whole vectors, and below the counter's overflow
  int64_t count = 0;
  for (size_t start = 0; start < values.size(); start += kBlockSize) {
    uint8_t block_count = 0;
    for (const uint8_t bits : values.subspan(start, std::min(kBlockSize, values.size() - start))) {
      block_count += predicate(bits) ? 1 : 0;
    }
    count += block_count;
  }
  return count;
}

template <Type Ocp, Type Fnuz>
Fp8Conversion convert_to_fnuz(std::span<const uint8_t> source, uint8_t* target) {
  constexpr uint8_t kMaxMagnitude = SmallFloat<Ocp>::kLargest;
  if constexpr (SmallFloat<Ocp>::kHasInfinity) {
    const int64_t count = count_values(source, [](uint8_t bits) { return get_magnitude(bits) == kMaxMagnitude + 1; });
    if (count > 0) {
      fail(Status::not_supported, "serialized ", Ocp, " has no exact conversion to ", Fnuz, ": infinity count=", count,
           "; expected 0");
    }
  }
  std::ranges::transform(source, target, [](uint8_t bits) -> uint8_t {
    const uint8_t number = bits == kSignBit ? 0 : bits;
    return get_magnitude(bits) > kMaxMagnitude ? kFnuzNan : number;
  });
  return {.scale_factor = 2};
}

template <Type Ocp, Type Fnuz>
Fp8Conversion convert_to_ocp(std::span<const uint8_t> source, uint8_t* target, bool allow_rounding) {
  constexpr uint8_t kMaxMagnitude = SmallFloat<Ocp>::kLargest;
  constexpr uint8_t kNan = SmallFloat<Ocp>::kNan;
  const int64_t overflow_count = count_values(source, [](uint8_t bits) { return get_magnitude(bits) > kMaxMagnitude; });
  if (overflow_count == 0) {
    std::ranges::transform(source, target, [](uint8_t bits) -> uint8_t { return bits == kFnuzNan ? kNan : bits; });
    return {.scale_factor = 0.5F};
  }

  // The largest FNUZ codes are NaN or infinity in OCP, so the values are kept instead of the bits. Each exponent field
  // falls by one, and codes with a field of 0 or 1 become subnormal and lose their lowest bit.
  constexpr uint8_t kExponentUnit = 1U << SmallFloat<Ocp>::kMantissaBits;
  constexpr uint8_t kMinNormal = 2 * kExponentUnit;
  const int64_t rounded_count =
      count_values(source, [](uint8_t bits) { return (bits & ~kSignBit & ~(kMinNormal - 2)) == 1; });
  if (rounded_count > 0 && !allow_rounding) {
    fail(Status::not_supported, "serialized ", Fnuz, " has no exact conversion to ", Ocp, ": ", overflow_count,
         " values overflow at scaleFactor=0.5, and ", rounded_count,
         " need rounding at scaleFactor=1; expected a roundedCount that is not NULL, to allow rounding");
  }
  std::ranges::transform(source, target, [](uint8_t bits) -> uint8_t {
    const uint8_t magnitude = get_magnitude(bits);
    const uint8_t subnormal = shift_to_nearest_even(magnitude, 1);
    const uint8_t normal = magnitude - kExponentUnit;
    const uint8_t number = (bits & kSignBit) | (magnitude < kMinNormal ? subnormal : normal);
    return bits == kFnuzNan ? kNan : number;
  });
  return {.scale_factor = 1, .rounded_count = rounded_count};
}

constexpr bool is_e4m3(Type type) { return type == Type::e4m3 || type == Type::e4m3_fnuz; }

template <Type Ocp, Type Fnuz>
Fp8Conversion convert_between(Type source_type, std::span<const uint8_t> source, uint8_t* target, bool allow_rounding) {
  return source_type == Ocp ? convert_to_fnuz<Ocp, Fnuz>(source, target)
                            : convert_to_ocp<Ocp, Fnuz>(source, target, allow_rounding);
}

}  // namespace

bool is_fp8_conversion(Type source_type, Type target_type) {
  return is_fp8(source_type) && is_fp8(target_type) && source_type != target_type &&
         is_e4m3(source_type) == is_e4m3(target_type);
}

Fp8Conversion convert_fp8(Type source_type, std::span<const uint8_t> source, uint8_t* target, bool allow_rounding) {
  return is_e4m3(source_type)
             ? convert_between<Type::e4m3, Type::e4m3_fnuz>(source_type, source, target, allow_rounding)
             : convert_between<Type::e5m2, Type::e5m2_fnuz>(source_type, source, target, allow_rounding);
}

}  // namespace hipsparselt::serialization
