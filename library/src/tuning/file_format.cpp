#include "tuning/file_format.hpp"

#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "core/error.hpp"

namespace hipsparselt::tuning {
namespace {

constexpr std::string_view kSignature = "hipsparselt-tuning";
constexpr std::string_view kFirstField = "rows=";
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr size_t kLongestExcerpt = 40;

// Distinguishes a field of 0 or 1 from `contiguous`, which is a bool too.
template <class Bool>
struct Flag {
  Bool& value;
};

// Calls visit(name, field) in the order of a written line. The quoted name is last, so a line cut short is an error.
template <class AnEntry, class Visit>
void for_each_field(AnEntry& entry, const Visit& visit) {
  // Bound by position, so that this stops compiling when a problem gains a member. Add that to the key here.
  [[maybe_unused]] auto& [sparse, columns, batches, dense, output_type, dense_type, sparse_alignment, dense_alignment,
                          fast_accumulation] = entry.problem;
  auto& [rows, depth, sparse_batches, sparse_type, depth_contiguous] = sparse;
  visit("rows", rows);
  visit("columns", columns);
  visit("depth", depth);
  visit("batches", batches);
  visit("sparse", sparse_type);
  visit("dense", dense_type);
  visit("output", output_type);
  visit("sparse_batches", sparse_batches);
  visit("contiguous", depth_contiguous);
  visit("dense_strides", dense);
  Flag<std::remove_reference_t<decltype((entry.problem.fast_accumulation))>> fast_accum{fast_accumulation};
  if (entry.version >= 2) visit("fast_accum", fast_accum);
  visit("kernel", entry.kernel);
  visit("split", entry.split);
  visit("arch", entry.device.arch);
  visit("units", entry.device.compute_units);
  visit("device", entry.device.name);
}

bool is_blank(char c) { return c == ' ' || c == '\t'; }

std::string written(std::string_view name) {
  std::string result(name);
  std::ranges::transform(result, result.begin(), writable);
  return concat("\"", result, "\"");
}

std::string excerpt(std::string_view text) {
  return concat(written(text.substr(0, kLongestExcerpt)), text.size() > kLongestExcerpt ? "..." : "");
}

// Removes the first `count` characters, and returns them.
std::string_view take(std::string_view& text, size_t count) {
  const std::string_view taken = text.substr(0, count);
  text.remove_prefix(taken.size());
  return taken;
}

template <class Predicate>
std::string_view take_until(std::string_view& text, const Predicate& stops) {
  return take(text, std::ranges::find_if(text, stops) - text.begin());
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Skips blanks, and says whether more than a comment follows.
bool has_more(std::string_view& line) {
  take_until(line, [](char c) { return !is_blank(c); });
  return !line.empty() && line.front() != '#';
}

template <std::integral Number>
bool read_number(std::string_view text, Number least, Number& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() && number >= least;
}

// Each of these returns null, or what the text should have been.
const char* read(std::string_view text, int& count) {
  return read_number(text, 1, count) ? nullptr : "a whole number from 1 to 2147483647";
}

const char* read(std::string_view text, Type& type) {
  for (int index = 0; index < kTypeCount; ++index) {
    type = static_cast<Type>(index);
    if (text == name_of(type)) return nullptr;
  }
  return "a type, such as bf16";
}

std::string_view contiguous_axis(bool is_depth) { return is_depth ? "depth" : "rows"; }

const char* read(std::string_view text, bool& depth_contiguous) {
  depth_contiguous = text == contiguous_axis(true);
  return text == contiguous_axis(depth_contiguous) ? nullptr : "depth or rows";
}

const char* read(std::string_view text, Flag<bool> flag) {
  flag.value = text == "1";
  return flag.value || text == "0" ? nullptr : "0 or 1";
}

const char* read(std::string_view text, Strides& strides) {
  const auto next = [&](int64_t& stride) { return read_number<int64_t>(take(text, text.find(',')), 0, stride); };
  const bool whole = next(strides.row) && take_prefix(text, ",") && next(strides.column) && take_prefix(text, ",") &&
                     next(strides.batch) && text.empty();
  return whole ? nullptr : "three strides, such as 1,4096,0";
}

const char* read(std::string_view text, std::string_view& name) {
  name = text;
  return nullptr;
}

std::string written(int count) { return concat(count); }
std::string written(Flag<const bool> flag) { return flag.value ? "1" : "0"; }
std::string written(Type type) { return concat(type); }
std::string written(bool depth_contiguous) { return concat(contiguous_axis(depth_contiguous)); }
std::string written(const Strides& strides) { return concat(strides.row, ",", strides.column, ",", strides.batch); }

template <class... Parts>
[[noreturn]] void refuse(const Parts&... reason) {
  fail(Status::invalid_value, reason...);
}

std::string_view take_value(std::string_view& line, std::string_view name) {
  if (!take_prefix(line, "\"")) {
    const std::string_view value = take_until(line, [](char c) { return is_blank(c) || c == '"'; });
    if (value.empty()) refuse(excerpt(name), " has no value");
    return value;
  }
  const std::string_view value = take(line, line.find('"'));
  if (!take_prefix(line, "\"")) refuse("the value of ", excerpt(name), " has no closing quotation mark");
  return value;
}

// Leaves the comment, if there is one.
Entry parse_entry(std::string_view& line, int version) {
  Entry entry;
  entry.version = version;
  uint32_t given = 0;
  while (has_more(line)) {
    const std::string_view name = take_until(line, [](char c) { return is_blank(c) || c == '='; });
    if (!take_prefix(line, "=")) refuse("expected name=value, but found ", excerpt(name));
    const std::string_view value = take_value(line, name);
    const uint32_t before = given;
    uint32_t bit = 1;
    for_each_field(entry, [&](std::string_view known, auto& field) {
      if (name == known) {
        if ((given & bit) != 0) refuse(name, " is given twice");
        if (const char* expected = read(value, field)) refuse(name, " is ", excerpt(value), ", not ", expected);
        given |= bit;
      }
      bit <<= 1;
    });
    if (given == before) refuse("there is no field called ", excerpt(name));
  }
  for_each_field(entry, [&](std::string_view name, const auto& /*field*/) {
    if ((given & 1) == 0) refuse(name, " is missing");
    given >>= 1;
  });
  return entry;
}

int parse_version(std::string_view rest) {
  int version = 0;
  if (!has_more(rest) || !read_number(take_until(rest, is_blank), 1, version) || has_more(rest)) {
    refuse("expected '", kSignature, " ", kFormatVersion, "'");
  }
  if (version > kFormatVersion)
    refuse("this is format ", version, ", and this release reads only up to ", kFormatVersion);
  return version;
}

// Whether text that does not parse is the start of a line that format_entry wrote, or the zeros that a file system
// leaves in its place after a power failure.
bool is_interrupted_append(std::string_view rest, const ParserState& state) {
  return state.needs_newline && state.version >= 2 &&
         (rest.ends_with('\0') || kFirstField.starts_with(rest.substr(0, kFirstField.size())));
}

}  // namespace

ParsedFile parse(std::string_view text, const ParserState& state) {
  ParsedFile parsed{{}, {}, state, text.size()};
  auto& [version, line_count, has_crlf, needs_newline] = parsed.state;
  while (!text.empty() && parsed.errors.size() < kMaxParseErrors) {
    // Files that were joined have a byte-order mark and a signature in the middle.
    take_prefix(text, kByteOrderMark);
    const std::string_view rest = text;
    std::string_view line = take_until(text, [](char c) { return c == '\n' || c == '\r'; });
    const bool has_cr = take_prefix(text, "\r");
    const bool has_lf = take_prefix(text, "\n");
    has_crlf |= has_cr && has_lf;
    needs_newline = !has_cr && !has_lf;
    ++line_count;
    if (!has_more(line)) continue;
    try {
      if (take_prefix(line, kSignature)) {
        version = 0;
        version = parse_version(line);
      } else if (version != 0) {
        if (needs_newline && version >= 2 && line.ends_with('\0')) refuse("the file ends with zero bytes");
        const Entry entry = parse_entry(line, version);
        parsed.entries.push_back(
            {entry, line_count, rest.substr(0, (line.empty() ? text : line).data() - rest.data())});
      } else {
        refuse("a tuning file is UTF-8 text that starts with '", kSignature, " ", kFormatVersion, "', not ",
               excerpt(line));
      }
    } catch (const Error& error) {
      if (is_interrupted_append(rest, parsed.state)) {
        parsed.size -= rest.size();
        needs_newline = false;
        --line_count;
      } else {
        parsed.errors.push_back({line_count, error.what()});
      }
      if (version == 0) break;
    }
  }
  return parsed;
}

std::string format_entry(const Entry& entry, const ParserState& state) {
  const std::string_view newline = state.has_crlf ? "\r\n" : "\n";
  std::string result(state.needs_newline ? newline : "");
  if (state.version != entry.version) result += concat(kSignature, " ", entry.version, newline);
  for_each_field(entry,
                 [&](std::string_view name, const auto& field) { result += concat(name, "=", written(field), " "); });
  return result.replace(result.size() - 1, 1, newline);
}

std::string remove_entries(std::string_view text, const std::vector<EntryLine>& lines) {
  std::string result;
  for (const EntryLine& line : lines) {
    result += take(text, line.text.data() - text.data());
    text.remove_prefix(line.text.size());
  }
  return result += text;
}

}  // namespace hipsparselt::tuning
