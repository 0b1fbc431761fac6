// A cache of recent results about problems. Frameworks plan anew for every matmul, and ranking hundreds of estimates
// would take longer than a launch.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <type_traits>

#include "core/problem.hpp"

namespace hipsparselt::tuning {

// Its upper bits are the best mixed.
inline uint64_t hash_words(std::initializer_list<uint64_t> words) {
  uint64_t hash = 0;
  for (const uint64_t word : words) hash = ((hash ^ hash >> 32) + word) * 0x9e37'79b9'7f4a'7c15U;
  return hash;
}

inline uint64_t pack_word(uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; }

inline uint64_t hash_of(const Problem& problem) {
  return hash_words({pack_word(problem.sparse.rows, problem.sparse.depth), pack_word(problem.columns, problem.batches),
                     static_cast<uint64_t>(problem.sparse.type)});
}

// One table serves all threads, since a preloaded library's thread-local storage comes out of every thread's stack.
// Each entry is a seqlock that nobody waits for, so a fork during a write costs the child only that entry.
// A Key has `hash()` and `==`.
template <class Key, class Value>
class Memo {
 public:
  template <class Compute>
  Value get_or_compute(const Key& key, const Compute& compute) {
    const uint64_t hash = key.hash();
    Set& set = sets_[hash >> (64 - kSetBits)];
    for (const Entry& entry : set.entries) {
      if (entry.hash.load(std::memory_order_relaxed) != hash) continue;
      if (const std::optional<Record> record = entry.try_read(); record && record->key == key) return record->value;
    }
    const Value value = compute(key);
    set.entries[set.insert_count.fetch_add(1, std::memory_order_relaxed) % kWays].try_write(hash, {key, value});
    return value;
  }

 private:
  static constexpr int kSetBits = 6;
  static constexpr unsigned kWays = 4;

  struct Record {
    Key key;
    Value value;
  };
  static_assert(std::is_trivially_copyable_v<Record> && sizeof(Record) % sizeof(uint64_t) == 0);
  static constexpr size_t kWordCount = sizeof(Record) / sizeof(uint64_t);

  struct Entry {
    std::atomic<uint64_t> hash;
    std::atomic<uint64_t> version;  // 0 while empty, and odd during a write
    std::array<std::atomic<uint64_t>, kWordCount> words;

    [[nodiscard]] std::optional<Record> try_read() const {
      const uint64_t before = version.load(std::memory_order_acquire);
      std::array<uint64_t, kWordCount> copy;
      for (size_t i = 0; i < kWordCount; ++i) copy[i] = words[i].load(std::memory_order_acquire);
      if (before == 0 || before % 2 != 0 || version.load(std::memory_order_relaxed) != before) return std::nullopt;
      return bit_cast<Record>(copy);
    }

    void try_write(uint64_t key_hash, const Record& record) {
      const uint64_t before = version.fetch_or(1, std::memory_order_acquire);
      if (before % 2 != 0) return;
      std::array<uint64_t, kWordCount> copy;
      std::memcpy(copy.data(), &record, sizeof record);
      for (size_t i = 0; i < kWordCount; ++i) words[i].store(copy[i], std::memory_order_release);
      hash.store(key_hash, std::memory_order_relaxed);
      version.store(before + 2, std::memory_order_release);
    }
  };
  struct Set {
    Entry entries[kWays];
    std::atomic<unsigned> insert_count;
  };

  Set sets_[1 << kSetBits];
};

}  // namespace hipsparselt::tuning
