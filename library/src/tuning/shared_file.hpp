// A small file that many processes read and change at once. Failures throw std::system_error.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace hipsparselt::tuning {

// Differs whenever the file has changed. It is all zero if there is no file to be seen.
struct FileStamp {
  uint64_t device = 0;
  uint64_t inode = 0;
  size_t size = 0;
  int64_t change_seconds = 0;
  int64_t change_nanoseconds = 0;

  bool operator==(const FileStamp&) const = default;
};
FileStamp get_stamp(const std::filesystem::path& path);

// A file that does not exist is empty.
std::string read_file(const std::filesystem::path& path);

class File;

// Excludes other writers for its lifetime. Readers take no lock.
class LockedFile {
 public:
  // Creates the file and its directory if need be.
  LockedFile(std::filesystem::path path, std::chrono::milliseconds timeout);
  ~LockedFile();

  [[nodiscard]] FileStamp get_stamp() const;
  [[nodiscard]] std::string read_from(size_t offset) const;
  // Keeps the first `offset` bytes, and adds the text. If that fails, it adds nothing. It does not wait for the disk,
  // since a power failure can damage only what was appended.
  void append_at(size_t offset, std::string_view text) const;
  // A reader sees the old contents or the new, even if the writer is killed. The new file is not locked.
  void replace(std::string_view text) const;

 private:
  std::filesystem::path path_;
  std::unique_ptr<const File> file_;
};

}  // namespace hipsparselt::tuning
