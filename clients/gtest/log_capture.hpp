// Reads the library's log, which is the only place that names the kernel that a call launched.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

namespace clients {

// By what follows HIPSPARSELT_LOG_ in a variable's name.
using LogVariables = std::map<std::string, std::optional<std::string>>;

// Makes the library read them, and returns the values from before.
LogVariables set_log_variables(LogVariables variables);

struct LaunchedKernel {
  std::string name;
  int split_k = 0;
};

// That of the last matmul in `calls`. Its name is empty if there was none.
LaunchedKernel get_launched_kernel(const std::function<void()>& calls);

}  // namespace clients
