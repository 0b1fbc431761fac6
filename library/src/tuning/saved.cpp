#include "tuning/saved.hpp"

#include <atomic>
#include <chrono>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <new>
#include <optional>
#include <span>
#include <system_error>

#include "core/error.hpp"
#include "core/fork.hpp"
#include "tuning/file_format.hpp"
#include "tuning/memo.hpp"
#include "tuning/shared_file.hpp"
#include "tuning/table.hpp"

namespace hipsparselt::tuning {
namespace {

// A writer needs the lock for milliseconds. One that holds it this long has been stopped.
constexpr std::chrono::seconds kLockTimeout{10};

// Rewriting the file only when one entry in this many is superseded keeps the amortized cost of a save constant.
constexpr size_t kCompactionDivisor = 8;

// One reading of the file, with what has been appended to it since. A change needs both mutexes, and a read either.
struct LoadedFile {
  std::filesystem::path path;
  FileStamp stamp;
  // With malloc, each saved entry would pin a fragment of the buffers that its search has freed, and the heap would
  // grow.
  std::pmr::unsynchronized_pool_resource memory{std::pmr::new_delete_resource()};
  Table table{&memory};
  size_t retained_count = 0;  // of the superseded entries that the last compaction kept
};

// None has a destructor, so calls made while the process exits still work.
std::mutex reading_mutex;
std::mutex table_mutex;  // never held during input or output, or a call of a device
[[maybe_unused]] const int kForkHandlers = hold_across_fork<reading_mutex, table_mutex>();
std::shared_ptr<LoadedFile>& get_file_slot() {
  static auto& file = *new std::shared_ptr<LoadedFile>;
  return file;
}
// Differs for each state of the table, and is 0 while there is none.
std::atomic<uint64_t> edition = 0;

std::shared_ptr<LoadedFile> get_current_file() {
  if (edition == 0) return nullptr;
  const std::scoped_lock lock(table_mutex);
  return get_file_slot();
}

void publish(std::shared_ptr<LoadedFile> file) {
  static uint64_t edition_count = 0;
  const std::scoped_lock lock(table_mutex);
  get_file_slot().swap(file);
  edition = get_file_slot() ? ++edition_count : 0;
}

std::string describe(const std::filesystem::path& path, const ParseError& error) {
  return concat(path.native(), ":", error.line, ": ", error.reason);
}

std::shared_ptr<LoadedFile> create_empty_file(const std::filesystem::path& path) {
  auto file = std::make_shared<LoadedFile>();
  file->path = path;
  return file;
}

// Adds text to a file's table, and makes that file the current one. The caller holds reading_mutex, here and below.
void append_text(const std::shared_ptr<LoadedFile>& file, std::string_view text, const FileStamp& stamp) {
  Table next(text, file->table);
  {
    const std::scoped_lock lock(table_mutex);
    file->table.append(next);
    file->stamp = stamp;
  }
  publish(file);
}

Diagnostics read_if_changed(const std::filesystem::path& path) {
  const FileStamp stamp = get_stamp(path);
  if (const auto old = get_current_file(); old && old->path == path && old->stamp == stamp) return {};
  const auto file = create_empty_file(path);
  try {
    append_text(file, read_file(path), stamp);
  } catch (const std::system_error& error) {
    publish(file);
    return {concat(path.native(), ": ", error.what())};
  } catch (const std::bad_alloc&) {
    publish(file);
    throw;
  }
  Diagnostics diagnostics;
  for (const ParseError& error : file->table.get_errors()) diagnostics.push_back(describe(path, error));
  return diagnostics;
}

// Reads only the new lines of a file that has grown, which keeps the cost of a save independent of the file's size.
void read_changes(std::shared_ptr<LoadedFile>& file, const LockedFile& locked) {
  const FileStamp stamp = locked.get_stamp();
  if (stamp == file->stamp) return;
  const std::string_view suffix = file->table.get_text_suffix();
  const size_t size = file->table.get_text_size();
  if (stamp.device == file->stamp.device && stamp.inode == file->stamp.inode && stamp.size > size &&
      suffix.ends_with('\n') && file->table.get_errors().empty()) {
    const std::string text = locked.read_from(size - suffix.size());
    if (text.starts_with(suffix)) return append_text(file, std::string_view(text).substr(suffix.size()), stamp);
  }
  file = create_empty_file(file->path);
  append_text(file, locked.read_from(0), stamp);
}

void compact_if_needed(std::shared_ptr<LoadedFile>& file, const LockedFile& locked, std::span<const Kernel> kernels) {
  const Table& table = file->table;
  if (table.get_superseded_count() <= file->retained_count + table.get_entry_count() / kCompactionDivisor) return;
  if (const std::string text = table.get_compacted_text(kernels); text.size() < table.get_text_size()) {
    locked.replace(text);
    read_if_changed(file->path);
    file = get_current_file();
  }
  file->retained_count = file->table.get_superseded_count();
}

// None if the device has no such kernel, or it does not take the problem with that split.
std::optional<Configuration> configuration_of(const Entry& entry, const Device& device, const Problem& problem) {
  std::optional<Configuration> found;
  for_each_accepting_row(device, problem, [&](int id, int row, int max_split) {
    if (device.kernels(problem.sparse.type)[row].name == entry.kernel && entry.split <= max_split) {
      found = {id, entry.split};
    }
    return !found;
  });
  return found;
}

struct Question {
  const Device* device = nullptr;
  Problem problem;
  uint64_t edition = 0;

