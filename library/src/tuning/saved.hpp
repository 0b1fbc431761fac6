// The results of earlier searches, kept in the process's tuning file.
#pragma once

#include <string>
#include <vector>

#include "core/backend.hpp"
#include "tuning/choice.hpp"

namespace hipsparselt::tuning {

// What is wrong with the file, for the log. No error in it fails a call, since the model can always choose instead.
using Diagnostics = std::vector<std::string>;

// Makes this the tuning file, and reads it if it has changed. With null or an empty path there is none.
Diagnostics use_tuning_file(const char* path);
bool has_tuning_file();

struct Saved {
  Configuration configuration;  // 0 if nothing usable is saved
  Choice choice;
  size_t model_workspace = 0;  // of the model's choice, to which a new search must be able to return
  int skipped_line = 0;        // of an entry for the problem that this device cannot run
};

// Allocates nothing.
Saved find_saved(const Device& device, const Problem& problem);

// Adds a search's winner to the file, and reads what others have added. A file with a parse error is not changed.
Diagnostics save(const Device& device, const Problem& problem, const Choice& choice);

}  // namespace hipsparselt::tuning
