// The little that the shared kernels need from a GPU compiler.
#pragma once

#include <cstdint>

#include "core/portable.hpp"
#include "core/types.hpp"

#if defined(__CUDACC__)
#define HSL_DEVICE __device__ __forceinline__
#define HSL_KERNEL(threads) extern "C" __global__ __launch_bounds__(threads)
#define HSL_CROWDED_KERNEL(threads, blocks) extern "C" __global__ __launch_bounds__(threads, blocks)
#elif defined(__HIP__)
#define HSL_DEVICE __attribute__((device, always_inline)) inline
#define HSL_KERNEL(threads) extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, threads)))
#else  // the emulator, which supplies AMD's builtins
#define HSL_DEVICE inline
#define HSL_KERNEL(threads) extern "C"
#endif
// One that leaves registers for so many blocks on each of NVIDIA's multiprocessors.
#ifndef HSL_CROWDED_KERNEL
#define HSL_CROWDED_KERNEL(threads, blocks) HSL_KERNEL(threads)
#endif

namespace hipsparselt::gpu {

// E4M3 and E5M2, in the flavour of the chip that this is compiled for.
#ifdef __gfx942__
inline constexpr Type kFp8 = Type::e4m3_fnuz;
#else
inline constexpr Type kFp8 = Type::e4m3;
#endif
inline constexpr Type kBf8 = partner_of(kFp8);

#if defined(__CUDACC__)
inline constexpr bool kAccessesMustBeAligned = true;
HSL_DEVICE int thread_index() { return static_cast<int>(threadIdx.x % 1024); }  // the bound makes divisions shifts
HSL_DEVICE uint32_t block_index() { return blockIdx.x; }
// Hopper's launches overlap: a kernel waits for the one before it, and lets the next get ready, before it begins.
HSL_DEVICE void take_turn() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}
HSL_DEVICE void barrier() { __syncthreads(); }
template <class Arguments>
HSL_DEVICE const Arguments& afresh(const Arguments& argument) {
  return argument;  // NOLINT(bugprone-return-const-ref-from-parameter): it is the kernel's own argument
}
#else
inline constexpr bool kAccessesMustBeAligned = false;
HSL_DEVICE int thread_index() { return static_cast<int>(__builtin_amdgcn_workitem_id_x()); }
HSL_DEVICE uint32_t block_index() { return __builtin_amdgcn_workgroup_id_x(); }
HSL_DEVICE void take_turn() {}

// The kernel's one argument, whose fields are then loaded where they are used, not all on entry.
template <class Arguments>
HSL_DEVICE const Arguments& fresh_arguments() {
  auto* arguments = __builtin_amdgcn_kernarg_segment_ptr();
#ifdef __HIP__
  asm volatile("" : "+s"(arguments));
#endif
  return *(const Arguments*)arguments;  // only a C cast leaves an address space
}
template <class Arguments>
HSL_DEVICE const Arguments& afresh(const Arguments& /*argument*/) {
  return fresh_arguments<Arguments>();
}

// LDS accesses before this are over when those after it begin. Global loads stay in flight.
HSL_DEVICE void barrier() {
#if defined(__gfx942__) || defined(__gfx950__)
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
#else
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
#endif
}

// Global memory takes accesses of any width at any alignment.
template <class T>
struct [[gnu::packed, gnu::may_alias]] Unaligned {
  T value;
};

// Without the address space, clang 19 splits an unaligned access into bytes.
#ifdef __HIP__
template <class T>
using Global = __attribute__((address_space(1))) Unaligned<T>;
#else
template <class T>
using Global = Unaligned<T>;
#endif

template <class T>
HSL_DEVICE T load_global(const void* from) {
  return ((const Global<T>*)from)->value;
}

template <class T>
HSL_DEVICE void store_global(void* to, T value) {
  ((Global<T>*)to)->value = value;
}
#endif

// All of the block's shared memory, or LDS. A kernel asks for one size only.
template <int Bytes>
HSL_DEVICE uint8_t* shared_memory() {
#if defined(__CUDACC__) || defined(__HIP__)
  // NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it is never initialised
  __attribute__((shared, aligned(16))) static uint8_t memory[Bytes];
  return memory;
#else
  return emulator::workgroup_lds(Bytes);
#endif
}

// The shared memory that the launch asked for, besides. Only NVIDIA's launches do.
HSL_DEVICE uint8_t* launch_shared_memory() {
#if defined(__CUDACC__)
  // NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it is never initialised
  extern __shared__ __align__(16) uint8_t launch_memory[];
  return launch_memory;
#else
  return nullptr;
#endif
}

HSL_DEVICE int highest_bit(uint32_t word) {
#if defined(__CUDACC__)
  return 31 - __clz(static_cast<int>(word));
#else
  return 31 - __builtin_clz(word);
#endif
}

// Four of the eight bytes of `low` followed by `high`.
template <int A, int B, int C, int D>
HSL_DEVICE uint32_t pick_bytes(uint32_t low, uint32_t high) {
#if defined(__CUDACC__)
  return __byte_perm(low, high, A | B << 4 | C << 8 | D << 12);
#else
  return __builtin_amdgcn_perm(high, low, A | B << 8 | C << 16 | D << 24);
#endif
}

}  // namespace hipsparselt::gpu
