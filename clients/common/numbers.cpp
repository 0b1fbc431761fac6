#include "common/numbers.hpp"

#include <mutex>
#include <vector>

namespace clients {
namespace {

double decode_narrow(Type type, uint32_t bits) {
  if (type == Type::i8) return static_cast<int8_t>(bits);
  if (is_fnuz(type) && bits == sign_bit(type)) return kNan;
  const TypeInfo& format = info(type);
  const uint32_t one = 1U << format.mantissa_bits;
  const uint32_t fraction = bits % one;
  const auto exponent = static_cast<int>(bits % sign_bit(type) / one);
  double magnitude = std::ldexp(exponent == 0 ? fraction : one + fraction,
                                std::max(exponent, 1) - format.exponent_bias - format.mantissa_bits);
  if (magnitude > format.largest) magnitude = fraction == 0 ? kInfinity : kNan;
  return bits >= sign_bit(type) ? -magnitude : magnitude;
}

}  // namespace

const float* value_table(Type type) {
  static std::array<std::vector<float>, kTypes.size()> tables;
  static std::array<std::once_flag, kTypes.size()> made;
  if (info(type).bytes == 4) return nullptr;
  std::vector<float>& table = tables[static_cast<size_t>(type)];
  std::call_once(made[static_cast<size_t>(type)], [&] {
    for (uint32_t bits = 0; bits < 2 * sign_bit(type); ++bits) {
      table.push_back(static_cast<float>(decode_narrow(type, bits)));
    }
  });
  return table.data();
}

double decode(Type type, uint32_t bits) {
  if (type == Type::f32) return std::bit_cast<float>(bits);
  if (type == Type::i32) return static_cast<int32_t>(bits);
  return value_table(type)[bits];
}

uint32_t encode(Type type, double x) {
  const double value = round_to(type, x);
  const uint32_t sign = sign_bit(type);
  if (is_integer(type)) return static_cast<uint32_t>(static_cast<int32_t>(value)) & (sign + (sign - 1));
  if (std::isnan(value)) return is_fnuz(type) ? sign : sign - 1;
  if (value == 0) return has_negative_zero(type) && std::signbit(x) ? sign : 0;
  const TypeInfo& format = info(type);
  const uint32_t one = 1U << format.mantissa_bits;
  uint32_t magnitude = sign - one;
  if (std::isfinite(value)) {
    const int exponent = std::max(std::ilogb(value), 1 - format.exponent_bias);
    magnitude = static_cast<uint32_t>(exponent + format.exponent_bias - 1) * one +
                static_cast<uint32_t>(std::ldexp(std::abs(value), format.mantissa_bits - exponent));
  }
  return value < 0 ? sign + magnitude : magnitude;
}

}  // namespace clients
