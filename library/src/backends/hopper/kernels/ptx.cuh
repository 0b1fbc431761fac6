// One wrapper for each Hopper instruction that we use, wgmma aside. Shared memory is addressed by 32-bit offsets.
#pragma once

#include <cstdint>

#include "backends/gpu/intrinsics.hpp"
#include "backends/hopper/arguments.hpp"

namespace hipsparselt::hopper {

HSL_DEVICE uint32_t shared_memory() {
  extern __shared__ __align__(1024) char memory[];
  return static_cast<uint32_t>(__cvta_generic_to_shared(memory));
}

// `lane` counts within each group of so many.
template <class Value>
HSL_DEVICE Value from_lane(Value value, int lane, int group = 32) {
  return __shfl_sync(~0U, value, lane, group);
}

// The same in every lane, and known to the compiler to be so: what follows from it can live in uniform registers.
HSL_DEVICE int warp_index() { return from_lane(gpu::thread_index() / 32, 0); }

// Hides where a value came from, so that what follows from it is not computed ahead and kept in scarce registers.
HSL_DEVICE int opaque(int value) { return from_lane(value, gpu::thread_index() % 32); }

HSL_DEVICE bool elect_one() {
  uint32_t elected = 0;
  asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p;}" : "=r"(elected));
  return elected != 0;
}

template <int Registers>
HSL_DEVICE void give_up_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
}

template <int Registers>
HSL_DEVICE void take_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
}

// Overlapped launches.

HSL_DEVICE void wait_for_previous_kernel() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
HSL_DEVICE void let_next_kernel_start() { asm volatile("griddepcontrol.launch_dependents;"); }

// Barriers.

HSL_DEVICE void sync_warpgroup(int warpgroup) { asm volatile("bar.sync %0, 128;" ::"r"(warpgroup + 1) : "memory"); }

template <int Warpgroups>
HSL_DEVICE void sync_warpgroups() {
  asm volatile("bar.sync 4, %0;" ::"n"(128 * Warpgroups) : "memory");
}

// Threads that have exited count as arrived.
// It publishes no writes: releasing them would wait for the whole memory system.
HSL_DEVICE void sync_cluster() { asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory"); }

HSL_DEVICE void publish_barriers_to_cluster() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  sync_cluster();
}

HSL_DEVICE uint32_t in_block(uint32_t address, int rank) {
  uint32_t mapped = 0;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(mapped) : "r"(address), "r"(rank));
  return mapped;
}

