#include "api/log.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <string>
#include <system_error>

#include "core/fork.hpp"

namespace hipsparselt::api {
namespace {

constexpr const char* kTopicNames[] = {"Error", "Trace", "Hints", "Info", "Api"};
constexpr int kTopicCount = std::size(kTopicNames);
constexpr unsigned kAllTopics = (1U << kTopicCount) - 1;

// Neither has a destructor, so calls made while the process exits can still log.
std::mutex log_mutex;
char log_path[PATH_MAX + 1];  // a path that is cut to fit stays too long to open

[[maybe_unused]] const int kForkHandlers = hold_across_fork<log_mutex>();

// 0 unless all of the text is a number.
long number_in(const char* text, int base) {
  char* end = nullptr;
  const long number = std::strtol(text, &end, base);
  return *end == '\0' ? number : 0;
}

unsigned mask_from_environment() {
  if (const char* text = std::getenv("HIPSPARSELT_LOG_LEVEL"); text != nullptr && *text != '\0') {
    const long level = number_in(text, 10);
    return level >= 0 && level <= kTopicCount ? (1U << level) - 1 : 0;
  }
  const char* text = std::getenv("HIPSPARSELT_LOG_MASK");
  return text != nullptr ? static_cast<unsigned>(number_in(text, 0)) & kAllTopics : 0;
}

// The caller holds the mutex, as fork does not reset the lock that localtime_r takes.
std::string time_of_day() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  localtime_r(&now, &parts);
  char text[32];
  return {text, std::strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &parts)};
}

// The caller holds the mutex. Opening the file for each line keeps %i right after a fork, and appending lets processes
// share one. A pipe that nobody reads fails at once.
int open_log() {
  std::string path = log_path;
  for (size_t at = 0; (at = path.find("%i", at)) != std::string::npos;) path.replace(at, 2, std::to_string(getpid()));
  const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
  if (file >= 0) fcntl(file, F_SETFL, O_APPEND);
  return file;
}

// The caller holds the mutex.
void write_line(const std::string& line) {
  const int file = *log_path != '\0' ? open_log() : -1;
  if (file < 0 || write(file, line.data(), line.size()) != std::ssize(line)) std::fputs(line.c_str(), stderr);
  if (file >= 0) close(file);
}

}  // namespace

unsigned read_log_settings() noexcept {
  const std::scoped_lock lock(log_mutex);
  const char* path = secure_getenv("HIPSPARSELT_LOG_FILE");
  std::snprintf(log_path, sizeof log_path, "%s", path != nullptr ? path : "");
  return log_mask = mask_from_environment();
}

void require_writable_log() {
  const std::scoped_lock lock(log_mutex);
  if (log_mask == 0 || *log_path == '\0') return;
  const int file = open_log();
  if (file < 0) {
    fail(Status::invalid_value, "HIPSPARSELT_LOG_FILE names ", log_path,
         ", which cannot be written: ", std::generic_category().message(errno));
  }
  close(file);
}

void write_log(Topic topic, const char* function, std::string_view text) noexcept {
  try {
    const std::scoped_lock lock(log_mutex);
    write_line(concat("[", time_of_day(), "][HIPSPARSELT][", getpid(), "][", kTopicNames[static_cast<int>(topic)], "][",
                      function, "]", text.empty() ? "" : " ", text, "\n"));
  } catch (...) {  // NOLINT(bugprone-empty-catch): with no memory for the line, there is none to report that either
  }
}

}  // namespace hipsparselt::api
