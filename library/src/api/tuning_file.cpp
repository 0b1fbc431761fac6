#include "api/tuning_file.hpp"

#include <cstdlib>
#include <new>

#include "api/log.hpp"

namespace hipsparselt::api {
namespace {

// Tuning is optional, so a file that does not fit in memory fails no call.
template <class Access>
void access_file(const char* function, const Access& access) {
  try {
    for (const std::string& diagnostic : access()) {
      if (is_logged(Topic::error)) write_log(Topic::error, function, diagnostic);
    }
  } catch (const std::bad_alloc&) {
    if (is_logged(Topic::error)) write_log(Topic::error, function, "tuning file skipped: out of host memory");
  }
}

}  // namespace

void read_tuning_file(const char* function) {
  access_file(function, [] { return tuning::use_tuning_file(secure_getenv("HIPSPARSELT_TUNING_FILE")); });
}

tuning::Saved find_saved(const char* function, const Device& device, const Problem& problem) {
  const tuning::Saved saved = tuning::find_saved(device, problem);
  if (saved.skipped_line != 0 && is_logged(Topic::hints)) {
    write_log(Topic::hints, function,
              concat("line ", saved.skipped_line, " of the tuning file is skipped: ", device.info().arch,
                     " has no such kernel and split for this problem"));
  }
  return saved;
}

void save_winner(const char* function, const Device& device, const Problem& planned, const Product& product,
                 size_t workspace, const tuning::Choice& winner) {
  if (!tuning::has_tuning_file()) return;
  if (product.problem == planned && tuning::choose(device, planned, {}).estimate.workspace_bytes <= workspace) {
    access_file(function, [&] { return tuning::save(device, planned, winner); });
  } else if (is_logged(Topic::hints)) {
    write_log(Topic::hints, function,
              "the result is saved only with A and B aligned to 16 bytes, and configuration 0's workspace");
  }
}

}  // namespace hipsparselt::api
