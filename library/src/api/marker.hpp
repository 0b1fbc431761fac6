// ROC-TX ranges round the library's calls, for AMD's profilers.
#pragma once

namespace hipsparselt::api {

// Does nothing unless HIPSPARSELT_ENABLE_MARKER was 1 at the first call and ROC-TX is installed.
class Marker {
 public:
  explicit Marker(const char* function) noexcept;
  Marker(const Marker&) = delete;
  Marker& operator=(const Marker&) = delete;
  ~Marker() {
    if (pop_ != nullptr) pop_();
  }

 private:
  int (*pop_)() = nullptr;
};

}  // namespace hipsparselt::api
