// Reads a YAML list of cases. A list of values stands for each in turn, and a map is a group of settings.
#pragma once

#include <string>
#include <vector>

namespace clients {

struct Setting {
  std::string key;
  std::string value;
  int line = 0;
};

struct FileCase {
  std::vector<Setting> settings;  // in the file's order
  int line = 0;
};

// Throws std::invalid_argument, naming the file and the line.
std::vector<FileCase> read_case_file(const std::string& path);

[[noreturn]] void fail_at(const std::string& path, int line, const std::string& message);

}  // namespace clients
