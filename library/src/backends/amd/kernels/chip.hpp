// All that differs between the chips, and every builtin that the matrix kernels use.
#pragma once

#include <cstdint>
#include <type_traits>

#include "backends/amd/launch.hpp"
#include "backends/gpu/intrinsics.hpp"
#include "core/portable.hpp"
#include "core/types.hpp"

namespace hipsparselt::amd {

template <class T, int Count>
using Vector = T __attribute__((ext_vector_type(Count)));
template <int Count>
using Words = Vector<uint32_t, Count>;

#if defined(__gfx942__) || defined(__gfx950__)
inline constexpr int kLanes = 64;
#else
inline constexpr int kLanes = 32;
#endif

// Lane l holds line l % 16 of both operands, and these many consecutive rows of D's column l % 16.
inline constexpr int kLaneGroups = kLanes / kBlockEdge;
inline constexpr int kSumsPerLane = kBlockEdge / kLaneGroups;
template <Type T>
using Sums = Vector<Sum<T>, kSumsPerLane>;

// A step has four slices, each one piece of a row's values with the two dense pieces that it multiplies. The order
// of the depth is free wherever both operands agree, so each group of lanes takes a slice. A sweep is one such turn.
inline constexpr int kSweepsPerStep = 4 / kLaneGroups;

// Which of a step's eight dense pieces a lane needs with a slice. gfx950 passes them between its lanes.
HSL_DEVICE int dense_piece(int slice, int half) {
#ifdef __gfx950__
  return slice + 4 * half;
#else
  return 2 * slice + half;
#endif
}

template <class Half>
HSL_DEVICE auto join(Half low, Half high) {
  Words<sizeof(Half) / 2> both;
  both.lo = low;
  both.hi = high;
  return both;
}

template <class Element, class AnyWords>
HSL_DEVICE auto as(AnyWords words) {
  return bit_cast<Vector<Element, sizeof(AnyWords) / sizeof(Element)>>(words);
}

using gpu::kBf8;
using gpu::kFp8;

// A chip has an instruction for a whole slice of a type, or for half of one. Only FP8 may have another type in `b`.
template <Type T, Type B>
HSL_DEVICE Sums<T> multiply_slice(Words<4> a, Words<8> b, Sums<T> sums, int positions);
template <Type T, Type B, int Half>
HSL_DEVICE Sums<T> multiply_half(Words<2> a, Words<4> b, Sums<T> sums, int positions);

#if defined(__gfx942__)

template <Type T>
inline constexpr int kInstructionsPerSlice = 2;

template <Type T, Type B, int Half>
HSL_DEVICE Sums<T> multiply_half(Words<2> a, Words<4> b, Sums<T> sums, int positions) {
  if constexpr (T == Type::f16) {
    return __builtin_amdgcn_smfmac_f32_16x16x32_f16(as<_Float16>(a), as<_Float16>(b), sums, positions, 0, Half);
  } else if constexpr (T == Type::bf16) {
    return __builtin_amdgcn_smfmac_f32_16x16x32_bf16(as<int16_t>(a), as<int16_t>(b), sums, positions, 0, Half);
  } else if constexpr (T == Type::i8) {
    return __builtin_amdgcn_smfmac_i32_16x16x64_i8(as<int>(a), as<int>(b), sums, positions, 0, Half);
  } else if constexpr (T == kFp8 && B == kFp8) {
    return __builtin_amdgcn_smfmac_f32_16x16x64_fp8_fp8(as<int>(a), as<int>(b), sums, positions, 0, Half);
  } else if constexpr (T == kFp8) {
    return __builtin_amdgcn_smfmac_f32_16x16x64_fp8_bf8(as<int>(a), as<int>(b), sums, positions, 0, Half);
  } else if constexpr (B == kFp8) {
    return __builtin_amdgcn_smfmac_f32_16x16x64_bf8_fp8(as<int>(a), as<int>(b), sums, positions, 0, Half);
  } else {
    return __builtin_amdgcn_smfmac_f32_16x16x64_bf8_bf8(as<int>(a), as<int>(b), sums, positions, 0, Half);
  }
}

#elif defined(__gfx950__)

template <Type T>
inline constexpr int kInstructionsPerSlice = 1;

template <Type T, Type B>
HSL_DEVICE Sums<T> multiply_slice(Words<4> a, Words<8> b, Sums<T> sums, int positions) {
  if constexpr (T == Type::f16) {
    return __builtin_amdgcn_smfmac_f32_16x16x64_f16(as<_Float16>(a), as<_Float16>(b), sums, positions, 0, 0);
  } else if constexpr (T == Type::bf16) {
    return __builtin_amdgcn_smfmac_f32_16x16x64_bf16(as<__bf16>(a), as<__bf16>(b), sums, positions, 0, 0);
  } else if constexpr (T == Type::i8) {
    return __builtin_amdgcn_smfmac_i32_16x16x128_i8(as<int>(a), as<int>(b), sums, positions, 0, 0);
  } else if constexpr (T == kFp8 && B == kFp8) {
    return __builtin_amdgcn_smfmac_f32_16x16x128_fp8_fp8(as<int>(a), as<int>(b), sums, positions, 0, 0);
  } else if constexpr (T == kFp8) {
    return __builtin_amdgcn_smfmac_f32_16x16x128_fp8_bf8(as<int>(a), as<int>(b), sums, positions, 0, 0);
  } else if constexpr (B == kFp8) {
    return __builtin_amdgcn_smfmac_f32_16x16x128_bf8_fp8(as<int>(a), as<int>(b), sums, positions, 0, 0);
  } else {
    return __builtin_amdgcn_smfmac_f32_16x16x128_bf8_bf8(as<int>(a), as<int>(b), sums, positions, 0, 0);
  }
}

#else

template <Type T>
inline constexpr int kInstructionsPerSlice = 2 / bytes_of(T);

template <Type T, Type B>
HSL_DEVICE Sums<T> multiply_slice(Words<4> a, Words<8> b, Sums<T> sums, int positions) {
  if constexpr (T == Type::f16) {
    return __builtin_amdgcn_swmmac_f32_16x16x32_f16_w32(as<_Float16>(a), as<_Float16>(b), sums, positions);
  } else {
    return __builtin_amdgcn_swmmac_f32_16x16x32_bf16_w32(as<int16_t>(a), as<int16_t>(b), sums, positions);
  }
}

template <Type T, Type B, int Half>
HSL_DEVICE Sums<T> multiply_half(Words<2> a, Words<4> b, Sums<T> sums, int both_positions) {
  // The compiler folds the shift into the instruction.
  const auto positions = static_cast<int>(static_cast<uint32_t>(both_positions) >> 16 * Half);
  if constexpr (T == Type::i8) {
    return __builtin_amdgcn_swmmac_i32_16x16x32_iu8_w32(true, as<int>(a), true, as<int>(b), sums, positions, false);
  } else if constexpr (T == kFp8 && B == kFp8) {
    return __builtin_amdgcn_swmmac_f32_16x16x32_fp8_fp8_w32(as<int>(a), as<int>(b), sums, positions);
  } else if constexpr (T == kFp8) {
    return __builtin_amdgcn_swmmac_f32_16x16x32_fp8_bf8_w32(as<int>(a), as<int>(b), sums, positions);
  } else if constexpr (B == kFp8) {
    return __builtin_amdgcn_swmmac_f32_16x16x32_bf8_fp8_w32(as<int>(a), as<int>(b), sums, positions);
  } else {
    return __builtin_amdgcn_swmmac_f32_16x16x32_bf8_bf8_w32(as<int>(a), as<int>(b), sums, positions);
  }
}

#endif

// One lane's slice of 16 lines.
struct SparseFragment {
  Words<4> values;
  int positions;
};

struct DenseFragment {
  Words<4> halves[2];
};

// The Index-th instruction of a slice. Every lane of the wave must be active.
template <Type T, Type B, int Index>
HSL_DEVICE Sums<T> multiply(const SparseFragment& a, const DenseFragment& b, Sums<T> sums) {
  if constexpr (kInstructionsPerSlice<T> == 1) {
    return multiply_slice<T, B>(a.values, join(b.halves[0], b.halves[1]), sums, a.positions);
  } else {
    return multiply_half<T, B, Index>(Index == 0 ? a.values.lo : a.values.hi, b.halves[Index], sums, a.positions);
  }
}

// The large tile needs 234 of CDNA's 256 registers, and the compiler spills when it scatters its fragments among them.
// Naming the fragments' registers once they have been used keeps the rest in one piece. It emits no instruction.
template <int Down, int Across>
HSL_DEVICE void pin_registers([[maybe_unused]] const SparseFragment (&a)[Down], [[maybe_unused]] bool upper,
                              [[maybe_unused]] const DenseFragment (&b)[Across]) {
#ifdef __HIP__
  if constexpr (Down == 4) {
    const Words<4> positions =
        as<uint32_t>(Vector<int, 4>{a[0].positions, a[1].positions, a[2].positions, a[3].positions});
    const Words<16> sparse = join(join(a[0].values, a[1].values), join(a[2].values, a[3].values));
    const Words<16> dense = join(join(b[0].halves[0], b[0].halves[1]), join(b[1].halves[0], b[1].halves[1]));
    if (upper) {  // NOLINT(bugprone-branch-clone): the registers differ
      asm volatile("" ::"{v[200:203]}"(positions), "{v[208:223]}"(sparse), "{v[240:255]}"(dense));
    } else {
      asm volatile("" ::"{v[204:207]}"(positions), "{v[224:239]}"(sparse), "{v[240:255]}"(dense));
    }
  }
#endif
}

// Nothing is scheduled across this.
HSL_DEVICE void end_phase() { __builtin_amdgcn_sched_barrier(0); }

// Keeps the waves in step, and waits for no memory access.
HSL_DEVICE void bare_barrier() { __builtin_amdgcn_s_barrier(); }

using gpu::barrier;

// Makes the compiler place its wait for the loads of these registers here.
template <class Loaded>
HSL_DEVICE void wait_for([[maybe_unused]] const Loaded& loaded) {
#ifdef __HIP__
  if constexpr (std::is_array_v<Loaded>) {
    HSL_UNROLL
    for (const auto& part : loaded) wait_for(part);
  } else if constexpr (sizeof loaded == 4) {
    asm volatile("" ::"v"(loaded[0]));
  } else {
    asm volatile("" ::"v"(loaded));
  }
#endif
}

template <int Priority>
HSL_DEVICE void set_priority() {
  __builtin_amdgcn_s_setprio(Priority);
}

// For a value that is the same in every lane: branches on it are then scalar.
HSL_DEVICE int uniform(int value) { return __builtin_amdgcn_readfirstlane(value); }

// Byte i of the result is the byte of {low, high} that byte i of the selector names.
HSL_DEVICE uint32_t pick_bytes(uint32_t low, uint32_t high, uint32_t selector) {
  return __builtin_amdgcn_perm(high, low, selector);
}

// Hides a value's origin, so that the compiler does not hoist what is computed from it into more registers.
template <class Integer>
HSL_DEVICE void conceal([[maybe_unused]] Integer& value) {
#ifdef __HIP__
  asm volatile("" : "+v"(value));
#endif
}

// The thread's index, from which nothing that was computed earlier can be reused, and so kept in a register.
HSL_DEVICE int fresh_thread_index() {
  auto thread = static_cast<uint32_t>(gpu::thread_index());
  conceal(thread);
  return static_cast<int>(thread % kThreads);
}

using gpu::fresh_arguments;

// Fetches all of the argument's cache lines at once. Otherwise each would cost a round trip of its own.
template <class Arguments>
HSL_DEVICE void prefetch_arguments() {
#ifdef __HIP__
  constexpr int kLast = sizeof(Arguments) / 4 - 1;
  static_assert(kLast < 128);
  const auto* words = reinterpret_cast<const uint32_t*>(&fresh_arguments<Arguments>());
  const auto line = [&](int index) { return words[smaller(16 * index, kLast)]; };
  asm volatile("" ::"s"(line(0)), "s"(line(1)), "s"(line(2)), "s"(line(3)), "s"(line(4)), "s"(line(5)), "s"(line(6)),
               "s"(line(7)));
#endif
}

using gpu::load_global;
using gpu::store_global;

// LDS accesses are aligned to their width.
template <class T>
HSL_DEVICE T& lds_at(uint8_t* address) {
  return *reinterpret_cast<T*>(address);
}

// Every tile fills most of the 64 KiB that all the chips give a workgroup.
inline constexpr int kLdsBytes = 65536;

HSL_DEVICE uint8_t* workgroup_lds() { return gpu::shared_memory<kLdsBytes>(); }

}  // namespace hipsparselt::amd
