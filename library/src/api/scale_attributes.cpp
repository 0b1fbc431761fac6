#include "api/scale_attributes.hpp"

#include <algorithm>
#include <cstdint>

#include "hipsparselt/hipsparselt-ext.h"

namespace hipsparselt::api {
namespace {

using Mode = ScaleSettings::Mode;

enum class Field : uint8_t { mode, pointer, stride };

struct ScaleAttribute {
  int number;
  Field field;
  // Null for the block scales that cuSPARSELt writes beside D, which can only be off.
  ScaleSettings EpilogueSettings::* scale;
};

constexpr ScaleAttribute kAttributes[] = {
    {HIPSPARSELT_MATMUL_A_SCALE_MODE, Field::mode, &EpilogueSettings::a_scale},
    {HIPSPARSELT_MATMUL_B_SCALE_MODE, Field::mode, &EpilogueSettings::b_scale},
    {HIPSPARSELT_MATMUL_C_SCALE_MODE, Field::mode, &EpilogueSettings::c_scale},
    {HIPSPARSELT_MATMUL_D_SCALE_MODE, Field::mode, &EpilogueSettings::d_scale},
    {HIPSPARSELT_MATMUL_D_OUT_SCALE_MODE, Field::mode, nullptr},
    {HIPSPARSELT_MATMUL_A_SCALE_POINTER, Field::pointer, &EpilogueSettings::a_scale},
    {HIPSPARSELT_MATMUL_B_SCALE_POINTER, Field::pointer, &EpilogueSettings::b_scale},
    {HIPSPARSELT_MATMUL_C_SCALE_POINTER, Field::pointer, &EpilogueSettings::c_scale},
    {HIPSPARSELT_MATMUL_D_SCALE_POINTER, Field::pointer, &EpilogueSettings::d_scale},
    {HIPSPARSELT_MATMUL_D_OUT_SCALE_POINTER, Field::pointer, nullptr},
    {HIPSPARSELT_EXT_MATMUL_A_SCALE_STRIDE, Field::stride, &EpilogueSettings::a_scale},
    {HIPSPARSELT_EXT_MATMUL_B_SCALE_STRIDE, Field::stride, &EpilogueSettings::b_scale},
};

// In the order of Mode.
constexpr int kModeNumbers[] = {HIPSPARSELT_MATMUL_SCALE_NONE, HIPSPARSELT_MATMUL_MATRIX_SCALE_SCALAR_32F,
                                HIPSPARSELT_EXT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F};

const ScaleAttribute* find_attribute(int number) {
  const auto* found = std::ranges::find(kAttributes, number, &ScaleAttribute::number);
  return found != std::end(kAttributes) ? found : nullptr;
}

Mode read_mode(const AttributeSource& source) {
  const int number = source.read<int>();
  const auto* found = std::ranges::find(kModeNumbers, number);
  if (found == std::end(kModeNumbers)) {
    fail(Status::not_supported, "the scale mode is ", number, "; expected SCALE_NONE, SCALAR_32F or OUTER_VEC_32F");
  }
  return static_cast<Mode>(found - kModeNumbers);
}

int32_t read_stride(const AttributeSource& source) {
  const auto stride = source.read<int64_t>();
  if (stride < 0 || stride > INT32_MAX) {
    fail(Status::invalid_value, "a scale's stride is ", stride, "; expected 0 to ", INT32_MAX);
  }
  return static_cast<int32_t>(stride);
}

}  // namespace

bool set_scale_attribute(EpilogueSettings& settings, int attribute, const AttributeSource& source) {
  const ScaleAttribute* found = find_attribute(attribute);
  if (found == nullptr) return false;
  ScaleSettings block_scales;
  ScaleSettings& scale = found->scale != nullptr ? settings.*found->scale : block_scales;
  if (found->field == Field::mode) scale.chosen_mode = read_mode(source);
  if (found->field == Field::pointer) scale.data = source.read<const void*>();
  if (found->field == Field::stride) scale.batch_stride = read_stride(source);

  if (block_scales.mode() != Mode::none)
    fail(Status::not_supported, "D_OUT_SCALE is for block scales, which are not supported");
  if (settings.c_scale.mode() == Mode::vector || settings.d_scale.mode() == Mode::vector) {
    fail(Status::not_supported, "only the scales of A and B can be vectors");
  }
  return true;
}

bool get_scale_attribute(const EpilogueSettings& settings, int attribute, const AttributeSink& sink) {
  const ScaleAttribute* found = find_attribute(attribute);
  if (found == nullptr) return false;
  const ScaleSettings scale = found->scale != nullptr ? settings.*found->scale : ScaleSettings{};
  if (found->field == Field::mode) sink.write(kModeNumbers[static_cast<int>(scale.mode())]);
  if (found->field == Field::pointer) sink.write(scale.data);
  if (found->field == Field::stride) sink.write<int64_t>(scale.batch_stride);
  return true;
}

}  // namespace hipsparselt::api
