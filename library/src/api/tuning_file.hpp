// Where the interface meets HIPSPARSELT_TUNING_FILE. What goes wrong with the file is logged, and fails no call.
#pragma once

#include <cstddef>

#include "core/backend.hpp"
#include "tuning/saved.hpp"

namespace hipsparselt::api {

void read_tuning_file(const char* function);

tuning::Saved find_saved(const char* function, const Device& device, const Problem& problem);

// Saves the winner of a search of `product`, unless its pointers or its workspace kept better kernels out.
void save_winner(const char* function, const Device& device, const Problem& planned, const Product& product,
                 size_t workspace, const tuning::Choice& winner);

}  // namespace hipsparselt::api
