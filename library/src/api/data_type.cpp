#include "api/data_type.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace hipsparselt::api {
namespace {

struct Numbering {
  int number;
  Type type;
};

constexpr Numbering kNumberings[] = {
    {HIP_R_16F, Type::f16},
    {HIP_R_16BF, Type::bf16},
    {HIP_R_8I, Type::i8},
    {HIP_R_8F_E4M3, Type::e4m3},
    {HIP_R_8F_E5M2, Type::e5m2},
    {HIP_R_8F_E4M3_FNUZ, Type::e4m3_fnuz},
    {HIP_R_8F_E5M2_FNUZ, Type::e5m2_fnuz},
    {HIP_R_32F, Type::f32},
    {HIP_R_32I, Type::i32},
    // Programs built for ROCm 6 pass the numbers of its hipsparseLtDatatype_t.
    {150, Type::f16},
    {151, Type::f32},
    {160, Type::i8},
    {168, Type::bf16},
    {170, Type::e4m3_fnuz},
    {171, Type::e5m2_fnuz},
};

template <Type... Listed>
bool is_among(Type type, TypeList<Listed...> /*list*/) {
  return ((type == Listed) || ...);
}

}  // namespace

std::optional<Type> find_type(int number) {
  const auto* found = std::ranges::find(kNumberings, number, &Numbering::number);
  return found != std::end(kNumberings) ? std::optional(found->type) : std::nullopt;
}

Type type_numbered(int number) {
  const std::optional<Type> type = find_type(number);
  if (!type)
    fail(Status::not_supported, "the hipDataType is ", number,
         "; expected HIP_R_16F, HIP_R_16BF, HIP_R_32F, HIP_R_8I, HIP_R_32I or an FP8 type");
  return *type;
}

hipDataType number_of(Type type) {
  return static_cast<hipDataType>(std::ranges::find(kNumberings, type, &Numbering::type)->number);
}

bool has_type(const DeviceInfo& device, Type type) {
  return (!is_ocp(type) || device.has_ocp_fp8) && (!is_fnuz(type) || device.has_fnuz_fp8);
}

bool is_input_type(Type type) { return is_among(type, InputTypes{}); }

bool is_side_type(Type type, Type input) {
  bool found = false;
  InputTypes::with(input, [&]<Type Input>(TypeTag<Input>) { found = is_among(type, SideTypes<Input>{}); });
  return found;
}

}  // namespace hipsparselt::api
