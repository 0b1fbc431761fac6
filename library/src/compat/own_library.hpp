// libhipsparselt.so, opened at the first call so that preloading changes nothing in a process that makes none.
#pragma once

#include "compat/cusparselt.hpp"
#include "hipsparselt/hipsparselt-ext.h"

namespace hipsparselt::compat {

// Every member is null if the library is missing, or is AMD's.
struct OwnLibrary : cusparselt::Calls {
  explicit OwnLibrary(void* library);

  decltype(&hipsparseLtExtInitWithFormat) ExtInitWithFormat;
  decltype(&hipsparseLtExtGetDeviceInfo) ExtGetDeviceInfo;
};

const OwnLibrary& get_own_library();

}  // namespace hipsparselt::compat
