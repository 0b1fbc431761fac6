// Lines of CSV.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <optional>
#include <sstream>
#include <string>
#include <system_error>

namespace clients {

// The original stdout. From the first call on, whatever else is written to stdout, as by a peer, goes to stderr.
inline int results_descriptor() {
  static const int descriptor = [] {
    const int original = dup(STDOUT_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    return original;
  }();
  return descriptor;
}

// Values never hold a comma or a quote: they are numbers, our own names, and labels that the parser has checked.
class Line {
 public:
  template <class Value>
  Line& add(const std::string& column, const Value& value) {
    const char* separator = header_.empty() ? "" : ",";
    header_ += separator + column;
    values_ << separator << value;
    return *this;
  }
  Line& add(const std::string& column, const std::optional<double>& value) {
    return value ? add(column, *value) : add(column, "");
  }

  [[nodiscard]] const std::string& header() const { return header_; }

  void print(bool with_header) const {
    if (with_header) dprintf(results_descriptor(), "%s\n", header_.c_str());
    if (dprintf(results_descriptor(), "%s\n", values_.str().c_str()) < 0) {
      throw std::system_error(errno, std::generic_category(), "cannot write the results");
    }
  }

 private:
  std::string header_;
  std::ostringstream values_;
};

}  // namespace clients
