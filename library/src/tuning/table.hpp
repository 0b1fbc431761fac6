// The entries of a tuning file in memory, indexed by problem. It grows as the file does. It is not thread-safe.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/backend.hpp"
#include "tuning/file_format.hpp"

namespace hipsparselt::tuning {

class Table {
 public:
  explicit Table(std::pmr::memory_resource* memory) : chunks_(memory), lines_(memory) {}
  // Parses text that follows all that `before` holds.
  Table(std::string_view text, const Table& before);
  Table(const Table&) = delete;  // entries point into the text
  Table& operator=(const Table&) = delete;

  // Takes the contents of a table that was parsed to follow this one. It allocates nothing.
  void append(Table& next) noexcept;

  // Walks the entries that serve a problem: the nearest token count first, and of equal ones the last line first.
  // `previous` is the result of the call before.
  [[nodiscard]] std::optional<EntryLine> find_next(const DeviceInfo& device, const Problem& problem,
                                                   const std::optional<EntryLine>& previous) const;

  [[nodiscard]] size_t get_entry_count() const { return lines_.size(); }
  // Of the entries that have a later one with their key.
  [[nodiscard]] size_t get_superseded_count() const { return superseded_count_; }
  // The text without the superseded entries that name one of the kernels. Others may serve another release.
  [[nodiscard]] std::string get_compacted_text(std::span<const Kernel> kernels) const;

  [[nodiscard]] const std::vector<ParseError>& get_errors() const { return errors_; }
  [[nodiscard]] const ParserState& get_parser_state() const { return state_; }
  [[nodiscard]] size_t get_text_size() const { return text_size_; }
  // The end of the text, by which a file that has only grown is recognized.
  [[nodiscard]] std::string_view get_text_suffix() const;

 private:
  using Key = std::pair<uint64_t, int32_t>;  // the hash of the problem without its token count, and that count

  // The last entry with the same key, if it is of the current format. Older ones stay, for older releases.
  [[nodiscard]] const EntryLine* find_last_with_key(const Entry& entry) const;

  std::pmr::list<std::pmr::string> chunks_;
  std::pmr::multimap<Key, EntryLine> lines_;
  std::vector<ParseError> errors_;
  ParserState state_;
  size_t text_size_ = 0;
  size_t superseded_count_ = 0;
};

}  // namespace hipsparselt::tuning
