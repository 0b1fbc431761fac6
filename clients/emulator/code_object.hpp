// What a real code object says about its kernels, and their stand-ins compiled for the host.
#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "emulator/chip.hpp"
#include "emulator/memory.hpp"

namespace emulator {

struct Kernel {
  std::string name;
  int device = 0;
  size_t argument_bytes = 0;
  size_t most_threads = 0;
  size_t lds_bytes = 0;
};

using Module = std::map<std::string, Kernel>;

// Throws if the image is no code object, or one for another chip.
Module read_code_object(const void* image, const Chip& chip, int device);

struct HostKernel {
  void* entry;
  Allocation image;  // which holds its constants
};

// From the file that HIPSPARSELT_EMULATOR_KERNELS names, else from `<architecture>-kernels.so` beside the emulator.
HostKernel find_host_kernel(const Chip& chip, const std::string& name);

}  // namespace emulator
