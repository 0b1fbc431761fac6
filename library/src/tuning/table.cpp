#include "tuning/table.hpp"

#include <algorithm>
#include <cstdlib>

#include "tuning/memo.hpp"
#include "tuning/token_range.hpp"

namespace hipsparselt::tuning {
namespace {

constexpr size_t kMaxSuffixSize = 4096;

uint64_t hash_without_token_count(const Problem& problem) {
  return hash_words({hash_of(with_token_count(problem, 0)), static_cast<uint64_t>(problem.dense.row),
                     static_cast<uint64_t>(problem.dense.column), static_cast<uint64_t>(problem.dense.batch)});
}

// The caller has checked that both token counts are in one range.
bool serves(const Entry& entry, const DeviceInfo& device, Problem problem) {
  if (entry.version == 1) {
    problem.fast_accumulation = false;
  } else {
    problem.columns = entry.problem.columns;
  }
  return entry.problem == problem && entry.device.compute_units == device.compute_units &&
         entry.device.arch == device.arch && std::ranges::equal(entry.device.name, device.name, {}, {}, writable);
}

}  // namespace

Table::Table(std::string_view text, const Table& before) : Table(before.lines_.get_allocator().resource()) {
  std::pmr::string& chunk = chunks_.emplace_back(text);
  ParsedFile parsed = parse(chunk, before.state_);
  chunk.resize(parsed.size);
  for (const EntryLine& line : parsed.entries) {
    if (find_last_with_key(line.entry) != nullptr || before.find_last_with_key(line.entry) != nullptr)
      ++superseded_count_;
    lines_.emplace(Key{hash_without_token_count(line.entry.problem), line.entry.problem.columns}, line);
  }
  errors_ = std::move(parsed.errors);
  state_ = parsed.state;
  text_size_ = parsed.size;
}

void Table::append(Table& next) noexcept {
  if (next.text_size_ > 0) chunks_.splice(chunks_.end(), next.chunks_);
  lines_.merge(next.lines_);
  if (errors_.empty()) errors_.swap(next.errors_);
  state_ = next.state_;
  text_size_ += next.text_size_;
  superseded_count_ += next.superseded_count_;
}

std::optional<EntryLine> Table::find_next(const DeviceInfo& device, const Problem& problem,
                                          const std::optional<EntryLine>& previous) const {
  const auto get_rank = [&](const EntryLine& line) {
    return std::pair(std::abs(line.entry.problem.columns - problem.columns), -line.number);
  };
  const uint64_t hash = hash_without_token_count(problem);
  const auto find_between = [&](int32_t min_token_count, int32_t max_token_count) {
    std::optional<EntryLine> best;
    const auto end = lines_.upper_bound({hash, max_token_count});
    for (auto position = lines_.lower_bound({hash, min_token_count}); position != end; ++position) {
      const EntryLine& line = position->second;
      if ((previous && get_rank(line) <= get_rank(*previous)) || (best && get_rank(line) > get_rank(*best))) continue;
      if (serves(line.entry, device, problem)) best = line;
    }
    return best;
  };
  if (const auto exact = find_between(problem.columns, problem.columns)) return exact;
  const TokenRange range(problem.columns);
  return find_between(range.min, range.max);
}

const EntryLine* Table::find_last_with_key(const Entry& entry) const {
  if (entry.version != kFormatVersion) return nullptr;
  auto [first, last] = lines_.equal_range({hash_without_token_count(entry.problem), entry.problem.columns});
  while (last != first) {
    if ((--last)->second.entry.has_same_key(entry)) return &last->second;
  }
  return nullptr;
}

std::string Table::get_compacted_text(std::span<const Kernel> kernels) const {
  std::string text;
  for (const std::string_view chunk : chunks_) text += chunk;
  std::vector<EntryLine> superseded = parse(text).entries;
  std::erase_if(superseded, [&](const EntryLine& line) {
    const EntryLine* last = find_last_with_key(line.entry);
    return last == nullptr || last->number == line.number ||
           std::ranges::find(kernels, line.entry.kernel, &Kernel::name) == kernels.end();
  });
  return remove_entries(text, superseded);
}

std::string_view Table::get_text_suffix() const {
  if (chunks_.empty()) return {};
  const std::string_view chunk = chunks_.back();
  return chunk.substr(chunk.size() - std::min(chunk.size(), kMaxSuffixSize));
}

}  // namespace hipsparselt::tuning
