// Any text either parses or has its errors named, and a file that parses keeps its entries when one is added.
#include <algorithm>
#include <cstdint>

#include "fuzz/fuzz.hpp"
#include "tuning/file_format.hpp"

using namespace hipsparselt::tuning;
using clients::expect;

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const ParsedFile before = parse(text);
  const auto line_ends = std::ranges::count_if(text, [](char c) { return c == '\n' || c == '\r'; });
  for (const ParseError& error : before.errors) {
    expect(error.line >= 1 && error.line <= line_ends + 1, "an error is on a line of the file");
    expect(error.reason.size() < 200 && std::ranges::all_of(error.reason, [](char c) { return c >= ' ' && c <= '~'; }),
           "a reason is one short line of plain text");
  }
  if (!before.errors.empty()) return 0;

  const Entry plain{{"arch", "name", 1}, {.sparse = {1, 8}, .columns = 1, .dense = {}}, "kernel"};
  Entry added = before.entries.empty() ? plain : before.entries.front().entry;
  added.version = kFormatVersion;
  const std::string_view kept = text.substr(0, before.size);
  const std::string appended = format_entry(added, before.state);
  const std::string grown = std::string(kept) + appended;
  const ParsedFile after = parse(grown);
  expect(after.errors.empty(), "what is written can be read");
  auto next = after.entries.begin();
  for (const EntryLine& line : before.entries) {
    expect(next != after.entries.end() && next->entry == line.entry, "other entries stay");
    ++next;
  }
  expect(after.entries.end() - next == 1, "one entry is new");
  if (kept.ends_with('\n')) {
    const ParsedFile resumed = parse(appended, before.state);
    expect(resumed.entries.size() == 1 && resumed.entries[0].entry == next->entry &&
               resumed.entries[0].number == next->number,
           "parsing can resume after a line");
  }
  const std::string emptied = remove_entries(grown, after.entries);
  const ParsedFile remainder = parse(emptied);
  expect(remainder.errors.empty() && remainder.entries.empty(), "entries can be removed");
  const Entry& found = next->entry;
  expect(found.problem == added.problem && found.split == added.split &&
             std::ranges::equal(found.kernel, added.kernel, {}, {}, writable) &&
             std::ranges::equal(found.device.name, added.device.name, {}, {}, writable),
         "it is the one that was added");
  return 0;
}
