// HIP's calls for devices, errors, modules and launches.
#include <cstring>
#include <utility>

#include "emulator/launch.hpp"
#include "emulator/runtime.hpp"

using namespace emulator;

EMULATOR_EXPORT Status hipInit(unsigned /*flags*/) { return hipSuccess; }

EMULATOR_EXPORT Status hipRuntimeGetVersion(int* version) {
  *version = 60200000;
  return hipSuccess;
}

EMULATOR_EXPORT Status hipGetLastError() { return std::exchange(this_thread.last_error, hipSuccess); }
EMULATOR_EXPORT Status hipPeekAtLastError() { return this_thread.last_error; }

EMULATOR_EXPORT const char* hipGetErrorName(Status status) {
#define EMULATOR_NAME(name, number) \
  if (status == (number)) return #name;
  EMULATOR_STATUSES(EMULATOR_NAME)
  return "hipErrorUnknown";
}
EMULATOR_EXPORT const char* hipGetErrorString(Status status) { return hipGetErrorName(status); }

EMULATOR_EXPORT Status hipGetDeviceCount(int* count) {
  return call(__func__, [&](Runtime& runtime) { *count = static_cast<int>(runtime.devices.size()); });
}

EMULATOR_EXPORT Status hipGetDevice(int* device) {
  *device = this_thread.device;
  return hipSuccess;
}

EMULATOR_EXPORT Status hipSetDevice(int device) {
  return call(__func__, [&](Runtime& runtime) {
    (void)runtime.chip(device);
    this_thread.device = device;
  });
}

EMULATOR_EXPORT Status hipDeviceSynchronize() {
  return call(__func__, [](Runtime& runtime) { runtime.require_no_capture(); });
}

EMULATOR_EXPORT Status hipGetDeviceProperties(void* properties, int device) {
  return describe_device(properties, device, {792, 256, 264, 276, 280, 328, 336, 396});
}

EMULATOR_EXPORT Status hipDeviceGetAttribute(int* value, int attribute, int device) {
  return call(__func__, [&](Runtime& runtime) {
    const Chip& chip = runtime.chip(device);
    const std::map<int, int> values = {{23, chip.major},         {56, kMostThreads},   {61, chip.minor},
                                       {63, chip.compute_units}, {74, chip.lds_bytes}, {87, chip.lanes}};
    require(values.contains(attribute), hipErrorInvalidValue, "that attribute is not emulated");
    *value = values.at(attribute);
  });
}

EMULATOR_EXPORT Status hipModuleLoadData(Module** module, const void* image) {
  return call(__func__, [&](Runtime& runtime) {
    runtime.require_no_capture();
    *module =
        &runtime.modules.emplace_back(read_code_object(image, runtime.chip(this_thread.device), this_thread.device));
  });
}

EMULATOR_EXPORT Status hipModuleGetFunction(const Kernel** kernel, const Module* module, const char* name) {
  return call(__func__, [&](Runtime& /*runtime*/) {
    if (!module->contains(name)) throw Error(hipErrorNotFound, std::string("the code object has no kernel ") + name);
    *kernel = &module->at(name);
    require((*kernel)->device == this_thread.device, hipErrorInvalidDevice, "the module belongs to another device");
  });
}

EMULATOR_EXPORT Status hipModuleLaunchKernel(const Kernel* kernel, unsigned blocks_x, unsigned blocks_y,
                                             unsigned blocks_z, unsigned threads_x, unsigned threads_y,
                                             unsigned threads_z, unsigned dynamic_lds, Stream* stream,
                                             void** parameters, void** extra) {
  return call(__func__, [&](Runtime& runtime) {
    constexpr unsigned kMostOuterBlocks = 65535;
    runtime.check(stream);
    require(kernel->device == this_thread.device && (stream == nullptr || stream->device == this_thread.device),
            hipErrorInvalidDevice, "the kernel or the stream belongs to another device");
    require(threads_y == 1 && threads_z == 1 && dynamic_lds == 0, hipErrorInvalidValue,
            "only one-dimensional workgroups with static LDS are emulated");
    require(threads_x > 0 && threads_x <= kernel->most_threads, hipErrorInvalidConfiguration,
            "the kernel does not take that many threads");
    require(blocks_x > 0 && uint64_t{blocks_x} * threads_x <= UINT32_MAX && blocks_y - 1 < kMostOuterBlocks &&
                blocks_z - 1 < kMostOuterBlocks,
            hipErrorInvalidConfiguration, "the grid is empty or too large");
    require((parameters == nullptr) != (extra == nullptr), hipErrorInvalidValue, "it takes kernelParams or extra");
    require(kernel->argument_bytes <= kMostArgumentBytes &&
                (extra == nullptr || *static_cast<const size_t*>(extra[3]) == kernel->argument_bytes),
            hipErrorInvalidValue, "the argument's size is not the kernel's");

    Launch launch{&runtime.chip(kernel->device), kernel, {blocks_x, blocks_y, blocks_z}, threads_x, {}};
    std::memcpy(&launch.argument, extra != nullptr ? extra[1] : parameters[0], kernel->argument_bytes);
    runtime.submit(stream, [launch, &runtime] { run(launch, runtime.memory); });
  });
}