HSL_DEVICE void init_barrier(uint32_t barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

HSL_DEVICE void arrive_expecting(uint32_t barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

HSL_DEVICE void arrive(uint32_t barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

// `barrier` is an address in the cluster.
HSL_DEVICE void arrive_if(bool condition, uint32_t barrier) {
  asm volatile("{.reg .pred p; setp.ne.b32 p, %1, 0; @p mbarrier.arrive.shared::cluster.b64 _, [%0];}" ::"r"(barrier),
               "r"(static_cast<int>(condition))
               : "memory");
}

HSL_DEVICE void wait_barrier(uint32_t barrier, int phase) {
  asm volatile(
      "{.reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra again;}" ::"r"(barrier),
      "r"(phase)
      : "memory");
}

HSL_DEVICE bool has_passed(uint32_t barrier, int phase) {
  uint32_t passed = 0;
  asm volatile("{.reg .pred p; mbarrier.test_wait.parity.shared::cta.b64 p, [%1], %2; selp.b32 %0, 1, 0, p;}"
               : "=r"(passed)
               : "r"(barrier), "r"(phase));
  return passed != 0;
}

// Between plain writes to shared memory and their use by TMA or wgmma.
HSL_DEVICE void fence_async_proxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// Zero-extends 1, 2 or 4 bytes. Nothing waits for them until `bits` is used.
HSL_DEVICE void load_global(uint32_t& bits, const void* from, int bytes) {
  asm volatile(
      "{.reg .pred p1, p2, p4; setp.eq.b32 p1, %2, 1; setp.eq.b32 p2, %2, 2; setp.eq.b32 p4, %2, 4;"
      "@p1 ld.global.u8 %0, [%1]; @p2 ld.global.u16 %0, [%1]; @p4 ld.global.u32 %0, [%1];}"
      : "+r"(bits)
      : "l"(from), "r"(bytes)
      : "memory");
}

// Likewise, and brings the rest of the cache line to L2.
HSL_DEVICE void load_global(uint32_t& bits, const uint8_t* from) {
  asm volatile("ld.global.L2::128B.u8 %0, [%1];" : "=r"(bits) : "l"(from) : "memory");
}
HSL_DEVICE void load_global(uint32_t& bits, const uint16_t* from) {
  asm volatile("ld.global.L2::128B.u16 %0, [%1];" : "=r"(bits) : "l"(from) : "memory");
}
HSL_DEVICE void load_global(uint32_t& bits, const uint32_t* from) {
  asm volatile("ld.global.L2::128B.u32 %0, [%1];" : "=r"(bits) : "l"(from) : "memory");
}

// Shared memory.

HSL_DEVICE uint32_t load_shared(uint32_t address) {
  uint32_t word = 0;
  asm volatile("ld.shared.b32 %0, [%1];" : "=r"(word) : "r"(address) : "memory");
  return word;
}

HSL_DEVICE void load_shared2(uint32_t address, uint32_t* words) {
  asm volatile("ld.shared.v2.b32 {%0, %1}, [%2];" : "=r"(words[0]), "=r"(words[1]) : "r"(address) : "memory");
}

HSL_DEVICE void load_shared4(uint32_t address, uint32_t* words) {
  asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(address)
               : "memory");
}

HSL_DEVICE void store_shared(uint32_t address, uint32_t word) {
  asm volatile("st.shared.b32 [%0], %1;" ::"r"(address), "r"(word) : "memory");
}

HSL_DEVICE void store_shared(uint32_t address, uint8_t byte) {
  asm volatile("st.shared.b8 [%0], %1;" ::"r"(address), "r"(static_cast<uint32_t>(byte)) : "memory");
}

HSL_DEVICE void store_shared4(uint32_t address, const uint32_t* words) {
  asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(words[0]), "r"(words[1]), "r"(words[2]),
               "r"(words[3])
               : "memory");
}

// Writes to another block's shared memory and counts the bytes on its barrier.
HSL_DEVICE void send4(uint32_t address, const uint32_t* words, uint32_t barrier) {
  asm volatile(
      "st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%1, %2, %3, %4}, [%5];" ::"r"(address),
      "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]), "r"(barrier)
      : "memory");
}

// Four 8 x 8 matrices of 16-bit elements. Lane l gives the address of line l % 8 of matrix l / 8.
HSL_DEVICE void store_matrices(bool transposed, uint32_t address, const uint32_t (&words)[4]) {
  asm volatile(
      "{.reg .pred p; setp.ne.b32 p, %5, 0;"
      "@p stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};"
      "@!p stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};}" ::"r"(address),
      "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]), "r"(static_cast<int>(transposed))
      : "memory");
}

HSL_DEVICE void load_matrices(bool transposed, uint32_t address, uint32_t (&words)[4]) {
  asm volatile(
      "{.reg .pred p; setp.ne.b32 p, %5, 0;"
      "@p ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
      "@!p ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];}"
      : "+r"(words[0]), "+r"(words[1]), "+r"(words[2]), "+r"(words[3])
      : "r"(address), "r"(static_cast<int>(transposed))
      : "memory");
}

template <Type T>
HSL_DEVICE uint32_t round_pair(float low, float high) {
  uint32_t pair = 0;
  if constexpr (T == Type::bf16) {  // NOLINT(bugprone-branch-clone): the check does not read assembly
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  }
  return pair;
}

HSL_DEVICE uint32_t round_pair_to_finite_bf16(float low, float high) {
  uint32_t pair = 0;
  asm("cvt.rn.satfinite.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

// `value` holds the bits of an integer if the condition is true.
HSL_DEVICE void convert_to_float_if(bool condition, float& value) {
  asm("{.reg .pred p; .reg .b32 i; setp.ne.b32 p, %1, 0; mov.b32 i, %0; @p cvt.rn.f32.s32 %0, i;}"
      : "+f"(value)
      : "r"(static_cast<int>(condition)));
}

HSL_DEVICE uint32_t round_to_tf32(uint32_t bits) {
  asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(bits) : "f"(bit_cast<float>(bits)));
  return bits;
}

// TMA. Every tensor has three dimensions, the contiguous one first.

struct Corner {
  int x;
  int y;
  int z;
};

HSL_DEVICE void prefetch_map(const CUtensorMap& map) { asm volatile("prefetch.tensormap [%0];" ::"l"(&map)); }

HSL_DEVICE void prefetch_box(const CUtensorMap& map, Corner at, Eviction policy) {
  asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global.L2::cache_hint [%0, {%1, %2, %3}], %4;" ::"l"(&map),
               "r"(at.x), "r"(at.y), "r"(at.z), "l"(static_cast<uint64_t>(policy)));
}

// Lands at the same address in each block of the mask `sharers`, or in this one alone if the mask is 0.
HSL_DEVICE void load_box(uint32_t to, const CUtensorMap& map, Corner at, uint32_t barrier, uint16_t sharers,
                         Eviction policy) {
  if (sharers == 0) {
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
        " [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(to),
        "l"(&map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(barrier), "l"(static_cast<uint64_t>(policy))
        : "memory");
  } else {
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster.L2::cache_hint"
        " [%0], [%1, {%2, %3, %4}], [%5], %6, %7;" ::"r"(to),
        "l"(&map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(barrier), "h"(sharers), "l"(static_cast<uint64_t>(policy))
        : "memory");
  }
}

HSL_DEVICE void store_box(const CUtensorMap& map, Corner at, uint32_t from, Eviction policy) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group.L2::cache_hint [%0, {%1, %2, %3}], [%4], %5;" ::"l"(&map),
      "r"(at.x), "r"(at.y), "r"(at.z), "r"(from), "l"(static_cast<uint64_t>(policy))
      : "memory");
}

HSL_DEVICE void commit_stores() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

// Until all but the last `Pending` of this thread's groups of stores have left shared memory.
template <int Pending>
HSL_DEVICE void wait_for_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

}  // namespace hipsparselt::hopper
