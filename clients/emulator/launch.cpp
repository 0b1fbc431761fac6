#include "emulator/launch.hpp"

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <fstream>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "emulator/error.hpp"
#include "emulator/lane.hpp"
#include "emulator/lds.hpp"
#include "emulator/matrix.hpp"
#include "emulator/trace.hpp"

namespace emulator {
namespace {

using boost::context::fiber;

// Not a multiple of the page size, or the tops of all the stacks would share a few sets of the host's cache.
constexpr size_t kStackBytes = (64 << 10) + 320;

struct LentStack {
  char* bottom;
  [[nodiscard]] boost::context::stack_context allocate() const { return {kStackBytes, bottom + kStackBytes}; }
  void deallocate(boost::context::stack_context& /*stack*/) const {}
};

// Why a lane has stopped. The lanes of a wave must agree.
struct Stop {
  enum class Reason : uint8_t { multiply, first_lane, barrier, end };
  Reason reason = Reason::end;
  MatrixInstruction instruction{};

  bool operator==(const Stop&) const = default;
};

// The lanes of a wave run in turn, each up to its next stop, and the last hands over to the scheduler. That does what
// they stopped for. At a barrier it moves on to the next wave.
class Machine {
 public:
  void run(const Launch& launch, const Memory& memory) {
    launch_ = &launch;
    memory_ = &memory;
    lanes_ = launch.chip->lanes;
    recent_ = {};
    const auto key = std::pair(launch.chip, launch.kernel->name);
    if (!host_kernels_.contains(key)) host_kernels_[key] = find_host_kernel(*key.first, key.second);
    host_ = host_kernels_[key];
    const char* trace_path = std::getenv("HIPSPARSELT_EMULATOR_TRACE");
    trace_ = trace_path != nullptr ? std::make_unique<Trace>(*launch.chip) : nullptr;

    const auto [width, height, depth] = launch.grid;
    const size_t workgroups = size_t{width} * height * depth;
    const bool dry = std::getenv("HIPSPARSELT_EMULATOR_DRY_RUN") != nullptr;
    // Backwards, so that nothing can come to rely on the order.
    for (size_t i = dry ? 0 : workgroups; i-- > 0;) {
      block = {static_cast<uint32_t>(i % width), static_cast<uint32_t>(i / width % height),
               static_cast<uint32_t>(i / width / height)};
      try {
        run_workgroup();
      } catch (const Error& error) {
        for (fiber& lane : fibers_) lane = {};
        throw Error(error.status(), launch.kernel->name + ", workgroup " + std::to_string(i) + ", thread " +
                                        std::to_string(thread) + ": " + error.what());
      }
    }
    if (trace_) {
      std::ofstream file(trace_path, std::ios::app);
      trace_->write(file, launch.kernel->name, workgroups);
    }
  }

  // The rest is called by the lanes.

  void stop(const Stop& stop) { switch_to(after_stop(stop), thread); }

  void access(const void* site, uintptr_t address, size_t bytes, bool writes) {
    if (address - reinterpret_cast<uintptr_t>(stacks_.get()) < kMostThreads * kStackBytes) return;
    guard([&] {
      const Allocation* allocation = nullptr;
      if (lds.is_near(address)) {
        lds.access(thread, address, bytes, writes);
      } else if (!writes && (is_argument(address, bytes) || host_.image.holds(address, bytes))) {
        return;
      } else {
        allocation = &allocation_of(address, bytes, writes);
      }
      if (trace_) trace_->record(thread % lanes_, {site, address, bytes, writes, allocation});
    });
  }

  // The kernel's frames are not ready for an exception, so a fault leaves them by a switch to the scheduler.
  template <class Check>
  void guard(const Check& check) {
    try {
      return check();
    } catch (...) {
      fault_ = std::current_exception();
    }
    switch_to(kScheduler, thread);
  }

