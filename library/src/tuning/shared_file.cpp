#include "tuning/shared_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string_view>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>

namespace hipsparselt::tuning {
namespace {

namespace fs = std::filesystem;

// A million entries. Anything larger is some other file, named by mistake.
constexpr size_t kMaxFileSize = size_t{256} << 20;

// Makes a system call, again if a signal interrupts it.
template <class Call>
auto checked(const char* action, const Call& call) {
  const auto result = TEMP_FAILURE_RETRY(call());
  if (result < 0) throw std::system_error(errno, std::generic_category(), action);
  return result;
}

[[noreturn]] void refuse(std::errc code, const char* reason) {
  throw std::system_error(std::make_error_code(code), reason);
}

void require_size_within_limit(size_t size) {
  if (size > kMaxFileSize) refuse(std::errc::file_too_large, "the size limit is 256 MiB");
}

FileStamp to_stamp(const struct stat& status) {
  return {status.st_dev, status.st_ino, static_cast<size_t>(status.st_size), status.st_ctim.tv_sec,
          status.st_ctim.tv_nsec};
}

}  // namespace

class File {
 public:
  // Without O_NONBLOCK, opening a pipe would wait for its other end.
  File(const fs::path& path, int flags, const char* action)
      : descriptor_(checked(action, [&] { return open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666); })) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    flock(descriptor_, LOCK_UN);  // closing would not do, if a child that was forked meanwhile has a copy
    close(descriptor_);
  }

  [[nodiscard]] struct stat status() const {
    struct stat status{};
    checked("cannot examine it", [&] { return fstat(descriptor_, &status); });
    if (!S_ISREG(status.st_mode)) refuse(std::errc::invalid_argument, "it is not a regular file");
    return status;
  }

  // False if the writer before has put another file in this one's place.
  [[nodiscard]] bool lock_as(const fs::path& path, std::chrono::milliseconds timeout) const {
    const struct stat locked = status();
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    const auto try_lock = [&] {
      return flock(descriptor_, LOCK_EX | LOCK_NB) == 0 ? 1 : errno == EWOULDBLOCK ? 0 : -1;
    };
    while (checked("cannot lock it", try_lock) == 0) {
      if (std::chrono::steady_clock::now() > deadline) refuse(std::errc::timed_out, "another process keeps it locked");
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    struct stat named{};
    return stat(path.c_str(), &named) == 0 && named.st_dev == locked.st_dev && named.st_ino == locked.st_ino;
  }

  [[nodiscard]] std::string read_from(size_t offset) const {
    const auto size = static_cast<size_t>(status().st_size);
    require_size_within_limit(size);
    std::string text(size - std::min(offset, size), '\0');
    for (size_t done = 0; done < text.size();) {
      const auto count = checked("cannot read it", [&] {
        return pread(descriptor_, &text[done], text.size() - done, static_cast<off_t>(offset + done));
      });
      if (count == 0) text.resize(done);
      done += count;
    }
    return text;
  }

  void append_at(size_t offset, std::string_view text) const {
    require_size_within_limit(offset + text.size());
    const auto end = static_cast<off_t>(offset);
    const auto truncate = [&] { checked("cannot truncate it", [&] { return ftruncate(descriptor_, end); }); };
    if (status().st_size > end) truncate();
    // A short write means a full disk or a size limit, where a second write could raise SIGXFSZ.
    if (checked("cannot write it", [&] { return pwrite(descriptor_, text.data(), text.size(), end); }) <
        std::ssize(text)) {
      truncate();
      refuse(std::errc::no_space_on_device, "cannot write it");
    }
  }

  void fill(std::string_view text, const struct stat& like) const {
    // Whoever could use the file must still be able to. Only root may give it away, and some file systems keep neither.
    if (fchown(descriptor_, like.st_uid, like.st_gid) != 0) std::ignore = fchown(descriptor_, -1, like.st_gid);
    fchmod(descriptor_, like.st_mode & ACCESSPERMS);
    while (!text.empty()) {
      text.remove_prefix(checked("cannot write it", [&] { return write(descriptor_, text.data(), text.size()); }));
    }
    checked("cannot write it", [&] { return fsync(descriptor_); });
  }

 private:
  int descriptor_;
};

FileStamp get_stamp(const fs::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? to_stamp(status) : FileStamp{};
}

std::string read_file(const fs::path& path) {
  return fs::exists(path) ? File(path, O_RDONLY, "cannot open it").read_from(0) : "";
}

LockedFile::LockedFile(fs::path path, std::chrono::milliseconds timeout) : path_(std::move(path)) {
  fs::create_directories(path_.parent_path());
  do {
    file_ = std::make_unique<File>(path_, O_RDWR | O_CREAT, "cannot open it for writing");
  } while (!file_->lock_as(path_, timeout));
}

LockedFile::~LockedFile() = default;

FileStamp LockedFile::get_stamp() const { return to_stamp(file_->status()); }

std::string LockedFile::read_from(size_t offset) const { return file_->read_from(offset); }

void LockedFile::append_at(size_t offset, std::string_view text) const { file_->append_at(offset, text); }

// Only the holder of the lock uses the draft, so one name will do, and a killed writer's is cleared by the next.
void LockedFile::replace(std::string_view text) const {
  const fs::path target = fs::canonical(path_);  // a symbolic link stays one
  const fs::path draft = target.string() + ".hipsparselt-draft";
  unlink(draft.c_str());
  try {
    File(draft, O_WRONLY | O_CREAT | O_EXCL, "cannot write in its directory").fill(text, file_->status());
    checked("cannot replace it", [&] { return rename(draft.c_str(), target.c_str()); });
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

}  // namespace hipsparselt::tuning
