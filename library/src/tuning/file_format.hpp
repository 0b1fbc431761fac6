// The text of a tuning file. docs/tuning.md describes it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/problem.hpp"

namespace hipsparselt::tuning {

inline constexpr int kFormatVersion = 2;

struct DeviceKey {
  std::string_view arch;
  std::string_view name;
  int compute_units = 0;

  bool operator==(const DeviceKey&) const = default;
};

struct Entry {
  DeviceKey device;
  Problem problem;
  std::string_view kernel;
  int split = 1;
  int version = kFormatVersion;  // an entry of format 1 serves one token count, in both accumulation modes

  [[nodiscard]] bool has_same_key(const Entry& other) const {
    return problem == other.problem && device == other.device && version == other.version;
  }
  bool operator==(const Entry&) const = default;
};

// The views in a line and its entry point into the text that was parsed.
struct EntryLine {
  Entry entry;
  int number = 0;
  std::string_view text;  // up to its comment, or else with its line ending
};

struct ParseError {
  int line = 0;
  std::string reason;
};

// What the parser needs to resume, and a writer to append.
struct ParserState {
  int version = 0;  // of the last signature, or 0
  int line_count = 0;
  bool has_crlf = false;
  bool needs_newline = false;
};

struct ParsedFile {
  std::vector<EntryLine> entries;
  std::vector<ParseError> errors;
  ParserState state;
  size_t size = 0;  // of the text, without the remains of an interrupted append
};

// Parsing stops after this many.
inline constexpr size_t kMaxParseErrors = 10;

// `state` is that of the whole lines before `text`.
ParsedFile parse(std::string_view text, const ParserState& state = {});

// The text that adds the entry to the end of a file in that state.
std::string format_entry(const Entry& entry, const ParserState& state);

// `text` without those of its lines, which are in file order. Their comments stay.
std::string remove_entries(std::string_view text, const std::vector<EntryLine>& lines);

// What is written for a character of a name, which must stay between its quotation marks and on its line.
inline char writable(char c) { return c == '"' || c < ' ' || c > '~' ? '?' : c; }

}  // namespace hipsparselt::tuning