  [[nodiscard]] uint64_t hash() const { return hash_words({hash_of(problem), reinterpret_cast<uintptr_t>(device)}); }
  bool operator==(const Question&) const = default;
};

Saved look_up(const Question& question) {
  const Device& device = *question.device;
  Saved saved;
  const auto file = get_current_file();
  if (!file) return saved;
  const auto find_next = [&](const std::optional<EntryLine>& previous) {
    const std::scoped_lock lock(table_mutex);
    return file->table.find_next(device.info(), question.problem, previous);
  };
  for (std::optional<EntryLine> line = find_next({}); line; line = find_next(line)) {
    const std::optional<Configuration> configuration = configuration_of(line->entry, device, question.problem);
    if (!configuration) {
      saved.skipped_line = line->number;
      continue;
    }
    saved.configuration = *configuration;
    saved.choice = choose(device, question.problem, *configuration);
    saved.model_workspace = choose(device, question.problem, {}).estimate.workspace_bytes;
    break;
  }
  return saved;
}

}  // namespace

Diagnostics use_tuning_file(const char* path) {
  const std::scoped_lock lock(reading_mutex);
  if (path != nullptr && *path != '\0') {
    std::error_code no_working_directory;  // the path is then empty, and names no file
    return read_if_changed(std::filesystem::absolute(path, no_working_directory));
  }
  if (has_tuning_file()) publish(nullptr);
  return {};
}

bool has_tuning_file() { return edition != 0; }

Saved find_saved(const Device& device, const Problem& problem) {
  static constinit Memo<Question, Saved> memo;
  const uint64_t current = edition;
  return current == 0 ? Saved{} : memo.get_or_compute({&device, problem, current}, look_up);
}

Diagnostics save(const Device& device, const Problem& problem, const Choice& choice) {
  auto file = get_current_file();
  if (!file) return {};
  const std::filesystem::path path = file->path;
  const DeviceInfo& info = device.info();
  const std::span<const Kernel> kernels = device.kernels(problem.sparse.type);
  const Entry entry{{info.arch, info.name, info.compute_units}, problem, kernels[choice.row].name, choice.split};
  const char* failure = "the result was not saved in ";
  try {
    const LockedFile locked(path, kLockTimeout);
    const std::scoped_lock lock(reading_mutex);
    file = get_current_file();
    if (!file || file->path != path) fail(Status::invalid_value, "HIPSPARSELT_TUNING_FILE has changed");
    read_changes(file, locked);
    if (const auto& errors = file->table.get_errors(); !errors.empty()) {
      fail(Status::invalid_value, "parse error at ", describe(path, errors.front()));
    }
    if (const auto old = file->table.find_next(info, problem, {});
        old && old->entry.problem == problem && old->entry.version == entry.version &&
        old->entry.kernel == entry.kernel && old->entry.split == entry.split) {
      return {};
    }
    locked.append_at(file->table.get_text_size(), format_entry(entry, file->table.get_parser_state()));
    failure = "the result was saved, but superseded entries were not removed from ";
    file->stamp.size = SIZE_MAX;  // replacing an interrupted append can leave the stamp as it was
    read_changes(file, locked);
    compact_if_needed(file, locked, kernels);
    return {};
  } catch (const std::runtime_error& error) {
    return {concat(failure, path.native(), ": ", error.what())};
  }
}

}  // namespace hipsparselt::tuning
