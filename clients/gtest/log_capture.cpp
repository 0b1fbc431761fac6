#include "log_capture.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <exception>
#include <iostream>
#include <memory>

#include "common/library.hpp"

namespace clients {

LogVariables set_log_variables(LogVariables variables) {
  LogVariables before;
  for (const char* suffix : {"LEVEL", "MASK", "FILE"}) {
    const std::string name = std::string("HIPSPARSELT_LOG_") + suffix;
    if (const char* old = std::getenv(name.c_str())) before[suffix] = old;
    if (variables[suffix]) {
      setenv(name.c_str(), variables[suffix]->c_str(), 1);
    } else {
      unsetenv(name.c_str());
    }
  }
  const Library reader;
  return before;
}

LaunchedKernel get_launched_kernel(const std::function<void()>& calls) {
  std::string log;
  testing::internal::CaptureStderr();
  {
    const std::shared_ptr<void> restore(nullptr, [&, before = set_log_variables({{"LEVEL", "2"}})](void*) {
      log = testing::internal::GetCapturedStderr();
      set_log_variables(before);
      if (std::uncaught_exceptions() > 0) std::cerr << log;  // it holds the reason
    });
    calls();
  }
  const std::string_view separator = ", split ";
  const size_t end = log.rfind(separator);
  if (end == std::string::npos) return {};
  const size_t start = log.rfind(' ', end) + 1;
  return {log.substr(start, end - start), std::stoi(log.substr(end + separator.size()))};
}

}  // namespace clients
