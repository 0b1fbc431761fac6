#include "emulator/code_object.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <msgpack.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "emulator/error.hpp"

namespace emulator {
namespace {

constexpr Elf64_Word kMetadataNote = 32;
constexpr unsigned char kCodeObjectVersion5 = 3;

const Elf64_Ehdr& header_of(const void* image) { return *static_cast<const Elf64_Ehdr*>(image); }

std::span<const Elf64_Phdr> segments_of(const void* image) {
  return {reinterpret_cast<const Elf64_Phdr*>(static_cast<const char*>(image) + header_of(image).e_phoff),
          header_of(image).e_phnum};
}

std::string_view find_metadata(const void* image) {
  const auto padded = [](size_t bytes) { return (bytes + 3) / 4 * 4; };
  for (const Elf64_Phdr& segment : segments_of(image)) {
    const char* at = static_cast<const char*>(image) + segment.p_offset;
    for (const char* end = at + segment.p_filesz; segment.p_type == PT_NOTE && at < end;) {
      const auto* note = reinterpret_cast<const Elf64_Nhdr*>(at);
      at += sizeof *note + padded(note->n_namesz);
      if (note->n_type == kMetadataNote) return {at, note->n_descsz};
      at += padded(note->n_descsz);
    }
  }
  throw Error(hipErrorInvalidImage, "the code object has no metadata");
}

std::string_view text_of(const msgpack_object& object) { return {object.via.str.ptr, object.via.str.size}; }

const msgpack_object& field(const msgpack_object& map, std::string_view key) {
  for (const msgpack_object_kv& entry : std::span(map.via.map.ptr, map.via.map.size)) {
    if (text_of(entry.key) == key) return entry.val;
  }
  throw Error(hipErrorInvalidImage, "the code object's metadata lacks " + std::string(key));
}

}  // namespace

Module read_code_object(const void* image, const Chip& chip, int device) {
  require(std::memcmp(image, ELFMAG, SELFMAG) == 0 && header_of(image).e_machine == EM_AMDGPU, hipErrorInvalidImage,
          "the image is no AMD code object");
  require(header_of(image).e_ident[EI_ABIVERSION] <= kCodeObjectVersion5, hipErrorInvalidImage,
          "HIP before 6.3 cannot load a code object newer than version 5");
  require((header_of(image).e_flags & 0xff) == chip.elf_machine, hipErrorNoBinaryForGpu,
          "the code object is for another chip");

  const std::string_view packed = find_metadata(image);
  msgpack_unpacked metadata;
  msgpack_unpacked_init(&metadata);
  const std::unique_ptr<msgpack_unpacked, void (*)(msgpack_unpacked*)> owner(&metadata, msgpack_unpacked_destroy);
  require(msgpack_unpack_next(&metadata, packed.data(), packed.size(), nullptr) == MSGPACK_UNPACK_SUCCESS,
          hipErrorInvalidImage, "the code object's metadata is damaged");

  Module module;
  const msgpack_object_array kernels = field(metadata.data, "amdhsa.kernels").via.array;
  for (const msgpack_object& kernel : std::span(kernels.ptr, kernels.size)) {
    const auto number = [&](std::string_view key) { return field(kernel, key).via.u64; };
    require(number(".wavefront_size") == static_cast<size_t>(chip.lanes), hipErrorInvalidImage,
            "a kernel's wave size is not the one that is emulated");
    const std::string name(text_of(field(kernel, ".name")));
    module[name] = {name, device, number(".kernarg_segment_size"), number(".max_flat_workgroup_size"),
                    number(".group_segment_fixed_size")};
  }
  return module;
}

HostKernel find_host_kernel(const Chip& chip, const std::string& name) {
  Dl_info found{};
  dladdr(reinterpret_cast<void*>(&find_host_kernel), &found);
  const std::string own = std::filesystem::path(found.dli_fname).replace_filename(chip.kernels).concat("-kernels.so");
  for (const char* file : {static_cast<const char*>(std::getenv("HIPSPARSELT_EMULATOR_KERNELS")), own.c_str()}) {
    if (file == nullptr) continue;
    void* library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) throw Error(hipErrorLaunchFailure, dlerror());
    void* entry = dlsym(library, name.c_str());
    if (entry == nullptr) continue;
    dladdr(entry, &found);
    size_t bytes = 0;
    for (const Elf64_Phdr& segment : segments_of(found.dli_fbase)) {
      if (segment.p_type == PT_LOAD) bytes = std::max(bytes, segment.p_vaddr + segment.p_memsz);
    }
    return {entry, {reinterpret_cast<uintptr_t>(found.dli_fbase), bytes}};
  }
  throw Error(hipErrorLaunchFailure, "the emulator has no host build of " + name);
}

}  // namespace emulator
