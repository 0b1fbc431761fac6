// A GPU vendor's library, opened at run time so that ours loads on any machine.
#pragma once

#include <dlfcn.h>

#include <atomic>
#include <initializer_list>

#include "core/error.hpp"
#include "core/fork.hpp"

namespace hipsparselt::gpu {

// It is never closed: the runtimes keep threads and exit handlers.
class VendorLibrary {
 public:
  using Sonames = std::initializer_list<const char*>;

  // The copy that the program has loaded, if any. A second copy would not know the program's streams.
  static VendorLibrary already_loaded(Sonames sonames) { return first_of(sonames, RTLD_NOLOAD); }

  static VendorLibrary open(Sonames sonames) {
    const VendorLibrary loaded = already_loaded(sonames);
    return loaded ? loaded : first_of(sonames, 0);
  }

  explicit operator bool() const { return handle_ != nullptr; }
  [[nodiscard]] void* handle() const { return handle_; }

  // Null if the library lacks it.
  template <class Function>
  [[nodiscard]] Function* find(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(handle_, name));
  }

  template <class Function>
  [[nodiscard]] Function* require(const char* name) const {
    auto* function = find<Function>(name);
    if (function == nullptr) fail(Status::not_supported, "the GPU runtime is too old: it lacks ", name);
    return function;
  }

 private:
  explicit VendorLibrary(void* handle) : handle_(handle) {}

  static VendorLibrary first_of(Sonames sonames, int flags) {
    const ForkGuard guard;  // a child that is forked during dlopen crashes in its own
    for (const char* soname : sonames) {
      if (void* handle = dlopen(soname, RTLD_LAZY | RTLD_LOCAL | flags)) return VendorLibrary(handle);
    }
    return VendorLibrary(nullptr);
  }

  void* handle_;
};

// A GPU runtime. That the program has loaded one tells which vendor its pointers belong to; that we have does not.
class VendorRuntime {
 public:
  // `sonames` must outlive this object.
  constexpr explicit VendorRuntime(const VendorLibrary::Sonames& sonames) : sonames_(sonames) {}

  [[nodiscard]] bool is_loaded() const { return static_cast<bool>(VendorLibrary::already_loaded(sonames_)); }
  [[nodiscard]] bool is_loaded_by_program() const { return is_loaded() && !is_loaded_by_us_; }

  VendorLibrary open() {
    if (const VendorLibrary loaded = VendorLibrary::already_loaded(sonames_)) return loaded;
    is_loaded_by_us_ = true;  // before dlopen, so that another thread never attributes it to the program
    const VendorLibrary library = VendorLibrary::open(sonames_);
    is_loaded_by_us_ = static_cast<bool>(library);
    return library;
  }

 private:
  VendorLibrary::Sonames sonames_;
  std::atomic<bool> is_loaded_by_us_ = false;
};

}  // namespace hipsparselt::gpu
