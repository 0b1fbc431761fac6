#include "emulator/lds.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>

#include "emulator/error.hpp"

namespace emulator {
namespace {

// Gives the loops over an access's bytes a fixed length.
template <class Visit>
void with_width(size_t bytes, Visit visit) {
  switch (bytes) {
    case 1:
      return visit.template operator()<1>();
    case 2:
      return visit.template operator()<2>();
    case 4:
      return visit.template operator()<4>();
    case 8:
      return visit.template operator()<8>();
    default:
      return visit.template operator()<16>();
  }
}

}  // namespace

Lds::Lds() : storage_(2 * kMargin) {}

void Lds::reset(int bytes, int threads, int lanes) {
  initialised_.assign(bytes, 0);
  readers_.assign(bytes, 0);
  writers_.assign(bytes, 0);
  threads_.resize(std::max<size_t>(threads, threads_.size()));
  require(bytes == 0 || threads <= lanes * 8 * static_cast<int>(sizeof(Waves)), hipErrorLaunchFailure,
          "LDS is emulated for at most 16 waves");
  for (size_t i = 0; i < threads_.size(); ++i) {
    Thread& thread = threads_[i];
    thread.in_flight.clear();
    thread.waited = thread.before_barrier = 0;
    thread.wave = static_cast<Waves>(1U << i / lanes);
  }
}

void Lds::access(int thread, uintptr_t address, size_t bytes, bool writes) {
  const uintptr_t offset = address - reinterpret_cast<uintptr_t>(data());
  require(offset < initialised_.size() && bytes <= initialised_.size() - offset, hipErrorIllegalAddress,
          "an LDS access is out of bounds");
  require(bytes <= 16 && std::has_single_bit(bytes) && (offset & (bytes - 1)) == 0, hipErrorIllegalAddress,
          "an LDS access is not aligned to its width");
  const Access access{static_cast<uint32_t>(offset), static_cast<uint8_t>(bytes), writes};
  const Waves wave = threads_[thread].wave;
  Waves rivals = 0;
  uint8_t initialised = 1;
  with_width(bytes, [&]<size_t Bytes>() {
    for (size_t i = 0; i < Bytes; ++i) rivals |= writers_[offset + i];
    if (writes) {
      for (size_t i = 0; i < Bytes; ++i) rivals |= readers_[offset + i];
      std::memset(&initialised_[offset], 1, Bytes);
    } else {
      static constexpr uint8_t kOnes[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
      initialised = std::memcmp(&initialised_[offset], kOnes, Bytes) == 0;
    }
  });
  if ((rivals & ~wave) != 0) report_race(thread, access);
  require(initialised != 0, hipErrorLaunchFailure, "a read of uninitialised LDS");
  mark(access, wave, true);
  threads_[thread].in_flight.push_back(access);
}

void Lds::complete_barrier() {
  if (std::ranges::any_of(threads_, [](const Thread& thread) { return thread.waited > 0; })) {
    for (Thread& thread : threads_) {
      for (size_t i = 0; i < thread.waited; ++i) mark(thread.in_flight[i], thread.wave, false);
      thread.in_flight.erase(thread.in_flight.begin(),
                             thread.in_flight.begin() + static_cast<ptrdiff_t>(thread.waited));
      thread.waited = 0;
    }
    // A wave may have touched the same bytes again since its fence.
    for (const Thread& thread : threads_) {
      for (const Access& access : thread.in_flight) mark(access, thread.wave, true);
    }
  }
  for (Thread& thread : threads_) thread.before_barrier = thread.in_flight.size();
}

void Lds::mark(const Access& access, Waves wave, bool in_flight) {
  Waves* marks = &(access.writes ? writers_ : readers_)[access.offset];
  const Waves own = in_flight ? wave : 0;
  with_width(access.bytes, [&]<size_t Bytes>() {
    for (size_t i = 0; i < Bytes; ++i) marks[i] = (marks[i] & ~wave) | own;
  });
}

void Lds::report_race(int thread, const Access& access) const {
  bool has_barrier = true;
  for (const Thread& other : threads_) {
    if (other.wave == threads_[thread].wave) continue;
    for (size_t i = other.before_barrier; i < other.in_flight.size(); ++i) {
      const Access& rival = other.in_flight[i];
      if ((rival.writes || access.writes) && rival.offset < access.offset + access.bytes &&
          access.offset < rival.offset + rival.bytes) {
        has_barrier = false;
      }
    }
  }
  throw Error(hipErrorLaunchFailure, std::string(has_barrier ? "missing wait" : "missing barrier") + ": a " +
                                         (access.writes ? "write" : "read") + " of LDS byte " +
                                         std::to_string(access.offset) + " races with another wave's access");
}

}  // namespace emulator
