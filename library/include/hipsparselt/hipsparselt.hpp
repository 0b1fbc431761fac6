// Header-only C++17 owners of the C interface's objects. A call that fails throws hipsparselt::Error.
//
// An owner is movable and not copyable. Its C struct never moves, and lives as long as any object that refers to it,
// so owners may be stored in containers and destroyed in any order.
#ifndef HIPSPARSELT_HPP
#define HIPSPARSELT_HPP

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "hipsparselt-ext.h"

namespace hipsparselt {
// Keeps these symbols distinct from those inside a static libhipsparselt.
inline namespace v1 {

/** A failed call. what() is the message of hipsparseLtExtGetLastErrorString. */
class Error : public std::runtime_error {
 public:
  Error(hipsparseStatus_t status, const char* message) : std::runtime_error(message), status_(status) {}
  [[nodiscard]] hipsparseStatus_t get_status() const noexcept { return status_; }

 private:
  hipsparseStatus_t status_;
};

/** Throws Error unless the status, which a C call has just returned on this thread, is success. */
inline void check_status(hipsparseStatus_t status) {
  if (status != HIPSPARSE_STATUS_SUCCESS) throw Error(status, hipsparseLtExtGetLastErrorString());
}

namespace detail {

// The C objects own no resources, so freeing the struct is all that destroying one takes.
template <class Struct>
class Owner {
 public:
  Owner(Owner&&) noexcept = default;
  Owner& operator=(Owner&&) noexcept = default;

  /** The C struct, or null after a move. */
  [[nodiscard]] Struct* get() noexcept { return object_.get(); }
  [[nodiscard]] const Struct* get() const noexcept { return object_.get(); }
  /** The handle that the object was created under. */
  [[nodiscard]] const hipsparseLtHandle_t* get_handle() const noexcept { return handle_.get(); }

 protected:
  Owner() : object_(std::make_shared<Struct>()), handle_(object_) {}
  // Shares the first dependency's handle, and keeps all of them alive.
  template <class First, class... Others>
  explicit Owner(std::in_place_t /*tag*/, const Owner<First>& first, const Owner<Others>&... others)
      : handle_(first.handle_) {
    using Storage = std::tuple<Struct, std::shared_ptr<First>, std::shared_ptr<Others>...>;
    const auto storage = std::make_shared<Storage>(Struct{}, first.object_, others.object_...);
    object_ = std::shared_ptr<Struct>(storage, &std::get<0>(*storage));
  }
  ~Owner() = default;

 private:
  template <class>
  friend class Owner;

  std::shared_ptr<Struct> object_;
  std::shared_ptr<const hipsparseLtHandle_t> handle_;
};

}  // namespace detail

/** Owns a hipsparseLtHandle_t. */
class Handle : public detail::Owner<hipsparseLtHandle_t> {
 public:
  Handle() { check_status(hipsparseLtInit(get())); }
  explicit Handle(const char* backend) { check_status(hipsparseLtExtInitWithBackend(get(), backend)); }
  explicit Handle(hipsparseLtExtFormat_t format) { check_status(hipsparseLtExtInitWithFormat(get(), format)); }
};

/** Owns a hipsparseLtMatDescriptor_t. */
class Matrix : public detail::Owner<hipsparseLtMatDescriptor_t> {
 public:
  static Matrix describe_dense(const Handle& handle, int64_t rows, int64_t columns, int64_t ld, hipDataType type,
                               hipsparseOrder_t order, uint32_t alignment = 16) {
    Matrix matrix(handle);
    check_status(hipsparseLtDenseDescriptorInit(handle.get(), matrix.get(), rows, columns, ld, alignment, type, order));
    return matrix;
  }
  static Matrix describe_structured(const Handle& handle, int64_t rows, int64_t columns, int64_t ld, hipDataType type,
                                    hipsparseOrder_t order, uint32_t alignment = 16) {
    Matrix matrix(handle);
    check_status(hipsparseLtStructuredDescriptorInit(handle.get(), matrix.get(), rows, columns, ld, alignment, type,
                                                     order, HIPSPARSELT_SPARSITY_50_PERCENT));
    return matrix;
  }

  /** Value is the attribute's exact type. */
  template <class Value>
  void set_attribute(hipsparseLtMatDescAttribute_t attribute, const Value& value) {
    check_status(hipsparseLtMatDescSetAttribute(get_handle(), get(), attribute, &value, sizeof(Value)));
  }
  template <class Value>
  [[nodiscard]] Value get_attribute(hipsparseLtMatDescAttribute_t attribute) const {
    Value value{};
    check_status(hipsparseLtMatDescGetAttribute(get_handle(), get(), attribute, &value, sizeof(Value)));
    return value;
  }

 private:
  explicit Matrix(const Handle& handle) : Owner(std::in_place, handle) {}
};

/** Owns a hipsparseLtMatmulDescriptor_t. */
class Matmul : public detail::Owner<hipsparseLtMatmulDescriptor_t> {
 public:
  Matmul(hipsparseOperation_t op_a, hipsparseOperation_t op_b, const Matrix& a, const Matrix& b, const Matrix& c,
         const Matrix& d, hipsparseLtComputetype_t compute_type)
      : Owner(std::in_place, a, b, c, d) {
    check_status(hipsparseLtMatmulDescriptorInit(get_handle(), get(), op_a, op_b, a.get(), b.get(), c.get(), d.get(),
                                                 compute_type));
  }

  /** A linear layer on contiguous row-major arrays. A is the weights, [output_features][input_features]; B is the
   * input, [tokens][input_features]; C and D are [tokens][output_features]. */
  static Matmul describe_linear(const Handle& handle, hipDataType input_type, hipDataType output_type,
                                int64_t output_features, int64_t input_features, int64_t max_token_count) {
    const Matrix weights = Matrix::describe_structured(handle, input_features, output_features, input_features,
                                                       input_type, HIPSPARSE_ORDER_COL);
    const Matrix input = Matrix::describe_dense(handle, input_features, max_token_count, input_features, input_type,
                                                HIPSPARSE_ORDER_COL);
    const Matrix output = Matrix::describe_dense(handle, output_features, max_token_count, output_features, output_type,
                                                 HIPSPARSE_ORDER_COL);
    return {HIPSPARSE_OPERATION_TRANSPOSE,
            HIPSPARSE_OPERATION_NON_TRANSPOSE,
            weights,
            input,
            output,
            output,
            input_type == HIP_R_8I ? HIPSPARSELT_COMPUTE_32I : HIPSPARSELT_COMPUTE_32F};
  }
  /** The same with one type for all matrices. */
  static Matmul describe_linear(const Handle& handle, hipDataType type, int64_t output_features, int64_t input_features,
                                int64_t max_token_count) {
    return describe_linear(handle, type, type, output_features, input_features, max_token_count);
  }

  /** Value is the attribute's exact type. */
  template <class Value>
  void set_attribute(hipsparseLtMatmulDescAttribute_t attribute, const Value& value) {
    check_status(hipsparseLtMatmulDescSetAttribute(get_handle(), get(), attribute, &value, sizeof(Value)));
  }
  template <class Value>
  [[nodiscard]] Value get_attribute(hipsparseLtMatmulDescAttribute_t attribute) const {
    Value value{};
    check_status(hipsparseLtMatmulDescGetAttribute(get_handle(), get(), attribute, &value, sizeof(Value)));
    return value;
  }

  /** As hipsparseLtSpMMAPrune. */
  void prune(const void* input, void* output, hipsparseLtPruneAlg_t algorithm = HIPSPARSELT_PRUNE_SPMMA_STRIP,
             hipStream_t stream = nullptr) const {
    check_status(hipsparseLtSpMMAPrune(get_handle(), get(), input, output, algorithm, stream));
  }
};

/** Owns a hipsparseLtMatmulAlgSelection_t. */
class Selection : public detail::Owner<hipsparseLtMatmulAlgSelection_t> {
 public:
  explicit Selection(const Matmul& matmul) : Owner(std::in_place, matmul) {
    check_status(hipsparseLtMatmulAlgSelectionInit(get_handle(), get(), matmul.get(), HIPSPARSELT_MATMUL_ALG_DEFAULT));
  }

  void set_attribute(hipsparseLtMatmulAlgAttribute_t attribute, int value) {
    check_status(hipsparseLtMatmulAlgSetAttribute(get_handle(), get(), attribute, &value, sizeof value));
  }
  [[nodiscard]] int get_attribute(hipsparseLtMatmulAlgAttribute_t attribute) const {
    int value = 0;
    check_status(hipsparseLtMatmulAlgGetAttribute(get_handle(), get(), attribute, &value, sizeof value));
    return value;
  }
};

/** The arguments of D = A * B. Assign the other members, such as bias, before the call. */
struct Arguments : hipsparseLtExtMatmulArguments_t {
  Arguments(int64_t token_count, const void* a_data, const void* b_data, void* d_data, void* workspace_data = nullptr,
            hipStream_t on_stream = nullptr)
      : hipsparseLtExtMatmulArguments_t{} {
    structSize = sizeof(hipsparseLtExtMatmulArguments_t);
    tokenCount = token_count;
    a = a_data;
    b = b_data;
    d = d_data;
    workspace = workspace_data;
    stream = on_stream;
  }
};

/** Owns a hipsparseLtMatmulPlan_t for any token count up to the descriptor's. */
class Plan : public detail::Owner<hipsparseLtMatmulPlan_t> {
 public:
  explicit Plan(const Matmul& matmul) : Plan(matmul, Selection(matmul)) {}
  Plan(const Matmul& matmul, const Selection& selection) : Owner(std::in_place, matmul, selection) {
    check_status(hipsparseLtExtMatmulPlanInit(get_handle(), get(), matmul.get(), selection.get()));
  }

  /** As hipsparseLtMatmulGetWorkspace: no call uses more than this last returned. */
  [[nodiscard]] size_t get_workspace_size() const {
    size_t size = 0;
    check_status(hipsparseLtMatmulGetWorkspace(get_handle(), get(), &size));
    return size;
  }
  [[nodiscard]] size_t get_compressed_size() const {
    size_t size = 0;
    size_t buffer_size = 0;
    check_status(hipsparseLtSpMMACompressedSize(get_handle(), get(), &size, &buffer_size));
    return size;
  }
  [[nodiscard]] hipsparseLtExtPlanInfo_t get_info() const {
    hipsparseLtExtPlanInfo_t info{};
    check_status(hipsparseLtExtGetPlanInfo(get_handle(), get(), &info));
    return info;
  }

  /** As hipsparseLtSpMMACompress. */
  void compress(const void* dense, void* compressed, hipStream_t stream = nullptr) const {
    check_status(hipsparseLtSpMMACompress(get_handle(), get(), dense, compressed, nullptr, stream));
  }
  /** As hipsparseLtExtMatmul. */
  void run(const Arguments& arguments) const { check_status(hipsparseLtExtMatmul(get_handle(), get(), &arguments)); }
  /** As hipsparseLtMatmulSearch. */
  void search(const void* alpha, const void* a, const void* b, const void* beta, const void* c, void* d,
              void* workspace = nullptr, hipStream_t stream = nullptr) {
    check_status(hipsparseLtMatmulSearch(get_handle(), get(), alpha, a, b, beta, c, d, workspace, &stream, 1));
  }
};

}  // namespace v1
}  // namespace hipsparselt

#endif  // HIPSPARSELT_HPP
