// What HIP 6 added. Without this file the emulator stands for HIP 5.7.
#include "emulator/runtime.hpp"

EMULATOR_EXPORT emulator::Status hipGetDevicePropertiesR0600(void* properties, int device) {
  return emulator::describe_device(properties, device, {1472, 288, 296, 308, 320, 360, 388, 1160});
}
