// A workgroup's LDS, and the rules on reaching it.
//
// An access is in flight until its lane has waited for it with a fence and a barrier has then completed. Only after
// that may another wave write the same bytes or, if it was a write, read them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace emulator {

class Lds {
 public:
  Lds();

  // Starts a workgroup, with every byte uninitialised.
  void reset(int bytes, int threads, int lanes);
  [[nodiscard]] uint8_t* data() { return &storage_[kMargin]; }
  // Whether the address is meant for LDS, inside its bounds or not.
  [[nodiscard]] bool is_near(uintptr_t address) const {
    return address - reinterpret_cast<uintptr_t>(storage_.data()) < storage_.size();
  }

  // Throws if the access breaks a rule.
  void access(int thread, uintptr_t address, size_t bytes, bool writes);
  void fence(int thread) { threads_[thread].waited = threads_[thread].in_flight.size(); }
  void complete_barrier();

 private:
  static constexpr size_t kMargin = size_t{1} << 20;

  // A bit for each wave with an access in flight.
  using Waves = uint16_t;
  struct Access {
    uint32_t offset;
    uint8_t bytes;
    bool writes;
  };
  struct Thread {
    std::vector<Access> in_flight;
    size_t waited = 0;          // the first so many
    size_t before_barrier = 0;  // likewise
    Waves wave = 0;
  };

  void mark(const Access& access, Waves wave, bool in_flight);
  [[noreturn]] void report_race(int thread, const Access& access) const;

  std::vector<uint8_t> storage_;
  std::vector<uint8_t> initialised_;
  std::vector<Waves> readers_;
  std::vector<Waves> writers_;
  std::vector<Thread> threads_;
};

}  // namespace emulator
