// NVIDIA's library on one GPU, and the objects that it keeps in our memory.
#pragma once

#include <cstdint>
#include <vector>

#include "compat/cusparselt.hpp"
#include "core/error.hpp"
#include "core/problem.hpp"

namespace hipsparselt::cusparselt {

// Storage for one of the caller's structs, whose size depends on the release.
template <class Opaque>
std::vector<Opaque> allocate_struct(const Calls& calls) {
  return std::vector<Opaque>(ceil_div(get_struct_size(calls.version()), sizeof(Opaque)));
}

// Its handle serves the GPU that is current when this is made. It is never destroyed.
class Library : public Calls {
 public:
  // Throws arch_mismatch if the library is missing or too old.
  Library();

  [[nodiscard]] const hipsparseLtHandle_t* handle() const { return handle_.data(); }

 private:
  std::vector<hipsparseLtHandle_t> handle_ = allocate_struct<hipsparseLtHandle_t>(*this);
};

// While planning, cuSPARSELt reports what it cannot do under several statuses.
template <class... Parts>
void expect_support(hipsparseStatus_t status, const Parts&... what) {
  if (status == HIPSPARSE_STATUS_SUCCESS) return;
  fail(status == HIPSPARSE_STATUS_ALLOC_FAILED ? Status::alloc_failed : Status::not_supported, "cuSPARSELt refuses ",
       what..., " (", hipsparseLtGetErrorName(status), "; CUSPARSELT_LOG_LEVEL=1 shows its reason)");
}

// cuSPARSELt's objects point at each other and own memory, so each stays in place until it is destroyed.
template <class Opaque>
class Object {
 public:
  using Destroy = hipsparseStatus_t (*)(const Opaque*);

  explicit Object(const Library& library) : storage_(allocate_struct<Opaque>(library)) {}
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  ~Object() {
    if (destroy_ != nullptr) destroy_(get());
  }

  [[nodiscard]] Opaque* get() { return storage_.data(); }
  [[nodiscard]] const Opaque* get() const { return storage_.data(); }
  // Once it has been initialised.
  void destroy_with(Destroy destroy) { destroy_ = destroy; }

 private:
  std::vector<Opaque> storage_;
  Destroy destroy_ = nullptr;
};

struct MatrixShape {
  const char* name;
  Type type;
  int64_t rows;
  int64_t columns;
  Strides strides;
  int32_t batches = 1;
  bool structured = false;
};

// Bytes from the first element of a matrix to just past the last.
int64_t span_of(const MatrixShape& shape);

void describe(const Library& library, const MatrixShape& shape, Object<hipsparseLtMatDescriptor_t>& matrix);

}  // namespace hipsparselt::cusparselt
