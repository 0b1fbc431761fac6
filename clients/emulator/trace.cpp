#include "emulator/trace.hpp"

#include <algorithm>

namespace emulator {
namespace {

constexpr size_t kLineBytes = 128;
constexpr size_t kL1Lines = 256;
constexpr int kBankBytes = 4;
constexpr int kMostBanks = 64;

// The lanes of one phase of an LDS instruction share a cycle unless they need different words of one bank. CDNA's
// groups for 16-byte reads are those of the "AMDGPU Kernel Optimization Guide" in nod-ai/shark-ai.
int phase_of(const Chip& chip, int lane, size_t bytes, bool writes, int banks) {
  if (chip.lanes == 64 && bytes == 16 && !writes) {
    constexpr std::array kQuadsWith32Banks = {0, 1, 2, 3, 1, 0, 3, 2};
    constexpr std::array kQuadsWith64Banks = {0, 1, 1, 0, 1, 0, 0, 1};
    return lane / 32 * 4 + (banks == 32 ? kQuadsWith32Banks : kQuadsWith64Banks)[lane % 32 / 4];
  }
  return lane / (banks * kBankBytes / std::max(static_cast<int>(bytes), kBankBytes));
}

}  // namespace

void Trace::start_workgroup() {
  cached_lines_.clear();
  cache_index_.clear();
}

void Trace::record(int lane, const Access& access) {
  Site& site = sites_[access.site];
  const size_t visit = site.visits[lane]++;
  if (visit == site.instructions.size()) {
    site.instructions.push_back(instructions_.size());
    instructions_.push_back({access});
  }
  Instruction& instruction = instructions_[site.instructions[visit]];
  instruction.active_lanes |= uint64_t{1} << lane;
  instruction.addresses[lane] = access.address;
}

void Trace::wave_stopped() {
  for (const Instruction& instruction : instructions_) {
    if (instruction.access.allocation == nullptr) {
      count_lds(instruction);
    } else {
      count_global(instruction);
    }
  }
  instructions_.clear();
  sites_.clear();
}

void Trace::count_lds(const Instruction& instruction) {
  const Access& access = instruction.access;
  const int banks = !access.writes && access.bytes >= 8 ? chip_.lds_read_banks : 32;
  std::array<std::vector<uintptr_t>, 8> phases;
  for (int lane = 0; lane < chip_.lanes; ++lane) {
    if ((instruction.active_lanes >> lane & 1) == 0) continue;
    for (size_t byte = 0; byte < access.bytes; byte += kBankBytes) {
      phases.at(phase_of(chip_, lane, access.bytes, access.writes, banks))
          .push_back((instruction.addresses[lane] + byte) / kBankBytes);
    }
  }
  for (std::vector<uintptr_t>& words : phases) {
    if (words.empty()) continue;
    std::ranges::sort(words);
    words.erase(std::unique(words.begin(), words.end()), words.end());
    std::array<size_t, kMostBanks> demand{};
    for (const uintptr_t word : words) ++demand[word % banks];
    const size_t cycles = std::ranges::max(demand);
    counts_[access.writes ? "lds_write_cycles" : "lds_read_cycles"] += cycles;
    counts_["lds_conflict_cycles"] += cycles - 1;
  }
}

void Trace::count_global(const Instruction& instruction) {
  const Access& access = instruction.access;
  for (int lane = 0; lane < chip_.lanes; ++lane) {
    if ((instruction.active_lanes >> lane & 1) == 0) continue;
    counts_[access.writes ? "stored_bytes" : "loaded_bytes"] += access.bytes;
    if (access.writes) continue;
    const uintptr_t address = instruction.addresses[lane];
    for (uintptr_t line = address / kLineBytes; line <= (address + access.bytes - 1) / kLineBytes; ++line) {
      if (is_cached(line)) continue;
      ++counts_["fetched_lines"];
      fetched_bytes_[access.allocation->bytes] += kLineBytes;
    }
  }
}

bool Trace::is_cached(uintptr_t line) {
  if (const auto found = cache_index_.find(line); found != cache_index_.end()) {
    cached_lines_.splice(cached_lines_.begin(), cached_lines_, found->second);
    return true;
  }
  cached_lines_.push_front(line);
  cache_index_[line] = cached_lines_.begin();
  if (cached_lines_.size() > kL1Lines) {
    cache_index_.erase(cached_lines_.back());
    cached_lines_.pop_back();
  }
  return false;
}

void Trace::write(std::ostream& out, std::string_view kernel, size_t workgroups) const {
  out << R"({"kernel": ")" << kernel << R"(", "workgroups": )" << workgroups;
  for (const auto& [name, count] : counts_) out << ", \"" << name << "\": " << count;
  out << R"(, "fetched_bytes_by_allocation_size": {)";
  const char* separator = "";
  for (const auto& [size, bytes] : fetched_bytes_) {
    out << separator << '"' << size << "\": " << bytes;
    separator = ", ";
  }
  out << "}}\n";
}

}  // namespace emulator
