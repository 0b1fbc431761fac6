// The real large-tile kernel over builtins that misbehave as PLANTED_FAULT says. For the emulated gfx942 alone.
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "backends/amd/launch.hpp"

#define UNWATCHED __attribute__((no_sanitize("kernel-address"), noinline))

namespace {

UNWATCHED bool planted(const char* fault) {
  static const char* const chosen = std::getenv("PLANTED_FAULT");
  return __builtin_strcmp(chosen, fault) == 0;
}

// How many barriers this thread has met in this workgroup.
UNWATCHED int count_barrier(bool restart) {
  static int counts[hipsparselt::amd::kThreads];
  int& count = counts[emulator::thread_index()];
  return count = restart ? 0 : count + 1;
}

}  // namespace

// The kernel's code finds these before the emulator's own.
namespace hipsparselt {

uint32_t __builtin_amdgcn_workitem_id_x() {
  return ::__builtin_amdgcn_workitem_id_x() ^ (planted("wrong_lane") ? 16 : 0);
}

template <class A, class B, class D>
D __builtin_amdgcn_smfmac_f32_16x16x32_f16(A a, B b, D d, int index, int cbsz, int abid) {
  if (::emulator::thread_index() == 77) {
    if (planted("wrong_nibble")) index = (index & ~15) | 4;
    if (planted("descending_nibble")) index = (index & ~15) | 1;
  }
  return ::__builtin_amdgcn_smfmac_f32_16x16x32_f16(a, b, d, index, cbsz, abid);
}

void __builtin_amdgcn_s_barrier() {
  const int count = count_barrier(false);
  if (planted("missing_barrier") && count == 68) return;  // between the first two passes of the output
  if (planted("uninitialised_read") && count < 8) return;
  if (planted("divergent_barrier") && count == 20 && ::emulator::thread_index() == 77) return;
  ::__builtin_amdgcn_s_barrier();
}

void __builtin_amdgcn_fence(int order, const char* scope) {
  if (!planted("missing_wait")) ::__builtin_amdgcn_fence(order, scope);
}

namespace emulator {
uint8_t* workgroup_lds(int bytes) { return ::emulator::workgroup_lds(bytes) + (planted("lds_overrun") ? 16 : 0); }
}  // namespace emulator

}  // namespace hipsparselt

#include "backends/amd/kernels/multiply.hpp"

namespace hipsparselt::amd {
namespace {

// Past the test's guard zone, which is part of the allocation.
UNWATCHED void misplace_operands() {
  constexpr int kShift = 2048;
  auto& arguments = const_cast<MultiplyArguments&>(fresh_arguments<MultiplyArguments>());
  if (planted("wild_read")) arguments.dense.data -= kShift;
  if (planted("wild_write")) arguments.output.epilogue.d = static_cast<char*>(arguments.output.epilogue.d) - kShift;
}

}  // namespace

HSL_KERNEL(kThreads) void spmm_f16_256x256_kk(MultiplyArguments /*arguments*/) {
  count_barrier(true);
  if (::emulator::thread_index() == 0) misplace_operands();
  multiply_tile<Tile<Type::f16, k256x256, Order::depth, Order::depth>>();
}

}  // namespace hipsparselt::amd