  [[nodiscard]] const Launch& launch() const { return *launch_; }
  [[nodiscard]] MatrixRegisters& registers() { return registers_[thread - wave_start_]; }

  int thread = 0;
  std::array<uint32_t, 3> block{};
  Lds lds;

 private:
  static constexpr int kScheduler = kMostThreads;

  void run_workgroup() {
    const int threads = static_cast<int>(launch_->threads);
    lds.reset(static_cast<int>(launch_->kernel->lds_bytes), threads, lanes_);
    if (trace_) trace_->start_workgroup();
    for (int i = 0; i < threads; ++i) {
      fibers_[i] = fiber(std::allocator_arg, LentStack{&stacks_[i * kStackBytes]}, [this](fiber&& previous) {
        fibers_[previous_] = std::move(previous);
        reinterpret_cast<void (*)(Launch::Argument)>(host_.entry)(launch_->argument);
        return hand_over(after_stop({}), thread);
      });
    }
    const int waves = (threads + lanes_ - 1) / lanes_;
    for (;;) {
      int waiting = 0;
      for (int wave = 0; wave < waves; ++wave) waiting += run_wave(wave * lanes_, threads) ? 1 : 0;
      if (waiting == 0) return;
      require(waiting == waves, hipErrorLaunchFailure, "divergent barrier: some waves ended while others wait");
      lds.complete_barrier();
    }
  }

  // Whether the wave stopped at a barrier, rather than at its end.
  bool run_wave(int start, int threads) {
    wave_start_ = start;
    wave_end_ = std::min(start + lanes_, threads);
    for (;;) {
      lanes_agree_ = true;
      switch_to(start, kScheduler);
      if (fault_) std::rethrow_exception(std::exchange(fault_, nullptr));
      require(lanes_agree_, hipErrorLaunchFailure,
              "divergent barrier or matrix instruction: the lanes of a wave do not reach it together");
      if (trace_) trace_->wave_stopped();
      const std::span wave(registers_.data(), wave_end_ - start);
      if (stop_.reason == Stop::Reason::multiply) {
        require(std::ssize(wave) == lanes_, hipErrorLaunchFailure, "a matrix instruction needs a whole wave");
        execute(*launch_->chip, stop_.instruction, wave);
        if (trace_) trace_->count_matrix_instruction();
      } else if (stop_.reason == Stop::Reason::first_lane) {
        for (MatrixRegisters& lane : wave) lane.index = wave[0].index;
      } else {
        return stop_.reason == Stop::Reason::barrier;
      }
    }
  }

  // Returns who runs next.
  int after_stop(const Stop& stop) {
    if (thread == wave_start_) stop_ = stop;
    lanes_agree_ &= stop == stop_;
    return thread + 1 < wave_end_ ? thread + 1 : kScheduler;
  }

  fiber hand_over(int next, int from) {
    previous_ = from;
    if (next != kScheduler) thread = next;
    return std::move(fibers_[next]);
  }

  void switch_to(int next, int from) {
    fiber previous = hand_over(next, from).resume();
    fibers_[previous_] = std::move(previous);
  }

  [[nodiscard]] bool is_argument(uintptr_t address, size_t bytes) const {
    return Allocation{reinterpret_cast<uintptr_t>(&launch_->argument), launch_->kernel->argument_bytes}.holds(address,
                                                                                                              bytes);
  }

  const Allocation& allocation_of(uintptr_t address, size_t bytes, bool writes) {
    for (const Allocation* recent : recent_) {
      if (recent != nullptr && recent->holds(address, bytes)) return *recent;
    }
    const Allocation* found = memory_->find(address);
    if (found == nullptr || !found->holds(address, bytes)) {
      throw Error(hipErrorIllegalAddress, std::string(writes ? "a write of " : "a read of ") + std::to_string(bytes) +
                                              " bytes is out of bounds of every allocation");
    }
    require(found->device == Allocation::kEveryDevice || found->device == launch_->kernel->device,
            hipErrorIllegalAddress, "an access to another device's memory");
    std::shift_right(recent_.begin(), recent_.end(), 1);
    recent_[0] = found;
    return *found;
  }

