// The extension calls that describe the device, its kernels and a plan.
#include <optional>
#include <span>

#include "api/data_type.hpp"
#include "api/entry.hpp"
#include "api/handle.hpp"
#include "api/plan.hpp"
#include "core/empty.hpp"
#include "hipsparselt/hipsparselt-ext.h"

using namespace hipsparselt;
using namespace hipsparselt::api;

namespace {

std::span<const Kernel> kernels_for(const Device& device, hipDataType input) {
  const std::optional<Type> type = find_type(input);
  if (!type || !is_input_type(*type) || !has_type(device.info(), *type)) return {};
  return device.kernels(*type);
}

hipsparseLtExtKernelInfo_t info_of(const Kernel& kernel) {
  return {kernel.name.c_str(), kernel.tile.rows, kernel.tile.columns, kernel.tile.depth};
}

}  // namespace

hipsparseStatus_t hipsparseLtExtGetDeviceInfo(const hipsparseLtHandle_t* handle, hipsparseLtExtDeviceInfo_t* info) {
  return entry(__func__, [&] {
    const auto context = load<Handle>(handle);
    require_pointer(info, "info");
    const DeviceInfo& device = context.device().info();
    *info = {.backend = context.backend->name,
             .arch = device.arch.c_str(),
             .name = device.name.c_str(),
             .format = to_public_format(context.overrides_format ? Format::cusparselt : device.format),
             .computeUnits = device.compute_units,
             .lastLevelCacheBytes = device.last_level_cache_bytes,
             .bytesPerSecond = device.bytes_per_second,
             .operationsPerSecond16Bit = device.operations_per_second_16_bit,
             .operationsPerSecond8Bit = device.operations_per_second_8_bit,
             .launchSeconds = device.launch_seconds};
  });
}

hipsparseStatus_t hipsparseLtExtGetKernelCount(const hipsparseLtHandle_t* handle, hipDataType inputType, int* count) {
  return entry(__func__, [&] {
    const auto context = load<Handle>(handle);
    require_pointer(count, "count");
    *count = static_cast<int>(kernels_for(context.device(), inputType).size());
  });
}

hipsparseStatus_t hipsparseLtExtGetKernelInfo(const hipsparseLtHandle_t* handle, hipDataType inputType, int index,
                                              hipsparseLtExtKernelInfo_t* info) {
  return entry(__func__, [&] {
    const std::span<const Kernel> kernels = kernels_for(load<Handle>(handle).device(), inputType);
    require_pointer(info, "info");
    if (index < 0 || index >= std::ssize(kernels)) {
      fail(Status::invalid_value, "index is ", index, "; expected at least 0 and less than the kernel count, ",
           kernels.size());
    }
    *info = info_of(kernels[index]);
  });
}

hipsparseStatus_t hipsparseLtExtGetPlanInfo(const hipsparseLtHandle_t* handle, const hipsparseLtMatmulPlan_t* plan,
                                            hipsparseLtExtPlanInfo_t* info) {
  return entry(__func__, [&] {
    require_live<Handle>(handle);
    const auto planned = load<Plan>(plan);
    require_pointer(info, "info");
    const Selection selection = planned.current_selection();
    if (is_empty(planned.problem)) {
      *info = {{"none", 0, 0, 0}, 1, 1, 0, 0};
      return;
    }
    const tuning::Choice choice = planned.choice_under(selection);
    const Kernel& kernel = tuning::kernel_of(*planned.device, planned.problem, choice);
    *info = {info_of(kernel), choice.split, planned.device->max_split(kernel, planned.problem), choice.estimate.seconds,
             planned.runs_saved(selection.configuration)};
  });
}