  const Launch* launch_ = nullptr;
  const Memory* memory_ = nullptr;
  int lanes_ = 0;
  std::map<std::pair<const Chip*, std::string>, HostKernel> host_kernels_;
  HostKernel host_{};
  std::unique_ptr<Trace> trace_;
  std::array<const Allocation*, 4> recent_{};

  std::unique_ptr<char[]> stacks_ = std::make_unique_for_overwrite<char[]>(kMostThreads * kStackBytes);
  std::array<fiber, kMostThreads + 1> fibers_;
  int previous_ = 0;
  int wave_start_ = 0;
  int wave_end_ = 0;
  Stop stop_;
  bool lanes_agree_ = true;
  std::exception_ptr fault_;
  std::array<MatrixRegisters, kMostLanes> registers_{};
};

// Never destroyed: a program may launch from the destructor of a static.
Machine& machine = *new Machine;

}  // namespace

void run(const Launch& launch, const Memory& memory) { machine.run(launch, memory); }

uint32_t thread_index() { return machine.thread; }
uint32_t block_index(int axis) { return machine.block[axis]; }
const void* kernel_argument() { return &machine.launch().argument; }
MatrixRegisters& matrix_registers() { return machine.registers(); }
void multiply(MatrixInstruction instruction) { machine.stop({Stop::Reason::multiply, instruction}); }
void barrier() { machine.stop({Stop::Reason::barrier}); }
void fence() { machine.lds.fence(machine.thread); }

uint8_t* workgroup_lds(int bytes) {
  if (static_cast<size_t>(bytes) != machine.launch().kernel->lds_bytes) refuse("the code object has another LDS size");
  return machine.lds.data();
}

int first_lane_value(int value) {
  machine.registers().index = value;
  machine.stop({Stop::Reason::first_lane});
  return static_cast<int>(machine.registers().index);
}

void refuse(const char* reason) {
  machine.guard([&] { throw Error(hipErrorLaunchFailure, reason); });
  std::abort();  // the scheduler never resumes a lane that has failed
}

}  // namespace emulator

// The compiler calls these before each load and store of a kernel.
#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

#define EMULATOR_REPORT(address, bytes, writes) \
  emulator::machine.access(__builtin_return_address(0), reinterpret_cast<uintptr_t>(address), bytes, writes)
#define EMULATOR_HOOKS(bytes)                                                                          \
  void emulator_load##bytes##_noabort(const void* address) { EMULATOR_REPORT(address, bytes, false); } \
  void emulator_store##bytes##_noabort(const void* address) { EMULATOR_REPORT(address, bytes, true); }

EMULATOR_HOOKS(1)
EMULATOR_HOOKS(2)
EMULATOR_HOOKS(4)
EMULATOR_HOOKS(8)
EMULATOR_HOOKS(16)
void emulator_loadN_noabort(const void* address, size_t bytes) { EMULATOR_REPORT(address, bytes, false); }
void emulator_storeN_noabort(const void* address, size_t bytes) { EMULATOR_REPORT(address, bytes, true); }

void __asan_handle_no_return() {}

void* emulator_memmove(void* to, const void* from, size_t bytes) {
  EMULATOR_REPORT(from, bytes, false);
  EMULATOR_REPORT(to, bytes, true);
  return std::memmove(to, from, bytes);
}
void* emulator_memcpy(void* to, const void* from, size_t bytes) __attribute__((alias("emulator_memmove")));
void* emulator_memset(void* to, int byte, size_t bytes) {
  EMULATOR_REPORT(to, bytes, true);
  return std::memset(to, byte, bytes);
}
}
// NOLINTEND(readability-identifier-naming)
#pragma GCC visibility pop
